"""What more translated words would do to a score."""

from collections.abc import Mapping
from math import exp, hypot, sqrt
from typing import Any, NamedTuple

from sluport.engines.metrics.bootstrap import Z95
from sluport.engines.metrics.estimation import as_score
from sluport.engines.metrics.learning import AIDED_SHARE, Gap, as_error, gap_change
from sluport.schemas.scores import Interval

# The real gain is taken to lie between these multiples of the calibrated one.
_LEAST, _MOST = 0.5, 1.5
# Two trainings differ on one test set by this share of its own standard error.
_RETRAINING = 0.5


class Outlook(NamedTuple):
    """The gap now, and after more words: those that `select` would choose, or any."""

    now: Gap
    selected: Gap
    random: Gap
    # Whether an outside translator teaches the model too.
    is_aided: bool = False
    # Whether errors may fall much faster than the slopes say.
    is_repetitive: bool = False

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> "Outlook":
        now, selected, random = (Gap(*summary[key]) for key in ("now", "selected", "random"))
        return cls(now, selected, random, summary["is_aided"], summary["is_repetitive"])


def forecast_score(
    metric: str, score: float, outlook: Outlook, trials: int, known_within: Interval | None = None
) -> dict[str, Any]:
    """A metric's fields of a `Forecast`. The intervals hold however the words are chosen.

    `score` was taken over so many `trials`. If it is an estimate, it is `known_within` an interval.
    """
    error = as_error(metric, score)

    def gain(after: Gap, times: float) -> float:
        return error * (1 - exp(times * gap_change(metric, outlook.now, after)))

    share, bounds = (AIDED_SHARE, (0, 1)) if outlook.is_aided else (1, (_LEAST, _MOST))
    selected, random = gain(outlook.selected, share), gain(outlook.random, share)
    gains = [gain(gap, times) for gap in (outlook.selected, outlook.random) for times in bounds]
    gains += [error] * outlook.is_repetitive
    chance = Z95 * _RETRAINING * sqrt(100 * max(error, 100 / trials) / trials)
    low = min(selected, random) - hypot(min(selected, random) - min(gains), chance)
    high = max(selected, random) + hypot(max(gains) - max(selected, random), chance)
    # Around the forecast error: the doubt about the gain, and that about where it starts from.
    least, most = sorted(as_error(metric, end) for end in known_within or (score, score))
    then = error - selected
    ends = then - hypot(high - selected, error - least), then + hypot(selected - low, most - error)
    return {
        metric: as_score(metric, then),
        f"{metric}_interval": tuple(sorted(as_score(metric, end) for end in ends)),
        f"{metric}_gain": selected,
        f"{metric}_gain_interval": (low, min(high, error)),
        f"{metric}_gain_at_random": random,
    }
