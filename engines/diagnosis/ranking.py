"""Errors with their causes, summed up by label and by cause within a bounded size."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, Literal, NamedTuple

from sluport.engines.corpus.sampling import draw
from sluport.engines.diagnosis.causes import Examiner, Finding
from sluport.engines.diagnosis.errors import Error, Judged, Label, errors_in
from sluport.engines.diagnosis.lessons import Lessons
from sluport.schemas.diagnosis import Case, Cause, CauseName, Diagnosis, LabelErrors, Mixup, Witness
from sluport.schemas.limits import MAX_QUOTED_CHARACTERS, clipped
from sluport.schemas.scores import Quote
from sluport.schemas.turn import Concept, Turn

# Of concepts, and as many of intents.
MAX_LABELS = 500
MAX_TASKS = 300
# Each list of labels shares so many examples; a label has one at least, and four at most.
_EXAMPLES, _MOST_EACH = 300, 4
_MIXUPS, _HARMED = 8, 6
_QUOTED_CONCEPTS = 16


class _Explained(NamedTuple):
    error: Error
    finding: Finding


def excerpt(turn: Turn, around: int = 0) -> Quote:
    """The turn or, of a long one, the part that holds the character `around`."""
    start = max(min(around - MAX_QUOTED_CHARACTERS // 4, len(turn.text) - MAX_QUOTED_CHARACTERS), 0)
    end = start + MAX_QUOTED_CHARACTERS
    lead = "…" * (start > 0)
    text = lead + turn.text[start:end] + "…" * (end < len(turn.text))

    def moved(concept: Concept) -> Concept:
        first, last = (
            min(max(at, start), end) - start + len(lead) for at in (concept.start, concept.end)
        )
        return Concept(clipped(concept.name), first, last, concept.value and clipped(concept.value))

    shown = [concept for concept in turn.concepts if concept.start < end and start < concept.end]
    intent = turn.intent and clipped(turn.intent)
    return Quote.of(
        replace(
            turn, text=text, concepts=tuple(map(moved, shown[:_QUOTED_CONCEPTS])), intent=intent
        )
    )


def _case(one: _Explained, with_witnesses: bool = False) -> Case:
    error, finding = one
    (reference, hypothesis, source), concept = error.turn, error.concept
    expected, found = error.names
    if error.kind == "value":
        expected, found = (c.value if c else None for c in (error.wanted, error.found))

    def only(turn: Turn, concepts: Iterable[Concept | None], at: Concept | None = None) -> Quote:
        shown = tuple(filter(None, concepts))
        first = at or next(iter(shown), None)
        return excerpt(replace(turn, concepts=shown), first.start if first else 0)

    def alike(turn: Turn) -> Quote:
        return only(turn, (c for c in turn.concepts if concept and c.name in error.names))

    return Case(
        id=clipped(reference.id.strip()),
        kind=error.kind,
        label=clipped(error.label.name),
        words=clipped(error.words) if concept else None,
        expected=expected and clipped(expected),
        found=found and clipped(found),
        cause=finding.cause,
        evidence=clipped(finding.evidence),
        reference=only(reference, [error.wanted], concept),
        hypothesis=only(hypothesis, [error.found], concept),
        source=alike(source) if source else None,
        witnesses=tuple(
            Witness(role=role, id=clipped(turn.id), quote=alike(turn))
            for role, turn in (finding.witnesses if with_witnesses else ())
        ),
    )


def grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> list[list[Any]]:
    """The largest group first; equal ones in the order of their first items."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return sorted(groups.values(), key=len, reverse=True)


def in_turn(groups: Iterable[Sequence[Any]], most: int) -> list[Any]:
    """The first of each group, then the second of each, and so on."""
    dealt = chain.from_iterable(zip_longest(*groups))
    return list(islice((item for item in dealt if item is not None), most))


def _mixup(one: _Explained) -> tuple[Any, str | None]:
    right, wrong = one.error.names
    return one.error.kind, wrong if right and wrong != right else None


