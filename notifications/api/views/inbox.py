from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from notifications.api.base import PageQuery, PersonView, page_of, paged, route
from notifications.inbox.badge import COUNT_CAP, badges
from notifications.inbox.feed import describe_items, feed, position_of
from notifications.tenants.models import Scope


class InboxItem(serializers.Serializer):
    id = serializers.CharField()
    event_id = serializers.CharField()
    type = serializers.CharField()
    title = serializers.CharField()
    body = serializers.CharField(allow_blank=True)
    url = serializers.CharField(allow_null=True)
    actor = serializers.DictField(allow_null=True)
    data = serializers.DictField(help_text="The fields that the type exposes.")  # type: ignore[assignment]
    created_at = serializers.DateTimeField()
    seen = serializers.BooleanField()
    read = serializers.BooleanField()
    archived = serializers.BooleanField()


class Badge(serializers.Serializer):
    unseen = serializers.IntegerField()
    unread = serializers.IntegerField(help_text=f"Counting stops at {COUNT_CAP:,}.")


class InboxView(PersonView):
    @route(Scope.READ, "listInbox", query=PageQuery, responses=page_of(InboxItem))
    def get(self, request: Request, recipient_id: str) -> Response:
        """Newest first."""
        items = feed(self.recipient.id, self.query.get("cursor"))
        return paged(
            self.query, items, position_of, lambda page: describe_items(self.tenant, self.recipient, page)
        )


class BadgeView(PersonView):
    @route(Scope.READ, "getBadge", responses=Badge)
    def get(self, request: Request, recipient_id: str) -> Response:
        return Response(badges([self.recipient.id])[self.recipient.id]._asdict())


urlpatterns = [
    path("recipients/<str:recipient_id>/inbox", InboxView.as_view()),
    path("recipients/<str:recipient_id>/badge", BadgeView.as_view()),
]
