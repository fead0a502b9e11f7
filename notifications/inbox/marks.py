"""What a person does to their own items."""

from collections.abc import Collection
from enum import Enum

from django.db import transaction

from notifications.core import sql
from notifications.core.errors import NotFound
from notifications.inbox.feed import Position, moment_of


class Mark(Enum):
    """What it sets, and the rows that it changes. Each condition has an index, except for the rare `UNREAD`."""

    SEEN = "seen = true", "NOT seen AND NOT read AND NOT archived", "NOT seen AND archived"
    READ = "read = true, seen = true", "NOT read AND NOT archived", "NOT read AND archived"
    UNREAD = "read = false", "read"
    ARCHIVE = "archived = true", "NOT archived"
    UNARCHIVE = "archived = false", "archived"


# Two tabs may mark the same rows through different indexes, and so in different orders.
_TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('tidings.marks'), hashint8(%s))"
_NAMED = """
AND created_at = ANY(%(moments)s::timestamptz[]) AND event_id = ANY(%(events)s::bigint[])
"""
_OWNED = f"SELECT count(*) FROM inbox_inboxitem WHERE recipient_id = %(person)s {_NAMED}"
_UP_TO = "AND (created_at, event_id) <= (%(moment)s, %(event)s)"


def mark_items(
    recipient: int, mark: Mark, *, only: Collection[Position] | None = None, up_to: Position | None = None
) -> int:
    """Marks every item, or `only` some, or `up_to` one and all that are older. Returns how many changed."""
    named = {up_to} if up_to else set(only or ())
    parameters = {
        "person": recipient,
        "moments": sql.array(map(moment_of, named)),
        "events": sql.array(event for _, event in named),
    } | ({"moment": moment_of(up_to), "event": up_to[1]} if up_to else {})
    chosen = _UP_TO if up_to else "" if only is None else _NAMED
    assignment, *conditions = mark.value
    with transaction.atomic():
        sql.execute(_TAKE_TURN, [recipient])
        if named and sql.fetch(_OWNED, parameters) != [(len(named),)]:
            raise NotFound("This inbox has no such item.", field="up_to" if up_to else "ids")
        return sum(
            sql.execute(
                f"UPDATE inbox_inboxitem SET {assignment} WHERE recipient_id = %(person)s AND {each} {chosen}",
                parameters,
            )
            for each in conditions
        )
