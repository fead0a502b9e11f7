"""Whom an event is for, as it is stored: by number, with no address in it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from notifications.core.vocabulary import Channel

LARGE_AUDIENCE = 1000  # Past this an event travels in the bulk lane, whatever its priority.


class Source(NamedTuple):
    """One way in which an event reaches people: by name, through a topic, or as one of everyone."""

    topic: str | None = None
    everyone: bool = False
    category: str | None = None
    top_only: bool = False
    engaged_with: tuple[str, ...] = ()
    within_seconds: int = 86400

    @classmethod
    def from_stored(cls, stored: list[Any]) -> "Source":
        """JSON gives back a list for a tuple, with which it would not equal what was stored."""
        source = cls(*stored)
        return source._replace(engaged_with=tuple(source.engaged_with))


BY_NAME = Source()


@dataclass(frozen=True, slots=True)
class Audience:
    people: list[int]  # Named in `to`; ascending.
    roles: dict[int, set[str]]
    via: dict[tuple[int, Channel], int]  # The number of an OtherAddress.
    excepted: list[str]

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Audience":
        roles: dict[int, set[str]] = {}
        for person, role in stored.get("roles", ()):
            roles.setdefault(person, set()).add(role)
        via = {(person, Channel(channel)): address for person, channel, address in stored.get("via", ())}
        return cls(stored["people"], roles, via, stored.get("except", []))


def sources_of(to: list[dict[str, Any]]) -> list[Source]:
    return list(dict.fromkeys(BY_NAME if "id" in entry else _source(entry) for entry in to))


def _source(entry: dict[str, Any]) -> Source:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in entry.items()
    }
    if within := fields.pop("within", None):
        fields["within_seconds"] = int(within.total_seconds())
    return Source(**fields)
