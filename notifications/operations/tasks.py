"""Celery's tasks. None carries data, and each is safe to lose or repeat."""

import threading
from collections.abc import Callable
from datetime import datetime

from celery import shared_task
from django.db import DatabaseError, InterfaceError, close_old_connections
from django.utils import timezone

from notifications.core.lanes import LANES
from notifications.delivery.reconciler import reconcile
from notifications.operations.complaints import pause_complained_of
from notifications.operations.duties import note_done
from notifications.operations.imports.background import import_uploads
from notifications.operations.privacy.erasure import finish_erasures, hide_late_bounces
from notifications.operations.retention import apply_retention
from notifications.operations.running import wake_up
from notifications.operations.statistics.rolling import drop_old_samples, roll_up
from notifications.operations.sweeper import sweep
from notifications.operations.tidying import purge_secrets, tidy, trim_actions


@shared_task(name="tidings.work")
def work(lane: int) -> None:
    wake_up(LANES[lane])


def _periodic(name: str, *duties: Callable[[datetime], object]) -> None:
    running = threading.Lock()

    @shared_task(name=f"tidings.{name}")
    def task() -> None:
        if running.acquire(blocking=False):  # A slow run must not pile up threads behind it.
            try:
                for duty in duties:
                    duty(timezone.now())
                note_done(name, timezone.now())
            except (DatabaseError, InterfaceError):
                close_old_connections()
                raise
            finally:
                running.release()


_periodic("sweep", sweep)
_periodic("reconcile", purge_secrets, reconcile)
_periodic("count", roll_up)
_periodic("tidy", pause_complained_of, tidy, drop_old_samples)
_periodic("import", import_uploads)
_periodic("erase", finish_erasures)
_periodic("retain", hide_late_bounces, trim_actions, apply_retention)
