"""The geometry of the learning curves; the template draws it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sluport.schemas.results import MANUAL, PORTED, ConditionName, CurvePoint
from sluport.schemas.scores import Interval

# The plot within its 340 by 230 view box.
LEFT, RIGHT, TOP, BOTTOM = 40, 318, 10, 186


class Sample(NamedTuple):
    words: int
    value: float | None
    interval: Interval | None = None


class Dot(NamedTuple):
    x: float
    y: float
    words: int
    value: float


class Line(NamedTuple):
    condition: ConditionName
    dots: list[Dot]
    # The outline of the intervals.
    band: list[tuple[float, float]]


class Axis(NamedTuple):
    ticks: list[float]
    start: float
    end: float

    def place(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: list[Line]


def curve_charts(curve: Sequence[CurvePoint]) -> list[Chart]:
    """CER, BLEU and perplexity against the words translated, where the points have them."""
    curve = sorted(curve, key=lambda point: point.words)
    perplexities = [(p.words, p.perplexity) for p in curve if p.perplexity]
    translations = [(p.words, p.translation) for p in curve if p.translation]

    def errors(name: ConditionName) -> list[Sample]:
        scores = [(p.words, p.conditions[name]) for p in curve if name in p.conditions]
        return [Sample(words, s.cer, s.cer_interval) for words, s in scores]

    charts = (
        _chart("Concept error rate", {MANUAL: errors(MANUAL), PORTED: errors(PORTED)}),
        _chart("BLEU", {PORTED: [Sample(w, s.bleu, s.bleu_interval) for w, s in translations]}),
        _chart(
            "Perplexity",
            {
                MANUAL: [Sample(words, scores.manual) for words, scores in perplexities],
                PORTED: [Sample(words, scores.mixture) for words, scores in perplexities],
            },
        ),
    )
    return [chart for chart in charts if chart]


def _chart(title: str, series: dict[ConditionName, list[Sample]]) -> Chart | None:
    samples = [sample for line in series.values() for sample in line]
    heights = [v for s in samples for v in (s.value, *(s.interval or ())) if v is not None]
    if not heights:
        return None
    x = Axis(round_ticks(0, max(sample.words for sample in samples)), LEFT, RIGHT)
    y = Axis(round_ticks(min(heights), max(heights)), BOTTOM, TOP)
    lines = []
    for condition, line in series.items():
        dots = [Dot(x.place(w), y.place(v), w, v) for w, v, _ in line if v is not None]
        ends = [(x.place(words), *map(y.place, ends)) for words, _, ends in line if ends]
        band = [(at, low) for at, low, _ in ends] + [(at, high) for at, _, high in ends[::-1]]
        if dots:
            lines.append(Line(condition, dots, band))
    return Chart(title, x, y, lines)


def round_ticks(low: float, high: float) -> list[float]:
    """A few evenly spaced, round numbers that enclose the range."""
    high = max(high, low + 1)
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if 5 * power * size >= high - low)
    first, last = math.floor(low / step), math.ceil(high / step)
    return [round(index * step, 6) for index in range(first, last + 1)]
