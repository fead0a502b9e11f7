from django.db import models
from django.db.models import Q

from notifications.core.models import reference


class InboxItem(models.Model):
    """Ids only; rendered on read. It is written with its intent, whose key is what makes it unique."""

    pk = models.CompositePrimaryKey("recipient", "created_at", "event_id")  # Also the feed's order.
    recipient = reference("recipients.Recipient")
    created_at = models.DateTimeField()
    event_id = models.BigIntegerField()
    group_key = models.BigIntegerField(
        null=True, help_text="A keyed hash of the type and its group_by values."
    )
    version = reference("catalog.TypeVersion")
    seen = models.BooleanField(db_default=False)
    read = models.BooleanField(db_default=False)
    archived = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            # The badge, and the `unread` filter.
            models.Index(
                fields=["recipient", "created_at", "event_id"],
                condition=Q(read=False, archived=False),
                name="inbox_unread",
            ),
            models.Index(
                fields=["recipient", "created_at", "event_id"],
                condition=Q(archived=True),
                name="inbox_archived",
            ),
        ]
