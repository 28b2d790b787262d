"""The results of a run, as stored in metrics.json, and their flat tables."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from sluport.schemas.diagnosis import Diagnosis, LeftOut, TranslatorSample
from sluport.schemas.scores import (
    ConceptScores,
    Interval,
    Mistake,
    PairedTest,
    PerplexityScores,
    Record,
    TranslationScores,
    Versioned,
)
from sluport.schemas.sources import SourceResults

Row = dict[str, Any]
ConditionName = Literal["manual", "manual+automatic"]
MANUAL: ConditionName = "manual"
PORTED: ConditionName = "manual+automatic"
FORECAST_WORDS = 1000


class Counts(Record):
    source_turns: int = 0
    manual_turns: int = 0
    # The source words that people translated: what the port cost.
    manual_words: int = 0
    # People's translations of texts that the source no longer has.
    stale_turns: int = 0
    # Drafts that came back unchanged, and wait for a mark.
    unmarked_turns: int = 0
    # Turns translated by machine.
    ported_turns: int = 0
    repaired_turns: int = 0
    set_aside_turns: int = 0
    rejects: int = 0
    # Source words that the translator did not know, and copied.
    unknown_words: int = 0
    test_turns: int = 0
    test_turns_in_training: int = 0


class LogCounts(Record):
    """What became of the lines of `target.text`. From `foreign` on, they are distinct lines."""

    lines: int = 0
    unreadable: int = 0
    # Its file, line and cause.
    first_unreadable: str | None = None
    noise: int = 0
    # With an address or a long number.
    personal: int = 0
    foreign: int = 0
    # In a test set, and among people's translations.
    held_out: int = 0
    labelled: int = 0
    rare_words: int = 0
    used: int = 0
    # Of those used, the lines that reached only the language models.
    out_of_scope: int = 0


class Condition(Record):
    """One system's scores. The optional ones are rows of the same test with values set apart."""

    # The system as it is published: its own concepts, with all its ways to find values.
    scores: ConceptScores
    # Its own concepts, with statistical values only.
    statistical: ConceptScores | None = None
    # The reference concepts, given values statistically, and with rules and lists too.
    reference_statistical: ConceptScores | None = None
    reference_with_rules: ConceptScores | None = None

    def variants(self) -> Iterator[tuple[str, str, ConceptScores]]:
        """Whose concepts, which values, and the scores."""
        for concepts, values, scores in (
            ("tagged", "statistical", self.statistical),
            ("tagged", "with rules", self.scores),
            ("reference", "statistical", self.reference_statistical),
            ("reference", "with rules", self.reference_with_rules),
        ):
            if scores is not None:
                yield concepts, values, scores


class ValueMethod(Record):
    concept: str
    # Such as "rule", "list" or "classifier".
    method: str
    # Such as a rule's kind, or why the method was chosen.
    detail: str = ""
    # The percentage of so many mentions in the target language that the method reads.
    read: float | None = None
    mentions: int = 0


class CurvePoint(Record):
    """The port as it would be with only the first `turns` manual turns, of `words` source words."""

    turns: int
    words: int
    translation: TranslationScores | None = None
    perplexity: PerplexityScores | None = None
    conditions: dict[ConditionName, ConceptScores] = Field(default_factory=dict)


class Ablation(Record):
    """A tagger with other features or another regularisation, scored on the turns named by `on`."""

    setting: str
    on: str = "test"
    scores: ConceptScores


class Estimate(Record):
    """The published model's scores on fresh turns, by cross-validation on people's `turns`."""

    turns: int
    concepts: int = 0
    cer: float | None = None
    cer_interval: Interval | None = None
    value_cer: float | None = None
    value_cer_interval: Interval | None = None
    f1: float | None = None
    f1_interval: Interval | None = None
    intent_accuracy: float | None = None
    intent_accuracy_interval: Interval | None = None
    # What the published model has learnt from too, and the estimate gives it no credit for.
    left_out: tuple[Literal["encoder", "logs"], ...] = ()
    # Set where there are no scores.
    why_not: str | None = None


class Forecast(Record):
    """The scores once people have translated `words` more source words that `select` chose.

    A gain is in points, and positive for the better. Intervals also hold for other words.
    """

    words: int = FORECAST_WORDS
    cer: float | None = None
    cer_interval: Interval | None = None
    cer_gain: float | None = None
    cer_gain_interval: Interval | None = None
    cer_gain_at_random: float | None = None
    intent_accuracy: float | None = None
    intent_accuracy_interval: Interval | None = None
    intent_accuracy_gain: float | None = None
    intent_accuracy_gain_interval: Interval | None = None
    intent_accuracy_gain_at_random: float | None = None
    # Set where there are no scores.
    why_not: str | None = None


