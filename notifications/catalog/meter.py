"""What one render spends in Python, where MiniJinja counts no fuel."""

import threading
from time import monotonic, thread_time
from typing import Any

MAX_SECONDS = 1
MAX_CHARACTERS = 100_000_000
LONG_TEXT = 2000  # The fuel alone bounds how much shorter texts can add up to.
COSTLY = 10  # What a character counts for where it can turn into several, or into an object.

_GRACE = 0.02  # Reading a thread's CPU clock is a system call, which a quick render is spared.
_thread = threading.local()


class Exhausted(Exception):
    pass


class Meter:
    """The engine swallows some exceptions, so whoever renders looks at `is_exhausted` afterwards."""

    is_exhausted = False
    characters = 0
    look_at = 0.0
    cpu_limit = 0.0


def start_meter() -> Meter:
    meter = _thread.meter = Meter()
    return meter


def spend(characters: int = 0) -> None:
    """It goes by CPU time, so that a process that was frozen or starved fails no message."""
    meter = _thread.meter
    if characters:
        meter.characters += characters
        meter.is_exhausted |= meter.characters > MAX_CHARACTERS
    if not meter.look_at:
        meter.look_at = monotonic() + _GRACE
    elif monotonic() > meter.look_at:
        meter.cpu_limit = meter.cpu_limit or thread_time() + MAX_SECONDS
        meter.is_exhausted |= thread_time() > meter.cpu_limit
    if meter.is_exhausted:
        raise Exhausted


def paid_for(value: Any) -> Any:
    """The value, if the render can afford to keep it or to write it out."""
    pending = [value]
    for each in pending:
        if isinstance(each, (str, dict, list, tuple)):
            spend(COSTLY * len(each))
            if not isinstance(each, str):
                pending += each.items() if isinstance(each, dict) else each
    return value
