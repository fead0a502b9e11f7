"""The three basic workloads: one event to many inboxes, many emails, and many small events."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from operator import call

import orjson

from benchmarks.far_ends import FarEnd, far_end
from benchmarks.plain import baseline
from benchmarks.report import Figure, percentile, wait_for, workload
from benchmarks.stack import Api, Stack, tidings
from benchmarks.urgent import Resets
from benchmarks.wording import SENTENCE, order_type


def announce(api: Api, type_key: str, topic: str, **fields: object) -> tuple[str, float]:
    """The event's id, and when the call began."""
    started = time.monotonic()
    return api("POST", "events", {"type": type_key, "to": [{"topic": topic}]} | fields)["id"], started


def fan_out_rate(stack: Stack, topic: str, people: int) -> float:
    stack.api("PUT", "types/shipped", order_type({"inbox": {}}))
    event, started = announce(stack.api, "shipped", topic)
    seconds = stack.wait_until_routed() - started
    stack.expect(event, {"inbox": {"delivered": people}})
    return people / seconds


def sending_rate(stack: Stack, end: FarEnd, channel: str, topic: str, people: int, **keys: str) -> float:
    """From the API call to the last arrival. `keys` go into the type."""
    stack.api("PUT", f"types/{channel}", order_type({channel: {}}, **keys))
    before = end.count
    event, started = announce(stack.api, channel, topic)
    seconds = wait_for(lambda: end.count - before >= people) - started
    stack.expect(event, {channel: {"sent": people}})
    assert end.count - before == people
    return people / seconds


def small_events(prefix: str, people: int) -> list[dict[str, object]]:
    return [
        {"id": f"{prefix}-{n}", "type": "shipped", "to": [f"p{n}"], "data": {"order": n, "note": SENTENCE}}
        for n in range(1, people + 1)
    ]


def post_batch(api: Api, body: bytes) -> None:
    assert all(result["status"] == 202 for result in api("POST", "events/batch", body)["items"])


def batch_rate(stack: Stack, events: Sequence[object], apis: Sequence[Api] = (), size: int = 1000) -> float:
    """Two calls at a time. The `apis` take turns."""
    bodies = [orjson.dumps({"events": events[n : n + size]}) for n in range(0, len(events), size)]
    turns = zip(cycle(apis or [stack.api]), bodies)
    return _intake_rate(stack, [partial(post_batch, *turn) for turn in turns], len(events), 2)


def single_rate(stack: Stack, events: Sequence[object], clients: int) -> float:
    calls = [partial(stack.api, "POST", "events", orjson.dumps(event)) for event in events]
    return _intake_rate(stack, calls, len(events), clients)


def _intake_rate(stack: Stack, calls: Sequence[Callable[[], object]], events: int, clients: int) -> float:
    before, started = stack.scalar("SELECT count(*) FROM inbox_inboxitem"), time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(call, calls))
    seconds = stack.wait_until_routed() - started
    assert stack.scalar("SELECT count(*) FROM inbox_inboxitem") - before == events
    return events / seconds


@workload
def fan_out(scale: float) -> Iterator[Figure]:
    """One event to 200,000 inboxes."""
    people = int(200_000 * scale)
    with baseline(people) as plain:
        theirs = plain.chunks("inbox", 1000)
    with tidings() as stack:
        stack.add_people("p", people)
        stack.add_people("warm", 2000)
        fan_out_rate(stack, "warm", 2000)
        yield Figure(
            f"One event to {people:,} inboxes",
            fan_out_rate(stack, "p", people),
            "/s",
            theirs,
            "chunked tasks",
            5,
        )
        yield Figure("Memory of Tidings' processes", stack.megabytes(), "MB", at_most=1024)


@workload
def email(scale: float) -> Iterator[Figure]:
    """20,000 personalised emails over SMTP, and password resets before and during them."""
    people = int(20_000 * scale)
    with far_end("smtp") as end:
        with baseline(people, end, "smtp") as plain:
            their_idle, theirs = plain.idle_ms("smtp"), plain.chunks("smtp", 100)
        with tidings(EMAIL_URL=end.url) as stack:
            stack.add_people("p", people)
            stack.add_people("warm", 2000)
            resets = Resets(stack.api, end)
            yield Figure(
                "Password reset when idle, median",
                statistics.median(resets.idle()),
                "ms",
                their_idle,
                "one task",
                at_most=5,
            )
            sending_rate(stack, end, "email", "warm", 2000)
            yield Figure(
                f"{people:,} personalised emails",
                sending_rate(stack, end, "email", "p", people),
                "/s",
                theirs,
                "chunked tasks",
                3,
            )
            stack.add_people("many", 6 * people)  # Long enough for a p99 that is not just the worst.
            with resets.steady() as samples:
                rate = sending_rate(stack, end, "email", "many", 6 * people)
            yield Figure(
                f"{6 * people:,} emails, beside 10 resets a second", rate, "/s", theirs, "chunked tasks", 2
            )
            p99 = percentile([ms for _, ms in samples], 0.99)
            yield Figure(
                f"Those {len(samples)} resets, p99",
                p99,
                "ms",
                plain.urgent_ms,
                "an urgent task",
                at_most=0.25,
            )
            yield Figure("Memory of Tidings' processes", stack.megabytes(), "MB", at_most=1024)


@workload
def events(scale: float) -> Iterator[Figure]:
    """Events with one recipient each, in batches and one by one, into the inbox."""
    people, singles = int(100_000 * scale), int(5000 * scale)
    with baseline(singles) as plain:
        theirs = plain.tasks("inbox")
    with tidings() as stack:
        stack.add_people("p", people)
        stack.api(
            "PUT",
            "types/shipped",
            order_type({"inbox": {}}, schema={"type": "object", "required": ["order"]}),
        )
        single_rate(stack, small_events("warm", 100), 4)
        rate = batch_rate(stack, small_events("batch", people))
        yield Figure(f"{people:,} events in batches of 1,000", rate, "/s", theirs, "a task each", 20)
        for clients, count in ((64, 4 * singles), (8, singles), (1, singles // 5)):
            rate = single_rate(stack, small_events(f"single{clients}", count), clients)
            yield Figure(f"{count:,} single calls, {clients} at a time", rate, "/s", theirs, "a task each", 2)
