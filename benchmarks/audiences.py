"""Tenants taking turns within a lane, and audiences chosen by interest."""

import statistics
import time
from collections.abc import Iterator

from benchmarks.far_ends import FarEnd, far_end
from benchmarks.pipeline import announce, fan_out_rate
from benchmarks.report import Figure, wait_for, workload
from benchmarks.stack import Api, Stack, tidings
from benchmarks.wording import order_type

_FEW = 100
_ROUNDS = 15
_EVENT_SIZE = 1000  # The most that is routed in one step, however far behind the provider is.
_NEWS = order_type({"email": {}}, priority="bulk", bypass=["limits"])
_WAITING = "SELECT count(*) FROM delivery_delivery"
_MAKE_TOP = """
INSERT INTO recipients_toptopic (topic_id, recipient_id)
SELECT topic_id, recipient_id FROM recipients_subscription JOIN recipients_recipient ON id = recipient_id
WHERE external_id ~ '^p.*[05]$'
"""


class SmallTenant:
    """Its mail goes to probe addresses, through the same lane and the same account as the other's."""

    def __init__(self, api: Api, end: FarEnd) -> None:
        self._api, self._end, self._sent = api, end, 0
        api("PUT", "types/news", _NEWS)
        self.milliseconds()

    def milliseconds(self) -> float:
        """The median time from the HTTP call until the last of 100 messages is accepted."""
        return statistics.median(self._once() for _ in range(_ROUNDS))

    def _once(self) -> float:
        first, self._sent = self._sent, self._sent + _FEW
        people = [{"id": f"probe{n}", "email": f"probe{n}@example.test"} for n in range(first, self._sent)]
        self._api("POST", "recipients/batch", {"recipients": people})
        time.sleep(0.1)
        started = time.monotonic()
        self._api("POST", "events/batch", {"events": [{"type": "news", "to": [p["id"]]} for p in people]})
        wait_for(lambda: all(self._end.probes[first : self._sent]), patience=60)
        return (max(self._end.probes[first : self._sent]) - started) * 1000


@workload
def turns(scale: float) -> Iterator[Figure]:
    """A tenant's 100 emails, while another tenant has a million waiting in the same lane."""
    many = int(1_000_000 * scale)
    with far_end("smtp") as end, tidings(EMAIL_URL=end.url) as stack:
        stack.add_people("all", many)
        stack.add_people("some", _EVENT_SIZE)
        stack.api("PUT", "types/news", _NEWS)
        small = SmallTenant(stack.add_tenant("small"), end)
        idle = small.milliseconds()
        yield Figure(f"{_FEW} emails when idle, median", idle, "ms")

        event, _ = announce(stack.api, "news", "all")
        wait_for(lambda: end.count)
        busy = small.milliseconds()
        assert stack.api("POST", f"events/{event}/cancel", {})["stopped"], "The announcement ended first."
        yield Figure(f"Beside one event to {many:,}", busy, "ms", idle, "idle", at_most=3)

        _fill_queue(stack, many)
        before = end.count
        busy = small.milliseconds()
        assert end.count > before, "The other tenant was not being served."
        yield Figure(f"Beside {stack.scalar(_WAITING):,} queued emails", busy, "ms", idle, "idle", at_most=3)


def _fill_queue(stack: Stack, wanted: int) -> None:
    while (missing := wanted * 1.05 - stack.scalar(_WAITING)) > 0:
        events = [{"type": "news", "to": [{"topic": "some"}]}] * int(1 + 1.2 * missing / _EVENT_SIZE)
        for first in range(0, len(events), 1000):
            stack.api("POST", "events/batch", {"events": events[first : first + 1000]})
        stack.wait_until_routed()


@workload
def interest(scale: float) -> Iterator[Figure]:
    """A personalised event on a topic of 2,000,000, of whom 1% qualify, beside the full fan-out."""
    people = int(2_000_000 * scale)
    with tidings() as stack:
        stack.add_people("p", people)
        stack.add_people("warm", 2000)
        # A fifth have it among their top topics, and half of the 2% who engaged are among them.
        stack.db.execute(_MAKE_TOP)
        engaged = [n for n in range(1, people + 1) if n % 100 in (0, 1)]
        for first in range(0, len(engaged), 10_000):
            items = [{"recipient": f"p{n}", "entities": ["moonlight"]} for n in engaged[first:][:10_000]]
            stack.api("POST", "engagements", {"items": items})
        stack.settle()
        fan_out_rate(stack, "warm", 2000)
        to = [{"topic": "p", "top_only": True, "engaged_with": ["moonlight"]}]
        event, started = announce(stack.api, "shipped", "p", to=to)
        seconds = stack.wait_until_routed() - started
        stack.expect(event, {"inbox": {"delivered": people // 100}})
        full = people / fan_out_rate(stack, "p", people)
        yield Figure(
            f"The {people // 100:,} of {people:,} who qualify", seconds, "s", full, "all", at_most=0.1
        )
