"""Turns of one corpus that say the same and are labelled differently.

The same words may rightly have two labels, as a city after "from" and after "to". So concepts
clash only under one intent and between the same neighbours, and intents only on one template.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice, pairwise, product
from typing import NamedTuple

from sluport.engines.text.tokens import tokenise, words
from sluport.schemas.identity import wording
from sluport.schemas.turn import Concept, Turn

# Of the turns that repeat something, this share must be in a minority: a slip or two is no cause.
_DISSENT = 0.1
# Any corpus has stray edges and missing tags, so more are needed to explain errors on other words.
_WIDE_DISSENT = 0.2
# So many places must clash before two labels count as mixed up for any words.
_PLACES = 3
# Two concepts hold the same phrases if the one with fewer shares this part of its own.
_SHARED_PHRASES = 0.2
# What one label has so often, and the other never, tells the two apart.
_TELLING = 5
# So many words on each side are near a concept, and so many pairs of a place's turns are tried.
_NEAR, _TRIED = 3, 20

# An intent, then a phrase between the word before it and the word after.
Place = tuple[str | None, ...]


class Tag(NamedTuple):
    """What some words are tagged as. `is_exact` is false where the concept has other edges."""

    name: str | None = None
    is_exact: bool = True


class Clash(NamedTuple):
    """Two turns, and the words that they tag differently; none if their intents differ."""

    one: Turn
    other: Turn
    words: str = ""


class Mention(NamedTuple):
    """A range of a turn's `words`, which stand between two empty ones."""

    turn: Turn
    words: tuple[str, ...]
    first: int
    last: int

    @classmethod
    def of(cls, turn: Turn, concept: Concept) -> "Mention":
        said, (only,) = _laid_out(replace(turn, concepts=(concept,)))
        return cls(turn, said, *only)

    @property
    def phrase(self) -> tuple[str, ...]:
        return self.words[self.first : self.last]

    @property
    def place(self) -> Place:
        return self.turn.intent, *self.words[self.first - 1 : self.last + 1]

    @property
    def surroundings(self) -> Place:
        return self.turn.intent, self.words[self.first - 1], self.words[self.last]

    def near(self) -> set[tuple[bool, str]]:
        """The words around it, and whether each comes before."""
        before = self.words[max(self.first - _NEAR, 0) : self.first]
        after = self.words[self.last : self.last + _NEAR]
        return {*((True, word) for word in before), *((False, word) for word in after)}


def _laid_out(turn: Turn) -> tuple[tuple[str, ...], list[tuple[int, int]]]:
    """The words of a `Mention`, and the range of each concept among them."""
    if not turn.concepts:
        return ("", *words(turn.text, turn.language), ""), []
    tokens = tokenise(turn.text, turn.language)
    said, starts, ends = zip(*tokens, strict=True) if tokens else ((), (), ())
    ranges = [
        (bisect_right(ends, c.start) + 1, bisect_left(starts, c.end) + 1) for c in turn.concepts
    ]
    return ("", *said, ""), ranges


def _tag(turn: Turn, ranges: Sequence[tuple[int, int]], first: int, last: int) -> Tag:
    if (first, last) in ranges:
        return Tag(turn.concepts[ranges.index((first, last))].name)
    spans = zip(turn.concepts, ranges, strict=True)
    return next((Tag(c.name, False) for c, (a, b) in spans if a < last and first < b), Tag())


def _are_names(right: Tag, wrong: Tag) -> bool:
    return bool(right.name and wrong.name and right.name != wrong.name)


# The mentions with the right tag, and those with the wrong one.
_Sides = tuple[Sequence[Mention], Sequence[Mention]]


