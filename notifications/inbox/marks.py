"""What a person does to their own items."""

from collections.abc import Collection
from enum import Enum
from typing import Any

from notifications.core import sql
from notifications.core.errors import NotFound
from notifications.inbox.feed import items_at
from notifications.inbox.ids import Position, item_position, moment_of
from notifications.inbox.news import announce_change

NO_SUCH_ITEM = "This inbox has no such item."


class Mark(Enum):
    """What it sets, then the rows that it changes, split to fit the partial indexes."""

    SEEN = "seen = true", "NOT seen AND NOT read AND NOT archived", "NOT seen AND archived"
    READ = "read = true, seen = true", "NOT read AND NOT archived", "NOT read AND archived"
    UNREAD = "read = false", "read"
    ARCHIVE = "archived = true", "NOT archived"
    UNARCHIVE = "archived = false", "archived"


# Two tabs may mark the same rows through different indexes, and so in different orders.
_TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('tidings.marks'), hashint8(%s))"
# A person has one item an event. The sum keeps the index from being searched for every pair of the two lists.
_NAMED = "AND created_at = ANY(%s::timestamptz[]) AND event_id + 0 = ANY(%s::bigint[])"
_UP_TO = "AND (created_at, event_id) <= (%s, %s)"


def mark_items(
    recipient: int, mark: Mark, *, ids: Collection[str] | None = None, up_to: str | None = None
) -> None:
    """Marks every item, or those with these `ids`, or `up_to` one and all that are older."""
    assignment, *conditions = mark.value
    chosen, values = "", list[Any]()
    with sql.batch_transaction():
        sql.execute(_TAKE_TURN, [recipient])
        if up_to is not None:
            [last] = _owned(recipient, [up_to], "up_to")
            chosen, values = _UP_TO, [moment_of(last), last[1]]
        elif ids is not None:
            named = _owned(recipient, ids, "ids")
            chosen, values = _NAMED, [sql.array(map(moment_of, named)), sql.array(e for _, e in named)]
        update = f"UPDATE inbox_inboxitem SET {assignment} WHERE recipient_id = %s {chosen}"
        if sum(sql.execute(f"{update} AND {each}", [recipient, *values]) for each in conditions):
            announce_change(recipient)


def _owned(recipient: int, ids: Collection[str], field: str) -> set[Position]:
    decoded = {item_position(recipient, each) for each in ids}
    positions = set(filter(None, decoded))
    if len(items_at([(recipient, position) for position in positions])) < len(decoded):
        raise NotFound(NO_SUCH_ITEM, field=field)
    return positions
