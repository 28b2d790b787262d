"""The records that every part of sluport shares."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.invisible import is_blank
from sluport.schemas.limits import MAX_NESTING, MAX_TEXT_CHARACTERS

Origin = Literal["manual", "machine"]


@dataclass(frozen=True, slots=True)
class Concept:
    """A named span of a turn's text; offsets count code points, and `end` is exclusive."""

    name: str
    start: int
    end: int
    value: str | None = None
    confidence: float | None = field(default=None, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # A frozen dataclass's own way takes four times as long, and samples travel as pickles.
        return Concept, _concept_fields(self)


@dataclass(frozen=True, slots=True)
class Turn:
    """One utterance. Its concepts may nest, never cross, and stand in `outer_first` order."""

    id: str
    language: str
    text: str
    concepts: tuple[Concept, ...] = ()
    intent: str | None = None
    dialogue: str | None = None
    position: int | None = None
    # When it was said, as wall-clock time: relative dates resolve against it.
    time: datetime | None = None
    # False where the file said nothing about concepts, which differs from having none.
    tagged: bool = True
    # Set on ported turns only.
    origin: Origin | None = None
    confidence: float | None = None
    unknown_words: int = 0
    # Fields of the source file that sluport does not use, kept for export.
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def words_of(self, concept: Concept) -> str:
        return self.text[concept.start : concept.end]

    def __reduce__(self) -> tuple[Any, ...]:
        return Turn, _turn_fields(self)


_concept_fields, _turn_fields = (attrgetter(*(f.name for f in fields(c))) for c in (Concept, Turn))


class Pair(NamedTuple):
    """A source turn and its human translation."""

    source: Turn
    target: Turn


class Reject(NamedTuple):
    """A row that was set aside, and why."""

    path: str
    line: int | None
    id: str | None
    reason: str


def outer_first(concepts: Iterable[Concept]) -> tuple[Concept, ...]:
    """Concepts from left to right, a parent before its children; equal spans keep their order."""
    return tuple(sorted(concepts, key=lambda concept: (concept.start, -concept.end)))


def depths(concepts: Iterable[Concept]) -> list[int]:
    """How many concepts enclose each one, given them in `outer_first` order."""
    enclosing: list[Concept] = []
    result = []
    for concept in concepts:
        while enclosing and enclosing[-1].end <= concept.start:
            enclosing.pop()
        if enclosing and concept.end > enclosing[-1].end:
            raise UserError(
                f"concepts {enclosing[-1].name!r} and {concept.name!r} cross",
                "put one inside the other, or apart",
            )
        result.append(len(enclosing))
        enclosing.append(concept)
    return result


def count_words(text: str) -> int:
    """Words as translators bill them: counted at spaces."""
    return len(text.split())


def check_text(text: str) -> None:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise UserError(
            f"the text has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}",
            "split it into turns",
        )


def check_turn(turn: Turn) -> None:
    """Raises `UserError` unless the turn keeps the promises of its record."""
    check_text(turn.text)
    if is_blank(turn.text):
        raise UserError("the text is empty", "write it, or remove the row")
    for concept in turn.concepts:
        if not concept.name.strip():
            raise UserError("a concept has no name", "name it")
        if not 0 <= concept.start < concept.end <= len(turn.text):
            raise UserError(
                f"concept {concept.name!r} spans {concept.start} to {concept.end} "
                f"in a text of {len(turn.text)} characters",
                "offsets count characters from 0, and the end is exclusive",
            )
        if is_blank(turn.words_of(concept)):
            raise UserError(f"concept {concept.name!r} holds no word", "put it around its words")
    if max(depths(turn.concepts), default=0) >= MAX_NESTING:
        raise UserError(f"concepts nest deeper than the limit of {MAX_NESTING}", "flatten them")


def base_language(language: str) -> str:
    """`fr` for `fr`, `fr-FR` and `FR_ca`."""
    return language.replace("_", "-").partition("-")[0].lower()


def language_code(code: str) -> str:
    """`fr-FR` for `FR_fr`."""
    base, *rest = code.strip().replace("_", "-").split("-")
    if not re.fullmatch("[A-Za-z]{2,3}", base) or not all(part.isalnum() for part in rest):
        raise UserError(f"{code!r} is not a language code", "write one such as 'it' or 'pt-BR'")
    return "-".join([base.lower(), *(p.upper() if len(p) == 2 else p.title() for p in rest)])
