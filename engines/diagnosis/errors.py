"""The errors in one tagged turn, as the caller would meet them."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple
from unicodedata import normalize

from sluport.schemas.diagnosis import ErrorKind
from sluport.schemas.turn import Concept, Turn


class Judged(NamedTuple):
    """A person's turn, a model's tagging of it, and its source turn if that is known."""

    reference: Turn
    hypothesis: Turn
    source: Turn | None = None


class Label(NamedTuple):
    """A concept and an intent may have the same name."""

    name: str
    is_intent: bool = False


class Error(NamedTuple):
    turn: Judged
    kind: ErrorKind
    wanted: Concept | None = None
    found: Concept | None = None

    @property
    def concept(self) -> Concept | None:
        return self.wanted or self.found

    @property
    def label(self) -> Label:
        """Under which it is counted: the right one, or for a spurious concept its own."""
        if self.concept:
            return Label(self.concept.name)
        return Label(self.turn.reference.intent or "", is_intent=True)

    @property
    def words(self) -> str:
        reference = self.turn.reference
        return reference.words_of(self.concept).strip() if self.concept else reference.text

    @property
    def names(self) -> tuple[str | None, str | None]:
        """The right label and the model's."""
        if self.kind == "intent":
            return self.turn.reference.intent, self.turn.hypothesis.intent
        right, given = (concept.name if concept else None for concept in (self.wanted, self.found))
        return right, given


def _overlap(one: Concept, other: Concept) -> bool:
    return one.start < other.end and other.start < one.end


def _value(concept: Concept) -> str | None:
    return concept.value and normalize("NFC", concept.value)


def errors_in(turn: Judged, ruled: Collection[str] = ()) -> Iterator[Error]:
    """`ruled` are the concepts that a rule reads, and that fill no slot without a value."""
    reference, hypothesis, _ = turn
    if reference.intent not in (None, hypothesis.intent):
        yield Error(turn, "intent")
    if not reference.tagged:
        return

    def is_same(wanted: Concept, found: Concept) -> bool:
        words = (reference.words_of(concept).strip() for concept in (wanted, found))
        return wanted.name == found.name and len(set(words)) == 1

    missed, spurious = list(reference.concepts), list(hypothesis.concepts)

    def pairs(fits: Callable[[Concept, Concept], bool]) -> Iterator[tuple[Concept, Concept]]:
        for wanted in list(missed):
            if found := next(
                (c for c in spurious if _overlap(wanted, c) and fits(wanted, c)), None
            ):
                missed.remove(wanted)
                spurious.remove(found)
                yield wanted, found

    def has_value(wanted: Concept, found: Concept) -> bool:
        if wanted.value is not None:
            return _value(wanted) == _value(found)
        return found.name in ruled and found.value is not None

    for wanted, found in pairs(is_same):
        if (wanted.value is not None or wanted.name in ruled) and not has_value(wanted, found):
            yield Error(turn, "value", wanted, found)
    for wanted, found in pairs(lambda wanted, found: wanted.name == found.name):
        # Where the value is right, the caller never sees the edges.
        if not has_value(wanted, found):
            yield Error(turn, "edges", wanted, found)
    yield from (Error(turn, "confused", *both) for both in pairs(lambda *_: True))
    yield from (Error(turn, "missed", wanted=concept) for concept in missed)
    yield from (Error(turn, "spurious", found=concept) for concept in spurious)
