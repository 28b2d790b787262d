"""A number counts what the word beside it says, whatever concept the tagger gave it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sluport.engines.text.tokens import Token
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.words import DASHES, has_pause, small_talk, split
from sluport.engines.values.atoms import key, pieces
from sluport.schemas.turn import Concept, outer_first

_WEEK = 7
# Between two counts of one party: "2 adults and 2 children".
_JOINERS = "$and|+"
# These lead a count as well as a day or an hour: "for two", "about five".
_VAGUE_LEADS = "$for|$in|$about|$a"
_DAY_LEADS = "$the|$on|$from|$to|$until|$between|$day"
_HOUR_LEADS = "$at|$about|$from|$to|$between|$before|$after"


class Counts:
    def __init__(self, model: Model) -> None:
        self._model, self._rules = model, model.values.rules
        methods = model.values.methods.concepts.items()
        self._names = frozenset(name for name, m in methods if "count" in m.kinds)
        self._numeric = self._names.union(name for name, m in methods if "number" in m.kinds)

    def checked(
        self, text: str, concepts: tuple[Concept, ...], wanted: Collection[str] = ()
    ) -> tuple[Concept, ...]:
        """With counts under the concept of their noun, and no value for a number that is none.

        The `wanted` concepts were asked for, so that any number may be their day or hour.
        """
        if [each for each in concepts if each.value and text[each.start].isdecimal()]:
            concepts = tuple(
                replace(each, value=None)
                if each.name not in wanted and self._is_mere_number(text, each, concepts)
                else each
                for each in concepts
            )
        if not self._numeric:
            return concepts
        if not self._names.isdisjoint(wanted):
            concepts = tuple(self._as_answer(text, each, wanted) for each in concepts)
        if any(each.name in self._numeric for each in concepts):
            concepts = self._by_nouns(text, concepts)
        return self._with_weeks(text, concepts)

    def _is_mere_number(self, text: str, concept: Concept, concepts: Sequence[Concept]) -> bool:
        """Whether nothing makes it the day or the hour that it was tagged as: "we are 5"."""
        kind = "".join(self._model.values.methods[concept.name].kinds[:1])
        words, expand = text[concept.start : concept.end].rstrip("-"), self._rules.grammar.expand
        # With no count to be, it is the hour in "alarm 7".
        if not (kind == "date" or (kind == "time" and self._numeric)):
            return False
        if not (words.isdecimal() and len(words) <= 2 and expand("$the")):
            return False
        leads = expand(_DAY_LEADS) - expand(_VAGUE_LEADS) if kind == "date" else expand(_HOUR_LEADS)
        before = pieces(text[: concept.start])[-3:]
        if any("".join(before[at:]) in leads for at in range(len(before))):
            return False
        # It may be a part of a range, or of a day and its hour.
        for other in concepts:
            left, right = sorted((concept, other), key=lambda each: each.start)
            is_dated = "date" in "".join(kinds := self._model.values.methods[other.name].kinds)
            if other is not concept and other.value and (is_dated or kind in kinds):
                gap = key(text[left.end : right.start])
                if not gap or gap in expand("$to|$and|$or"):
                    return False
        return True

    def _as_answer(self, text: str, concept: Concept, wanted: Collection[str]) -> Concept:
        """Asked how many, "à deux" is no hour. A longer "at", as "alle" is, leads no count."""
        is_hour = self._model.values.methods[concept.name].kinds[:1] == ("time",)
        if not is_hour or concept.name in wanted or len(text[: concept.start].strip()) != 1:
            return concept
        count = self._rules.read(text[concept.start :].strip(" .!"), "number")
        name = next(name for name in wanted if name in self._names)
        return concept if count is None else Concept(name, concept.start, concept.end, count)

    def _by_nouns(self, text: str, concepts: tuple[Concept, ...]) -> tuple[Concept, ...]:
        tokens = split(text)
        talk = small_talk(tokens, fillers_only=True)
        kept = [
            self._by_noun(text, each, tokens, concepts) if each.name in self._numeric else each
            for each in concepts
            # "Thanks a million".
            if each.name not in self._numeric
            or not talk.issuperset(token for token in tokens if _overlaps(token, [each]))
        ]
        return tuple(
            replace(each, value=None)
            if each.name in self._names and self._is_part(text, each, kept, tokens)
            else each
            for each in kept
        )

    def _by_noun(
        self, text: str, concept: Concept, tokens: list[Token], concepts: Sequence[Concept]
    ) -> Concept:
        numerals = self._rules.numerals(text[concept.start : concept.end])
        if len(numerals) != 1 or concept.value is None:
            return concept
        start, end = concept.start + numerals[0].start, concept.start + numerals[0].end
        noun, is_count = _next(text, end, tokens), concept.name in self._names
        if (is_count and "/" in text[start:end]) or self._is_choice(text, start, tokens):
            return replace(concept, value=None)
        if noun is None:
            is_day = self._is_day_or_hour(text, start, end, tokens)
            return replace(concept, value=None) if is_day else concept
        within, beside = self._model.profile.within, self._model.profile.beside
        if any(noun.word in words.get(concept.name, ()) for words in (within, beside)):
            return concept
        owners = [name for name in self._names if noun.word in within.get(name, ())]
        is_free = not _overlaps(noun, [each for each in concepts if each is not concept])
        if len(owners) == 1 and is_free:
            return Concept(owners[0], concept.start, max(concept.end, noun.end), concept.value)
        measures = (self._rules.read(text[start : noun.end], k) for k in ("duration", "money"))
        return replace(concept, value=None) if is_count and any(measures) else concept

    def _is_choice(self, text: str, start: int, tokens: list[Token]) -> bool:
        """Whether it is the second number of "3 or 4 stars" or "3-4 stars"."""
        for token in [token for token in tokens if token.end <= start][-2:]:
            gap = text[token.end : start].strip()
            if gap in DASHES or self._model.markers.is_all(gap, "or"):
                return self._rules.read(token.word, "number") is not None
        return False

    def _is_day_or_hour(self, text: str, start: int, end: int, tokens: list[Token]) -> bool:
        """As in "until the 5th", "il 5" and "alle 5"."""
        if self._model.markers.before(text, start, ("until",)):
            return True
        lead = next((token for token in reversed(tokens) if token.end <= start), None)
        if lead is None or len(lead.word) < 2:
            return False
        if key(lead.word) in self._rules.grammar.expand(_VAGUE_LEADS):
            return False
        return any(self._rules.read(text[lead.start : end], kind) for kind in ("date", "time"))

    def _with_weeks(self, text: str, concepts: tuple[Concept, ...]) -> tuple[Concept, ...]:
        """Weeks are nights, to a corpus that counts those and has no concept for a length."""
        for phrase in self._model.values.phrases(text, weak=True) if self._nights else ():
            start, end, reading = phrase.core_start, phrase.core_end, phrase.reading
            weeks = self._rules.grammar.expand("$week")
            words = [atom.text for atom in self._rules.atoms(text[start:end])]
            if reading.kind != "duration" or len(words) < 2 or words[-1] not in weeks:
                continue
            days = (reading.value("duration", None) or "")[1:-1]
            under = [each for each in concepts if phrase.touches(each.start, each.end)]
            is_free = all(c.value is None or c.name in self._numeric for c in under)
            if is_free and days.isdecimal() and not int(days) % _WEEK:
                others = [each for each in concepts if each not in under]
                concepts = outer_first([*others, Concept(self._nights, start, end, days)])
        return concepts

    @cached_property
    def _nights(self) -> str:
        if not self._names or any(
            "duration" in method.kinds for method in self._model.values.methods.concepts.values()
        ):
            return ""
        words, within = self._rules.grammar.expand("$night"), self._model.profile.within
        names = [name for name in self._names if words.intersection(map(key, within.get(name, ())))]
        return names[0] if len(names) == 1 else ""

    def _is_part(
        self, text: str, count: Concept, concepts: Sequence[Concept], tokens: list[Token]
    ) -> bool:
        """Whether a count beside it may add to it, as in "2 adults and 2 children"."""
        for number, noun in self._neighbours(text, count, tokens):
            tagged = [each for each in concepts if _overlaps(number, [each])]
            if any(each.name == count.name and each.value == count.value for each in tagged):
                return True
            if not any(self._model.profile.usage(noun.word)) and not any(
                self._rules.read(text[number.start : noun.end], kind)
                for kind in ("duration", "money", "date", "time")
            ):
                return True
        # It is itself the count of something new.
        last = split(text[count.start : count.end])[-1]
        is_new = last.word.isalpha() and not any(self._model.profile.usage(last.word))
        return is_new and any(each is not count and each.name == count.name for each in concepts)

    def _neighbours(
        self, text: str, count: Concept, tokens: list[Token]
    ) -> Iterator[tuple[Token, Token]]:
        """The number and the noun of each count that only an "and" or a comma parts from it."""
        joiners = self._rules.grammar.expand(_JOINERS)
        for number in tokens:
            noun = _next(text, number.end, tokens)
            if noun is None or _overlaps(number, [count]) or _overlaps(noun, [count]):
                continue
            is_after = number.start >= count.end
            gap = key(text[count.end : number.start] if is_after else text[noun.end : count.start])
            is_article = key(number.word) in self._rules.grammar.expand("$a")
            is_joined = gap in joiners or (gap in ("", ",") and not is_article)
            if is_joined and (is_article or self._rules.read(number.word, "number")):
                yield number, noun


def _next(text: str, end: int, tokens: Sequence[Token]) -> Token | None:
    """The word after an offset, unless a pause comes first."""
    token = next((token for token in tokens if token.start >= end), None)
    is_word = token is not None and not token.word.isdecimal()
    return token if token and is_word and not has_pause(text[end : token.start]) else None


def _overlaps(one: Concept | Token, others: Sequence[Concept | Token]) -> bool:
    return any(other.start < one.end and one.start < other.end for other in others)
