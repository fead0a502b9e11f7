"""What came of the traffic, read from the providers and the public API and from nowhere else."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from chaos.client import Client
from chaos.ledger import Ledger
from chaos.providers import Copy

_READERS = 4


class Intent(NamedTuple):
    state: str
    reason: str | None = None
    claims: tuple[float, ...] = ()  # When each attempt was claimed.
    digest: "Intent | None" = None


@dataclass
class Evidence:
    events: dict[str, dict[str, Any]]  # As the API shows them.
    intents: dict[str, dict[tuple[str, str], Intent]]  # By event, then (person, channel).
    copies: list[Copy]  # Inbox items among them.


def gather(client: Client, ledger: Ledger, at_providers: Iterable[Copy]) -> Evidence:
    digests: dict[str, Intent | None] = {}

    def read(document: dict[str, Any]) -> Intent:
        if (digest := document["digest"]) and digest not in digests:
            found = client.call("GET", f"intents/{digest}")
            digests[digest] = found and read(found)
        claims = (
            datetime.fromisoformat(attempt["started_at"]).timestamp() for attempt in document["attempts"]
        )
        return Intent(document["state"], document["reason"], tuple(claims), digests.get(digest))

    def intents_of(event: str) -> dict[tuple[str, str], Intent]:
        return {
            (each["recipient"], each["channel"]): read(each)
            for each in client.pages(f"events/{event}/intents")
        }

    def inbox_of(person: str) -> list[Copy]:
        items = client.pages(f"recipients/{person}/inbox")
        return [Copy("inbox", person, frozenset([item["event_id"]])) for item in items]

    events = {event["id"]: event for event in client.pages("events")}
    with ThreadPoolExecutor(_READERS) as pool:
        intents = dict(zip(events, pool.map(intents_of, events), strict=True))
        inboxes = pool.map(inbox_of, [person.id for person in ledger.people])
        return Evidence(events, intents, [*at_providers, *(item for inbox in inboxes for item in inbox)])
