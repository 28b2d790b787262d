"""A model's class trigrams, as a graph to search and as a source of sentences to speak."""

import math
import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from sluport.engines.ngrams.arpa import BEGIN_WORD, END_WORD, UNKNOWN_WORD, Order, read_arpa
from sluport.engines.ngrams.automaton import build_automaton
from sluport.engines.speech.language_model import LanguageModel
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.speech.training import class_symbol
from sluport.engines.speech.words import spoken_words
from sluport.engines.text.vocabulary import common_words
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_GRAPH_NGRAMS, MAX_GRAPH_WORDS
from sluport.schemas.speech import CLASSES_ARPA, WORDS_ARPA

# The states that join one language's grammar to another's: that of no context, and a turn's end.
ANYWHERE, END = 0, "end"
UNKNOWN = "<unk>"
# An arc has a word, or else a number that keeps it apart from the other arcs of its state.
WordArc = tuple[Hashable, Hashable, str | int, float]
_LONGEST_SENTENCE = 40
_EVERYDAY_WORDS = 10_000
# In many scripts, such as Hindi's, vowels are marks.
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
# For a word that never followed the one before it, in a corpus that is wholly predictable.
_SURPRISE = 6.0


def _read(path: Path) -> tuple[list[str], list[Order]]:
    with path.open("rb") as file:
        vocabulary, orders = read_arpa(file)
    return [word.decode(errors="surrogatepass") for word in vocabulary], orders


class Grammar:
    def __init__(self, model: LanguageModel, language: str) -> None:
        self._language = language
        self._folder, self.lexicon = model.folder, model.lexicon
        self._vocabulary, orders = _read(model.folder / CLASSES_ARPA)
        self._automaton = build_automaton(orders, len(self._vocabulary))
        self._classes = {class_symbol(n): n for n in range(len(self.lexicon.phrases))}
        self.start = int(self._automaton.following[BEGIN_WORD])

    @property
    def ngrams(self) -> int:
        """Each word of a class's phrase counts as one, since it too is an arc."""
        phrases = (phrase for one in self.lexicon.phrases for phrase in one)
        return len(self._automaton.words) + sum(len(phrase.split()) for phrase in phrases)

    @cached_property
    def everyday(self) -> dict[str, float]:
        """The commonest words of the language that the corpus lacks, with their shares."""
        # By Zipf's law, a word's frequency falls with its rank.
        found = {
            word: 1 / (rank + 10)
            for word, rank in islice(common_words(self._language).items(), _EVERYDAY_WORDS)
            if _LETTERS.fullmatch(word)
            if word not in self.lexicon.words and spoken_words(word) == [word]
        }
        total = sum(found.values())
        return {word: frequency / total for word, frequency in found.items()}

    def pairs(self) -> list[tuple[str, str]]:
        """The words that follow one another."""
        vocabulary, orders = _read(self._folder / WORDS_ARPA)
        return [(vocabulary[a], vocabulary[b]) for order in orders[1:2] for a, b in order.words]

    def arcs(self) -> Iterator[WordArc]:
        """Costs are negative natural logarithms."""
        automaton, ln10 = self._automaton, math.log(10)
        costs = (-ln10 * automaton.scores).tolist()
        columns = (automaton.contexts, automaton.words, automaton.following)
        for state, number, following, cost in zip(
            *map(np.ndarray.tolist, columns), costs, strict=True
        ):
            word = self._vocabulary[number]
            if number == END_WORD:
                yield state, END, 1, cost
            elif word in self._classes:
                # Its phrases stand once, so the word before a class is forgotten after it.
                yield state, (word,), 2 + self._classes[word], cost
                if state == ANYWHERE:
                    yield from self._phrase_arcs(word, following)
            elif number != BEGIN_WORD:
                yield state, following, word, cost
        surprise = _SURPRISE * self.lexicon.predictability
        for state, shorter in list(enumerate(automaton.shorter.tolist()))[1:]:
            cost = -ln10 * automaton.backoffs[state] + surprise * (shorter == ANYWHERE)
            yield state, shorter, 0, cost
        # Words that are known only inside concepts, or from logs, share what one rare word gets.
        others = sorted(self.lexicon.words.keys() - self._vocabulary)
        for word in others:
            yield ANYWHERE, ANYWHERE, word, costs[UNKNOWN_WORD] + math.log(len(others))
        # As in rescoring, unknown words as a whole get as much as that for each known word.
        unknown = costs[UNKNOWN_WORD] - math.log(len(self._vocabulary))
        for word, share in self.everyday.items():
            yield ANYWHERE, ANYWHERE, word, unknown - math.log(share)

    def _phrase_arcs(self, symbol: str, following: int) -> Iterator[WordArc]:
        phrases = {
            (symbol, *p.split()): n for p, n in self.lexicon.phrases[self._classes[symbol]].items()
        }
        through: dict[tuple[str, ...], float] = defaultdict(float)
        for phrase, count in phrases.items():
            for end in range(len(phrase)):
                through[phrase[: end + 1]] += count
        for begun, count in through.items():
            if before := begun[:-1]:
                yield before, begun, begun[-1], math.log(through[before] / count)
            if begun in phrases:
                yield begun, following, 0, math.log(count / phrases[begun])

    def sentences(self, seed: str) -> Iterator[list[str]]:
        """Endless turns like the corpus's: every three words or concepts in a row stand in it."""
        automaton, chance = self._automaton, random.Random(seed)
        arcs = defaultdict(list)
        for arc, state in enumerate(automaton.contexts.tolist()):
            if automaton.words[arc] >= END_WORD:
                arcs[state].append(arc)
        while True:
            words: list[str] = []
            state = self.start
            while len(words) < _LONGEST_SENTENCE:
                while state not in arcs:
                    state = int(automaton.shorter[state])
                (arc,) = chance.choices(arcs[state], list(10 ** automaton.scores[arcs[state]]))
                if automaton.words[arc] == END_WORD:
                    break
                word, state = self._vocabulary[automaton.words[arc]], int(automaton.following[arc])
                # Every phrase alike, so that rare names are heard too.
                phrases = (
                    self.lexicon.phrases[self._classes[word]] if word in self._classes else [word]
                )
                words += chance.choice(list(phrases)).split()
            yield words


def check_size(grammars: Mapping[str, Grammar]) -> None:
    """Refuses those whose one graph would take too much time and memory to make."""
    for what, size, most in (
        ("words", sum(len(one.lexicon.words) for one in grammars.values()), MAX_GRAPH_WORDS),
        ("n-grams", sum(one.ngrams for one in grammars.values()), MAX_GRAPH_NGRAMS),
    ):
        if size > most:
            cause = f"the graph for {', '.join(grammars)} would have {size:,} {what}"
            fewer = "load fewer languages" if len(grammars) > 1 else "shorten the concepts' lists"
            raise UserError(f"{cause}, over the limit of {most:,}", f"{fewer}, or use Whisper")


def grammars_of(rescorer: Rescorer) -> dict[str, Grammar]:
    models = zip(rescorer.languages, rescorer.language_models, strict=True)
    return {language: Grammar(model, language) for language, model in models}
