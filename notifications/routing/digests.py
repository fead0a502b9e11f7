"""Flushing digests: the members are consumed, and the digest's own intent is created, in one transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from notifications.catalog.publishing import builtin_kind
from notifications.core import partitions, sql
from notifications.delivery.changes import change_intents, create_intents
from notifications.events.models import Origin
from notifications.events.storing import store_internal
from notifications.intents.codes import Reason, State
from notifications.intents.facts import Case
from notifications.intents.gathering import find_destinations, load_notices, stored_cases
from notifications.intents.policy import decide, objection
from notifications.intents.transitions import Cause, Change, decided

BATCH = 1000
LISTED = 25  # The rest of a digest is only counted.

_PAGE = 5000
_DIGEST_TYPE = {
    "key": "tidings.digest",
    "priority": "bulk",
    "bypass": ["limits", "opt_out"],  # Its members answer for the categories.
    "channels": {"email": {}, "push": {}, "sms": {}},
    "content": {"en": {"title": "Digest"}},
}
# The lock on the person keeps two workers from splitting one digest between them. It is the weakest that
# excludes itself, and is skipped, never waited for.
_LOCK_DUE = """
SELECT DISTINCT recipient, channel, key FROM (
    SELECT member.recipient, channel, key FROM delivery_digestmember AS member CROSS JOIN LATERAL (
        SELECT FROM recipients_recipient WHERE id = member.recipient FOR NO KEY UPDATE SKIP LOCKED
    ) AS person
    WHERE due_at <= %s ORDER BY due_at, member.recipient LIMIT %s
) AS due
"""
# The idle addition keeps the planner on the primary key.
_STILL_DUE = """
SELECT * FROM unnest(%s::bigint[], %s::smallint[], %s::bigint[]) AS digest (r, c, k)
WHERE (SELECT min(due_at + interval '0') FROM delivery_digestmember
       WHERE (recipient, channel, key) = (r, c, k)) <= %s
"""
_CONSUME = """
DELETE FROM delivery_digestmember WHERE ctid = ANY(ARRAY(
    SELECT member.ctid FROM unnest(%(r)s::bigint[], %(c)s::smallint[], %(k)s::bigint[]) AS digest (r, c, k)
    CROSS JOIN LATERAL (
        SELECT ctid FROM delivery_digestmember
        WHERE (recipient, channel, key) = (r, c, k) AND ready_at <= %(now)s
        ORDER BY event FOR UPDATE
    ) AS member
    LIMIT %(limit)s
))
RETURNING event, recipient, channel, version_id, sources, key
"""

Key = tuple[int, int, int]  # recipient, channel, digest key


@dataclass
class _Digest:
    number: int
    first: Case
    listed: list[Any] = field(default_factory=list)
    total: int = 0


def flush_due(now: datetime) -> int:
    """One batch; returns how many digests were due."""
    locked: list[Key] = []

    def lock() -> list[Key]:
        found = sql.fetch(_LOCK_DUE, [now, BATCH])
        # Asked again now that the people are locked: another worker may have just flushed some.
        locked[:] = sql.fetch(_STILL_DUE, [*sql.columns(sorted(found)), now]) if found else []
        return locked

    sql.process_batch(lock, lambda keys: _flush(keys, now), lambda key: _abandon(key, now))
    return len(locked)


def _flush(keys: Sequence[Key], now: datetime) -> None:
    numbers = dict(zip(keys, partitions.take_numbers(len(keys)), strict=True))
    digests: dict[Key, _Digest] = {}
    for members in _consume(keys, now):
        changes = []
        for row, case in zip(members, stored_cases([row[:5] for row in members]), strict=True):
            if refusal := objection(case, now):
                changes.append(decided(case, refusal.state, refusal.reason))
                continue
            key = row[1], row[2], row[5]
            digest = digests.setdefault(key, _Digest(numbers[key], case))
            digest.total += 1
            if len(digest.listed) < LISTED:
                digest.listed.append((row[0], row[3], row[4]))
            changes.append(decided(case, State.DIGESTED, Reason.IN_DIGEST)._replace(digest=digest.number))
        change_intents(changes, Cause.WORK, now)
    if digests:
        _create(list(digests.values()), now)


def _consume(keys: Sequence[Key], now: datetime) -> Iterator[list[tuple[Any, ...]]]:
    """In pages, so that a digest of a million members fits in memory."""
    wanted = dict(zip("rck", sql.columns(keys), strict=True), now=now, limit=_PAGE)
    while True:
        rows = sorted(sql.fetch(_CONSUME, wanted), key=lambda row: row[0])
        if rows:
            yield rows
        if len(rows) < _PAGE:
            return


def _create(digests: Sequence[_Digest], now: datetime) -> None:
    tenants = sorted({digest.first.notice.tenant.id for digest in digests})
    kinds = {tenant_id: builtin_kind(tenant_id, _DIGEST_TYPE) for tenant_id in tenants}
    events = {}
    for digest in digests:
        tenant_id = digest.first.notice.tenant.id
        events[digest.number] = tenant_id, kinds[tenant_id], {"members": digest.listed, "total": digest.total}
    store_internal(Origin.DIGEST, events, now)
    notices = load_notices(events)
    cases = [
        Case(notices[d.number], d.first.person, d.first.preferences, d.first.channel, routed=True)
        for d in digests
    ]
    find_destinations(cases)
    create_intents(cases, [decide(case, now) for case in cases], now)


def _abandon(key: Key, now: datetime) -> None:
    for members in _consume([key], now):
        change_intents(
            [Change(*row[:3], State.SUPPRESSED, Reason.INTERNAL_ERROR) for row in members], Cause.WORK, now
        )
