"""Wakes every lane that has something due. This is what starts retries, held messages and digests."""

from datetime import datetime

from notifications.core.lanes import DIGESTS, LANES, Lane, wake
from notifications.delivery import queue
from notifications.delivery.models import DigestMember
from notifications.events import jobs, schedule


def sweep(now: datetime) -> set[Lane]:
    while schedule.release_due(now) == schedule.BATCH:
        pass
    due = {LANES[lane] for table in (jobs.QUEUE, queue.QUEUE) for lane, _, _ in table.oldest_due(LANES, now)}
    if DigestMember.objects.filter(due_at__lte=now).order_by("due_at")[:1]:
        due.add(DIGESTS)
    wake(due)
    return due
