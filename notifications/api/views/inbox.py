from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from notifications.api.base import MAX_BATCH, PageQuery, PersonView, page_of, paged, route
from notifications.core.errors import NotFound
from notifications.core.fields import BoundedList, Flag, Strict, Text, parse, refuse
from notifications.inbox.badge import COUNT_CAP, badges
from notifications.inbox.feed import describe_items, feed, item_ids, position_of
from notifications.inbox.marks import Mark, mark_items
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


class ItemId(Text):
    def to_internal_value(self, data: Any) -> Any:
        position = item_ids.decode(super().to_internal_value(data))
        if position is None:
            raise NotFound("This inbox has no such item.")
        return position


class Selection(Strict):
    ids = BoundedList(child=ItemId(), max_length=MAX_BATCH, required=False)
    up_to = ItemId(required=False)
    all = Flag(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) != 1 or attrs.get("all") is False:
            refuse('Send exactly one of {"ids": [...]}, {"up_to": id} and {"all": true}.')
        return attrs


class MarkView(PersonView):
    mark = Mark.SEEN

    @route(Scope.SEND, "markInbox", body=Selection, responses=Badge)
    def post(self, request: Request, recipient_id: str) -> Response:
        chosen = parse(Selection(), request.data)
        mark_items(self.recipient.id, self.mark, only=chosen.get("ids"), up_to=chosen.get("up_to"))
        return Response(badges([self.recipient.id])[self.recipient.id]._asdict())


urlpatterns = [
    *(
        path(f"recipients/<str:recipient_id>/inbox/{mark.name.lower()}", MarkView.as_view(mark=mark))
        for mark in Mark
    ),
    path("recipients/<str:recipient_id>/inbox", InboxView.as_view()),
    path("recipients/<str:recipient_id>/badge", BadgeView.as_view()),
]
