"""Celery's tasks. None carries data, and each is safe to lose or repeat."""

import threading
from collections.abc import Callable
from datetime import datetime

from celery import shared_task
from django.utils import timezone

from notifications.core.lanes import LANES
from notifications.delivery.reconciler import reconcile
from notifications.operations.running import wake_up
from notifications.operations.sweeper import sweep
from notifications.operations.tidying import purge_secrets, tidy


@shared_task(name="tidings.work")
def work(lane: int) -> None:
    wake_up(LANES[lane])


def _periodic(name: str, *duties: Callable[[datetime], object]) -> None:
    running = threading.Lock()

    @shared_task(name=name)
    def task() -> None:
        if running.acquire(blocking=False):  # A slow run must not pile up threads behind it.
            try:
                for duty in duties:
                    duty(timezone.now())
            finally:
                running.release()


_periodic("tidings.sweep", sweep)
_periodic("tidings.reconcile", purge_secrets, reconcile)
_periodic("tidings.tidy", tidy)
