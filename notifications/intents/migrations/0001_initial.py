import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0002_immutable_versions"),
        ("recipients", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Counter",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "recipient", "scope", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("recipient", models.BigIntegerField(help_text="0 for a limit on events.")),
                ("scope", models.BigIntegerField(help_text="A keyed hash of what is limited.")),
                ("used", models.BigIntegerField()),
                ("until", models.DateTimeField()),
            ],
            options={
                "indexes": [models.Index(fields=["until"], name="counters_to_expire")],
            },
        ),
        migrations.CreateModel(
            name="Intent",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "event_id",
                        "recipient",
                        "channel",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("event_id", models.BigIntegerField()),
                ("updated_at", models.DateTimeField()),
                ("channel", models.SmallIntegerField()),
                ("state", models.SmallIntegerField()),
                ("reason", models.SmallIntegerField()),
                ("previous_state", models.SmallIntegerField()),
                (
                    "preference_revision",
                    models.IntegerField(help_text="As the policy last saw it.", null=True),
                ),
                ("policy_revision", models.IntegerField(null=True)),
                (
                    "digest",
                    models.BigIntegerField(help_text="The digest event that it became part of.", null=True),
                ),
                (
                    "sources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(),
                        help_text="Null if the event has only one.",
                        null=True,
                        size=None,
                    ),
                ),
                (
                    "recipient",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="recipients.recipient",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="catalog.typeversion",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["recipient", "event_id"], name="intents_by_person"),
                    models.Index(
                        condition=models.Q(("state__in", [5, 9])),
                        fields=["tenant", "updated_at", "channel", "reason", "version"],
                        name="dead_letters",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.SmallIntegerField(null=True)),
                ("note", models.CharField(blank=True, max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pauses",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "type",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pauses",
                        to="catalog.notificationtype",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "type", "channel"), name="pause_once", nulls_distinct=False
                    )
                ],
            },
        ),
    ]
