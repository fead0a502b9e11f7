"""Pausing a type whose email draws complaints, before the provider suspends the whole account."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet, Sum

from notifications.audit.actions import SYSTEM
from notifications.audit.counts import Measure
from notifications.catalog.models import NotificationType
from notifications.delivery.pauses import set_paused
from notifications.operations.models import ComplaintPause, Sample
from notifications.operations.statistics.history import samples

logger = logging.getLogger(__name__)

MAX_RATE = 0.001
MIN_EMAILS = 1000
# The day catches a bad new version that a good week would dilute; the week, a type that sends little.
PERIODS = (timedelta(days=1), timedelta(days=7))


def pause_complained_of(now: datetime) -> None:
    for kind in _complained_of(now):
        paused = ComplaintPause.objects.filter(type=kind).first()
        for period in PERIODS:
            rows = samples(kind.tenant_id, period, now, Measure.EMAILS, Measure.COMPLAINTS)
            totals = _by_measure(rows.filter(start__gt=paused.at) if paused else rows, kind.key)
            emails, complaints = totals[Measure.EMAILS], totals[Measure.COMPLAINTS]
            if emails >= MIN_EMAILS and complaints > emails * MAX_RATE:
                _pause(kind, emails, complaints, now)
                break


def _complained_of(now: datetime) -> Iterator[NotificationType]:
    """Only types with more complaints than the least that could pause one."""
    rows = samples(None, max(PERIODS), now, Measure.COMPLAINTS).values_list("tenant_id", "labels__0")
    for tenant_id, key, _ in rows.annotate(sum=Sum("value")).filter(sum__gt=MIN_EMAILS * MAX_RATE):
        yield from NotificationType.objects.visible().filter(tenant_id=tenant_id, key=key)


def _by_measure(rows: QuerySet[Sample], key: str) -> Counter[int]:
    return Counter(dict(rows.filter(labels__0=key).values_list("measure").annotate(sum=Sum("value"))))


@transaction.atomic
def _pause(kind: NotificationType, emails: int, complaints: int, now: datetime) -> None:
    note = (
        f"Paused automatically: {complaints:,} spam complaints for {emails:,} emails "
        f"({complaints / emails:.2%}), where the limit is {MAX_RATE:.1%}."
    )
    set_paused(kind.tenant_id, {"type": kind.key, "note": note}, True, SYSTEM)
    ComplaintPause.objects.update_or_create(type=kind, defaults={"at": now})
    logger.warning(
        "Complaints paused a type", extra={"context": {"tenant": kind.tenant_id, "type": kind.key}}
    )
