"""E-mail and web addresses, which are written alike in every language and are their own value."""

import re
from collections.abc import Iterator, Mapping, Sequence

from sluport.schemas.turn import Concept, outer_first

# Latin letters only: in a script without spaces, any other letter is already the next word.
_LETTER = "0-9A-Za-zÀ-ÖØ-öø-ɏ"
_MAILBOX, _HOST = f"[{_LETTER}_%+-]", rf"[{_LETTER}-]+(?:\.[{_LETTER}-]+)+"
_PATH = f"[{_LETTER}_%+=&#~/@-]"
ADDRESSES = {
    "email": re.compile(rf"(?<!{_MAILBOX})(?<!{_MAILBOX}\.){_MAILBOX}+(?:\.{_MAILBOX}+)*@{_HOST}"),
    "url": re.compile(
        rf"(?<![{_LETTER}@.-])(?:https?://|www\.){_HOST}(?::\d+)?(?:[/?#](?:[.,:;!?]*{_PATH})*)?",
        re.IGNORECASE,
    ),
}


def _overlap(one: Concept, other: Concept) -> bool:
    return one.start < other.end and other.start < one.end


def _holds(outer: Concept, inner: Concept) -> bool:
    return outer.name != inner.name and outer.start <= inner.start and inner.end <= outer.end


class Addresses:
    """`find` has the kinds that are asked for under each name."""

    def __init__(self, find: Mapping[str, Sequence[str]]) -> None:
        self._patterns = [
            (name, ADDRESSES[kind])
            for name, kinds in find.items()
            for kind in kinds
            if kind in ADDRESSES
        ]
        self.names = frozenset(name for name, _ in self._patterns)

    def is_one(self, name: str, phrase: str) -> bool:
        return any(own == name and pattern.fullmatch(phrase) for own, pattern in self._patterns)

    def _found(self, text: str) -> Iterator[Concept]:
        matches = ((name, m) for name, pattern in self._patterns for m in pattern.finditer(text))
        end = 0
        for name, match in sorted(matches, key=lambda one: one[1].start()):
            if match.start() >= end:
                end = match.end()
                yield Concept(name, match.start(), end, match[0])

    def added(self, text: str, concepts: tuple[Concept, ...]) -> tuple[Concept, ...]:
        """An address takes the place of any name or number that was found in a part of it."""
        new = [one for one in self._found(text) if not any(_holds(c, one) for c in concepts)]
        if not new:
            return concepts
        kept = (c for c in concepts if not any(_overlap(c, one) for one in new))
        return outer_first([*kept, *new])

    def blanked(self, text: str) -> str:
        """With spaces for the addresses, whose letters say nothing of the language."""
        for one in self._found(text) if self._patterns else ():
            text = text[: one.start] + " " * (one.end - one.start) + text[one.end :]
        return text
