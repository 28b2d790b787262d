"""What a model's training turns teach about each word, and how its source words were translated."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from rapidfuzz.distance import Indel

from sluport.engines.diagnosis.errors import Label
from sluport.engines.text.tokens import words
from sluport.schemas.diagnosis import OWN_TRANSLATOR
from sluport.schemas.identity import wording
from sluport.schemas.turn import Turn, base_language

# A word is a cue for a label if this share of its turns have it under that label, beyond chance.
_CUE = 0.3
# So many of a word's turns show how it was translated.
_SHOWN = 24
# A rendering is in this share of them. That of an unknown word is its copy, or so like it.
_USUAL, _ALIKE = 0.25, 0.6
_CAPITAL_NOUNS = ("de", "lb")


def content_words(text: str, language: str) -> list[str]:
    """Digits and punctuation need no translating, and a model needs no example of each."""
    return [word for word in dict.fromkeys(words(text, language)) if word[0].isalpha()]


def words_under(turn: Turn, label: Label) -> set[str]:
    if label.is_intent:
        return set(words(turn.text, turn.language)) if turn.intent == label.name else set()
    inside = (turn.words_of(concept) for concept in turn.concepts if concept.name == label.name)
    return set(words(" ".join(inside), turn.language))


class Concordance:
    """A corpus's turns, by the words that they have."""

    def __init__(self, turns: Collection[Turn]) -> None:
        self._turns = turns
        self._left_out: Concordance | None = None
        intents = Counter(turn.intent for turn in turns)
        self._chance = {intent: count / len(turns) for intent, count in intents.items()}
        self.by_word = defaultdict[str, list[Turn]](list)
        self._in_concept = defaultdict[tuple[str, str], list[Turn]](list)
        phrase_words = cache(words)
        for turn in turns:
            for word in set(words(turn.text, turn.language)):
                self.by_word[word].append(turn)
            for concept in turn.concepts:
                for word in phrase_words(turn.words_of(concept), turn.language):
                    self._in_concept[concept.name, word].append(turn)
        self._by_intent = cache(self._split_by_intent)

    def _split_by_intent(self, word: str) -> dict[str | None, list[Turn]]:
        split = defaultdict[str | None, list[Turn]](list)
        for turn in self.by_word.get(word, ()):
            split[turn.intent].append(turn)
        return split

    def turns(self, word: str, label: Label | None = None) -> Sequence[Turn]:
        if label is None:
            return self.by_word.get(word, ())
        if label.is_intent:
            return self._by_intent(word).get(label.name, ())
        return self._in_concept.get((label.name, word), ())

    @cached_property
    def _by_wording(self) -> dict[str, list[Turn]]:
        copies = defaultdict[str, list[Turn]](list)
        for turn in self._turns:
            copies[wording(turn.text)].append(turn)
        return copies

    def without(self, text: str) -> "Concordance":
        """One whose counts and cues leave out the turns of this wording."""
        copies, rest = self._by_wording.get(wording(text), ()), copy(self)
        rest._left_out = Concordance(copies)
        return rest

    def count(self, word: str, label: Label | None = None) -> int:
        left_out = self._left_out.count(word, label) if self._left_out else 0
        return len(self.turns(word, label)) - left_out

    def is_cue(self, word: str, label: Label, share: float = _CUE) -> bool:
        chance = self._chance.get(label.name, 0) if label.is_intent else 0
        least = (chance + share * (1 - chance)) * self.count(word)
        # Any word of a single turn has that turn's intent.
        return self.count(word, label) >= max(least, 1 + label.is_intent)


class Rendering(NamedTuple):
    """The words that a source word became in the machine's turns, the commonest first."""

    words: list[str]
    # Some of those turns, each with its words.
    turns: list[tuple[Turn, set[str]]]

    def share(self, word: str) -> float:
        return sum(word in said for _, said in self.turns) / len(self.turns)

    def example(self) -> Turn:
        having = (turn for turn, said in self.turns if said.intersection(self.words[:1]))
        return next(having, self.turns[0][0])


