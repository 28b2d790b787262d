"""Word errors, language choice and concept errors, under each way of choosing a transcript."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sluport.engines.metrics import bootstrap, concepts
from sluport.engines.metrics.alignment import mismatches
from sluport.engines.metrics.concepts import ConceptStatistics, concept_statistics
from sluport.engines.metrics.segments import REFERENCE, Metric, Segments, checksum, percent
from sluport.engines.speech.protocol import likely_languages
from sluport.engines.speech.rescoring import Candidate, Rescorer
from sluport.engines.speech.words import spoken_words
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.speech import Comparison, Heard, Hypothesis, SpeechRow
from sluport.schemas.turn import Turn

ALONE, UNREPAIRED = "recogniser alone", "its own lists rescored"
GIVEN, JOINT, PENALISED = "language given", "joint", "joint with the penalty"
TEXT = "from text"
CONDITIONS = (ALONE, UNREPAIRED, GIVEN, JOINT, PENALISED, TEXT)
ALL = "all"
_COLUMNS = (REFERENCE, "turns", "words", "errors", "right_language")
_METRICS: Mapping[str, Metric] = {
    "wer": lambda totals: percent(totals["errors"], totals["words"]),
    "language_accuracy": lambda totals: percent(totals["right_language"], totals["turns"]),
}
_NEVER_SWITCH = 1e6


class Trial(NamedTuple):
    """A reference in a loaded language, and what was heard."""

    reference: Turn
    heard: Heard


@dataclass(frozen=True)
class _Cell:
    words: Segments = field(default_factory=lambda: Segments(_COLUMNS))
    meaning: ConceptStatistics = field(default_factory=ConceptStatistics)

    def merge(self, other: "_Cell") -> "_Cell":
        return _Cell(self.words.merge(other.words), self.meaning.merge(other.meaning))


@dataclass(frozen=True)
class SpeechStatistics:
    # By condition and language.
    cells: Mapping[tuple[str, str], _Cell] = field(default_factory=dict)

    def merge(self, other: "SpeechStatistics") -> "SpeechStatistics":
        keys = {**self.cells, **other.cells}
        return SpeechStatistics(
            {key: self.cells.get(key, _Cell()).merge(other.cells.get(key, _Cell())) for key in keys}
        )

    def rows(self) -> Iterator[SpeechRow]:
        languages = sorted({language for _, language in self.cells} - {ALL})
        for condition in CONDITIONS:
            for language in languages + [ALL] * (len(languages) != 1):
                cell = self.cells.get((condition, language), _Cell())
                totals, scores = cell.words.totals(), cell.meaning.scores()
                spread = bootstrap.intervals(cell.words, _METRICS)
                measured = {name: metric(totals) for name, metric in _METRICS.items()}
                measured |= {f"{name}_interval": spread[name] for name in _METRICS}  # type: ignore[misc]
                yield SpeechRow(
                    condition=condition,
                    language=language,
                    turns=totals["turns"],
                    words=totals["words"],
                    cer=scores.cer,
                    cer_interval=scores.cer_interval,
                    intent_accuracy=scores.intent_accuracy,
                    **(dict.fromkeys(measured) if condition == TEXT else measured),
                )

    def comparisons(self) -> Iterator[Comparison]:
        """Paired tests of the whole system against the recogniser alone, and the language given."""
        for baseline in (ALONE, GIVEN) if self.cells else ():
            before, after = self.cells[baseline, ALL], self.cells[PENALISED, ALL]
            for test in (
                bootstrap.paired_test(before.words, after.words, "wer", _METRICS["wer"]),
                bootstrap.paired_test(
                    before.meaning.segments, after.meaning.segments, "cer", concepts.METRICS["cer"]
                ),
            ):
                if test:
                    yield Comparison(baseline=baseline, system=PENALISED, test=test)


def reference_words(rescorer: Rescorer, reference: Turn) -> list[str]:
    """Spelt as transcripts are, so that "2" for "two" is no error."""
    (language,) = rescorer.readers(reference.language)
    return spoken_words(rescorer.spellers[language].spell(reference.text))


def unprompted(piece: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The hypotheses, less those of a language that was searched only as the reference's."""
    likely = likely_languages({h.language: h.language_score for h in piece})
    is_judged = any(hypothesis.language_score for hypothesis in piece)
    return [h for h in piece if h.language in likely or not is_judged]


def _first_choice(candidates: Sequence[Candidate]) -> Candidate:
    """The recogniser's best hypothesis; the language model picks its language if it has none."""
    return max(
        candidates,
        key=lambda c: (
            c.hypothesis.language_score,
            c.hypothesis.score,
            sum(c.word_scores[c.language]),
        ),
    )


def _transcripts(rescorer: Rescorer, trial: Trial) -> dict[str, Utterance]:
    language, weights = trial.reference.language, rescorer.weights
    heard = [piece for piece in map(unprompted, trial.heard) if rescorer.candidates(piece)]
    own = [[hypothesis for hypothesis in piece if not hypothesis.repaired] for piece in heard]
    given = [piece for piece in trial.heard if rescorer.candidates(piece, language)]
    monolingual, free = (
        weights.model_copy(update={"switch_penalty": penalty}) for penalty in (_NEVER_SWITCH, 0.0)
    )
    return {
        ALONE: rescorer.join([_first_choice(rescorer.candidates(piece)) for piece in own]),
        UNREPAIRED: rescorer.best(own),
        GIVEN: rescorer.best(given, language, monolingual),
        JOINT: rescorer.best(heard, weights=free),
        PENALISED: rescorer.best(heard),
        TEXT: Utterance(trial.reference.text, language),
    }


def speech_statistics(rescorer: Rescorer, trials: Sequence[Trial]) -> SpeechStatistics:
    total = SpeechStatistics()
    for trial in trials:
        reference, wanted = trial.reference, reference_words(rescorer, trial.reference)
        cells = {}
        for condition, (text, language, *_) in _transcripts(rescorer, trial).items():
            errors = len(mismatches(wanted, spoken_words(text)))
            row = [checksum(reference), 1, len(wanted), errors, language == reference.language]
            said = replace(reference, text=text, language=language or reference.language)
            meaning = concept_statistics([reference], rescorer.interpreter.tag_turns([said]))
            cell = _Cell(Segments.of(_COLUMNS, [reference.id], [row]), meaning)
            cells[condition, reference.language] = cells[condition, ALL] = cell
        total = total.merge(SpeechStatistics(cells))
    return total
