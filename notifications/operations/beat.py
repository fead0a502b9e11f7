"""Beat's scheduler. The schedule comes from the settings; the database keeps when each task last ran."""

from functools import cached_property
from typing import Any

from django_celery_beat.schedulers import DatabaseScheduler


class Scheduler(DatabaseScheduler):
    @cached_property
    def schedule(self) -> dict[str, Any]:
        """Read once. The parent asks for edits dozens of times a tick, and ends beat if a reread fails."""
        return super().schedule
