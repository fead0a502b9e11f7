"""Whether Tidings ends a long run as it began it, and what each event cost on the way."""

import itertools
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import orjson

from benchmarks.far_ends import FarEnd, far_end
from benchmarks.pipeline import post_batch
from benchmarks.report import Figure, wait_for, workload
from benchmarks.stack import Stack, tidings
from benchmarks.urgent import Resets
from benchmarks.wording import SENTENCE, order_type

_PEOPLE = 200_000
_BATCH = 1000
_EMAIL_EVERY = 20
_PEAK_BATCHES = 600  # About a minute, so that a checkpoint counts in proportion.
_SIZES = "SELECT pg_database_size(current_database()), pg_current_wal_lsn() - '0/0', now()"
_UNTIL_CLAIMED = """
SELECT extract(epoch FROM started_at - received_at)::float * 1000
FROM delivery_attempt JOIN events_event AS event ON event.id = event_id
WHERE external_id LIKE 'order-%%' AND received_at BETWEEN %s AND %s ORDER BY received_at
"""


class _Traffic:
    """Small events to people all over the table. One in twenty is an email too."""

    def __init__(self, stack: Stack, end: FarEnd) -> None:
        self._stack, self._end, self._batches = stack, end, itertools.count()
        self.events = 0
        stack.api("PUT", "types/shipped", order_type({"inbox": {}}))
        stack.api("PUT", "types/mailed", order_type({"inbox": {}, "email": {}}))

    def send(self, batches: int, per_second: float | None = None) -> float:
        """Events a second, until the last is routed and mailed."""
        paced = (self._body() for _ in range(batches))
        bodies = paced if per_second else list(paced)
        started = time.monotonic()
        with ThreadPoolExecutor(2) as pool:
            calls = []
            for number, body in enumerate(bodies):
                if per_second:
                    time.sleep(max(0, started + number * _BATCH / per_second - time.monotonic()))
                calls.append(pool.submit(post_batch, self._stack.api, body))
        for call in calls:
            call.result()
        self.events += batches * _BATCH
        self._stack.wait_until_routed()
        ended = wait_for(lambda: self._end.count >= self.events // _EMAIL_EVERY)
        return batches * _BATCH / (ended - started)

    def _body(self) -> bytes:
        first = next(self._batches) * _BATCH
        events = [
            {
                "id": f"order-{n}",
                "type": "shipped" if n % _EMAIL_EVERY else "mailed",
                "to": [f"p{n * 7919 % (_PEOPLE - 1) + 1}"],
                "data": {"order": n, "note": SENTENCE},
            }
            for n in range(first, first + _BATCH)
        ]
        return orjson.dumps({"events": events})


@workload
def soak(scale: float) -> Iterator[Figure]:
    """20 minutes of small events at half the peak rate, beside password resets."""
    seconds = 1200 * scale
    with far_end("smtp") as end, tidings(EMAIL_URL=end.url) as stack:
        stack.add_people("p", _PEOPLE)
        traffic, resets = _Traffic(stack, end), Resets(stack.api, end)
        traffic.send(_PEOPLE // _BATCH)
        first_peak = traffic.send(_PEAK_BATCHES)
        first_megabytes, before = stack.megabytes(), traffic.events
        [sizes], cpu = stack.db.execute(_SIZES), stack.cpu_seconds()
        with resets.steady(2) as samples:
            rate = traffic.send(int(seconds * first_peak / 2 / _BATCH), first_peak / 2)
        [grown], events = stack.db.execute(_SIZES), traffic.events - before
        used = {part: total - cpu[part] for part, total in stack.cpu_seconds().items()}
        last_peak, megabytes = traffic.send(_PEAK_BATCHES), stack.megabytes()
        assert stack.scalar("SELECT count(*) FROM inbox_inboxitem") == traffic.events
        claims = stack.db.execute(_UNTIL_CLAIMED, [sizes[2], grown[2]]).fetchall()
    yield Figure(f"{events:,} events at half the peak", rate, "/s", first_peak / 2, "offered", 0.95)
    yield Figure("Peak rate at the end", last_peak, "/s", first_peak, "at the start", 0.8)
    yield _drift("Acceptance to claim", [ms for (ms,) in claims])
    yield _drift("Password reset", [ms for _, ms in samples])
    yield Figure("Memory at the end", megabytes, "MB", first_megabytes, "at the start", at_most=1.2)
    for part, spent in used.items():
        yield Figure(f"CPU for each event: {part}", spent / events * 1e6, "µs")
    yield Figure("Disk for each event", float(grown[0] - sizes[0]) / events, "B")
    yield Figure("Write-ahead log for each event", float(grown[1] - sizes[1]) / events, "B")


def _drift(what: str, milliseconds: list[float]) -> Figure:
    tenth = max(1, len(milliseconds) // 10)
    early, late = statistics.median(milliseconds[:tenth]), statistics.median(milliseconds[-tenth:])
    return Figure(f"{what}, median of the last tenth", late, "ms", early, "in the first", at_most=1.2)
