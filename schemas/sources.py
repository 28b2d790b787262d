"""What a run made of its outside translations, its glossaries and its native turns."""

from typing import Any, ClassVar

from sluport.schemas.scores import Record

# What can become of a row that is not simply kept, and why.
OUTCOMES = {
    "projected": "it had no tags, and the source's were projected",
    "retagged": "its tags were not the source's, and were projected",
    "revalued": "a value in it was put right",
    "enforced": "a term of the glossary was put into it",
    "unreadable": "it cannot be read",
    "unmatched": "no source turn has its id, or still says what it translates",
    "commissioned": "it translates a turn of the commissioned test set",
    "length": "it is far too long or too short, or repeats itself",
    "untranslated": "it still has the source's words",
    "language": "it is in another language",
    "numbers": "it has another number",
    "terms": "it lacks a term of the glossary, and the place for it is not known",
    "unrelated": "its words do not go with its source's",
    "tags": "a concept cannot be found in it",
    "values": "a concept has another value in it",
}


class Outside(Record):
    """One file's or engine's translations by outcome. A row counts for each turn that it serves."""

    USED: ClassVar = ("kept", "projected", "retagged", "revalued", "enforced")

    maker: str
    rows: int = 0
    kept: int = 0
    projected: int = 0
    retagged: int = 0
    revalued: int = 0
    enforced: int = 0
    unreadable: int = 0
    unmatched: int = 0
    commissioned: int = 0
    length: int = 0
    untranslated: int = 0
    language: int = 0
    numbers: int = 0
    terms: int = 0
    unrelated: int = 0
    tags: int = 0
    values: int = 0
    # On so many of people's turns: its chrF, and that of our translator trained without them.
    compared: int = 0
    chrf: float | None = None
    own_chrf: float | None = None
    # Whether it is worse than ours is without it, and so teaches only words that ours lacks.
    weak: bool = False

    @property
    def used(self) -> int:
        return sum(getattr(self, outcome) for outcome in self.USED)

    @property
    def refusals(self) -> dict[str, int]:
        """The commonest first."""
        counts = ((name, getattr(self, name)) for name in OUTCOMES if name not in self.USED)
        return {name: count for name, count in sorted(counts, key=lambda one: -one[1]) if count}

    def line(self) -> str:
        used = ", ".join(f"{getattr(self, n):,} {n}" for n in self.USED if getattr(self, n))
        refused = ", ".join(f"{count:,} {name}" for name, count in self.refusals.items())
        parts = [f"{self.maker}: {used or 'none used'}", refused and f"left out: {refused}"]
        if self.compared:
            parts.append(f"chrF {self.chrf} against sluport's {self.own_chrf}")
        parts.append("it is the worse, and only fills gaps" * self.weak)
        return "; ".join(filter(None, parts))


class Example(Record):
    """A row that was repaired or refused."""

    maker: str
    line: int | None
    id: str | None
    outcome: str
    reason: str


class GlossaryCounts(Record):
    entries: int
    # The source's words and phrases that have an entry, and those that are the user's own terms.
    phrases: int
    terms: int
    # The terms that every machine translation has.
    terms_holding: int
    # Of translation memories: those that taught the translator.
    sentences: int


class SourceResults(Record):
    outside: tuple[Outside, ...] = ()
    # The turns of the ported corpus that are an outside translator's.
    from_outside: int = 0
    examples: tuple[Example, ...] = ()
    glossary: GlossaryCounts | None = None
    native_turns: int = 0

    def rows(self) -> list[dict[str, Any]]:
        return [one.model_dump() for one in self.outside]

    def lines(self) -> list[str]:
        """For people."""
        lines = [one.line() for one in self.outside]
        if lines:
            lines.append(
                f"{self.from_outside:,} turns of the ported corpus are outside translations"
            )
        if counts := self.glossary:
            memory = f"; {counts.sentences:,} sentences are used in training"
            lines.append(
                f"glossary: {counts.entries:,} entries, for {counts.phrases:,} words and phrases "
                f"of the source; {counts.terms_holding:,} are enforced as terms"
                + memory
                * bool(counts.sentences)
            )
        if self.native_turns:
            lines.append(f"turns from target.train: {self.native_turns:,}")
        return lines
