"""What preferences, throttles and digests cost."""

import time
from collections.abc import Iterator
from typing import Any
from zoneinfo import available_timezones

from psycopg.types.json import Jsonb

from benchmarks.far_ends import far_end
from benchmarks.pipeline import announce, sending_rate
from benchmarks.report import Figure, wait_for, workload
from benchmarks.stack import Stack, tidings
from benchmarks.wording import order_type

_MEMBERS = 3
_PLAIN: dict[str, Any] = {"inbox": {}, "push": {}, "email": {}}
_GUARDED = _PLAIN | {
    "push": {"throttle": {"limit": 1, "per": "1m", "by": ["thread"]}},
    "email": {"digest": {"every": "1h"}},
}
_CHOICES = [
    {"quiet_hours": {"start": "22:00", "end": "07:00"}},
    {"quiet_hours": {"start": "23:30", "end": "06:00"}, "digest": "daily"},
    {"categories": {"offers": {"enabled": False}}, "channels": {"sms": False}},
    {"categories": {"guarded": {"channels": {"push": False}}}},
]
# A third of the people, in every zone. Each mutes someone else, so that no cache of documents helps.
_GIVE_PREFERENCES = """
WITH people AS (
    UPDATE recipients_recipient SET timezone = %(zones)s ->> (id / 3 %% jsonb_array_length(%(zones)s))::int
    WHERE external_id LIKE 'choosy%%' AND id %% 3 = 0 RETURNING id
)
INSERT INTO preferences_preference (recipient_id, revision, document)
SELECT id, 1, (%(choices)s -> (id %% 4)::int)
              || jsonb_build_object('muted', jsonb_build_object('actors', ARRAY['troll' || id]))
FROM people
"""
_GIVE_DEVICES = """
INSERT INTO recipients_device (tenant_id, recipient_id, platform, app, token, token_hash, seen_at)
SELECT tenant_id, id, 'fcm', '', 'token' || id, int8send(id), now() FROM recipients_recipient
"""
# Routing alone is timed, so the queue takes what it is given and shows none of it to the senders.
_HOLD_DELIVERIES = """
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN NEW.due_at = now() + interval '1 day'; RETURN NEW; END $$;
CREATE TRIGGER hold BEFORE INSERT ON delivery_delivery FOR EACH ROW EXECUTE FUNCTION hold()
"""


def routing_rate(stack: Stack, key: str, channels: dict[str, Any], topic: str, people: int) -> float:
    stack.api("PUT", f"types/{key}", order_type(channels))
    stack.settle()
    event, started = announce(stack.api, key, topic, data={"thread": "Launch"})
    seconds = stack.wait_until_routed() - started
    counts = stack.api("GET", f"events/{event}")["counts"]
    assert [sum(states.values()) for states in counts.values()] == [people] * len(channels), counts
    assert not any("failed" in states for states in counts.values()), counts
    return people / seconds


@workload
def consent(scale: float) -> Iterator[Figure]:
    """Routing to 100,000 people on three channels, plainly and with preferences, a throttle and a digest."""
    people = int(100_000 * scale)
    with tidings() as stack:
        for prefix, count in (("warm", 2000), ("plain", people), ("choosy", people)):
            stack.add_people(prefix, count)
        stack.db.execute(_GIVE_DEVICES)
        zones = sorted(available_timezones() - {"localtime"})
        stack.db.execute(_GIVE_PREFERENCES, {"choices": Jsonb(_CHOICES), "zones": Jsonb(zones)})
        stack.db.execute(_HOLD_DELIVERIES)
        routing_rate(stack, "guarded", _GUARDED, "warm", 2000)
        plain = routing_rate(stack, "plain", _PLAIN, "plain", people)
        yield Figure(f"Routing {people:,} people to inbox, push and email", plain, "/s")
        guarded = routing_rate(stack, "guarded", _GUARDED, "choosy", people)
        yield Figure("With preferences, a throttle and a digest", guarded, "/s", plain, "plain", 0.5)


@workload
def digests(scale: float) -> Iterator[Figure]:
    """100,000 email digests of three events each that fall due at once, until SMTP has accepted them."""
    people = int(100_000 * scale)
    with far_end("smtp") as end, tidings(EMAIL_URL=end.url) as stack:
        stack.add_people("p", people)
        stack.add_people("warm", 2000)
        sending_rate(stack, end, "email", "warm", 2000)
        plain = sending_rate(stack, end, "email", "p", people)
        yield Figure(f"{people:,} plain emails", plain, "/s")
        stack.api("PUT", "types/digested", order_type({"email": {"digest": {"every": "1h"}}}))
        for _ in range(_MEMBERS):
            announce(stack.api, "digested", "p")
        stack.wait_until_routed()
        # As at 09:00 for a daily digest, where only the clock moves: the rows are at rest by then.
        lead = 5 + people / 5000
        due = time.monotonic() + lead
        stack.db.execute("UPDATE delivery_digestmember SET due_at = now() + %s * interval '1 s'", [lead])
        stack.settle()
        assert time.monotonic() < due, "The set-up ran into the timed part."
        before = end.count
        seconds = wait_for(lambda: end.count - before >= people) - due
        assert not stack.scalar("SELECT count(*) FROM delivery_digestmember")
        assert end.count - before == people
        yield Figure(f"{people:,} digests, flushed and sent", people / seconds, "/s", plain, "plain", 0.5)
