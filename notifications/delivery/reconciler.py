"""Settling what a vanished worker left behind, and asking providers about sends that got no answer."""

import logging
from dataclasses import replace
from datetime import datetime, timedelta

from notifications.catalog.rendering import RenderError
from notifications.channels.accounts import adapter_of
from notifications.channels.adapter import Outcome, Result
from notifications.core import sql
from notifications.core.vocabulary import Channel
from notifications.delivery import queue
from notifications.delivery.calls import Call
from notifications.delivery.changes import Moves
from notifications.delivery.composing import Composition
from notifications.delivery.digest_members import open_digests
from notifications.delivery.models import Attempt, Phase
from notifications.delivery.queue import Item, Wait
from notifications.delivery.receipts import apply_receipts, match_early_receipts
from notifications.delivery.recording import record_locked
from notifications.intents.codes import Reason, State
from notifications.intents.gathering import find_destinations, stored_cases

logger = logging.getLogger(__name__)

LEASE_LAPSED = Result(Outcome.UNKNOWN, "lease_lapsed")

_BATCH = 500
_LOOK_UPS_AT_ONCE = 20
_LOOK_UP_WAITS = (timedelta(minutes=3), timedelta(minutes=15))


def reconcile(now: datetime) -> None:
    def set_aside(item: Item) -> None:
        Moves(ended=[(item, item.becomes(State.UNKNOWN, Reason.INTERRUPTED))]).apply(now)

    while sql.process_batch(
        lambda: queue.lock_lapsed(Phase.SENDING, now, _BATCH),
        lambda items: _end_leases(items, now),
        set_aside,
    ):
        pass
    match_early_receipts(now)
    for item in _take_look_ups(now):
        try:
            _look_up(item, now)
        except Exception:
            logger.exception("A look-up failed")


def _end_leases(items: list[Item], now: datetime) -> None:
    """As if each call had ended without an answer."""
    attempts = _attempts_of(items)
    calls = []
    for item, case in zip(items, stored_cases([item[:5] for item in items]), strict=True):
        attempt, event = attempts[item.id], case.notice.event
        retry = case.notice.kind.spec.channels[case.channel].retry_unknown
        call = Call(
            item,
            attempt.account,
            None,
            attempt.started_at,
            retry,
            event.expires_at,
            event.correlation_id or event.id,
        )
        call.result, call.finished_at = LEASE_LAPSED, now
        calls.append(call)
    record_locked(calls, now)


def _take_look_ups(now: datetime) -> list[Item]:
    """Each one's next turn is committed first, so that no transaction is open while the provider is asked."""
    with sql.batch_transaction():
        items = queue.lock_lapsed(Phase.LOOKING_UP, now, _LOOK_UPS_AT_ONCE)
        again = [item for item in items if item.failures < len(_LOOK_UP_WAITS)]
        queue.reschedule(
            [
                Wait(i._replace(failures=i.failures + 1), now + _LOOK_UP_WAITS[i.failures], Phase.LOOKING_UP)
                for i in again
            ]
        )
        queue.remove([item for item in items if item not in again])
    return items


def _look_up(item: Item, now: datetime) -> None:
    attempt = _attempts_of([item])[item.id]
    cases = stored_cases([item[:5]])
    find_destinations(cases, [item.destination])
    if not cases[0].destinations or not attempt.account or attempt.account.deleted_at:
        return
    digest = open_digests(cases, now)[0].get(0)
    try:
        message, _ = Composition(cases, Channel(item.channel), now).compose(cases[0], digest)
    except RenderError:
        return
    if receipt := adapter_of(attempt.account).look_up(message, attempt.started_at):
        apply_receipts(attempt.account, [replace(receipt, message_id=message.id)], now)


def _attempts_of(items: list[Item]) -> dict[int, Attempt]:
    ids = {(i.event, i.recipient, i.channel, i.destination, i.attempts): i.id for i in items}
    attempts = Attempt.objects.filter(
        event_id__in={item.event for item in items}, recipient_id__in={item.recipient for item in items}
    )
    return {ids[attempt.pk]: attempt for attempt in attempts.select_related("account") if attempt.pk in ids}
