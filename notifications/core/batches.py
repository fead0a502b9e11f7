"""Working on many rows in one transaction, so that one faulty row cannot stop the rest."""

import logging
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, OperationalError, transaction

from notifications.core.sql import batch_transaction

logger = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")


def process_batch(
    lock: Callable[[], list[T]], work: Callable[[list[T]], R], set_aside: Callable[[T], None]
) -> list[R]:
    """Savepoints are slow on locked rows, so they are used only after the plain attempt has failed."""
    try:
        with batch_transaction():
            items = lock()
            return [work(items)] if items else []
    except (InterfaceError, OperationalError):
        raise  # The database's fault, or a deadlock: the same rows will do next time.
    except Exception:
        with batch_transaction():
            return _bisect(lock(), work, set_aside)


def _bisect(items: list[T], work: Callable[[list[T]], R], set_aside: Callable[[T], None]) -> list[R]:
    if not items:
        return []
    try:
        with transaction.atomic():
            return [work(items)]
    except (InterfaceError, OperationalError):
        raise
    except Exception:
        if len(items) == 1:
            logger.exception("Set aside an item that cannot be processed")
            set_aside(items[0])
            return []
    middle = len(items) // 2
    return _bisect(items[:middle], work, set_aside) + _bisect(items[middle:], work, set_aside)
