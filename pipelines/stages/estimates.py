"""The stages that estimate a model's scores without a test set, and forecast them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate, takewhile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from sluport.engines.corpus.folds import FOLDS, RandomTurns, fold_of, is_learnt
from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.metrics.estimation import HeldOut, estimate_scores
from sluport.engines.metrics.learning import (
    AIDED_SHARE,
    SLOPES,
    Coverage,
    Gap,
    gap_change,
    mean_gap,
    size_change,
)
from sluport.engines.metrics.segments import Segments
from sluport.pipelines.stages.job import Corpus, Summary, step
from sluport.pipelines.stages.model import Model
from sluport.pipelines.stages.scores import SEGMENTS, Scores, write_tagged
from sluport.pipelines.stages.sections import Manual, Sections, manual_ids, read_pairs
from sluport.pipelines.stages.tagger import Tagger
from sluport.schemas.identity import wording
from sluport.schemas.limits import MIN_ESTIMATE_TURNS
from sluport.schemas.results import FORECAST_WORDS
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Turn, count_words


class Gaps:
    """Its summary says how much of the source people's turns cover, and more words would."""


class Fold:
    """A model's counts on the turns that were held out from it."""


class OutsideFold(NamedTuple):
    """The part of the source that the model for one fold learns from."""

    fold: int
    source: Stage[Corpus]
    sections: Stage[Sections]

    def rule(self) -> Callable[[Turn], bool]:
        manual, turns = manual_ids(self.sections), self.source.summary()["turns"]
        return lambda turn: is_learnt(turn, self.fold, turn.id in manual, turns)


class OtherFold(NamedTuple):
    """The same for `target.train`, which is not thinned."""

    fold: int

    def rule(self) -> Callable[[Turn], bool]:
        return lambda turn: fold_of(turn) != self.fold


class Learnt(NamedTuple):
    """A tagger, and the corpora that it was made from."""

    tagger: Stage[Tagger]
    corpora: Sequence[Stage[Corpus]]

    def turns(self) -> int:
        """It may have trained on a sample. Logs and second translations of a turn do not count."""
        given = sum(corpus.summary().get("turns", 0) for corpus in self.corpora)
        return int(min(given, self.tagger.summary()["trained_on"]))


def _by_people(native: RandomTurns | None) -> list[Turn]:
    """Under ids that no source turn has."""
    turns = native.turns() if native else []
    return [replace(turn, id=f"\t{turn.id}") for turn in turns if turn.origin != "machine"]


@step(Gaps)
def measure_gaps(
    to: Path,
    source: RandomTurns,
    manual: Stage[Manual],
    native: RandomTurns | None,
    is_aided: bool,
) -> Summary:
    from sluport.engines.corpus.selection import select_turns

    sample, paid = source.turns(), [pair.source for pair in read_pairs(manual)]
    coverage, taken = Coverage(sample), {wording(turn.text) for turn in paid}
    free = [turn for turn in sample if wording(turn.text) not in taken]
    selected = select_turns(free, paid, FORECAST_WORDS)
    words = sum(count_words(turn.text) for turn in selected)
    sums = accumulate(count_words(turn.text) for turn in free)
    random = free[: len(list(takewhile(words.__ge__, sums)))]
    # A turn written in the language is taken to teach as much as any translated one.
    written = len(_by_people(native))
    known = paid + free[::-1][:written]

    def gap_with(more: list[Turn]) -> Gap:
        return coverage.gap({turn.id: turn for turn in known + more}.values())

    in_folds = ([turn for turn in known if fold_of(turn) != fold] for fold in range(FOLDS))
    is_the_rest = len(selected) == len({wording(turn.text) for turn in free})
    return {
        "turns": len(paid) + written,
        "now": gap_with([]),
        "selected": gap_with(selected),
        "random": gap_with(random),
        "folds": mean_gap(map(coverage.gap, in_folds)),
        "is_aided": is_aided,
        "is_repetitive": coverage.is_repetitive,
        # A budget is seldom filled to the last word.
        "words": words if is_the_rest else FORECAST_WORDS,
    }


@step(Fold, heavy=True)
def score_fold(
    to: Path,
    fold: int,
    model: Model,
    manual: Stage[Manual],
    source: RandomTurns,
    native: RandomTurns | None,
    decoder_settings: DecoderSettings,
) -> Summary:
    from sluport.engines.metrics.evaluation import answers, sample_tagged
    from sluport.engines.translation.porting import translate_turns
    from sluport.engines.translation.registry import load_translator
    from sluport.engines.understanding.interpreter import Interpreter

    pairs = [pair for pair in read_pairs(manual) if fold_of(pair.source) == fold]
    sample, written = (
        [turn for turn in turns if fold_of(turn) == fold]
        for turns in (source.turns() if pairs else [], _by_people(native))
    )
    stored = model.files()
    interpreter = Interpreter([stored])

    with closing(load_translator(stored.local("translator"), decoder_settings)) as translator:
        twins, sampled = (
            [one for one in translate_turns(translator, turns) if isinstance(one, Turn)]
            for turns in ([pair.source for pair in pairs], sample)
        )
    by_people = [*(pair.target for pair in pairs), *written]
    for name, turns in zip(HeldOut._fields, (by_people, twins, sampled), strict=True):
        tagged = answers(interpreter, turns)
        concept_statistics(turns, tagged).segments.save(to / f"{name}.json")
        if turns is by_people:
            write_tagged(sample_tagged(zip(turns, tagged, strict=True)), to)
    return {"turns": len(by_people)}


@step(Scores)
def estimate_from_folds(
    to: Path,
    folds: Sequence[Stage[Fold]],
    gaps: Stage[Gaps],
    smaller: Sequence[Learnt],
    published: Learnt,
) -> Summary:
    """The counts of people's turns are kept, for the regression gate."""
    first, second = (
        HeldOut(*(Segments.load(fold.path(f"{name}.json")) for name in HeldOut._fields))
        for fold in folds
    )
    held_out, measured = first.merge(second), gaps.summary()
    held_out.manual.save(to / SEGMENTS)
    before, after = Gap(*measured["folds"]), Gap(*measured["now"])
    sizes = fmean(one.turns() for one in smaller), published.turns()
    share = AIDED_SHARE if measured["is_aided"] else 1
    steps = {
        metric: share * gap_change(metric, before, after) + size_change(metric, *sizes)
        for metric in SLOPES
    }
    turns, totals = len(held_out.manual), held_out.manual.totals()
    is_enough = turns >= MIN_ESTIMATE_TURNS
    scores = estimate_scores(held_out, steps, measured["is_repetitive"]) if is_enough else {}
    return {"turns": turns, "concepts": totals["references"], **scores}
