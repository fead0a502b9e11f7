"""A workload is a function of a scale that yields figures."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

Workload = Callable[[float], Iterator["Figure"]]

WORKLOADS: dict[str, Workload] = {}


def workload(run: Workload) -> Workload:
    WORKLOADS[run.__name__.replace("_", "-")] = run
    return run


@dataclass(frozen=True)
class Figure:
    """`value`, and its ratio to `beside`, which was measured in the same run."""

    what: str
    value: float
    unit: str
    beside: float | None = None
    beside_what: str = "baseline"
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        line = f"{self.what:<52}{_number(self.value):>9} {self.unit:<4}"
        measure, sign = (self.value / self.beside, "x") if self.beside else (self.value, f" {self.unit}")
        if self.beside:
            line += f" {measure:>6.2f}x {self.beside_what} ({_number(self.beside)})"
        if self.at_least is not None:
            line += f"; at least {self.at_least:g}{sign}: {'met' if measure >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            line += f"; at most {self.at_most:g}{sign}: {'met' if measure <= self.at_most else 'MISSED'}"
        return line


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def wait_for(done: Callable[[], object], step: float = 0.02, patience: float = 900) -> float:
    """Returns the monotonic time at which it was first seen to be true."""
    give_up_at = time.monotonic() + patience
    while not done():
        if time.monotonic() > give_up_at:
            raise TimeoutError("The workload did not finish.")
        time.sleep(step)
    return time.monotonic()


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
