"""The trail of intent transitions: one row covers all that changed alike in a transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from notifications.core import sql

# An entry never spans blocks of event numbers, so a look-up reads one block, and entries fit partitions.
_BLOCK_BITS = 8

IntentKey = tuple[int, int, int]  # event, recipient, channel


class Step(NamedTuple):
    at: datetime
    state: int
    reason: int


_APPEND = """
INSERT INTO audit_trailentry (first_event, last_event, first_recipient, last_recipient, at, tenant_id, channel,
                              state, reason, events, recipients, sequence)
SELECT first_event, last_event, first_recipient, last_recipient, %s, tenant, channel, state, reason,
       events::bigint[], recipients::bigint[], nextval('trail_sequence')
FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[], %s::bigint[], %s::int[], %s::smallint[], %s::smallint[],
            %s::smallint[], %s::text[], %s::text[])
  AS entry (first_event, last_event, first_recipient, last_recipient, tenant, channel, state, reason, events,
            recipients)
"""

_HISTORIES = f"""
SELECT wanted.*, entry.at, entry.state, entry.reason
FROM unnest(%s::bigint[], %s::bigint[], %s::smallint[]) AS wanted (event, recipient, channel)
CROSS JOIN LATERAL (
    SELECT sequence, at, state, reason FROM audit_trailentry
    WHERE first_event BETWEEN (wanted.event >> {_BLOCK_BITS}) << {_BLOCK_BITS} AND wanted.event
      AND last_event >= wanted.event
      AND first_recipient <= wanted.recipient AND last_recipient >= wanted.recipient
      AND channel = wanted.channel
      AND EXISTS (SELECT FROM unnest(array_positions(recipients, wanted.recipient)) AS place
                  WHERE coalesce(events[place], first_event) = wanted.event)
    OFFSET 0
) AS entry
ORDER BY entry.sequence
"""


def append(transitions: Iterable[Sequence[int]], at: datetime) -> None:
    """Each transition starts (event, recipient, channel, state, reason, tenant)."""
    groups: dict[tuple[int, ...], list[Sequence[int]]] = defaultdict(list)
    for row in transitions:
        groups[row[0] >> _BLOCK_BITS, row[5], row[2], row[3], row[4]].append(row)
    entries = []
    for (_, *codes), rows in groups.items():
        events, recipients = [row[0] for row in rows], [row[1] for row in rows]
        first, last = min(events), max(events)
        pairs = sql.array(events if first < last else ()), sql.array(recipients)
        entries.append((first, last, min(recipients), max(recipients), *codes, *pairs))
    if entries:
        sql.execute(_APPEND, [at, *sql.columns(entries)])


def histories(keys: Sequence[IntentKey]) -> dict[IntentKey, list[Step]]:
    found: dict[IntentKey, list[Step]] = defaultdict(list)
    for event, recipient, channel, *step in sql.fetch(_HISTORIES, sql.columns(keys)) if keys else ():
        found[event, recipient, channel].append(Step(*step))
    return found
