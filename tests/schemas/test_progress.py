import pytest

from sluport.schemas import progress


def told(monkeypatch, steps, seconds_each):
    clock, lines = [0.0], []
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    with progress.listening(lines.append):
        for _ in progress.tracked(range(steps), "training"):
            clock[0] += seconds_each
    progress.tell("nobody listens now")
    return lines


@pytest.mark.parametrize(("seconds_each", "lines"), [(0.001, 1), (0.1, 10), (3.6, 59)])
def test_work_tells_of_each_tenth_and_at_least_once_a_minute(monkeypatch, seconds_each, lines):
    assert len(told(monkeypatch, 1000, seconds_each)) == lines


def test_the_time_left_follows_the_pace(monkeypatch):
    assert told(monkeypatch, 4, 60) == [
        "training",
        "training, 25%, about 3 min left",
        "training, 50%, about 2 min left",
        "training, 75%, about 60 s left",
    ]
