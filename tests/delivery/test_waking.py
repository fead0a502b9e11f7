from notifications.core import lanes
from notifications.operations.running import wake_up


def test_lane_with_nothing_to_do_does_not_wake_itself(db, monkeypatch):
    woken = []
    monkeypatch.setattr(lanes, "_queue", woken.extend)
    for lane in lanes.LANES.values():
        wake_up(lane)
    assert woken == []
