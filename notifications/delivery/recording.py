"""Recording what providers answered. A result counts only for the attempt that still holds the lease."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from notifications.channels import breaker
from notifications.channels.adapter import Adapter, Outcome
from notifications.channels.models import ProviderAccount
from notifications.channels.registry import adapter_class
from notifications.core.batches import process_batch
from notifications.core.lanes import LANES, wake
from notifications.delivery import attempts, budget, destinations, measuring, queue, retries
from notifications.delivery.calls import NOT_STARTED, Call
from notifications.delivery.changes import Moves, change_intents
from notifications.delivery.models import Phase
from notifications.intents.codes import DEAD_STATES, Reason, State
from notifications.intents.transitions import Cause, Change

logger = logging.getLogger(__name__)

FIRST_LOOK_UP = timedelta(seconds=30)


def record(calls: list[Call], now: datetime) -> None:
    # A call that is set aside keeps its lease, and the reconciler ends it as unknown.
    process_batch(lambda: calls, lambda some: record_locked(some, now), lambda call: None)


def record_locked(calls: Sequence[Call], now: datetime) -> None:
    """Within a transaction."""
    phases = queue.lock_phases(call.item for call in calls)
    attempts.finish(calls)
    moves, late, needless = Moves(), [], []
    for call in calls:
        phase = phases.get((call.item.id, call.item.attempts))
        if phase == Phase.SENDING:
            _move(call, moves, now)
        elif change := _settling(call):
            late.append(change)
            if phase is not None and change.state is State.SENT:  # Its retry or look-up has not begun.
                needless.append(call.item)
    queue.remove(needless)
    budget.refund([call for call in calls if call.result.outcome not in (Outcome.ACCEPTED, Outcome.UNKNOWN)])
    moves.apply(now)
    change_intents(late, Cause.LATE_RESULT, now)
    destinations.learn(calls, now)
    _observe_accounts(calls, now)
    measuring.count_calls(calls, now)
    wake(LANES[wait.item.lane] for wait in moves.waits if wait.due_at <= now)


def _move(call: Call, moves: Moves, now: datetime) -> None:
    item, state, reason, due_at = retries.after(call, now, random.random)
    change = item.becomes(state, reason)
    if due_at:
        moves.wait(queue.Wait(item, due_at), change)
    elif state is State.UNKNOWN and call.account and _can_look_up(call.account):
        moves.wait(queue.Wait(item._replace(failures=0), now + FIRST_LOOK_UP, Phase.LOOKING_UP), change)
    else:
        moves.end(item, change)
    if state in DEAD_STATES:
        context = {
            "correlation_id": call.correlation_id,
            "lane": LANES[item.lane].name,
            "reason": reason.label,
        }
        logger.info(
            "A message ended %s", state.label, extra={"context": context | {"code": call.result.code}}
        )


def _can_look_up(account: ProviderAccount) -> bool:
    return adapter_class(account.adapter).look_up is not Adapter.look_up


def _settling(call: Call) -> Change | None:
    """What a result that comes after its lease can still tell us."""
    outcome = call.result.outcome
    if outcome is Outcome.ACCEPTED:
        return call.item.becomes(State.SENT)
    # With retries, another attempt may have got through.
    if outcome is Outcome.UNKNOWN or call.retry_unknown:
        return None
    refused = outcome in (Outcome.PERMANENT, Outcome.DEAD)
    return call.item.becomes(State.FAILED, Reason.PERMANENT_REJECTION if refused else Reason.INTERRUPTED)


def _observe_accounts(calls: Sequence[Call], now: datetime) -> None:
    accounts: dict[int, ProviderAccount] = {}
    results = defaultdict(list)
    for call in calls:
        if call.account and call.message and call.result is not NOT_STARTED:
            accounts[call.account.id] = call.account
            results[call.account.id].append(call.result)
    for number, account in sorted(accounts.items()):
        if breaker.observe(account, results[number], now):
            queue.release_held(account.tenant_id, account.channel, now)
