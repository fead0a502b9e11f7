"""An account's circuit breaker. It lives on the account's row, so all workers share it."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import F

from notifications.channels.adapter import Outcome, Result
from notifications.channels.models import ProviderAccount
from notifications.core import sql

logger = logging.getLogger(__name__)

FAILURES_TO_OPEN = 5
_FIRST_REST = timedelta(seconds=5)
_LONGEST_REST = timedelta(seconds=60)
_CREDENTIALS_REST = timedelta(minutes=5)
_PROBE_LEASE = timedelta(seconds=10)
_FAULTS = (Outcome.RETRYABLE, Outcome.THROTTLED, Outcome.UNKNOWN, Outcome.CREDENTIALS)
_RECOVER = sql.Prepared("""
UPDATE channels_provideraccount AS account
SET failures = 0, open_until = NULL, bad_credentials = false, last_error = ''
FROM channels_provideraccount AS before
WHERE account.id = %s AND before.id = account.id AND account.fingerprint = %s
  AND (account.failures > 0 OR account.open_until IS NOT NULL) AND (%s OR NOT account.bad_credentials)
RETURNING before.open_until IS NOT NULL
""")


def take_probe(account: ProviderAccount, now: datetime) -> bool:
    """Whether the caller may make the one call that tests an open breaker."""
    if account.paused or account.open_until is None or account.open_until > now:
        return False
    due = ProviderAccount.objects.filter(id=account.id, open_until__lte=now).select_for_update(
        skip_locked=True
    )
    account.open_until = now + _PROBE_LEASE
    return bool(ProviderAccount.objects.filter(id__in=due).update(open_until=account.open_until))


def observe(account: ProviderAccount, results: Sequence[Result], now: datetime) -> bool:
    """Takes results in the order in which they came. Returns whether they closed an open breaker."""
    faults: list[Result] = []
    answered = False
    for result in results:
        if result.outcome not in _FAULTS:
            faults, answered = [], True
        elif not result.one_destination:
            faults.append(result)
    # Results under settings that have since been replaced say nothing about the new ones.
    row = ProviderAccount.objects.filter(id=account.id, fingerprint=account.fingerprint)
    if not faults:
        # One recipient's "try later" is an answer too, when it comes to a probe.
        return bool(answered or account.open_until) and _recover(account)
    if not row.update(
        failures=len(faults) if answered else F("failures") + len(faults), last_error=faults[-1].code[:100]
    ):
        return False
    stored = row.get()
    credentials = any(fault.outcome is Outcome.CREDENTIALS for fault in faults)
    was_probe = account.open_until is not None
    if credentials or was_probe or (stored.failures >= FAILURES_TO_OPEN and stored.open_until is None):
        rest = _CREDENTIALS_REST if credentials else _rest(stored.failures if was_probe else 0, faults[-1])
        row.update(
            open_until=now + rest,
            bad_credentials=credentials,
            failures=stored.failures if was_probe else FAILURES_TO_OPEN,
        )
        context = {"account": account.id, "code": faults[-1].code, "bad_credentials": credentials}
        logger.warning("A provider account is resting", extra={"context": context})
    return False


def _recover(account: ProviderAccount) -> bool:
    """A call that was already under way also counts: a server may refuse the 51st connection at once,
    and answer the other 50 later. Only a probe clears the credentials.
    """
    probe = account.open_until is not None
    return any(was_open for (was_open,) in sql.fetch(_RECOVER, [account.id, account.fingerprint, probe]))


def _rest(failures: int, fault: Result) -> timedelta:
    """Doubles with each failed probe, and is at least what the provider asked for."""
    doubled = _FIRST_REST * 2 ** min(max(0, failures - FAILURES_TO_OPEN), 10)
    return max(
        min(doubled, _LONGEST_REST),
        min(timedelta(seconds=min(fault.retry_after or 0, 3600)), _CREDENTIALS_REST),
    )
