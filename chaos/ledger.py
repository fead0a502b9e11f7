"""What the producer asked for and what it was told: the record that Tidings is held to."""

from dataclasses import dataclass, field

from chaos.world import Person


@dataclass
class Event:
    id: str
    type: str
    to: list[Person]
    acceptances: int = 0  # Answers that called it new. There is none if the first answer was lost.
    expires_at: float | None = None
    cancelled_at: float | None = None  # When the cancel was acknowledged.
    withdrawn: bool = False


@dataclass
class Ledger:
    people: list[Person]
    events: list[Event] = field(default_factory=list)
    opt_outs: dict[tuple[str, str], float] = field(default_factory=dict)  # (person, channel): acknowledged.
