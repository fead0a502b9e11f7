"""Input that nothing was tuned to, each beside plain small events in the same run."""

from collections.abc import Iterator
from typing import Any

from benchmarks.history import store_history
from benchmarks.pipeline import batch_rate, fan_out_rate, small_events
from benchmarks.report import Figure, workload
from benchmarks.stack import Api, tidings
from benchmarks.wording import order_type

_TENANTS = 20
_JAPANESE = "ご注文の商品を発送しました。木曜日までにお届けの予定です。🎉"


@workload
def unusual(scale: float) -> Iterator[Figure]:
    """Events from many tenants, with long ids, Japanese text, 25 KB of data, or to new people."""
    count = int(50_000 * scale)
    lines = [{"sku": f"SKU-{n:06}", "name": f"Item number {n}", "price": n * 1.25} for n in range(420)]
    with tidings() as stack:
        stack.add_people("p", count)
        own, many = [stack.api], [stack.add_tenant(f"t{n}") for n in range(_TENANTS)]
        for n in range(_TENANTS):
            stack.add_people("p", 2000, f"t{n}")
        for api in own + many:
            api("PUT", "types/shipped", order_type({"inbox": {}}))
        batch_rate(stack, small_events("warm", count // 5))
        plain = batch_rate(stack, small_events("plain", count))
        yield Figure(f"{count:,} small events", plain, "/s")
        variants: list[tuple[str, list[dict[str, Any]], list[Api], int]] = [
            (
                f"From {_TENANTS} tenants",
                [e | {"to": [f"p{n % 2000 + 1}"]} for n, e in enumerate(small_events("many", count))],
                many,
                1000,
            ),
            ("With ids of 250 characters", small_events("x" * 243, count), own, 1000),
            (
                "In Japanese",
                [e | {"data": {"note": _JAPANESE}} for e in small_events("注文", count)],
                own,
                1000,
            ),
            (
                "Each to a new person",
                [
                    e | {"to": [{"id": e["id"], "email": f"{e['id']}@example.test", "locale": "de"}]}
                    for e in small_events("new", count)
                ],
                own,
                1000,
            ),
            (
                "With 25 KB of data",
                [e | {"data": {"lines": lines}} for e in small_events("big", count // 10)],
                own,
                100,
            ),
        ]
        for what, events, apis, batch in variants:
            yield Figure(what, batch_rate(stack, events, apis, batch), "/s", plain, "small events")


@workload
def full_database(scale: float) -> Iterator[Figure]:
    """Small events and a fan-out, in an empty database and in one that holds 10,000,000 intents."""
    people, intents = int(200_000 * scale), int(10_000_000 * scale)
    rates = []
    for stored in (0, intents):
        with tidings() as stack:
            if stored:
                store_history(stack, stored, 30)
            stack.add_people("warm", 2000)
            stack.add_people("q", people)
            fan_out_rate(stack, "warm", 2000)
            events = [e | {"to": [f"q{n}"]} for n, e in enumerate(small_events("e", people // 2), 1)]
            rates.append((fan_out_rate(stack, "q", people), batch_rate(stack, events)))
    for what, empty, full in zip(("Fan-out", "Small events"), *rates, strict=True):
        yield Figure(f"{what} beside {intents:,} intents", full, "/s", empty, "an empty database")