class Results(Versioned):
    version: int = 1
    source_language: str
    target_language: str
    counts: Counts = Counts()
    conditions: dict[ConditionName, Condition] = Field(default_factory=dict)
    # Where there is no test set, or too little of a commissioned one has come back.
    estimate: Estimate | None = None
    forecast: Forecast | None = None
    # Manual plus automatic, against manual alone as the baseline.
    paired_tests: tuple[PairedTest, ...] = ()
    # The source language's own model, on the source's test set.
    source_scores: ConceptScores | None = None
    # Of the tagger that labelled logs or variants for the published one.
    teacher_scores: ConceptScores | None = None
    logs: LogCounts | None = None
    sources: SourceResults | None = None
    translation: TranslationScores | None = None
    perplexity: PerplexityScores | None = None
    value_methods: tuple[ValueMethod, ...] = ()
    worst_errors: tuple[Mistake, ...] = ()
    # Of the test set's errors or, without one, of those in the estimate's folds.
    diagnosis: Diagnosis | None = None
    machine_turns: tuple[TranslatorSample, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    curve: tuple[CurvePoint, ...] = ()
    ablation: tuple[Ablation, ...] = ()
    # For each section file: what became of its rows, and how much translators changed the drafts.
    sections: tuple[Row, ...] = ()
    # What `check` would find.
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def ordered_conditions(self) -> list[tuple[ConditionName, Condition]]:
        return [(n, self.conditions[n]) for n in (MANUAL, PORTED) if n in self.conditions]

    def ported_scores(self) -> ConceptScores | Estimate | None:
        """The published model's: on the test set, or else as estimated."""
        return self.conditions[PORTED].scores if PORTED in self.conditions else self.estimate


def overview(language: str, results: Results | None, state: str = "") -> Row:
    """One language's row in the table of all a project's languages."""
    scores = results.ported_scores() if results else None
    return {
        "language": language,
        "state": state,
        "manual_turns": results and results.counts.manual_turns,
        "manual_words": results and results.counts.manual_words,
        "cer": scores and scores.cer,
        "cer_interval": scores and scores.cer_interval,
        "f1": scores and scores.f1,
        "intent_accuracy": scores and scores.intent_accuracy,
        "intent_accuracy_interval": scores and scores.intent_accuracy_interval,
        "estimated": isinstance(scores, Estimate) and not scores.why_not,
        "bleu": results and results.translation and results.translation.bleu,
    }


def tables(results: Results) -> dict[str, list[Row]]:
    """The tables that have rows. The rows of a table have the same keys, and scalar values."""
    conditions = results.ordered_conditions()
    everything = {
        "counts": [_flat(results.counts)],
        "conditions": [{"condition": name, **summary(c.scores)} for name, c in conditions],
        "source": [summary(results.source_scores)] if results.source_scores else [],
        "estimate": [_flat(results.estimate, {"left_out"})] if results.estimate else [],
        "forecast": [_flat(results.forecast)] if results.forecast else [],
        "sections": list(results.sections),
        "outside": results.sources.rows() if results.sources else [],
        "paired_tests": [_flat(test) for test in results.paired_tests],
        "values": [
            {"condition": name, "concepts": concepts, "values": values}
            | {"cer": scores.cer, "value_cer": scores.value_cer, **_flat(scores.values)}
            for name, condition in conditions
            for concepts, values, scores in condition.variants()
            if scores.values is not None
        ],
        "translation": [_flat(results.translation)] if results.translation else [],
        "perplexity": [_flat(results.perplexity)] if results.perplexity else [],
        "concepts": [
            {"condition": name, **_flat(row)}
            for name, condition in conditions
            for row in condition.scores.per_concept
        ],
        "confusions": [
            {"condition": name, **_flat(confusion)}
            for name, condition in conditions
            for confusion in condition.scores.confusions
        ],
        "value_methods": [_flat(method) for method in results.value_methods],
        **(results.diagnosis.tables() if results.diagnosis else {}),
        "curve": [_curve_row(point) for point in results.curve],
        "ablation": [
            {"setting": row.setting, "on": row.on, **summary(row.scores)}
            for row in results.ablation
        ],
    }
    return {name: rows for name, rows in everything.items() if rows}


def summary(scores: ConceptScores) -> Row:
    """The overall figures as one flat row."""
    row = _flat(scores, without={"edits", "value_edits", "values", "per_concept", "confusions"})
    signature = row.pop("signature")
    value_edits = scores.value_edits.model_dump() if scores.value_edits else {}
    edits = _flat(scores.edits)
    edits |= {f"value_{edit}": value_edits.get(edit) for edit in edits}
    return {**row, **edits, "signature": signature}


def _flat(record: Record, without: set[str] | None = None) -> Row:
    """The fields of a record, with each interval as a `low` and a `high` column."""
    row = {}
    for name, value in record.model_dump(exclude=without).items():
        if name.endswith("interval"):
            stem = name.removesuffix("interval")
            row[f"{stem}low"], row[f"{stem}high"] = value or (None, None)
        else:
            row[name] = value
    return row


def _curve_row(point: CurvePoint) -> Row:
    row: Row = {
        "turns": point.turns,
        "words": point.words,
        "bleu": point.translation.bleu if point.translation else None,
        "perplexity_manual": point.perplexity.manual if point.perplexity else None,
        "perplexity_mixture": point.perplexity.mixture if point.perplexity else None,
    }
    for label, name in (("manual", MANUAL), ("ported", PORTED)):
        scores = summary(point.conditions[name]) if name in point.conditions else {}
        row |= {f"{label}_{key}": scores.get(key) for key in ("cer", "cer_low", "cer_high", "f1")}
    return row
