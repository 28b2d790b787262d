"""Phones as hidden Markov models of three states, and the best path through a graph of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import count, product
from typing import Any, NamedTuple

import kaldifst
import numpy as np
from kaldi_decoder import DecodableCtc, FasterDecoder, FasterDecoderOptions
from numpy.typing import NDArray

from sluport.engines.speech.phones.articulation import distance
from sluport.engines.speech.pronunciation import Phones
from sluport.schemas.acoustic import Phone

Fst = Any
Integers = NDArray[np.int64]
Scores = NDArray[np.float32]
# From a state, to a state, by an input and an output label, at a cost. Label 0 is no label.
Arc = tuple[int, int, int, int, float]
STATES = 3
# The first phones. Garbage stands for any speech, and so for a word that is not in the lexicon.
SILENCE, GARBAGE, FIRST_SPOKEN = 0, 1, 2


class Path(NamedTuple):
    # By frame: the phone, its state, and the phone before it.
    phones: Integers
    states: Integers
    lefts: Integers
    outputs: list[int]
    # Whether it reaches the graph's end.
    is_whole: bool = True


def compiled(arcs: Iterable[Arc], finals: Iterable[int]) -> Fst:
    """The first arc leaves the start."""
    lines = [*map("%d %d %d %d %.3f".__mod__, arcs), *map(str, finals)]
    return kaldifst.compile("\n".join(lines) + "\n")


def numbering(phones: Sequence[Phone]) -> Callable[[str, Phones], tuple[int, ...]]:
    """Gives the numbers of a language's phones. One that training never met takes the nearest's."""
    known: dict[str, dict[str, int]] = defaultdict(dict)
    for number, phone in enumerate(phones, FIRST_SPOKEN):
        known[phone.language][phone.phone] = number

    @cache
    def number_of(language: str, symbol: str) -> int:
        own = known[language]
        return own.get(symbol) or own[min(own, key=lambda other: distance(symbol, other))]

    return lambda language, symbols: tuple(number_of(language, symbol) for symbol in symbols)


class Topology:
    """`tying` gives the tied state of each phone, after each phone, in each of its states.

    In a graph of phones, a phone's label is one more than its number. Any higher label, up to
    `labels`, is passed over.
    """

    def __init__(self, tying: Integers, labels: int = 0) -> None:
        phones, _, states = np.indices(tying.shape)
        keys = np.stack([phones, states, tying], -1).reshape(-1, 3)
        # A frame's label tells the phone and its state, as well as the tied state that scores it.
        kinds, inputs = np.unique(keys, axis=0, return_inverse=True)
        self.phones, self.states, self.tied = kinds.T
        self._inputs, self._size, self._labels = inputs.reshape(tying.shape) + 1, len(tying), labels

    @cached_property
    def _fst(self) -> Fst:
        """State n is reached after phone n. Phones in contexts that are tied share their states."""
        numbers: dict[tuple[int, ...], int] = defaultdict(count(self._size).__next__)
        arcs: dict[Arc, None] = {}
        for left, phone in product(range(self._size), repeat=2):
            a, b, c = self._inputs[phone, left].tolist()
            first, middle, last = numbers[a, b, c], numbers[b, c], numbers[c,]
            arcs[left, first, a, phone + 1, 0] = None
            steps = [(first, first, a), (first, middle, b), (middle, middle, b), (middle, last, c)]
            # Three frames of 20 ms are longer than a quick phone, so the middle may be skipped.
            steps += [(first, last, c), (last, last, c), (last, phone, 0)]
            arcs |= {(*step, 0, 0): None for step in steps}
        passed = product(range(self._size), range(self._size + 1, self._labels + 1))
        arcs |= {(state, state, 0, label, 0): None for state, label in passed}
        kaldifst.arcsort(fst := compiled(arcs, range(self._size)), "olabel")
        return fst

    def expand(self, graph: Fst) -> Fst:
        """A graph of phones as a graph of frames."""
        kaldifst.arcsort(graph, "ilabel")
        return kaldifst.compose(self._fst, graph)

    def best_path(
        self, graph: Fst, scores: Scores, beam: float, active: int, barred: Sequence[int] = ()
    ) -> Path | None:
        """`scores` are by frame and tied state. If no path in the beam reaches the end, the
        best stops short of it."""
        by_label = scores[:, self.tied]
        by_label[:, np.isin(self.phones, barred)] = -1e6
        decoder = FasterDecoder(graph, FasterDecoderOptions(beam=beam, max_active=active))
        decodable = DecodableCtc(by_label)
        decoder.decode(decodable)
        is_found, lattice = decoder.get_best_path()
        if not is_found:
            return None
        _, labels, outputs, _ = kaldifst.get_linear_symbol_sequence(lattice)
        kinds = np.array(labels, np.int64) - 1
        path = path_of(self.phones[kinds], self.states[kinds])
        return path._replace(outputs=outputs, is_whole=decoder.reached_final())


def path_of(phones: Integers, states: Integers) -> Path:
    begins = (states == 0) & (np.diff(states, prepend=-1) != 0)
    lefts = np.concatenate([[SILENCE], phones[begins]])[np.cumsum(begins) - 1]
    return Path(phones, states, lefts, [])
