"""One graph of phones for all the languages: their joint lexicon, and their class trigrams."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import count, permutations, product
from typing import NamedTuple

import kaldifst

from sluport.engines.speech.phones.grammar import ANYWHERE, END, UNKNOWN, Grammar, check_size
from sluport.engines.speech.phones.hmm import (
    FIRST_SPOKEN,
    GARBAGE,
    SILENCE,
    Arc,
    Fst,
    Integers,
    Topology,
    compiled,
    numbering,
)
from sluport.engines.speech.phones.lexicon import pronunciations
from sluport.engines.speech.pronunciation import pronounce
from sluport.schemas.acoustic import Phone

_PAUSE_COST = 0.7
# For a second sentence in one turn, beside what the first's end and its own start cost.
_SENTENCE_COST = 6.0
# For speech before or after a turn that is no part of it, such as someone else's.
_ASIDE_COST = 2.0


class Word(NamedTuple):
    language: str
    text: str


class SearchGraph(NamedTuple):
    """Frames in; out, the number of each word, counted from 1."""

    fst: Fst
    words: list[Word]


def search_graph(
    grammars: Mapping[str, Grammar], phones: Sequence[Phone], tying: Integers, penalty: float
) -> SearchGraph:
    """Each change of language costs `penalty`."""
    check_size(grammars)
    numbers, said = numbering(phones), dict[Word, list[tuple[int, ...]]]()
    for language, grammar in grammars.items():
        ways = pronunciations(grammar.lexicon.words, grammar.pairs(), language)
        everyday = zip(grammar.everyday, pronounce(grammar.everyday, language), strict=True)
        ways |= {text: [way] for text, way in everyday if way}
        said[Word(language, UNKNOWN)] = [(GARBAGE,)]
        for text, found in ways.items():
            said[Word(language, text)] = sorted({numbers(language, way) for way in found})
    labels = {word: label for label, word in enumerate(said, 1)}
    # Arcs with no word get labels of their own, so that the graph can be made deterministic.
    marks = 2 + max(len(grammar.lexicon.phrases) for grammar in grammars.values()) + len(grammars)
    words = compiled(*_word_arcs(grammars, labels, marks, penalty))
    arcs = list(_lexicon_arcs(list(said.values()), FIRST_SPOKEN + len(phones), marks))
    lexicon = compiled(arcs, [0])
    kaldifst.arcsort(lexicon, "olabel")
    kaldifst.arcsort(words, "ilabel")
    graph = kaldifst.compose(lexicon, words)
    kaldifst.determinize_star(graph)
    kaldifst.minimize_encoded(graph)
    return SearchGraph(Topology(tying, max(arc[2] for arc in arcs)).expand(graph), list(said))


def _word_arcs(
    grammars: Mapping[str, Grammar],
    labels: Mapping[Word, int],
    marks: int,
    penalty: float,
) -> tuple[list[Arc], list[int]]:
    states: dict[Hashable, int] = defaultdict(count(1).__next__)
    first_mark = len(labels) + 1
    to = {language: first_mark + marks - 1 - number for number, language in enumerate(grammars)}
    starts = {language: states[language, grammar.start] for language, grammar in grammars.items()}
    arcs: list[Arc] = [(0, start, to[language], 0, 0) for language, start in starts.items()]
    for language, grammar in grammars.items():
        for state, following, word, cost in grammar.arcs():
            step = states[language, state], states[language, following]
            if isinstance(word, int):
                arcs.append((*step, first_mark + word, 0, cost))
            elif label := labels.get(Word(language, word)):
                arcs.append((*step, label, label, cost))
    for language, start in starts.items():
        unknown, end = labels[Word(language, UNKNOWN)], states[language, END]
        arcs += [(edge, edge, unknown, unknown, _ASIDE_COST) for edge in (start, end)]
    for old, new in permutations(grammars, 2):
        arcs.append((states[old, ANYWHERE], states[new, ANYWHERE], to[new], 0, penalty))
    for old, new in product(grammars, repeat=2):
        cost = _SENTENCE_COST + penalty * (old != new)
        arcs.append((states[old, END], starts[new], to[new], 0, cost))
    return arcs, [states[language, END] for language in grammars]


def _lexicon_arcs(
    said: Sequence[Sequence[tuple[int, ...]]], phones: int, marks: int
) -> Iterator[Arc]:
    """Each word ends in a label that tells it from its homophones, and from longer words."""
    yield 0, 0, SILENCE + 1, 0, _PAUSE_COST
    for mark in range(1, marks + 1):
        yield 0, 0, phones + mark, len(said) + mark, 0
    states, homophones = count(1), Counter[tuple[int, ...]]()
    for label, ways in enumerate(said, 1):
        for way in ways:
            homophones[way] += 1
            state, output, cost = 0, label, math.log(len(ways)) / 2
            for phone in way:
                yield state, (state := next(states)), phone + 1, output, cost
                output, cost = 0, 0
            yield state, 0, phones + marks + homophones[way], 0, 0
