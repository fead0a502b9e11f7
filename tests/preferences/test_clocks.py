from datetime import UTC, datetime, time, timedelta
from functools import cache
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given
from hypothesis import strategies as st

from notifications.core.clocks import Schedule, Window

DAY, HOUR, MINUTE, QUARTER = (timedelta(minutes=minutes) for minutes in (1440, 60, 1, 15))
NEW_YORK = ZoneInfo("America/New_York")
ZONES = [ZoneInfo(name) for name in sorted(available_timezones() - {"localtime"})]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@cache
def turning_points():
    """Each zone with each hour of 2025 in which its clocks change, and with one in which they do not."""
    days = [utc("2025-01-01") + DAY * n for n in range(366)]
    points = [(ZoneInfo("Pacific/Apia"), utc("2011-12-30 10:00"))]  # It skipped that whole day.
    for zone in ZONES:
        points.append((zone, days[200]))
        for day, following in pairwise(days):
            offset = day.astimezone(zone).utcoffset()
            if following.astimezone(zone).utcoffset() != offset:
                hours = (day + HOUR * n for n in range(25))
                points.append((zone, next(h for h in hours if h.astimezone(zone).utcoffset() != offset)))
    return points


def check_exit(window, moment, zone):
    """All clock changes and window ends here fall on a quarter hour, so walking finds the exit."""
    expected = moment
    while window.contains(expected, zone):
        expected = expected.replace(minute=expected.minute // 15 * 15, second=0, microsecond=0) + QUARTER
    assert window.next_exit(moment, zone) == expected, (window, moment, zone)
    assert window.contains(moment, zone) != window.inverted().contains(moment, zone)


def test_a_window_is_left_at_the_first_possible_moment_around_every_clock_change():
    random = Random(4)
    for zone, change in turning_points():
        wall = change.astimezone(zone).replace(tzinfo=None)
        for _ in range(6):
            start, end = ((wall + QUARTER * n).time() for n in random.sample(range(-8, 8), 2))
            check_exit(Window(start, end), change + timedelta(seconds=random.uniform(-14400, 7200)), zone)


quarters = st.builds(time, st.integers(0, 23), st.sampled_from([0, 15, 30, 45]))
moments = st.datetimes(
    utc("2000-01-01").replace(tzinfo=None), utc("2100-01-01").replace(tzinfo=None), timezones=st.just(UTC)
)


@given(st.lists(quarters, min_size=2, max_size=2, unique=True), moments, st.sampled_from(ZONES))
def test_any_window_is_left_at_the_first_possible_moment(ends, moment, zone):
    check_exit(Window(*ends), moment, zone)


@pytest.mark.parametrize(
    ("start", "end", "moment", "released"),
    [
        (time(22), time(7), "2025-06-01 01:59", "2025-06-01 01:59"),
        (time(22), time(7), "2025-06-01 02:00", "2025-06-01 11:00"),
        (time(22), time(7), "2025-06-01 11:00", "2025-06-01 11:00"),
        (time(22), time(7), "2025-11-02 02:00", "2025-11-02 12:00"),  # A night of ten hours.
        (time(22), time(2, 30), "2025-03-09 04:00", "2025-03-09 07:00"),  # 02:30 is skipped.
        (time(22), time(1, 30), "2025-11-02 06:10", "2025-11-02 06:30"),  # 01:30 comes twice.
    ],
)
def test_quiet_hours_in_new_york(start, end, moment, released):
    assert Window(start, end).next_exit(utc(moment), NEW_YORK) == utc(released)


def test_a_daily_digest_keeps_its_local_time_when_the_clocks_go_back():
    daily = Schedule(DAY, time(9, 36))
    first = daily.next_after(utc("2025-11-01 00:00"), NEW_YORK)
    assert (first, daily.next_after(first, NEW_YORK)) == (utc("2025-11-01 13:36"), utc("2025-11-02 14:36"))


def test_a_daily_schedule_fires_once_a_day_around_every_clock_change():
    for zone, change in turning_points()[1:]:
        wall = change.astimezone(zone).replace(tzinfo=None)
        for at in ((wall + MINUTE * minutes).time() for minutes in (-61, -30, -1, 0, 30, 60)):
            schedule, due = Schedule(DAY, at), change - DAY * 3
            dues = [due := schedule.next_after(due, zone) for _ in range(5)]
            assert all(22 * HOUR <= b - a <= 26 * HOUR for a, b in pairwise(dues)), (zone, at)
            assert sum(due.astimezone(zone).time() != at for due in dues) <= 1, (zone, at)


def test_a_skipped_time_comes_late_and_a_repeated_one_comes_once():
    assert Schedule(DAY, time(2, 30)).next_after(utc("2025-03-09 05:00"), NEW_YORK) == utc("2025-03-09 07:30")
    assert Schedule(DAY, time(1, 30)).next_after(utc("2025-11-02 05:30"), NEW_YORK) == utc("2025-11-03 06:30")


@given(quarters, st.none() | st.integers(0, 6), moments, st.sampled_from(ZONES), st.floats(0, 0.999))
def test_everything_that_waits_for_a_schedule_gets_the_same_time(at, weekday, moment, zone, share):
    schedule = Schedule(DAY if weekday is None else DAY * 7, at, weekday)
    due = schedule.next_after(moment, zone)
    assert moment < due <= moment + schedule.period + 2 * HOUR
    assert weekday in (None, due.astimezone(zone).weekday())
    assert schedule.next_after(moment + (due - moment) * share, zone) == due


def test_an_interval_is_real_time_whatever_zone_the_moment_is_given_in():
    moment = utc("2025-11-02 05:30").astimezone(NEW_YORK)
    assert Schedule(HOUR).next_after(moment, NEW_YORK) == utc("2025-11-02 06:30")