def _label_errors(group: Sequence[_Explained], mentions: int, examples: int) -> LabelErrors:
    kinds = grouped(group, _mixup)
    # A label that is often missed must still show what it is taken for.
    named = [kind for kind in kinds if _mixup(kind[0])[1]][_MIXUPS:]
    return LabelErrors(
        name=clipped(group[0].error.label.name),
        mentions=mentions,
        errors=len(group),
        mixups=tuple(
            Mixup(kind=kind, other=other and clipped(other), errors=len(same))
            for same in kinds
            if not any(same is unlisted for unlisted in named)
            for kind, other in [_mixup(same[0])]
        ),
        causes=dict(Counter(one.finding.cause for one in group).most_common()),
        examples=tuple(map(_case, in_turn(kinds, examples))),
    )


def _worklist(
    name: CauseName, group: Sequence[_Explained], published: Lessons
) -> list[dict[str, Any]]:
    errors = Counter(tuple(one.finding.tasks[0].items()) for one in group if one.finding.tasks)
    if name == "untranslated":
        # By the source's own counts: words chosen by a test's errors would flatter its score.
        lacking = published.untranslated(
            {one.error.label.name for one in group if one.error.concept}
        )
        return [
            {"source": word, "target": "", "turns": len(turns), "example": turns[0].text}
            for word, turns in sorted(islice(lacking, MAX_TASKS), key=lambda w: -len(w[1]))
        ]
    for tasks in {id(one.finding.tasks): one.finding.tasks for one in group}.values():
        errors.update({tuple(task.items()): 0 for task in tasks[1:]})
    return [dict(task) | {"errors": count} for task, count in errors.most_common()]


def _cause(group: Sequence[_Explained], published: Lessons) -> Cause:
    name, labels = group[0].finding.cause, grouped(group, lambda one: one.error.label)
    worklist = _worklist(name, group, published)[:MAX_TASKS]
    poorly = (task["source"] for task in (worklist if name == "mistranslated" else ()))
    return Cause(
        name=name,
        errors=len(group),
        labels=tuple((clipped(same[0].error.label.name), len(same)) for same in labels[:_HARMED]),
        examples=tuple(_case(one, with_witnesses=True) for one in in_turn(labels, _MOST_EACH)),
        worklist=tuple(
            {key: clipped(cell) if isinstance(cell, str) else cell for key, cell in task.items()}
            for task in worklist
        ),
        still_by_machine=tuple(filter(published.is_left_to_machine, dict.fromkeys(poorly))),
    )


def diagnose(
    trials: Sequence[tuple[Sequence[Judged], Lessons]],
    examiner: Examiner,
    basis: Literal["test", "held_out"],
    of_turns: int,
) -> Diagnosis:
    """`trials` has each model's tagged turns, beside what that model learnt from."""
    # In an order that favours no turn, so that the examples are fair ones.
    turns = sorted(
        ((turn, lessons) for judged, lessons in trials for turn in judged),
        key=lambda one: draw(one[0].reference.id),
    )
    explained = [
        _Explained(error, examiner.explain(error, lessons))
        for turn, lessons in turns
        for error in errors_in(turn, examiner.ruled)
    ]
    references = [turn.reference for turn, _ in turns]
    mentions = Counter(Label(concept.name) for turn in references for concept in turn.concepts)
    mentions.update(Label(turn.intent, is_intent=True) for turn in references if turn.intent)
    by_label, lists = grouped(explained, lambda one: one.error.label), dict[str, Any]()
    for key, is_intent in (("concepts", False), ("intents", True)):
        groups = {g[0].error.label: g for g in by_label if g[0].error.label.is_intent == is_intent}
        ranked = sorted(groups, key=lambda label: (-len(groups[label]), mentions[label], label))
        each = min(max(_EXAMPLES // (len(groups) or 1), 1), _MOST_EACH)
        lists[key] = [
            _label_errors(groups[one], mentions[one], each) for one in ranked[:MAX_LABELS]
        ]
        lists[f"{key}_unlisted"] = len(ranked[MAX_LABELS:])
        lists[f"{key}_right"] = sum(m.is_intent == is_intent and m not in groups for m in mentions)
    by_cause = grouped(explained, lambda one: one.finding.cause)
    return Diagnosis(
        basis=basis,
        turns=len(turns),
        of_turns=of_turns,
        turns_with_source=sum(turn.source is not None for turn, _ in turns),
        wrong_turns=len({one.error.turn.reference.id for one in explained}),
        errors=len(explained),
        causes=tuple(_cause(group, examiner.published) for group in by_cause),
        **lists,
    )
