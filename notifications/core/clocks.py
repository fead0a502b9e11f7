"""Arithmetic on people's local clocks, across midnight and clock changes. Pure."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Window:
    """From `start` up to but not including `end`, on every local day. It may cross midnight."""

    start: time
    end: time

    def contains(self, moment: datetime, zone: ZoneInfo) -> bool:
        local = moment.astimezone(zone).time()
        if self.start <= self.end:
            return self.start <= local < self.end
        return local >= self.start or local < self.end

    def inverted(self) -> "Window":
        return Window(self.end, self.start)

    def next_exit(self, moment: datetime, zone: ZoneInfo) -> datetime:
        """`moment` if it is outside the window, else the next time that the window ends."""
        while self.contains(moment, zone):
            today = moment.astimezone(zone).date()
            ends = (
                _instant(today + _DAY * days, self.end, zone, fold) for days in (0, 1, 2) for fold in (0, 1)
            )
            moment = min(end for end in ends if end > moment)
        return moment


@dataclass(frozen=True, slots=True)
class Schedule:
    """Every `period`; with `at`, daily or on one `weekday` (Monday is 0) at that local time."""

    period: timedelta
    at: time | None = None
    weekday: int | None = None

    def next_after(self, moment: datetime, zone: ZoneInfo) -> datetime:
        if self.at is None:
            return moment + self.period
        day = moment.astimezone(zone).date() - _DAY
        while self.weekday not in (None, day.weekday()) or _instant(day, self.at, zone) <= moment:
            day += _DAY
        return _instant(day, self.at, zone)


def _instant(day: date, at: time, zone: ZoneInfo, fold: int = 0) -> datetime:
    """With `fold` 0, a time that the clocks repeat is its first occurrence, and a skipped one comes late."""
    return datetime.combine(day, at, zone).replace(fold=fold).astimezone(UTC)
