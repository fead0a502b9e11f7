"""What an import is told, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from notifications.audit.actions import Actor, ActorKind
from notifications.core.errors import Refusal

MAX_FAULTS = 1000


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    mapping: Mapping[str, str] = field(default_factory=dict)  # Column to field, or to "" to leave it out.
    ignore_unknown: bool = False
    region: str | None = None
    encoding: str = "utf-8"
    actor: Actor = Actor(ActorKind.IMPORT)  # noqa: RUF009  (a tuple)


class Fault(NamedTuple):
    line: int
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


@dataclass
class Report:
    dry_run: bool = False
    imported: int = 0
    repeats: int = 0  # Of those imported, how many are known to have been there already.
    refused: int = 0
    opted_out: int = 0  # Of those refused, how many had opt-outs that were kept.
    faults: list[Fault] = field(default_factory=list)  # The first MAX_FAULTS.
    notes: list[str] = field(default_factory=list)
    stopped: str | None = None  # Why the rest of the file could not be read.

    @property
    def complete(self) -> bool:
        return not self.refused and not self.stopped

    @property
    def new(self) -> int:
        return self.imported - self.repeats

    @property
    def summary(self) -> str:
        rows = f"{self.new:,} row{'s' * (self.new != 1)}"
        rows += f"; {self.repeats:,} already there" if self.repeats else ""
        refused = f"; {self.refused:,} refused" if self.refused else ""
        refused += f" (opt-outs kept from {self.opted_out:,})" if self.opted_out else ""
        return f"{'Would import' if self.dry_run else 'Imported'} {rows}{refused}."

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < 100:
            self.notes.append(text)

    def count(self, rows: int, refusals: Mapping[int, Refusal], kept: Mapping[int, list[str]]) -> list[Fault]:
        """Adds a batch of so many rows, with its refusals and the opt-outs kept from them, by line."""
        faults = []
        for line in sorted(refusals):
            reason = " ".join(map(str, refusals[line].faults))
            reason += f" Only its opt-outs count: {', '.join(kept[line])}." if line in kept else ""
            faults.append(Fault(line, reason))
        self.opted_out += len(kept)
        self.imported += rows - len(faults)
        self.refused += len(faults)
        self.faults += faults[: MAX_FAULTS - len(self.faults)]
        return faults


Progress = Callable[[Report, list[Fault]], None]  # Called after each batch, with all of its faults.
