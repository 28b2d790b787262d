"""The stages that estimate a model's scores without a test set, and forecast them."""

from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import accumulate, takewhile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from sluport.engines.corpus.folds import FOLDS, RandomTurns, fold_of, is_learnt
from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.metrics.estimation import HeldOut, estimate_scores
from sluport.engines.metrics.learning import SLOPES, Coverage, Gap, log_change, mean_gap
from sluport.engines.metrics.segments import Segments
from sluport.pipelines.stages.job import Corpus, Summary, step
from sluport.pipelines.stages.model import Model
from sluport.pipelines.stages.scores import SEGMENTS, Scores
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


@step(Gaps)
def measure_gaps(to: Path, source: RandomTurns, manual: Stage[Manual]) -> Summary:
    from sluport.engines.corpus.selection import select_turns

    sample, paid = source.turns(), [pair.source for pair in read_pairs(manual)]
    coverage, taken = Coverage(sample), {wording(turn.text) for turn in paid}
    free = [turn for turn in sample if wording(turn.text) not in taken]
    selected = select_turns(free, paid, FORECAST_WORDS)
    words = sum(count_words(turn.text) for turn in selected)
    sums = accumulate(count_words(turn.text) for turn in free)
    random = free[: len(list(takewhile(words.__ge__, sums)))]
    in_folds = ([turn for turn in paid if fold_of(turn) != fold] for fold in range(FOLDS))
    return {
        "now": coverage.gap(paid),
        "selected": coverage.gap(paid + selected),
        "random": coverage.gap(paid + random),
        "folds": mean_gap(map(coverage.gap, in_folds)),
        # A budget is seldom filled to the last word.
        "words": words if len(selected) == len({wording(t.text) for t in free}) else FORECAST_WORDS,
    }


def _sizes(source: Stage[Corpus], tagger: Stage[Tagger]) -> Summary:
    return {"turns": source.summary()["turns"], "trained_on": tagger.summary()["trained_on"]}


@step(Fold, heavy=True)
def score_fold(
    to: Path,
    fold: int,
    model: Model,
    learnt: Stage[Corpus],
    manual: Stage[Manual],
    source: RandomTurns,
    decoder_settings: DecoderSettings,
) -> Summary:
    from sluport.engines.translation.porting import translate_turns
    from sluport.engines.translation.registry import load_translator
    from sluport.engines.understanding.model import Model as Loaded

    pairs = [pair for pair in read_pairs(manual) if fold_of(pair.source) == fold]
    sample = [turn for turn in source.turns() if fold_of(turn) == fold]
    stored = model.files()
    loaded = Loaded(stored)

    def counts(references: Sequence[Turn]) -> Segments:
        return concept_statistics(references, loaded.tag_turns(references)).segments

    with closing(load_translator(stored.local("translator"), decoder_settings)) as translator:
        twins, sampled = (
            [one for one in translate_turns(translator, turns) if isinstance(one, Turn)]
            for turns in ([pair.source for pair in pairs], sample)
        )
    held_out = HeldOut(counts([pair.target for pair in pairs]), counts(twins), counts(sampled))
    for name, segments in held_out._asdict().items():
        segments.save(to / f"{name}.json")
    return _sizes(learnt, model.parts["tagger"])


@step(Scores)
def estimate_from_folds(
    to: Path,
    folds: Sequence[Stage[Fold]],
    gaps: Stage[Gaps],
    source: Stage[Corpus],
    tagger: Stage[Tagger],
) -> Summary:
    """`tagger` is the one that is published. The counts of people's turns are kept for the gate."""
    first, second = (
        HeldOut(*(Segments.load(fold.path(f"{name}.json")) for name in HeldOut._fields))
        for fold in folds
    )
    held_out = first.merge(second)
    held_out.manual.save(to / SEGMENTS)
    # A tagger may train on less than the source, or on logs too, which the slopes do not cover.
    sizes = _sizes(source, tagger).items()
    growth = min(size / fmean(fold.summary()[key] for fold in folds) for key, size in sizes)
    before, after = (Gap(*gaps.summary()[key]) for key in ("folds", "now"))
    steps = {metric: log_change(metric, before, after, growth) for metric in SLOPES}
    turns, totals = len(held_out.manual), held_out.manual.totals()
    scores = estimate_scores(held_out, steps) if turns >= MIN_ESTIMATE_TURNS else {}
    return {"turns": turns, "concepts": totals["references"], **scores}
