"""The part of the policy that says "not yet". Pure."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from notifications.catalog.spec import Bypass
from notifications.core.clocks import Window
from notifications.core.vocabulary import Channel, Priority
from notifications.intents.codes import Reason
from notifications.intents.facts import Case
from notifications.recipients.addresses import zone_of

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
RELEASE_SPREAD = timedelta(minutes=15)  # So that a whole time zone does not fall due in one second.

_NOW = Reason.NONE, None


def zone(case: Case) -> ZoneInfo:
    return ZoneInfo(case.person.timezone or case.notice.tenant.policy.timezone)


def hold(case: Case, now: datetime) -> tuple[Reason, datetime | None]:
    """Why the message must wait, and until when. A reason without a time means that none would do."""
    notice = case.notice
    wait = notice.kind.spec.channels[case.channel].unless_seen
    if case.channel in notice.paused:
        reason, until = Reason.PAUSED, FOREVER
    elif wait and now < notice.event.started_at + wait:
        reason, until = Reason.AWAITING_SEEN, notice.event.started_at + wait
    else:
        closed = _closed_hours(case)
        reasons = (
            [reason for reason, window, where in closed if window.contains(now, where)] if closed else ()
        )
        if not reasons:
            return _NOW
        reason, opening = reasons[0], _next_opening(closed, now)
        if opening is None:
            return reason, None
        until = _spread(case, closed, opening)
    return reason, min(until, notice.event.expires_at or until)


def _closed_hours(case: Case) -> list[tuple[Reason, Window, ZoneInfo]]:
    spec, closed = case.notice.kind.spec, []
    if case.preferences.quiet_hours and Bypass.QUIET_HOURS not in spec.bypass:
        closed.append((Reason.QUIET_HOURS, case.preferences.quiet_hours, zone(case)))
    if case.channel is Channel.SMS and spec.priority is not Priority.TRANSACTIONAL:
        # The law means the person's own hour, and their number is a better guess than the tenant's zone.
        guess = None if case.person.timezone else zone_of(case.destinations[0].address)
        closed.append(
            (Reason.SMS_WINDOW, case.notice.tenant.policy.sms.window.inverted(), guess or zone(case))
        )
    return closed


def _next_opening(closed: list[tuple[Reason, Window, ZoneInfo]], moment: datetime) -> datetime | None:
    for _ in range(4):
        start = moment
        for _, window, where in closed:
            moment = window.next_exit(moment, where)
        if moment == start:
            return moment
    return None


def _spread(case: Case, closed: list[tuple[Reason, Window, ZoneInfo]], opening: datetime) -> datetime:
    """The same delay for all of one person's messages, so that they keep together."""
    share = (case.person.number * 2654435761 % 2**32) / 2**32
    later = opening + RELEASE_SPREAD * share
    expires_at = case.notice.event.expires_at
    too_late = expires_at and expires_at < later + timedelta(minutes=1)
    return opening if too_late or any(window.contains(later, where) for _, window, where in closed) else later
