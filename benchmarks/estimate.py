"""Checks the estimate and the forecast against MASSIVE's own scores.

Each case is run without a test set, and again with 1,000 words more. Both models are then scored on
`--split`. With `--calibrate`, it also fits the slopes of `engines/metrics/learning.py` to the
scores of those models and of the folds' models.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from itertools import accumulate, product, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from accuracy import LOCALES
from corpora import STANDARD_SECTION, massive

from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.metrics.forecasting import Outlook, forecast_score
from sluport.engines.metrics.learning import SLOPES, as_error
from sluport.engines.understanding.interpreter import Interpreter
from sluport.pipelines import api
from sluport.pipelines.commands.run import Outcome
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.results import FORECAST_WORDS
from sluport.schemas.scores import ConceptScores
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.turn import Turn, count_words

PROJECT = """[source]
language = "{source}"
train = "{train}"

[target]
language = "{target}"
sections = "sections/*"
"""


def translate(folder: Path, source: list[Turn], target: str, section: str, words: int) -> None:
    """Adds a section; MASSIVE's translations stand in for the translators."""
    paths = sorted((folder / "sections").iterdir())
    if section == "selected":
        api.select(folder, words, request := folder / "request.jsonl")
        wanted = {json.loads(line)["id"] for line in request.read_bytes().splitlines()}
    else:
        rest = source[sum(len(path.read_bytes().splitlines()) for path in paths) :]
        sums = accumulate(count_words(turn.text) for turn in rest)
        wanted = {turn.id for turn in rest[: len(list(takewhile(words.__ge__, sums)))]}
    lines = massive(target, "train").read_bytes().splitlines(keepends=True)
    chosen = (line for line in lines if json.loads(line)["id"] in wanted)
    (folder / "sections" / f"{len(paths) + 1}.jsonl").write_bytes(b"".join(chosen))


def summary(outcome: Outcome, role: str) -> dict[str, Any]:
    return outcome.store.stage_of(outcome.run, role).summary()


def scored(outcome: Outcome, turns: list[Turn], role: str = "{}") -> ConceptScores:
    store, run = outcome.store, outcome.run
    names = ("tagger", "values", "profile")
    parts = {part: store.stage_of(run, role.format(part)).relative for part in names}
    model = Interpreter([ModelFiles(store.root, outcome.language, parts)])
    return concept_statistics(turns, model.tag_turns(turns)).scores()


def points(outcome: Outcome, turns: list[Turn]) -> Iterator[tuple[list[float], ConceptScores]]:
    """For each of a run's models: what its errors are taken to depend on, and its scores."""
    for role, gap in (("{}", "now"), ("{} for fold 1", "folds"), ("{} for fold 2", "folds")):
        size = summary(outcome, role.format("tagger"))["trained_on"]
        yield [*summary(outcome, "coverage")[gap], size], scored(outcome, turns, role)


def fit(found: dict[str, list[tuple[list[float], ConceptScores]]]) -> None:
    """Least squares, with a level for each pair of languages."""
    rows = [(pair, *point) for pair, own in found.items() for point in own]
    for metric in SLOPES.keys() - {"value_cer"}:
        # The two gaps move together, so they share a slope. Intents depend on words alone.
        concepts = metric != "intent_accuracy"
        inputs = [
            [
                words + concepts * inside,
                size ** SLOPES[metric].power,
                *(pair == other for other in found),
            ]
            for pair, (words, inside, size), _ in rows
        ]
        errors = [as_error(metric, getattr(scores, metric)) for _, _, scores in rows]
        gap, size, *_ = np.linalg.lstsq(np.array(inputs, float), np.log(errors))[0]
        print(f"{metric}: Slopes({gap:.2f}, {gap * concepts:.2f}, {size:.1f}, ...)")


def check(pair: str, section: str, words: int, options: argparse.Namespace) -> Iterator[Any]:
    """Prints the case's row, and yields its points for `fit`."""
    source, target = (LOCALES[language] for language in pair.split("-"))
    corpus = read_turns(train := massive(source, "train"))
    test = read_turns(massive(target, options.split))
    words = words or sum(count_words(turn.text) for turn in corpus[:STANDARD_SECTION])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(options.keep or name, f"{pair}-{section}-{words}")
        (folder / "sections").mkdir(parents=True)
        project = PROJECT.format(source=source[:2], target=target[:2], train=train)
        (folder / "project.toml").write_text(project)
        translate(folder, corpus, target, section, words)
        outcome = api.run(folder)
        estimate, forecast = outcome.results.estimate, outcome.results.forecast
        now, gaps = scored(outcome, test), summary(outcome, "coverage")
        # What the same run would forecast if these turns were its test set.
        tested = forecast_score("cer", now.cer, Outlook.of(gaps), now.concepts)
        yield from points(outcome, test) if options.calibrate else ()

        translate(folder, corpus, target, section, FORECAST_WORDS)
        # A test set spares the folds.
        (folder / "project.toml").write_text(f'{project}test = "{massive(target, options.split)}"')
        then = scored(api.run(folder, accept=True), test)
    cells = [
        f"{now.cer:.1f}",
        "{:.1f} ({:.1f} to {:.1f})".format(estimate.cer, *estimate.cer_interval),
        f"{then.cer:.1f}",
        "{:.1f} to {:.1f}".format(*tested["cer_interval"]),
        "{:.1f} to {:.1f}".format(*forecast.cer_interval),
    ]
    print(f"| {pair} | {section} | {words:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", nargs="+", default=["fr-it", "en-pl", "en-fr", "en-ja"])
    kinds = ["given", "selected"]
    parser.add_argument("--sections", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--words", nargs="+", type=int, default=[0], help="0: the standard's")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--keep", metavar="FOLDER", help="where to leave the projects")
    parser.add_argument("--calibrate", action="store_true")
    options = parser.parse_args()
    if options.calibrate and options.split == "test":
        parser.error("calibrate on dev")
    print("| pair | section | words | CER | estimate | next CER | forecast, tested | untested |")
    print("|---" * 8 + "|")
    found: dict[str, list[Any]] = {pair: [] for pair in options.pairs}
    for pair, section, words in product(options.pairs, options.sections, options.words):
        found[pair] += check(pair, section, words, options)
    if options.calibrate:
        fit(found)


if __name__ == "__main__":
    main()
