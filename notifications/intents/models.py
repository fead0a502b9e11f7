from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from notifications.core.models import reference


class Intent(models.Model):
    """The decision about one event, recipient and channel, including the decision not to send."""

    pk = models.CompositePrimaryKey("event_id", "recipient", "channel")
    event_id = models.BigIntegerField()
    updated_at = models.DateTimeField()
    channel = models.SmallIntegerField()
    state = models.SmallIntegerField()
    reason = models.SmallIntegerField()
    previous_state = models.SmallIntegerField()
    preference_revision = models.IntegerField(null=True, help_text="As the policy last saw it.")
    policy_revision = models.IntegerField(null=True)
    digest = models.BigIntegerField(null=True, help_text="The digest event that it became part of.")
    sources = ArrayField(models.SmallIntegerField(), null=True, help_text="Null if the event has only one.")
    recipient = reference("recipients.Recipient")
    tenant = reference("tenants.Tenant")
    version = reference("catalog.TypeVersion")

    class Meta:
        indexes = [
            models.Index(fields=["recipient", "event_id"], name="intents_by_person"),
            models.Index(
                fields=["tenant", "updated_at", "channel", "reason", "version"],
                condition=Q(state__in=[5, 9]),
                name="dead_letters",
            ),
        ]


class Counter(models.Model):
    """What a limit has let through in its present window, which starts with its first use."""

    pk = models.CompositePrimaryKey("recipient", "scope")
    recipient = models.BigIntegerField(help_text="0 for a limit on events.")
    scope = models.BigIntegerField(help_text="A keyed hash of what is limited.")
    used = models.BigIntegerField()
    until = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["until"], name="counters_to_expire")]


class Pause(models.Model):
    """Holds a tenant's messages: all of them, or those of one type, one channel or both."""

    tenant = models.ForeignKey("tenants.Tenant", models.CASCADE, related_name="pauses", db_index=False)
    type = models.ForeignKey("catalog.NotificationType", models.CASCADE, null=True, related_name="pauses")
    channel = models.SmallIntegerField(null=True)
    note = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "type", "channel"], nulls_distinct=False, name="pause_once"
            )
        ]