class Lessons:
    """The turns that one model learnt from, beside their sources.

    `word_table` has its translator's translations of each source word, and `copied` the concepts
    whose words are meant to stay as they are. `makers` names the outside translator of a turn, by
    its id and its wording.
    """

    def __init__(
        self,
        sources: Sequence[Turn],
        turns: Sequence[Turn],
        word_table: Mapping[str, Collection[str]],
        copied: Collection[str] = (),
        makers: Mapping[tuple[str, str], str] = {},
    ) -> None:
        self.word_table, self._copied, self._makers = word_table, copied, makers
        self._translations = defaultdict[str, list[Turn]](list)
        for turn in turns:
            # A turn that was written in the language has ids of its own, and no origin.
            if turn.origin:
                self._translations[turn.id].append(turn)
        self.sources = {turn.id: turn for turn in sources if turn.id in self._translations}
        self.source, self.target = Concordance(self.sources.values()), Concordance(turns)
        self.rendering = cache(self._find_rendering)

    def maker(self, turn: Turn) -> str:
        return self._makers.get((turn.id, wording(turn.text)), OWN_TRANSLATOR)

    def translations(self, word: str, label: Label | None = None) -> Iterator[Turn]:
        """Of the source turns that have this word."""
        for source in self.source.turns(word, label):
            yield from self._translations[source.id]

    def is_given(self, word: str) -> bool:
        """Whether a person, a glossary or an outside translator has translated it."""
        return word in self.word_table or any(
            turn.origin == "manual" or self.maker(turn) != OWN_TRANSLATOR
            for turn in self.translations(word)
        )

    def is_left_to_machine(self, word: str) -> bool:
        return any(turn.origin == "machine" for turn in self.translations(word))

    def by_people(self, word: str) -> list[set[str]]:
        """The words of some of people's translations of turns that have this word."""
        turns = (turn for turn in self.translations(word) if turn.origin == "manual")
        return [set(words(turn.text, turn.language)) for turn in islice(turns, _SHOWN)]

    def _find_rendering(self, word: str, label: Label) -> Rendering | None:
        turns = (turn for turn in self.translations(word, label) if turn.origin == "machine")
        shown = [(turn, words_under(turn, label)) for turn in islice(turns, _SHOWN)]
        counts = Counter(one for _, said in shown for one in said if one[0].isalpha())
        linked = {part for one in self.word_table.get(word, ()) for part in one.split()}
        found = [
            one
            for one, count in counts.items()
            if count >= _USUAL * len(shown)
            and (one in linked or (not linked and Indel.normalized_similarity(one, word) >= _ALIKE))
        ]
        return Rendering(sorted(found, key=lambda w: (-counts[w], w)), shown) if shown else None

    def untranslated(self, translated: Collection[str]) -> Iterator[tuple[str, list[Turn]]]:
        """The words that nobody has given, the commonest first, and their turns.

        A name counts only in the `translated` concepts, whose names people are seen to translate.
        """

        def is_wanted(word: str, turn: Turn) -> bool:
            return not self.is_name(word, turn) or _is_within(word, turn, translated)

        for word, turns in sorted(self.source.by_word.items(), key=lambda w: (-len(w[1]), w[0])):
            is_lacking = word.isalpha() and len(word) > 1 and not self.is_given(word)
            if is_lacking and (plain := [turn for turn in turns if is_wanted(word, turn)]):
                yield word, plain

    def is_name(self, word: str, turn: Turn) -> bool:
        """By its capital or, where capitals tell nothing, by its concept."""
        if turn.text.lower() == turn.text or base_language(turn.language) in _CAPITAL_NOUNS:
            return _is_within(word, turn, self._copied)
        return word.capitalize() in turn.text[1:]


def _is_within(word: str, turn: Turn, concepts: Collection[str]) -> bool:
    inside = (turn.words_of(concept) for concept in turn.concepts if concept.name in concepts)
    return word in words(" ".join(inside), turn.language)
