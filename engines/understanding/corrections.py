"""Values that a turn takes back: "at 7, sorry, at 8" and "not at 7 but at 8" say one time."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from sluport.engines.text.accents import unaccented
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.names import small_talk
from sluport.engines.understanding.profile import split
from sluport.engines.values.rules import Rules
from sluport.schemas.turn import Concept, base_language

_WORDS = Path(__file__).with_name("corrections.toml")
_LEADS = "$the|$of|$on|$at|$for|$from|$to|$and"
_PAUSE = re.compile(r"[,;.!?](?!\d)")
_COUNTS = frozenset({"count", "number"})
_DAY_ALONE = "XXXX-XX-"


class Corrections:
    """Only concepts of a kind are taken back: "wifi, no parking" corrects nothing."""

    def __init__(self, model: Model) -> None:
        self._values, self._language = model.values, model.language
        languages = tomllib.loads(_WORDS.read_text(encoding="utf-8"))
        words = languages.get(base_language(model.language), {})
        self._sorry, self._not, self._but, either = (
            rf"\b(?:{words.get(key, '(?!)')})\b" for key in ("sorry", "not", "but", "or")
        )
        self._or = rf"{either}|(?:^|(?<=\d))[-–+](?=\d|$)"
        self._marker = re.compile(f"{self._sorry}|{self._not}|{self._or}", re.IGNORECASE)

    def applied(
        self, text: str, concepts: tuple[Concept, ...], time: datetime | None
    ) -> tuple[Concept, ...]:
        """The concepts, with no value for those that were taken back."""
        methods = self._values.methods
        if not (any(methods[c.name].kinds for c in concepts) and self._marker.search(text)):
            return concepts
        kept, at = list(concepts), 0
        while at < len(kept):
            first = kept[at]
            start = kept[at - 1].end if at else 0
            if methods[first.name].kinds and (second := self._rival(text, kept, at, time)):
                before, gap = text[start : first.start], text[first.end : second.start]
                # The tagger may have taken the "not" into the first.
                if self._is_all(gap, self._not) or (
                    first.value is None
                    and not self._rest(gap)
                    and self._denies(text[: second.start])
                ):
                    kept[at + 1 : at + 2] = [replace(second, value=None)]
                elif self._is_all(gap, self._sorry) or self._is_denied(before, gap):
                    value = None if self._leans(text, second, first) else second.value
                    kept[at : at + 2] = [replace(first, value=None), replace(second, value=value)]
            at += 1
        for at, (first, second) in enumerate(pairwise(kept)):
            if self._are_one_count(text, first, second):
                kept[at : at + 2] = [replace(first, value=None), replace(second, value=None)]
        only = kept[0]
        is_alone = len(kept) == 1 and not self._rest(text[only.end :])
        if is_alone and self._is_all(text[: only.start], self._not):
            return (replace(only, value=None),)
        return tuple(kept)

    def _are_one_count(self, text: str, first: Concept, second: Concept) -> bool:
        """Whether two concepts share out "two or three nights", which has no one value."""
        methods = self._values.methods
        are_counts = all(_COUNTS.intersection(methods[c.name].kinds) for c in (first, second))
        if not are_counts or first.name == second.name:
            return False
        is_choice = re.fullmatch(self._or, text[first.end : second.start].strip(), re.IGNORECASE)
        return bool(is_choice and self._rules.read(text[first.start : first.end], "number"))

    def _rival(
        self, text: str, concepts: Sequence[Concept], at: int, time: datetime | None
    ) -> Concept | None:
        """The next concept if it has the same name, or else a number that ends its clause."""
        first = concepts[at]
        following = concepts[at + 1] if at + 1 < len(concepts) else None
        if following and following.start < first.end:
            return None
        if following and following.name == first.name:
            return following
        for token in split(text):
            if token.start < first.end or self._is_all(token.word, self._marker.pattern, self._but):
                continue
            if self._rest(token.word):
                words = _PAUSE.split(text[token.start :], 1)[0].rstrip()
                end = token.start + len(words)
                is_free = not following or (following.start, following.end) == (token.start, end)
                if is_free and self._rules.read(words, "number") is not None:
                    return self._values.fill(text, [Concept(first.name, token.start, end)], time)[0]
                break
        return None

    def _is_denied(self, before: str, gap: str) -> bool:
        """As in "not [3] but [4]" and "not [tomorrow], [Monday]"."""
        is_turned = self._is_all(gap, self._but) or ("," in gap and not self._rest(gap))
        return is_turned and self._denies(before)

    def _denies(self, before: str) -> bool:
        denials = list(re.finditer(self._not, before, re.IGNORECASE))
        return bool(denials) and not self._rest(before[denials[-1].end() :])

    def _is_all(self, gap: str, *markers: str) -> bool:
        """Whether the words are such markers, with at most fillers and those that lead a value."""
        rest, count = re.subn("|".join(markers), " ", gap, flags=re.IGNORECASE)
        return count > 0 and not self._rest(rest)

    def _rest(self, words: str) -> list[str]:
        tokens = split(words)
        fillers = small_talk(tokens, fillers_only=True)
        keys = (unaccented(token.word).strip("'’") for token in tokens if token not in fillers)
        return [key for key in keys if key not in self._leads]

    def _leans(self, text: str, second: Concept, first: Concept) -> bool:
        """Whether the first's month or half of the day may still hold: "3 May, no, the 5th"."""
        old, new = (self._rules.read(text[c.start : c.end], "date") or "" for c in (first, second))
        if self._values.methods[first.name].kinds[0] == "date":
            return new.startswith(_DAY_ALONE) and not old.startswith(_DAY_ALONE)
        is_clock = all((each.value or "")[2:3] == ":" for each in (first, second))
        return is_clock and (second.value or "") < "12" and (first.value or "") >= "13"

    @cached_property
    def _rules(self) -> Rules:
        return Rules.load(self._language)

    @cached_property
    def _leads(self) -> set[str]:
        return {word.strip("'") for word in self._rules.grammar.expand(_LEADS)}
