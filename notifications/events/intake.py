"""The one way in. An event is stored, with its key and its routing job, before anything else happens."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from notifications.core import partitions, rates, sql
from notifications.core.errors import Conflict, RateLimited
from notifications.events.checks import Draft, check
from notifications.events.storing import store
from notifications.tenants.models import Tenant

# Given in the order of the ids, so that two batches that share some cannot deadlock.
_CLAIM_IDS = """
INSERT INTO events_eventkey (tenant_id, created_at, external_id, event, fingerprint)
SELECT %s, %s, * FROM unnest(%s::text[], %s::bigint[], %s::bigint[])
ON CONFLICT (tenant_id, external_id) DO NOTHING RETURNING external_id
"""
_KNOWN_IDS = """
SELECT key.* FROM unnest(%s::text[]) AS wanted CROSS JOIN LATERAL (
    SELECT external_id, fingerprint FROM events_eventkey WHERE tenant_id = %s AND external_id = wanted LIMIT 1
) AS key
"""
_CLAIM_CANCELLED_ID = """
UPDATE events_eventkey SET event = %s, fingerprint = %s, created_at = %s
WHERE tenant_id = %s AND external_id = %s AND event IS NULL
"""


def limit_rate(tenant: Tenant, events: int) -> None:
    """Without Redis there is no limit: accepting events matters more."""
    rate = tenant.policy.intake_rate
    answer = rates.take(f"intake:{tenant.id}", rate, events, overdraw=True)
    if events and answer and not answer[0]:
        raise RateLimited(f"This tenant may send {rate:,} events a second.", max(1, math.ceil(answer[1])))


def accept(tenant: Tenant, documents: Sequence[Any]) -> list[Draft]:
    """Stores what is new and sound. Returns what became of each document, in order."""
    now = timezone.now()
    drafts = check(tenant, documents, now)
    firsts: dict[Any, Draft] = {}
    for draft in drafts:
        if draft.kind:
            firsts.setdefault(draft.id, draft)
    with sql.batch_transaction():
        numbers = dict(zip(firsts, partitions.take_numbers(len(firsts)), strict=True)) if firsts else {}
        rows = [(key, numbers[key], firsts[key].fingerprint) for key in sorted(firsts)]
        new = (
            {key for (key,) in sql.fetch(_CLAIM_IDS, [tenant.id, now, *sql.columns(rows)])} if rows else set()
        )
        # A repeat is a repeat even if its type has since changed so that it would now be refused.
        others = [d for d in drafts if d.id and d.fields and not (d.id in new and firsts[d.id] is d)]
        cancelled = _settle_repeats(tenant, others, numbers, now) if others else set()
        arrivals = {numbers[key]: draft for key, draft in firsts.items() if key in new or key in cancelled}
        if arrivals:
            store(tenant, arrivals, {numbers[key] for key in cancelled}, now)
    return drafts


def _settle_repeats(tenant: Tenant, drafts: list[Draft], numbers: dict[Any, int], now: datetime) -> set[Any]:
    """Marks duplicates and conflicts. Returns the ids that were cancelled before they came."""
    known = _fingerprints(tenant, drafts)
    cancelled = set()
    for draft in drafts:
        if draft.id not in known or (known[draft.id] is None and draft.refusal):
            continue
        if known[draft.id] is None:
            claim = [numbers[draft.id], draft.fingerprint, now, tenant.id, draft.id]
            claimed = sql.execute(_CLAIM_CANCELLED_ID, claim)
            known |= _fingerprints(tenant, [draft])
            if claimed:
                cancelled.add(draft.id)
                continue
        if known[draft.id] == draft.fingerprint:
            draft.duplicate, draft.refusal = True, None
        else:
            draft.refusal = Conflict(
                "An event with this id and other content was already accepted.", field="id"
            )
    return cancelled


def _fingerprints(tenant: Tenant, drafts: list[Draft]) -> dict[Any, int | None]:
    return dict(sql.fetch(_KNOWN_IDS, [sql.array({draft.id for draft in drafts}), tenant.id]))
