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
            name="ProviderAccount",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255)),
                ("adapter", models.CharField(max_length=50)),
                ("channel", models.SmallIntegerField()),
                ("sealed_settings", models.BinaryField(null=True)),
                (
                    "fingerprint",
                    models.BigIntegerField(editable=False, help_text="A keyed hash of the settings."),
                ),
                (
                    "weight",
                    models.PositiveIntegerField(
                        default=1, help_text="Its share of the traffic within its tier."
                    ),
                ),
                (
                    "tier",
                    models.PositiveSmallIntegerField(
                        default=1, help_text="A higher tier is used only on failover."
                    ),
                ),
                (
                    "rate_limit",
                    models.FloatField(
                        blank=True, help_text="Messages a second, over all workers.", null=True
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveSmallIntegerField(
                        blank=True, help_text="Per process and lane.", null=True
                    ),
                ),
                (
                    "apps",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        help_text="For push: only these apps.",
                        null=True,
                        size=None,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "deleted_at",
                    models.DateTimeField(editable=False, help_text="Kept, as attempts name it.", null=True),
                ),
                ("paused", models.BooleanField(default=False, help_text="By an operator.")),
                ("failures", models.IntegerField(default=0, help_text="In a row.")),
                (
                    "open_until",
                    models.DateTimeField(help_text="The breaker is open; one call is tried then.", null=True),
                ),
                ("bad_credentials", models.BooleanField(default=False)),
                ("last_error", models.CharField(blank=True, max_length=100)),
                (
                    "proven_apps",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        default=list,
                        help_text="Reached with these settings.",
                        size=None,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accounts",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("deleted_at", None)),
                        fields=("tenant", "name"),
                        name="account_name_once",
                        nulls_distinct=False,
                    )
                ],
            },
        ),
    ]
