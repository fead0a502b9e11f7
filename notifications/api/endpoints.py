"""What people's webhooks and a tenant's callbacks show alike."""

from typing import Any

from rest_framework import serializers

from notifications.recipients.ids import destination_id
from notifications.recipients.models import Endpoint


class EndpointHealth(serializers.Serializer):
    id = serializers.CharField()
    enabled = serializers.BooleanField()
    disabled_reason = serializers.ChoiceField(["gone", "failing", "manual"], allow_null=True)
    failing_since = serializers.DateTimeField(allow_null=True)


class Secret(serializers.Serializer):
    secret = serializers.CharField(help_text="For a Standard Webhooks verifier. It is shown only this once.")


def present_endpoint(endpoint: Endpoint) -> dict[str, Any]:
    return {
        "id": destination_id(endpoint.id),
        "url": endpoint.url,
        "enabled": not endpoint.disabled_reason,
        "disabled_reason": endpoint.disabled_reason or None,
        "failing_since": endpoint.failing_since,
    }


def with_secret(endpoint: Endpoint) -> dict[str, str]:
    return {"secret": endpoint.private["secret"]}
