"""When beat's tasks last ran. A fresh time proves beat, Redis and a worker together."""

from datetime import datetime, timedelta
from typing import cast

from django.conf import settings

from notifications.core import sql
from notifications.operations.models import Duty

_NOTE_EVERY = timedelta(seconds=10)
_NOTE = """
INSERT INTO operations_duty (name, done_at) VALUES (%s, %s)
ON CONFLICT (name) DO UPDATE SET done_at = excluded.done_at
"""

_noted: dict[str, datetime] = {}


def note_done(name: str, now: datetime) -> None:
    if name not in _noted or abs(now - _noted[name]) >= _NOTE_EVERY:
        sql.execute(_NOTE, [name, now])
        _noted[name] = now


def lateness(now: datetime) -> dict[str, float]:
    """Seconds past its turn, by task. One that has never run is counted from the latest migration."""
    done = dict(Duty.objects.values_list("name", "done_at"))
    [(migrated_at,)] = sql.fetch("SELECT max(applied) FROM django_migrations")
    late = {}
    for name, entry in settings.CELERY_BEAT_SCHEDULE.items():
        due = timedelta(seconds=cast(float, entry["schedule"])) + _NOTE_EVERY
        late[name] = max(0.0, (now - done.get(name, migrated_at) - due).total_seconds())
    return late
