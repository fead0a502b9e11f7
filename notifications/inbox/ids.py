"""An item's place in a feed, and its public id."""

from datetime import UTC, datetime, timedelta
from typing import Any

from notifications.core.ids import PublicIds

Position = tuple[int, int]  # When the item was written, in microseconds, and its event.

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ids = PublicIds("inbox")


def position_at(moment: datetime, event: int) -> Position:
    return (moment - _EPOCH) // _MICROSECOND, event


def position_of(item: Any) -> Position:
    return position_at(item.created_at, item.event_id)


def moment_of(position: Position) -> datetime:
    return _EPOCH + position[0] * _MICROSECOND


def item_id(recipient: int, position: Position) -> str:
    """An event gives all its people the same position, so the person is mixed in."""
    return _ids.encode(position[0] ^ recipient, position[1])


def item_position(recipient: int, public_id: str) -> Position | None:
    pair = _ids.decode(public_id)
    return pair and (pair[0] ^ recipient, pair[1])
