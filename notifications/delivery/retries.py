"""What follows a result: an end, or another try and when. Pure, given a source of chance."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from notifications.channels.adapter import Outcome
from notifications.core.lanes import at_once
from notifications.core.vocabulary import Channel
from notifications.delivery.calls import NOT_STARTED, Call
from notifications.delivery.queue import Item
from notifications.intents.codes import Reason, State


class Patience(NamedTuple):
    attempts: int
    longest_wait: timedelta
    deadline: timedelta  # From the first attempt.


FIRST_WAIT = timedelta(seconds=2)
PATIENCE = {
    Channel.EMAIL: Patience(20, timedelta(hours=1), timedelta(hours=24)),
    Channel.SMS: Patience(12, timedelta(minutes=15), timedelta(hours=4)),
    Channel.PUSH: Patience(14, timedelta(minutes=30), timedelta(hours=12)),
    Channel.WEBHOOK: Patience(30, timedelta(hours=6), timedelta(days=3)),
}
_REASONS = {
    Outcome.THROTTLED: Reason.PROVIDER_THROTTLED,
    Outcome.CREDENTIALS: Reason.PROVIDER_UNAVAILABLE,
    Outcome.RETRYABLE: Reason.PROVIDER_ERROR,
    Outcome.UNKNOWN: Reason.NO_ANSWER,
}


class Next(NamedTuple):
    item: Item
    state: State
    reason: Reason
    due_at: datetime | None = None  # None ends the delivery.


def after(call: Call, now: datetime, chance: Callable[[], float]) -> Next:
    item, result = call.item, call.result
    outcome = result.outcome
    if outcome is Outcome.ACCEPTED:
        return Next(item, State.SENT, Reason.NONE if call.account else Reason.SANDBOX)
    if result is NOT_STARTED:
        return Next(item, State.QUEUED, Reason.NONE, at_once(now))
    if outcome is Outcome.UNKNOWN:
        if not call.retry_unknown:
            return Next(item, State.UNKNOWN, Reason.NO_ANSWER if call.message else Reason.INTERRUPTED)
        item = item._replace(pinned=True, tried=[call.account.id] if call.account else None)
    if outcome in (Outcome.PERMANENT, Outcome.DEAD):
        return Next(item, State.FAILED, Reason.PERMANENT_REJECTION)
    patience = PATIENCE[Channel(item.channel)]
    if outcome in (Outcome.RETRYABLE, Outcome.UNKNOWN):  # The others are no fault of this message.
        item = item._replace(failures=item.failures + 1)
    if item.failures >= patience.attempts:
        return Next(item, State.FAILED, Reason.ATTEMPTS_EXHAUSTED)
    if call.can_fail_over and call.account and not item.pinned:
        item = item._replace(tried=[*(item.tried or ()), call.account.id])
        return Next(item, State.RETRYING, _REASONS[outcome], at_once(now))
    ceiling = min(FIRST_WAIT * 2 ** min(item.attempts - 1, 20), patience.longest_wait)
    asked = timedelta(seconds=min(result.retry_after or 0, patience.longest_wait.total_seconds()))
    due_at = now + asked + ceiling * chance()  # Full jitter, on top of what the provider asked for.
    if due_at > (item.first_attempt_at or call.claimed_at) + patience.deadline:
        return Next(item, State.FAILED, Reason.DEADLINE_PASSED)
    item = item if item.pinned else item._replace(tried=None)
    return Next(item, State.RETRYING, _REASONS[outcome], min(due_at, call.expires_at or due_at))
