"""Folding a feed by each type's `group_by`.

A feed is folded a window at a time, so that a page costs the same however long the inbox and its groups are.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from notifications.inbox.ids import Position, position_of
from notifications.inbox.models import InboxItem

WINDOW = 500

Group = list[Any]  # Rows with an item's fields, newest first.

_FIELDS = ("created_at", "event_id", "group_key", "version_id", "seen", "read", "archived")


class Fold(NamedTuple):
    groups: list[Group]
    following: tuple[Position, ...]  # Where the next page starts; empty after the last.


def fold(items: QuerySet[InboxItem], limit: int, resume: Sequence[Position] = ()) -> Fold:
    """`following` is where the next window starts and, if this is one that was begun, what `resume` takes.

    That is the window's oldest item and the last group shown. With both ends fixed, an arrival or an archived
    item cannot move an unshown item into a group that has been shown.
    """
    rows = list(items.values_list(*_FIELDS, named=True)[: WINDOW + 1])
    window = [row for row in rows[:WINDOW] if not resume or position_of(row) >= resume[0]]
    by_key: dict[Any, Group] = {}
    for row in window:
        by_key.setdefault((row.event_id,) if row.group_key is None else row.group_key, []).append(row)
    groups = [group for group in by_key.values() if not resume or position_of(group[0]) < resume[1]]
    if len(groups) > limit:
        moment, event = position_of(window[0])
        shown = position_of(groups[limit - 1][0])
        return Fold(groups[:limit], ((moment, event + 1), position_of(window[-1]), shown))
    if len(rows) == len(window):
        return Fold(groups, ())
    return Fold(groups, (position_of(window[-1]) if window else resume[0],))
