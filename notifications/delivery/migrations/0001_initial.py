import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalog", "0002_immutable_versions"),
        ("channels", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="EarlyReceipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("received_at", models.DateTimeField()),
                ("sealed", models.BinaryField()),
                (
                    "account",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="channels.provideraccount",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SmsSpend",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant", "day", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("day", models.DateField(help_text="UTC.")),
                ("spent", models.BigIntegerField(help_text="In millionths.")),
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
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "event_id",
                        "recipient_id",
                        "channel",
                        "destination",
                        "number",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("event_id", models.BigIntegerField()),
                ("recipient_id", models.BigIntegerField()),
                ("destination", models.BigIntegerField()),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("cost", models.BigIntegerField(help_text="For SMS, in millionths.", null=True)),
                ("channel", models.SmallIntegerField()),
                ("number", models.SmallIntegerField()),
                ("outcome", models.SmallIntegerField(null=True)),
                ("code", models.TextField(help_text="The provider's own.", null=True)),
                ("provider_id", models.TextField(db_collation="C", null=True)),
                ("report", models.SmallIntegerField(help_text="The weightiest receipt.", null=True)),
                ("report_code", models.TextField(null=True)),
                (
                    "account",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        help_text="Null for the sandbox.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="channels.provideraccount",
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
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("provider_id__isnull", False)),
                        fields=["provider_id"],
                        name="attempts_by_provider_id",
                    ),
                    models.Index(
                        condition=models.Q(("account", None)),
                        fields=["tenant", "started_at"],
                        name="sandbox_messages",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.BigIntegerField()),
                ("recipient", models.BigIntegerField()),
                ("destination", models.BigIntegerField()),
                ("due_at", models.DateTimeField()),
                ("first_attempt_at", models.DateTimeField(null=True)),
                ("channel", models.SmallIntegerField()),
                ("lane", models.SmallIntegerField()),
                ("phase", models.SmallIntegerField()),
                ("attempts", models.SmallIntegerField(db_default=0, help_text="The number of the latest.")),
                (
                    "failures",
                    models.SmallIntegerField(
                        db_default=0, help_text="Attempts that count towards the ceiling."
                    ),
                ),
                (
                    "pinned",
                    models.BooleanField(
                        db_default=False, help_text="An outcome was unknown, so no failover."
                    ),
                ),
                (
                    "tried",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(),
                        help_text="Accounts that failed in this round.",
                        null=True,
                        size=None,
                    ),
                ),
                (
                    "sources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(), null=True, size=None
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
                    models.Index(
                        condition=models.Q(("phase__lt", 2)),
                        fields=["lane", "tenant", "due_at"],
                        name="deliveries_to_claim",
                    ),
                    models.Index(
                        condition=models.Q(("phase__gte", 2)), fields=["due_at"], name="deliveries_leased"
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("event", "recipient", "channel", "destination"), name="delivery_once"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="DigestMember",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "recipient",
                        "channel",
                        "key",
                        "event",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("recipient", models.BigIntegerField()),
                ("key", models.BigIntegerField()),
                ("event", models.BigIntegerField()),
                ("due_at", models.DateTimeField()),
                (
                    "ready_at",
                    models.DateTimeField(help_text="Until then it may yet be seen, and joins no digest."),
                ),
                ("channel", models.SmallIntegerField()),
                (
                    "sources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(), null=True, size=None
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
                ("lane", models.SmallIntegerField(db_default=223)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["lane", "tenant", "due_at", "recipient"], name="digests_due"),
                    models.Index(fields=["event", "recipient"], name="digest_members_by_event"),
                ],
            },
        ),
    ]
