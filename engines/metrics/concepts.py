"""Concept error rate, span F1, values, intents and exact match."""

import heapq
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sluport.engines.metrics import bootstrap
from sluport.engines.metrics.alignment import GAP, SUBSTITUTION, mismatches
from sluport.engines.metrics.segments import (
    REFERENCE,
    Metric,
    Segments,
    Totals,
    check_counts,
    checksum,
    percent,
)
from sluport.engines.text.tokens import fold
from sluport.schemas.scores import (
    ConceptRow,
    ConceptScores,
    Confusion,
    Edits,
    Mistake,
    Quote,
    ValueScores,
)
from sluport.schemas.turn import Concept, Turn, depths

MAX_WORST = 20
SIGNATURE = (
    f"align:sclite({SUBSTITUTION},{GAP},{GAP})|spans:exact|unvalued:any|{bootstrap.SIGNATURE}|v:1"
)
_EDITS = tuple(Edits.model_fields)
_VALUE_EDITS = tuple(f"value_{edit}" for edit in _EDITS)
COLUMNS = (
    REFERENCE,
    *("references", "hypotheses", "correct", "valued"),
    *_EDITS,
    *_VALUE_EDITS,
    *("intents", "intents_right", "trees", "trees_right"),
)

Symbol = tuple[str, str | None]


def _cer(totals: Totals) -> float | None:
    return percent(sum(totals[edit] for edit in _EDITS), totals["references"])


def _value_cer(totals: Totals) -> float | None:
    errors = sum(totals[edit] for edit in _VALUE_EDITS)
    return percent(errors, totals["references"]) if totals["valued"] else None


def _f1(totals: Totals) -> float | None:
    return percent(2 * totals["correct"], totals["references"] + totals["hypotheses"])


METRICS: Mapping[str, Metric] = {
    "cer": _cer,
    "value_cer": _value_cer,
    "f1": _f1,
    "intent_accuracy": lambda totals: percent(totals["intents_right"], totals["intents"]),
    "exact_match": lambda totals: percent(totals["trees_right"], totals["trees"]),
}


# For paired tests, on segments `with_frames`.
COMPARED: Mapping[str, Metric] = {
    **METRICS,
    "frame_accuracy": lambda totals: percent(totals["frames_right"], totals["trees"]),
}


def with_frames(segments: Segments) -> Segments:
    """Adds whether each turn has its intent, and all its names and values, right."""
    ids, rows = segments.table
    column = dict(zip(segments.columns, rows.T, strict=True))
    errors = (
        sum(column[edit] for edit in _VALUE_EDITS) + column["intents"] - column["intents_right"]
    )
    right = column["trees"] * (errors == 0)
    return Segments((*segments.columns, "frames_right"), ((ids, np.column_stack([rows, right])),))


class _Failure(NamedTuple):
    errors: int
    span_errors: int
    reference: Turn
    hypothesis: Turn


@dataclass(frozen=True)
class ConceptStatistics:
    """Counts that add up over batches. With no turns, every rate is None."""

    segments: Segments = field(default_factory=lambda: Segments(COLUMNS))
    # By concept name and what is counted.
    tallies: Counter[tuple[str, str]] = field(default_factory=Counter)
    confusions: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    failures: tuple[_Failure, ...] = ()
    # Turns with an intent that a model called out of scope.
    refused: int = 0

    def merge(self, other: "ConceptStatistics") -> "ConceptStatistics":
        return ConceptStatistics(
            self.segments.merge(other.segments),
            self.tallies + other.tallies,
            self.confusions + other.confusions,
            _worst(self.failures + other.failures),
            self.refused + other.refused,
        )

    def scores(self) -> ConceptScores:
        totals = self.segments.totals()
        spread = bootstrap.intervals(self.segments, METRICS)
        by_name: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (name, counted), count in self.tallies.items():
            by_name[name][counted] = count
        rows = (_concept_row(name, tally) for name, tally in by_name.items())
        confusions = (
            Confusion(reference=wanted, hypothesis=found, count=count)
            for (wanted, found), count in self.confusions.items()
        )
        valued = totals["valued"] > 0
        return ConceptScores(
            turns=len(self.segments),
            concepts=totals["references"],
            cer=_cer(totals),
            cer_interval=spread["cer"],
            edits=Edits(**{edit: totals[edit] for edit in _EDITS}),
            value_cer=_value_cer(totals),
            value_cer_interval=spread["value_cer"],
            value_edits=Edits(**{e: totals[f"value_{e}"] for e in _EDITS}) if valued else None,
            values=_value_scores(sum(by_name.values(), Counter())) if valued else None,
            precision=percent(totals["correct"], totals["hypotheses"]),
            recall=percent(totals["correct"], totals["references"]),
            f1=_f1(totals),
            f1_interval=spread["f1"],
            intent_accuracy=METRICS["intent_accuracy"](totals),
            intent_accuracy_interval=spread["intent_accuracy"],
            refused=percent(self.refused, totals["intents"]) if self.refused else None,
            exact_match=METRICS["exact_match"](totals),
            per_concept=tuple(sorted(rows, key=lambda row: (-row.references, row.name))),
            confusions=tuple(
                sorted(confusions, key=lambda c: (-c.count, c.reference or "", c.hypothesis or ""))
            ),
            signature=SIGNATURE,
        )

    def worst(self) -> tuple[Mistake, ...]:
        """The turns with the most errors, the worst first."""
        return tuple(
            Mistake(
                id=reference.id,
                errors=errors,
                reference=Quote.of(reference),
                hypothesis=Quote.of(hypothesis),
            )
            for errors, _, reference, hypothesis in self.failures
        )


