"""A turn's concepts on their way to their values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finding.finder import Finder
from sluport.engines.values.finding.phrases import NUMBERS, Phrase
from sluport.engines.values.kinds import EMBEDDED_KINDS
from sluport.engines.values.methods import Method, Methods
from sluport.schemas.turn import Concept

_COUNTS = NUMBERS.union(EMBEDDED_KINDS)
_LONGEST_WORD = 40


@dataclass(slots=True, eq=False)
class Placed:
    """A concept on its way to a value. Until it is `settled`, its own words alone give one."""

    name: str
    start: int
    end: int
    method: Method
    confidence: float | None = None
    value: str | None = None
    settled: bool = False
    # The tagger's concepts that it stands for, by their index.
    origins: tuple[int, ...] = ()
    # Whether it stays as it was tagged, whatever phrase it lies in.
    holds: bool = False

    def settle(self, value: str | None) -> None:
        self.value, self.settled = value, True

    def covers(self, phrase: Phrase) -> bool:
        return self.start <= phrase.core_start and phrase.core_end <= self.end

    @property
    def counts(self) -> bool:
        return bool(self.method.kinds) and _COUNTS.issuperset(self.method.kinds)


class Scene:
    """One turn and its concepts. `listed` gives the value that a concept's list has for words."""

    def __init__(
        self,
        text: str,
        methods: Methods,
        reference: datetime | None,
        finders: Sequence[Finder],
        listed: Callable[[str, str], str | None],
        concepts: Sequence[Concept],
    ) -> None:
        self.text, self.methods, self.reference = text, methods, reference
        self.finders, self.listed = finders, listed
        self.concepts = concepts
        self.placed = [
            Placed(c.name, c.start, c.end, methods[c.name], c.confidence, None, False, (at,))
            for at, c in enumerate(concepts)
        ]

    def touching(self, phrase: Phrase) -> list[Placed]:
        start, end = phrase.core_start, phrase.core_end
        return [p for p in self.placed if p.start < end and start < p.end and not p.holds]

    def absorb(self, kept: Placed, others: Sequence[Placed]) -> None:
        for other in others:
            kept.origins += other.origins
            self.placed.remove(other)

    def claimant(self, unit: Phrase) -> tuple[str, float] | None:
        """The concept that the corpus, or the project, gives such phrases to."""
        methods, reading = self.methods, unit.reading
        found = methods.claimant(reading.kind)
        if found is None and unit.ends:
            found = methods.claimant(unit.ends[0].reading.kind)
        if found and reads(methods[found[0]], unit):
            return found
        return next(((name, 1.0) for name in methods.asked if _is_asked(methods[name], unit)), None)

    def next_word(self, end: int) -> str:
        """The plain word that follows an offset, unless a mark comes first."""
        rest = self.text[end : end + _LONGEST_WORD].split(None, 1)
        return words_of(rest[0])[0] if rest and rest[0][0].isalpha() else ""

    def lead(self, phrase: Phrase) -> int:
        """The length of the words before the core."""
        return len(self.text[phrase.start : phrase.core_start].strip())


def reads(method: Method, unit: Phrase) -> bool:
    """Whether a concept reads the phrase, or at least its ends."""
    if unit.reading.kind_for(method.kinds):
        return True
    return bool(unit.ends) and unit.ends[0].reading.kind in method.kinds


def _is_asked(method: Method, unit: Phrase) -> bool:
    """A number may be a day or an hour too, but is found as a number alone."""
    if unit.reading.kind in NUMBERS:
        return unit.reading.kind in method.kinds
    return reads(method, unit)