class ConceptClashes:
    def __init__(self, turns: Iterable[Turn]) -> None:
        laid = [(turn, *_laid_out(turn)) for turn in turns if turn.tagged]
        self._mentions = defaultdict[str | None, list[Mention]](list)
        self._places: dict[Place, dict[Tag, list[Mention]]] = {}
        # By intent, then by the word before a place and its first word: the places' lengths.
        lengths = defaultdict[str | None, dict[tuple[str, str], set[int]]](dict)
        for turn, said, ranges in laid:
            for concept, (first, last) in zip(turn.concepts, ranges, strict=True):
                self._mentions[concept.name].append(mention := Mention(turn, said, first, last))
                self._places[mention.place] = {}
                head = said[first - 1], said[first]
                lengths[turn.intent].setdefault(head, set()).add(last - first)
        # Every turn that has the words of a place, whether or not it tags them.
        for turn, said, ranges in laid:
            for first, sizes in enumerate(map(lengths[turn.intent].get, pairwise(said)), 1):
                for size in sizes or ():
                    last = first + size
                    tags = self._places.get((turn.intent, *said[first - 1 : last + 1]))
                    if tags is not None and last < len(said):
                        mention = Mention(turn, said, first, last)
                        tags.setdefault(_tag(turn, ranges, first, last), []).append(mention)
        self._repeated = defaultdict[Tag, list[Place]](list)
        self._of_phrase = defaultdict[Place, list[Place]](list)
        for place, tags in self._places.items():
            if sum(map(len, tags.values())) > 1:
                self._of_phrase[place[0], *place[2:-1]].append(place)
                for tag in tags:
                    self._repeated[tag].append(place)
        self._telling = cache(self._find_telling)
        self._phrases = cache(lambda name: {mention.phrase for mention in self._mentions[name]})

    def _find_telling(self, right: Tag, wrong: Tag) -> set[tuple[bool, str]]:
        """The words that tell two concepts apart, as "arriving" and "leaving" do two dates."""
        ours, theirs = (
            Counter(word for mention in self._mentions[tag.name] for word in mention.near())
            for tag in (right, wrong)
        )
        return {
            word for word in ours.keys() ^ theirs.keys() if ours[word] + theirs[word] >= _TELLING
        }

    def _clash(self, sides: _Sides, right: Tag, wrong: Tag) -> Clash | None:
        for one, other in islice(product(*sides), _TRIED):
            if not _are_names(right, wrong) or self._telling(right, wrong).isdisjoint(
                one.near() ^ other.near()
            ):
                return Clash(one.turn, other.turn, " ".join(one.phrase))
        return None

    def _sides(self, place: Place, right: Tag, wrong: Tag) -> _Sides:
        tags = self._places.get(place, {})
        return tags.get(right, ()), tags.get(wrong, ())

    def _clashes(
        self, groups: Iterable[_Sides], right: Tag, wrong: Tag, share: float
    ) -> list[Clash]:
        """None unless the dissent is this share of the mentions that are not alone in a group."""
        clashes, dissent, total = [], 0, 0
        for sides in (sides for sides in groups if sum(map(len, sides)) > 1):
            total += sum(map(len, sides))
            if clash := self._clash(sides, right, wrong):
                clashes.append(clash)
                dissent += min(map(len, sides))
        return clashes if dissent >= share * total else []

    def at(self, mention: Mention, right: Tag, wrong: Tag) -> Clash | None:
        """Where the corpus often tags as `wrong` what this mention has as `right`."""
        ours, theirs = self._sides(mention.place, right, wrong)
        is_often = 3 * len(theirs) >= len(ours)
        return self._clash(([mention], theirs), right, wrong) if is_often else None

    def of_phrase(
        self, intent: str | None, phrase: Sequence[str], right: Tag, wrong: Tag
    ) -> list[Clash]:
        places = self._of_phrase.get((intent, *phrase), [])
        return self._clashes((self._sides(p, right, wrong) for p in places), right, wrong, _DISSENT)

    def _by_surroundings(self, right: Tag, wrong: Tag) -> Iterable[_Sides]:
        """Of two concepts that hold the same phrases; a small corpus repeats few whole places."""
        ours, theirs = self._phrases(right.name), self._phrases(wrong.name)
        if len(ours & theirs) < _SHARED_PHRASES * min(len(ours), len(theirs)):
            return []
        groups = defaultdict[Place, tuple[list[Mention], list[Mention]]](lambda: ([], []))
        for at, tag in enumerate((right, wrong)):
            for mention in self._mentions[tag.name]:
                groups[mention.surroundings][at].append(mention)
        return groups.values()

    def of_tags(self, right: Tag, wrong: Tag) -> list[Clash]:
        """Where the corpus mixes the two up, whatever the words."""
        if _are_names(right, wrong):
            clashes = self._clashes(self._by_surroundings(right, wrong), right, wrong, _DISSENT)
        else:
            places = self._repeated.get(right if right.name else wrong, ())
            groups = (self._sides(place, right, wrong) for place in places)
            clashes = self._clashes(groups, right, wrong, _WIDE_DISSENT)
        return clashes if len(clashes) >= _PLACES else []


def _template(turn: Turn) -> str:
    parts, end = [], 0
    for concept in turn.concepts:
        if concept.start >= end:
            parts += [turn.text[end : concept.start], f"@{concept.name}@"]
            end = concept.end
    return wording("".join([*parts, turn.text[end:]]))


class IntentClashes:
    def __init__(self, turns: Iterable[Turn]) -> None:
        self._turns = [turn for turn in turns if turn.intent]
        self._templates = defaultdict[str, dict[str | None, list[Turn]]](dict)
        for turn in self._turns:
            self._templates[_template(turn)].setdefault(turn.intent, []).append(turn)
        self._repeated = defaultdict[str | None, list[str]](list)
        for template, intents in self._templates.items():
            for intent in intents if sum(map(len, intents.values())) > 1 else ():
                self._repeated[intent].append(template)

    @cached_property
    def _phrases(self) -> Counter[tuple[str | None, str]]:
        return Counter(
            (t.intent, t.words_of(c).casefold()) for t in self._turns for c in t.concepts
        )

    def _pairs(self, ours: Sequence[Turn], theirs: Sequence[Turn]) -> Iterator[Clash]:
        """Those whose intents do not follow from their values, as in "play [a podcast]"."""

        def tells(turn: Turn, other: Turn) -> bool:
            return any(
                self._phrases[turn.intent, phrase] >= _TELLING
                and not self._phrases[other.intent, phrase]
                for phrase in (turn.words_of(concept).casefold() for concept in turn.concepts)
            )

        for one, other in islice(product(ours, theirs), _TRIED):
            if not (tells(one, other) or tells(other, one)):
                yield Clash(one, other)

    def at(self, turn: Turn, wrong: str) -> Clash | None:
        """Where the corpus often gives the intent `wrong` to what `turn` says."""
        intents = self._templates.get(_template(turn), {})
        theirs = intents.get(wrong, [])
        is_often = 3 * len(theirs) >= len(intents.get(turn.intent, ()))
        return next(self._pairs([turn], theirs), None) if is_often else None

    def of_intents(self, right: str, wrong: str) -> list[Clash]:
        """Where the corpus mixes the two up, whatever the words."""
        clashes, dissent, total = [], 0, 0
        for template in dict.fromkeys([*self._repeated[right], *self._repeated[wrong]]):
            ours, theirs = (self._templates[template].get(name, []) for name in (right, wrong))
            total += len(ours) + len(theirs)
            if clash := next(self._pairs(ours, theirs), None):
                clashes.append(clash)
                dissent += min(len(ours), len(theirs))
        return clashes if len(clashes) >= _PLACES and dissent >= _DISSENT * total else []
