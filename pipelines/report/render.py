"""Renders a run's results as one page that needs no network and no script."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from jinja2 import Environment, PackageLoader, StrictUndefined

from sluport.pipelines.report.charts import curve_charts
from sluport.schemas.outlook import describe
from sluport.schemas.results import MANUAL, PORTED, Results, Row
from sluport.schemas.scores import Quote
from sluport.schemas.turn import Concept

SIGNIFICANCE = 0.05
MAX_CONFUSIONS = 12
# Hues this far apart stay distinct for as many concepts as possible.
_GOLDEN_ANGLE = 137.508


class Span(NamedTuple):
    concept: Concept
    parts: "list[str | Span]"


def render_report(results: Results, languages: Sequence[Row] = ()) -> str:
    """`languages` are the rows of the table of all the project's languages, if it has several."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    conditions = dict(results.ordered_conditions())
    hues = _hues(results)
    environment.filters |= {
        "figure": lambda value: "–" if value is None else f"{value:,.1f}",
        "signed": lambda value: f"{round(value, 1) + 0.0:+.1f}".replace("-", "−"),
        "grouped": "{:,}".format,
        "tick": lambda value: f"{value / 1000:g}k" if value >= 10_000 else f"{value:,g}",
        "p_value": lambda value: "p < 0.001" if value < 0.001 else f"p = {value:.3f}",
        "hue": lambda name: hues.get(name, 0),
        "keyed": lambda rows: {row.name: row for row in rows},
        "language_name": _language_name,
        "direction": _direction,
        "spans": _spans,
    }
    environment.globals |= {"MANUAL": MANUAL, "PORTED": PORTED, "mismatched": _mismatched}
    return environment.get_template("report.html").render(
        results=results,
        languages=languages,
        counts=results.counts,
        conditions=conditions,
        best=conditions.get(PORTED) or conditions.get(MANUAL),
        tests={test.metric: test for test in results.paired_tests},
        outlook=describe(results.estimate, results.forecast),
        charts=curve_charts(results.curve),
        significance=SIGNIFICANCE,
        max_confusions=MAX_CONFUSIONS,
    )


def _hues(results: Results) -> dict[str, int]:
    """A colour for each concept, the commonest ones furthest apart."""

    def names() -> Iterator[str]:
        for _, condition in results.ordered_conditions():
            yield from (row.name for row in condition.scores.per_concept)
        for mistake in results.worst_errors:
            for quote in filter(None, (mistake.source, mistake.translation)):
                yield from (concept.name for concept in quote.concepts)

    ranked = enumerate(dict.fromkeys(names()))
    return {name: round(250 + rank * _GOLDEN_ANGLE) % 360 for rank, name in ranked}


def _spans(quote: Quote) -> list[str | Span]:
    """The text as a tree of plain strings and concepts."""
    waiting = list(reversed(quote.concepts))

    def between(start: int, end: int) -> list[str | Span]:
        parts: list[str | Span] = []
        while waiting and waiting[-1].start < end:
            concept = waiting.pop()
            parts.append(quote.text[start : concept.start])
            parts.append(Span(concept, between(concept.start, concept.end)))
            start = concept.end
        return [*parts, quote.text[start:end]]

    return between(0, len(quote.text))


def _mismatched(references: Sequence[Concept], hypotheses: Sequence[Concept]) -> set[Concept]:
    """The concepts of either side that have no counterpart on the other."""
    matched = {
        concept
        for wanted in references
        for found in hypotheses
        if (wanted.name, wanted.start, wanted.end) == (found.name, found.start, found.end)
        and wanted.value in (None, found.value)
        for concept in (wanted, found)
    }
    return {*references, *hypotheses} - matched


def _locale(language: str) -> Locale | None:
    try:
        return Locale.parse(language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return None


def _language_name(language: str) -> str:
    locale = _locale(language)
    return (locale and locale.get_language_name("en")) or language


def _direction(language: str) -> str:
    # By language, because an Arabic or Hebrew turn may well begin with a Latin name.
    locale = _locale(language)
    return locale.text_direction if locale else "auto"
