from django.db import models
from django.db.models.functions import Now


class OutboxRow(models.Model):
    """An event that Tidings does not have yet. Any program may insert one, giving only `event`."""

    id = models.BigAutoField(primary_key=True)
    created_at = models.DateTimeField(db_default=Now())
    event = models.TextField(help_text="JSON, as for POST /v1/events.")
    too_large = models.BooleanField(
        db_default=False, help_text="No request can carry it, so relays pass it by."
    )

    class Meta:
        app_label = "tidings_outbox"
        db_table = "tidings_outbox"
