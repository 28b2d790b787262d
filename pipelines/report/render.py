"""Renders a run's results as one page that needs no network and no script."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from sluport.pipelines.report import text
from sluport.pipelines.report.charts import curve_charts
from sluport.schemas.diagnosis import CAUSES, OWN_TRANSLATOR
from sluport.schemas.limits import MIN_ESTIMATE_TURNS, clipped
from sluport.schemas.outlook import describe_estimate, describe_forecast
from sluport.schemas.results import MANUAL, PORTED, Results, Row
from sluport.schemas.sources import OUTCOMES
from sluport.schemas.storage.store import run_began

SIGNIFICANCE = 0.05
# Hues this far apart stay distinct for as many concepts as possible.
_GOLDEN_ANGLE = 137.508


class Standing(NamedTuple):
    """A run's place among its language's runs, when its report is written."""

    id: str
    version: str
    # As `sluport runs` has it, and the regression gate's reason.
    state: str
    why: str
    folder: str
    # Gives a command on its project and its language, from the command's name and options.
    command: Callable[..., str]

    def link_to(self, path: str) -> str:
        return quote(posixpath.relpath(path, self.folder))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": lambda value: "–" if value is None else f"{value:,.1f}",
        "signed": lambda value: f"{round(value, 1) + 0.0:+.1f}".replace("-", "−"),
        "grouped": "{:,}".format,
        "counted": lambda number, thing: f"{number:,} {thing}{'s' * (number != 1)}",
        "tick": lambda value: f"{value / 1000:g}k" if value >= 10_000 else f"{value:,g}",
        "p_value": lambda value: "p < 0.001" if value < 0.001 else f"p = {value:.3f}",
        "keyed": lambda rows, key="name": {getattr(row, key): row for row in rows},
        "date": lambda run: "{0.day} {0:%B %Y, %H:%M} UTC".format(run_began(run)),
        "clipped": clipped,
        "estimated": describe_estimate,
        "foreseen": describe_forecast,
        **{f.__name__: f for f in (text.prose, text.spans, text.language_name, text.direction)},
    }
    environment.globals |= {
        "MANUAL": MANUAL,
        "PORTED": PORTED,
        "CAUSES": CAUSES,
        "OUTCOMES": OUTCOMES,
        "OWN_TRANSLATOR": OWN_TRANSLATOR,
        "MIN_ESTIMATE_TURNS": MIN_ESTIMATE_TURNS,
        "SIGNIFICANCE": SIGNIFICANCE,
    }
    return environment


def render_report(
    results: Results, languages: Sequence[Row] = (), run: Standing | None = None
) -> str:
    """`languages` are the rows of the table of all the project's languages, if it has several."""
    conditions, ranks = dict(results.ordered_conditions()), count()
    template = _environment().get_template("report.html")
    return template.render(
        results=results,
        languages=languages,
        run=run,
        counts=results.counts,
        diagnosis=results.diagnosis,
        conditions=conditions,
        tested=conditions[PORTED].scores if PORTED in conditions else None,
        baseline=conditions[MANUAL].scores if MANUAL in conditions else None,
        tests={test.metric: test for test in results.paired_tests},
        charts=curve_charts(results.curve),
        # Concepts that first appear close together get the most different colours.
        hues=defaultdict(lambda: round(250 + next(ranks) * _GOLDEN_ANGLE) % 360),
    )
