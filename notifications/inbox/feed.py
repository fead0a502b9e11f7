"""Reading an inbox. Items are rendered now, in the person's present locale."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from notifications.catalog.context import Content
from notifications.catalog.kinds import kinds_by_id
from notifications.catalog.rendering import Composer, RenderError
from notifications.core.ids import PublicIds
from notifications.core.vocabulary import Channel
from notifications.events.reading import load_events
from notifications.events.rendering import brand_of, reader_of
from notifications.inbox.models import InboxItem
from notifications.recipients.models import Recipient
from notifications.tenants.models import Tenant

logger = logging.getLogger(__name__)

Position = tuple[int, int]  # When the item was written, in microseconds, and its event.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
item_ids = PublicIds("inbox")


def position_of(item: InboxItem) -> Position:
    return (item.created_at - _EPOCH) // _MICROSECOND, item.event_id


def moment_of(position: Position) -> datetime:
    return _EPOCH + position[0] * _MICROSECOND


def feed(recipient: int, before: Position | None = None) -> QuerySet[InboxItem]:
    """Newest first."""
    items = InboxItem.objects.filter(recipient_id=recipient, archived=False).order_by(
        "-created_at", "-event_id"
    )
    if before:
        moment = moment_of(before)
        return items.filter(Q(created_at__lt=moment) | Q(event_id__lt=before[1]), created_at__lte=moment)
    return items


def describe_items(tenant: Tenant, recipient: Recipient, items: Sequence[InboxItem]) -> list[dict[str, Any]]:
    events = load_events({item.event_id for item in items})
    kinds = kinds_by_id(item.version_id for item in items)
    reader, brand = reader_of(tenant, recipient.external_id, recipient), brand_of(tenant)
    described = []
    for item in items:
        event, kind = events[item.event_id], kinds[item.version_id]
        try:
            content = Composer(kind, Channel.INBOX, event.fact(), brand).render(reader)
        except RenderError as error:
            logger.warning(
                "An inbox item could not be rendered: %s", error, extra={"context": {"type": kind.spec.key}}
            )
            content = Content(kind.spec.key.replace(".", " ").replace("_", " ").capitalize(), "", None)
        described.append(
            {
                "id": item_ids.encode(*position_of(item)),
                "event_id": event.id,
                "type": kind.spec.key,
                "title": content.title,
                "body": content.body,
                "url": content.url,
                "actor": event.actor,
                "data": kind.exposed(event.data),
                "created_at": item.created_at,
                "seen": item.seen,
                "read": item.read,
                "archived": item.archived,
            }
        )
    return described
