from collections.abc import Collection
from typing import NamedTuple

from notifications.core import sql

COUNT_CAP = 1000  # Counting stops here, so that a badge costs the same for any inbox.

_COUNTS = f"""
SELECT person, counts.* FROM unnest(%s::bigint[]) AS person CROSS JOIN LATERAL (
    SELECT count(*) FILTER (WHERE NOT seen), count(*) FROM (
        SELECT seen FROM inbox_inboxitem WHERE recipient_id = person AND NOT read AND NOT archived
        ORDER BY created_at DESC, event_id DESC LIMIT {COUNT_CAP}
    ) AS newest
) AS counts
"""


class Badge(NamedTuple):
    unseen: int
    unread: int


def badges(recipients: Collection[int]) -> dict[int, Badge]:
    return {person: Badge(*counts) for person, *counts in sql.fetch(_COUNTS, [sql.array(recipients)])}
