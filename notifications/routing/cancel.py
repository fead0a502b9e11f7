"""Cancelling an event at any stage, even before it has arrived."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from notifications.audit import trail
from notifications.audit.actions import Actor, record_action
from notifications.audit.models import ActionEntry
from notifications.core import sql
from notifications.core.vocabulary import Channel
from notifications.delivery import queue
from notifications.delivery.changes import Moves, change_intents
from notifications.delivery.resending import copies_of
from notifications.events.models import Event, EventKey, RoutingJob, Status
from notifications.inbox.writing import remove_items
from notifications.intents import transitions
from notifications.intents.codes import Reason, State
from notifications.intents.models import Intent
from notifications.intents.transitions import Cause, Change
from notifications.routing import fan_out

_CANCELLED = "event.cancelled"
_PAGE = 5000
_SENT = (State.SENDING, State.UNKNOWN, State.SENT, State.DELIVERED, State.BOUNCED, State.DIGESTED)
_UNSENT = (State.QUEUED, State.DEFERRED, State.RETRYING)
_TAKE_MEMBERS = f"""
DELETE FROM delivery_digestmember WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM delivery_digestmember WHERE event = %s LIMIT {_PAGE} FOR UPDATE
)) RETURNING event, recipient, channel
"""
_FLUSHED = f"""
SELECT digest, recipient_id, channel FROM intents_intent
WHERE event_id = %s AND recipient_id >= %s AND state = {State.DIGESTED:d} AND digest IS NOT NULL
ORDER BY event_id, recipient_id, channel LIMIT {_PAGE}
"""


class Cancelled(NamedTuple):
    stopped: int
    already_sent: int


def cancel_event(tenant_id: int, external_id: str, actor: Actor, *, withdraw: bool = False) -> Cancelled:
    """Once it returns, only calls already claimed can go out. Repeating it finishes an interrupted one."""
    now = timezone.now()
    numbers = _mark(tenant_id, external_id, actor, withdraw, now)
    if not numbers:
        return Cancelled(0, 0)
    for number in numbers:
        _stop(number, withdraw, now)
    totals = trail.tallies(numbers)
    return Cancelled(
        stopped=sum(count for (_, _, state), count in totals.items() if state == State.CANCELLED),
        already_sent=sum(count for (_, _, state), count in totals.items() if state in _SENT),
    )


def progress_when_cancelled(numbers: Collection[int]) -> dict[int, float]:
    """Of those whose routing had begun. Their jobs are gone, so only the audit log knows."""
    entries = ActionEntry.objects.filter(event__in=numbers, action=_CANCELLED)
    return {
        entry.event: share for entry in entries if entry.event and (share := entry.detail.get("progress"))
    }


@transaction.atomic
def _mark(tenant_id: int, external_id: str, actor: Actor, withdraw: bool, now: datetime) -> list[int]:
    """The numbers of the event, if it has arrived, and of the copies that staff have resent."""
    key = EventKey(tenant_id=tenant_id, external_id=external_id, created_at=now)
    EventKey.objects.bulk_create([key], ignore_conflicts=True)
    number = EventKey.objects.select_for_update().get(tenant_id=tenant_id, external_id=external_id).event
    event = Event.objects.filter(id=number or 0)
    progress = _progress(number) if number and event.filter(status=Status.ACCEPTED).exists() else None
    event.update(status=Status.CANCELLED)
    record_action(tenant_id, _CANCELLED, actor, event=number, withdraw=withdraw, progress=progress)
    if number is None:
        return []
    return [number, *(n for copy in copies_of(number) for n in _mark(tenant_id, copy, actor, withdraw, now))]


def _progress(number: int) -> float:
    return fan_out.progress([number]).get(number, 1.0)


def _stop(number: int, withdraw: bool, now: datetime) -> None:
    # Deleting a job waits for the chunk that holds it, which may have added another.
    jobs = RoutingJob.objects.filter(event=number)
    while jobs.exists():
        jobs.delete()
    _stop_deliveries(number, now)
    _leave_digests(number, now)
    if any(state == State.DIGESTED for _, _, state in trail.tallies([number])):
        _leave_unsent_digests(number, now)
    if withdraw:
        _withdraw(number, now)


def _stop_deliveries(number: int, now: datetime) -> None:
    from_recipient = 0
    while True:
        with sql.batch_transaction():
            items = queue.lock_waiting_of_event(number, from_recipient, _PAGE)
            if not items:
                return
            Moves(ended=[(item, item.becomes(State.CANCELLED, Reason.CANCELLED)) for item in items]).apply(
                now
            )
        from_recipient = items[-1].recipient


def _leave_digests(number: int, now: datetime) -> None:
    while True:
        with sql.batch_transaction():
            members = sql.fetch(_TAKE_MEMBERS, [number])
            if not members:
                return
            changes = [Change(e, r, c, State.CANCELLED, Reason.CANCELLED) for e, r, c in members]
            change_intents(changes, Cause.WORK, now)


def _leave_unsent_digests(number: int, now: datetime) -> None:
    """Those already put together. Locking their deliveries waits for a claim that has not seen the cancel."""
    after = 0
    while True:
        with sql.batch_transaction():
            members = sql.fetch(_FLUSHED, [number, after])
            if not members:
                return
            queue.lock(item.id for item in queue.of_intents(members))
            unsent = {digest[:3] for digest in transitions.lock(members) if digest.state in _UNSENT}
            changes = [
                Change(number, person, channel, State.CANCELLED, Reason.CANCELLED)
                for _, person, channel in unsent
            ]
            change_intents(changes, Cause.WORK, now)
        # The last person may have further channels, unless the page was not full.
        after = members[-1][1] + (len(members) < _PAGE)


def _withdraw(number: int, now: datetime) -> None:
    shown = Intent.objects.filter(event_id=number, channel=Channel.INBOX, state=State.DELIVERED)
    after = 0
    while True:
        with sql.batch_transaction():
            page = shown.filter(recipient_id__gt=after).order_by("recipient_id")[:_PAGE]
            people = list(page.values_list("recipient_id", flat=True))
            if not people:
                return
            changes = [
                Change(number, person, Channel.INBOX, State.CANCELLED, Reason.WITHDRAWN) for person in people
            ]
            change_intents(changes, Cause.WITHDRAWAL, now)
            remove_items(number, people)
        after = people[-1]
