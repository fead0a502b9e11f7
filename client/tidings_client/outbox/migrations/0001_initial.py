from django.db import migrations, models
from django.db.models.functions import Now


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            name="OutboxRow",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(db_default=Now())),
                ("event", models.TextField(help_text="JSON, as for POST /v1/events.")),
                (
                    "too_large",
                    models.BooleanField(
                        db_default=False, help_text="No request can carry it, so relays pass it by."
                    ),
                ),
            ],
            options={"db_table": "tidings_outbox"},
        ),
    ]
