"""Cancelling an event at any stage, even before it has arrived."""

from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from notifications.audit import trail
from notifications.audit.actions import Actor, record_action
from notifications.core import sql
from notifications.core.vocabulary import Channel
from notifications.delivery import queue
from notifications.delivery.changes import Moves, change_intents
from notifications.events.models import Event, EventKey, RoutingJob, Status
from notifications.inbox.writing import remove_items
from notifications.intents.codes import Reason, State
from notifications.intents.models import Intent
from notifications.intents.transitions import Cause, Change

_PAGE = 5000
_SENT = (State.SENDING, State.UNKNOWN, State.SENT, State.DELIVERED, State.BOUNCED, State.DIGESTED)
_TAKE_MEMBERS = f"""
DELETE FROM delivery_digestmember WHERE ctid = ANY(ARRAY(
    SELECT ctid FROM delivery_digestmember WHERE event = %s LIMIT {_PAGE} FOR UPDATE
)) RETURNING event, recipient, channel
"""


class Cancelled(NamedTuple):
    stopped: int
    already_sent: int


def cancel_event(tenant_id: int, external_id: str, actor: Actor, *, withdraw: bool = False) -> Cancelled:
    """Once it returns, only calls already claimed can go out. Repeating it finishes an interrupted one."""
    now = timezone.now()
    number = _mark(tenant_id, external_id, actor, withdraw, now)
    if number is None:
        return Cancelled(0, 0)
    # Deleting a job waits for the chunk that holds it, which may have added another.
    jobs = RoutingJob.objects.filter(event=number)
    while jobs.exists():
        jobs.delete()
    _stop_deliveries(number, now)
    _leave_digests(number, now)
    if withdraw:
        _withdraw(number, now)
    totals = trail.tallies([number])
    return Cancelled(
        stopped=sum(count for (_, _, state), count in totals.items() if state == State.CANCELLED),
        already_sent=sum(count for (_, _, state), count in totals.items() if state in _SENT),
    )


@transaction.atomic
def _mark(tenant_id: int, external_id: str, actor: Actor, withdraw: bool, now: datetime) -> int | None:
    key = EventKey(tenant_id=tenant_id, external_id=external_id, created_at=now)
    EventKey.objects.bulk_create([key], ignore_conflicts=True)
    number = EventKey.objects.select_for_update().get(tenant_id=tenant_id, external_id=external_id).event
    Event.objects.filter(id=number or 0).update(status=Status.CANCELLED)
    record_action(tenant_id, "event.cancelled", actor, event=number, withdraw=withdraw)
    return number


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
