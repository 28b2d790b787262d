"""Rewrites a translation in the capitals, punctuation and digits of the corpus that it joins."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from sluport.engines.text.tokens import fold, words
from sluport.schemas.turn import Turn

# A thing that less than this share of the texts have is a slip, and no habit.
_HABIT = 0.03
# People's turns count from so many, and one way of spacing a mark from so many.
_ENOUGH_TURNS, _ENOUGH_MARKS = 20, 3
_FINAL = re.compile(r"(?<![ .]\w)(?:\s*[.!?…。！？؟।])+\s*$|[!?]+\s*$|[¡¿]")
# Not the marks within "3.5", "7:30", "a.m." or an address.
_INNER = re.compile(r'[,;:!?](?=\s)|(?<=\w\w)\.(?=\s)|["«»“”„、，]')
_MARK = re.compile(r"(?<=\w)( ?)([^\w\s])( ?)(?=\w|$)")
# A translator that works on tokens leaves "17 . 00".
_CUT_NUMBER = re.compile(r"(?<=\d) [.:] (?=\d\d\b)")
_NUMBER = re.compile(r"(?<![^\s'’])\d{1,6}(?!\S)")

# The text from `start` to `end`, and what stands for it.
Edit = tuple[int, int, str]
_Setting = tuple[bool, str, str]


def edited(turn: Turn, edits: Sequence[Edit]) -> Turn:
    """With single spaces, and each concept around what is left of it. Edits must not overlap."""
    pieces = list(turn.text)
    for start, end, text in edits:
        pieces[start:end] = [text, *[""] * (end - start - 1)]
    is_gap = True
    for at, piece in enumerate(pieces):
        if piece.isspace():
            pieces[at] = "" if is_gap else " "
        is_gap = pieces[at].endswith(" ") if pieces[at] else is_gap
    text, offsets = "".join(pieces), [0, *accumulate(map(len, pieces))]
    concepts = []
    for concept in turn.concepts:
        inside = text[(start := offsets[concept.start]) : offsets[concept.end]]
        start += len(inside) - len(inside.lstrip())
        if inside.strip():
            concepts.append(replace(concept, start=start, end=start + len(inside.strip())))
    return replace(turn, text=text.rstrip(), concepts=tuple(concepts))


def _setting(match: re.Match[str]) -> _Setting:
    """A mark, and whether digits stand around it."""
    text = match.string
    after = text[match.end() : match.end() + 1]
    return text[match.start() - 1].isdigit(), fold(match[2]), after and str(after.isdigit())


def _opens_with_a_name(turn: Turn, source: Turn) -> bool:
    """As the source shows, or a second capital does: "NY", or the concept "Nueva York"."""
    first = turn.text.partition(" ")[0]
    opening = [first, *(turn.words_of(c) for c in turn.concepts if c.start == 0)]
    has_capital = any(letter.isupper() for phrase in opening for letter in phrase[1:])
    return has_capital or first in source.text.split()[1:]


class Style:
    """That of people's turns in the language. Lacking those, the source's shows what users type."""

    def __init__(self, people: Sequence[Turn], sources: Sequence[Turn]) -> None:
        own = [turn.text for turn in people] if len(people) >= _ENOUGH_TURNS else []
        texts = own or [turn.text for turn in sources]

        def is_habit(count: int) -> bool:
            return count > _HABIT * len(texts)

        # A source in a script without capitals says nothing of them.
        self._lowers = not is_habit(sum(not text.islower() for text in texts))
        self._opens_low = bool(own) and not is_habit(sum(text[:1].isupper() for text in own))
        self._dropped = [
            marks
            for marks in (_FINAL, _INNER)
            if not is_habit(sum(map(bool, map(marks.search, texts))))
        ]
        self._spells = not any(_NUMBER.search(text) for text in texts) and len(texts) >= 100
        apostrophes = Counter(mark for text in texts for mark in text if mark in "'’")
        self._apostrophe = max(apostrophes, key=apostrophes.__getitem__, default=None)
        spacings: defaultdict[_Setting, Counter[tuple[str, str]]] = defaultdict(Counter)
        for match in (match for text in own for match in _MARK.finditer(text)):
            spacings[_setting(match)][match[1], match[3]] += 1
        self._spacing = {
            setting: usual
            for setting, seen in spacings.items()
            for usual, count in seen.most_common(1)
            if count >= max(_ENOUGH_MARKS, 0.8 * seen.total()) and setting[1] != '"'
        }

    def apply(self, turn: Turn, source: Turn) -> Turn:
        for step in (self._letters, self._cut_numbers, self._marks, self._spaces, self._numbers):
            turn = edited(turn, edits) if (edits := list(step(turn, source))) else turn
        return turn

    def _letters(self, turn: Turn, source: Turn) -> Iterator[Edit]:
        is_name = _opens_with_a_name(turn, source)
        for at, letter in enumerate(turn.text):
            is_low = self._lowers or (self._opens_low and not at and not is_name)
            if is_low and letter.isupper():
                yield at, at + 1, fold(letter)
            elif self._apostrophe and letter in "'’" and letter != self._apostrophe:
                yield at, at + 1, self._apostrophe
            elif letter.isspace() and (letter != " " or not turn.text[at + 1 : at + 2].strip()):
                yield at, at + 1, " "

    def _cut_numbers(self, turn: Turn, source: Turn) -> Iterator[Edit]:
        for match in _CUT_NUMBER.finditer(turn.text):
            yield from ((at, at + 1, "") for at in (match.start(), match.end() - 1))

    def _marks(self, turn: Turn, source: Turn) -> Iterator[Edit]:
        found = (
            match
            for marks in self._dropped
            if not marks.search(source.text)
            for match in marks.finditer(turn.text)
        )
        places = {at for match in found for at in range(*match.span())}
        if len(places) < len(turn.text.strip()):
            yield from ((at, at + 1, "") for at in places)

    def _spaces(self, turn: Turn, source: Turn) -> Iterator[Edit]:
        for match in _MARK.finditer(turn.text):
            before, after = self._spacing.get(_setting(match), (match[1], match[3]))
            if (before, after) != (match[1], match[3]) and match[0].strip() not in source.text:
                yield from ((*match.span(side), "") for side in (1, 3) if match[side])
                yield *match.span(2), before + match[2] + after

    def _numbers(self, turn: Turn, source: Turn) -> Iterator[Edit]:
        for match in _NUMBER.finditer(turn.text) if self._spells else ():
            from sluport.engines.values.spellout import spellout_for

            spellout = spellout_for(turn.language)
            if spellout and match[0] not in words(source.text, source.language):
                yield from [(*match.span(), w) for w in spellout.spellings(int(match[0])).values()][
                    :1
                ]
