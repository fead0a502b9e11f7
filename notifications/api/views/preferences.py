from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from notifications.api.base import PersonView, route
from notifications.core.fields import parse
from notifications.preferences.categories import known_categories
from notifications.preferences.choices import Stored, change_preferences, stored_preferences
from notifications.preferences.documents import effective
from notifications.preferences.shapes import PreferencesDocument
from notifications.tenants.models import Scope, Tenant


class Preferences(serializers.Serializer):
    stored = PreferencesDocument(help_text="What the person has chosen.")
    effective = PreferencesDocument(help_text="Every switch, with the tenant's defaults filled in.")
    revision = serializers.IntegerField(help_text="0 until the first change.")


_PATCH = PreferencesDocument()


def present(tenant: Tenant, stored: Stored) -> dict[str, Any]:
    return {
        "stored": stored.document,
        "effective": effective(tenant.policy.defaults, stored.document, known_categories(tenant)),
        "revision": stored.revision,
    }


class PreferencesView(PersonView):
    @route(Scope.READ, "getPreferences", responses=Preferences)
    def get(self, request: Request, **path: str) -> Response:
        return Response(present(self.tenant, stored_preferences(self.tenant, self.recipient.id)))

    @route(Scope.SEND, "changePreferences", body=PreferencesDocument, responses=Preferences)
    def patch(self, request: Request, **path: str) -> Response:
        """A JSON merge patch: objects merge, lists are replaced, and `null` returns to the default."""
        patch = parse(_PATCH, request.data)
        stored = change_preferences(self.tenant, self.recipient.id, patch, self.caller.actor)
        return Response(present(self.tenant, stored))


urlpatterns = [path("recipients/<str:recipient_id>/preferences", PreferencesView.as_view())]
