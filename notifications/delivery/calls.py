"""A claimed message on its way to a provider."""

import logging
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from notifications.channels.adapter import Adapter, Outcome, Result
from notifications.channels.messages import Message
from notifications.channels.models import ProviderAccount
from notifications.delivery.queue import START_WITHIN, Item

logger = logging.getLogger(__name__)

NOT_STARTED = Result(Outcome.RETRYABLE, "not_started", one_destination=True)
SANDBOXED = Result(Outcome.ACCEPTED, "sandbox")


@dataclass(slots=True)
class Call:
    item: Item  # With the number of this attempt.
    account: ProviderAccount | None  # None for the sandbox.
    message: Message | None  # None for a call whose worker has vanished.
    claimed_at: datetime
    retry_unknown: bool
    expires_at: datetime | None
    correlation_id: str
    can_fail_over: bool = False
    cost: int | None = None
    adapter: Adapter | None = None
    target: Any = None  # The Device or Endpoint.
    result: Result = NOT_STARTED
    finished_at: datetime | None = None

    def make(self) -> None:
        """Runs on a sending thread, which never touches the database."""
        now = timezone.now()
        # Past this the lease may lapse mid-call, and what was checked at the claim is no longer fresh.
        if now - self.claimed_at < START_WITHIN and not (self.expires_at and self.expires_at <= now):
            try:
                self.result = self.adapter.send(self.message) if self.adapter else SANDBOXED
            except Exception as error:
                logger.exception(
                    "An adapter raised", extra={"context": {"correlation_id": self.correlation_id}}
                )
                self.result = Result(Outcome.UNKNOWN, type(error).__name__)
        self.finished_at = timezone.now()
