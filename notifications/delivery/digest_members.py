"""A digest's members are asked for consent again when the digest is about to be sent."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from notifications.events.models import Origin
from notifications.intents import policy
from notifications.intents.facts import Case
from notifications.intents.gathering import stored_cases
from notifications.intents.transitions import Change, decided


class Contents(NamedTuple):
    members: list[Case]
    total: int  # With those past the cap, which are only counted.


def open_digests(cases: Sequence[Case], now: datetime) -> tuple[dict[int, Contents], list[Change]]:
    """What each digest among the cases still holds, by position, and changes for members that drop out."""
    digests = {at: case for at, case in enumerate(cases) if case.notice.event.origin == Origin.DIGEST}
    rows = [
        (at, (event, case.person.number, case.channel, version, sources))
        for at, case in digests.items()
        for event, version, sources in case.notice.event.data["members"]
    ]
    if not rows:
        return {}, []
    kept: dict[int, list[Case]] = defaultdict(list)
    dropped = []
    for (at, _), member in zip(rows, stored_cases([row for _, row in rows]), strict=True):
        if refusal := policy.objection(member, now):
            dropped.append(decided(member, refusal.state, refusal.reason))
        elif all(policy.admits(destination, member) for destination in digests[at].destinations):
            kept[at].append(member)
    contents = {}
    for at, case in digests.items():
        data = case.notice.event.data
        contents[at] = Contents(kept[at], data["total"] - len(data["members"]) + len(kept[at]))
    return contents, dropped
