import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Tenant",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("slug", models.SlugField(max_length=63, unique=True)),
                (
                    "sandbox",
                    models.BooleanField(
                        default=False, help_text="Reaches no provider, except for its allow-list."
                    ),
                ),
                ("policy_document", models.JSONField(default=dict, editable=False)),
                ("policy_revision", models.IntegerField(default=0, editable=False)),
                ("signing_secret", models.BinaryField(help_text="Sealed. Signs recipient tokens.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=100)),
                (
                    "prefix",
                    models.CharField(
                        help_text="The start of the key, to tell keys apart.", max_length=16, unique=True
                    ),
                ),
                ("digest", models.BinaryField(unique=True)),
                (
                    "scopes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("send", "Send"),
                                ("read", "Read"),
                                ("catalog", "Catalog"),
                                ("admin", "Admin"),
                            ],
                            max_length=16,
                        ),
                        size=None,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="keys", to="tenants.tenant"
                    ),
                ),
            ],
        ),
    ]
