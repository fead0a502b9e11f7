import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredBody",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "event_id",
                        "recipient_id",
                        "channel",
                        "destination",
                        "attempt",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("event_id", models.BigIntegerField()),
                ("recipient_id", models.BigIntegerField()),
                ("destination", models.BigIntegerField()),
                ("channel", models.SmallIntegerField()),
                ("attempt", models.SmallIntegerField()),
                ("sealed", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="ActionEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("action", models.CharField(max_length=40)),
                ("actor_kind", models.SmallIntegerField()),
                ("actor_id", models.BigIntegerField(null=True)),
                ("recipient", models.BigIntegerField(null=True)),
                ("event", models.BigIntegerField(null=True)),
                ("detail", models.JSONField(default=dict)),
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
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "at"], name="actions_by_time"),
                    models.Index(
                        condition=models.Q(("recipient__isnull", False)),
                        fields=["recipient", "id"],
                        name="actions_by_person",
                    ),
                    models.Index(
                        condition=models.Q(("event__isnull", False)),
                        fields=["event"],
                        name="actions_by_event",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="TrailEntry",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "first_event",
                        "sequence",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("first_event", models.BigIntegerField()),
                ("sequence", models.BigIntegerField()),
                ("last_event", models.BigIntegerField()),
                ("first_recipient", models.BigIntegerField()),
                ("last_recipient", models.BigIntegerField()),
                ("at", models.DateTimeField()),
                ("channel", models.SmallIntegerField()),
                (
                    "previous",
                    models.SmallIntegerField(help_text="The state that they left; 0 for new intents."),
                ),
                ("state", models.SmallIntegerField()),
                ("reason", models.SmallIntegerField()),
                ("size", models.IntegerField()),
                (
                    "events",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
                ),
                (
                    "recipients",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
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
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["first_event", "last_event", "first_recipient", "last_recipient"],
                        name="trail_by_bounds",
                    )
                ],
            },
        ),
    ]
