import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="NotificationType",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=255)),
                (
                    "edited_in_admin",
                    models.BooleanField(default=False, help_text="No file holds the current version yet."),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="types",
                        to="tenants.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TypeVersion",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("number", models.PositiveIntegerField()),
                ("document", models.JSONField()),
                ("fingerprint", models.CharField(editable=False, max_length=64)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("file", "File"),
                            ("api", "API"),
                            ("admin", "Admin"),
                            ("builtin", "Built in"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "type",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="catalog.notificationtype",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="notificationtype",
            name="current",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="catalog.typeversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="typeversion",
            constraint=models.UniqueConstraint(
                fields=("type", "number"), name="version_number_once_per_type"
            ),
        ),
        migrations.AddConstraint(
            model_name="notificationtype",
            constraint=models.UniqueConstraint(fields=("tenant", "key"), name="type_key_once_per_tenant"),
        ),
    ]