def concept_statistics(references: Sequence[Turn], hypotheses: Sequence[Turn]) -> ConceptStatistics:
    """Scores each hypothesis against the reference at its position.

    A reference whose file said nothing about concepts counts towards intent accuracy only.
    """
    check_counts(references, hypotheses)
    tallies: Counter[tuple[str, str]] = Counter()
    confusions: Counter[tuple[str | None, str | None]] = Counter()
    rows, failures = [], []
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        row = dict.fromkeys(COLUMNS, 0)
        row[REFERENCE] = checksum(reference)
        row["intents"] = int(reference.intent is not None)
        row["intents_right"] = row["intents"] * (reference.intent == hypothesis.intent)
        if reference.tagged:
            errors = mismatches(
                [concept.name for concept in reference.concepts],
                [concept.name for concept in hypothesis.concepts],
            )
            value_errors: Sequence[tuple[object, object]] = errors
            if any(concept.value is not None for concept in reference.concepts):
                value_errors = mismatches(*valued_symbols(reference, hypothesis))
            confusions.update(errors)
            row.update(zip(_EDITS, _count_edits(errors), strict=True))
            row.update(zip(_VALUE_EDITS, _count_edits(value_errors), strict=True))
            row.update(_compare_spans(reference, hypothesis, tallies))
            span_errors = row["references"] + row["hypotheses"] - 2 * row["correct"]
            if value_errors or span_errors:
                failures.append(_Failure(len(value_errors), span_errors, reference, hypothesis))
        rows.append(list(row.values()))
    segments = Segments.of(COLUMNS, (turn.id for turn in references), rows)
    return ConceptStatistics(segments, tallies, confusions, _worst(failures))


def valued_symbols(reference: Turn, hypothesis: Turn) -> tuple[list[Symbol], list[Symbol]]:
    """The two sequences of names with values. A reference without a value accepts any."""
    valued = {concept.name for concept in reference.concepts if concept.value is not None}
    unvalued = [c for c in reference.concepts if c.value is None and c.name in valued]

    def is_judged(found: Concept) -> bool:
        return found.name in valued and not any(
            c.name == found.name and c.start < found.end and found.start < c.end for c in unvalued
        )

    return (
        [(c.name, _value(c)) for c in reference.concepts],
        [(c.name, _value(c) if is_judged(c) else None) for c in hypothesis.concepts],
    )


def _value(concept: Concept) -> str | None:
    return None if concept.value is None else unicodedata.normalize("NFC", concept.value)


def _count_edits(errors: Sequence[tuple[object, object]]) -> tuple[int, int, int]:
    deletions = sum(found is None for _, found in errors)
    insertions = sum(wanted is None for wanted, _ in errors)
    return len(errors) - deletions - insertions, deletions, insertions


def _compare_spans(
    reference: Turn, hypothesis: Turn, tallies: Counter[tuple[str, str]]
) -> dict[str, int]:
    """The span columns of a turn's row; `tallies` gets the same counts by concept."""
    same_text = reference.text == hypothesis.text
    wanted, found = (
        [_span(turn, concept, same_text) for concept in turn.concepts]
        for turn in (reference, hypothesis)
    )
    unmatched = defaultdict(list)
    for span, concept in zip(found, hypothesis.concepts, strict=True):
        unmatched[span].append(concept)
        tallies[concept.name, "hypotheses"] += 1
    correct = 0
    for span, concept in zip(wanted, reference.concepts, strict=True):
        tallies[concept.name, "references"] += 1
        if unmatched[span]:
            correct += 1
            tallies[concept.name, "correct"] += 1
            value = _value(unmatched[span].pop(0))
            if concept.value is not None:
                miss = "absent" if value is None else "wrong"
                tallies[concept.name, "right" if value == _value(concept) else miss] += 1
    same_tree = wanted == found and depths(reference.concepts) == depths(hypothesis.concepts)
    return {
        "references": len(wanted),
        "hypotheses": len(found),
        "correct": correct,
        "valued": sum(concept.value is not None for concept in reference.concepts),
        "trees": 1,
        "trees_right": int(same_tree and reference.intent in (None, hypothesis.intent)),
    }


def _span(turn: Turn, concept: Concept, same_text: bool) -> Hashable:
    """The concept's name with its trimmed offsets or, where the texts differ, with its words."""
    words = turn.words_of(concept)
    if same_text:
        return concept.name, concept.end - len(words.lstrip()), concept.start + len(words.rstrip())
    return concept.name, fold("".join(words.split()))


def _worst(failures: Iterable[_Failure]) -> tuple[_Failure, ...]:
    return tuple(
        heapq.nsmallest(
            MAX_WORST, failures, key=lambda f: (-f.errors, -f.span_errors, f.reference.id)
        )
    )


def _value_scores(tally: Counter[str]) -> ValueScores:
    right, wrong, absent = tally["right"], tally["wrong"], tally["absent"]
    error_rate = percent(wrong + absent, right + wrong + absent)
    return ValueScores(right=right, wrong=wrong, absent=absent, error_rate=error_rate)


def _concept_row(name: str, tally: Counter[str]) -> ConceptRow:
    return ConceptRow(
        name=name,
        references=tally["references"],
        hypotheses=tally["hypotheses"],
        correct=tally["correct"],
        precision=percent(tally["correct"], tally["hypotheses"]),
        recall=percent(tally["correct"], tally["references"]),
        f1=_f1(tally),
        value_error_rate=_value_scores(tally).error_rate,
    )
