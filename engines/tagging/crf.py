"""The default tagger: an intent classifier, and a CRF that is applied again inside concepts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sluport.engines.tagging import advice
from sluport.engines.tagging.chain import (
    Lattice,
    Span,
    forward_backward,
    likely_spans,
    step_weights,
)
from sluport.engines.tagging.features import Templates
from sluport.engines.tagging.intents import IntentClassifier
from sluport.engines.tagging.network import Network, Pieces
from sluport.engines.tagging.reading import Cell, Reader
from sluport.engines.tagging.tagger import Tagging
from sluport.engines.tagging.weights import Floats, Weights
from sluport.schemas.turn import Concept, check_text, outer_first

# How far the CRF's scores are trusted on their own, and theirs and the network's together.
_CRF_ALONE, _CRF_TRUST, _NETWORK_TRUST = 8.0, 1.5, 0.7
# Models are too sure that a word that they do not know is outside every concept.
_OUTSIDE_PENALTY = 0.3
# How much they overrate concepts after manual turns that hold more of them than the corpus does.
_WARINESS_PER_EXCESS = 2.0
# Batches that fit the processor's cache are the quickest.
_TOKENS_AT_ONCE = 256
_TEXTS_AT_ONCE, _ADVISED_TEXTS_AT_ONCE = 4_096, 512


class _Place(NamedTuple):
    """Tokens of one of the texts: all of them, or those of the concept called `name`."""

    text: int
    first: int
    cells: list[Cell]
    name: str = ""
    impression: advice.Impression | None = None


class Layer:
    """Finds the concepts that stand directly within a context: an intent, or another concept."""

    def __init__(self, model: dict[str, Any], nested: bool, adviser: advice.Adviser | None) -> None:
        stored = model["inner" if nested else "outer"]
        self.names: list[str] = stored["names"]
        self.contexts: list[str] = stored["contexts"]
        self._templates = Templates([*model["features"], "intent"] if nested else model["features"])
        self._states = Weights(**stored["states"])
        # The CRF has one inside label for all concepts; the chain has one for each.
        self._shared = np.minimum(np.arange(1 + 2 * len(self.names)), len(self.names) + 1)
        self._wariness = 0.0 if nested else _WARINESS_PER_EXCESS * model["excess"]
        self._network = None
        self._trust = _CRF_TRUST if "network" in stored else _CRF_ALONE
        transitions = self._trust * stored["transitions"][np.ix_(self._shared, self._shared)]
        if "network" in stored:
            pieces = Pieces(model["features"], model["counts"])
            self._network = Network(stored["network"], stored["pieces"], pieces)
            transitions += _NETWORK_TRUST * stored["network"]["transitions"]
        if adviser:
            transitions = advice.weigh(transitions, adviser.transitions(nested))
        self._steps = step_weights(transitions)

    def spans(
        self,
        rows: Sequence[Sequence[Cell]],
        likeliest: Sequence[str],
        contexts: Floats,
        advised: Floats | None,
    ) -> list[Span]:
        """`likely_spans` of rows of one length, given the probability of each context."""
        keys = self._templates.keys(rows, likeliest)
        scores = self._states.sums(keys).take(self._shared, axis=2)
        scores *= self._trust
        if self._network:
            scores += _NETWORK_TRUST * self._network.scores(rows, contexts)
        scores[:, :, 0] -= _OUTSIDE_PENALTY
        if advised is not None:
            scores = advice.weigh(scores, advised)
        scores[:, :, 0] += self._wariness
        # The added axis keeps the rows' products apart, so rounding cannot depend on the batch.
        by_token = np.ascontiguousarray(scores.transpose(1, 0, 2))[:, :, None]
        lattice = forward_backward(by_token, self._steps)
        return likely_spans(Lattice(*(part[:, :, 0] for part in lattice)), self._steps)


class CrfTagger:
    """Built from what `train_tagger` stores."""

    def __init__(self, stored: dict[str, Any], adviser: advice.Adviser | None = None) -> None:
        self._adviser = adviser
        self._reader = Reader(**stored["reader"])
        self.language = self._reader.language
        self._intents: list[str] = stored["intents"]
        self._classifier = None
        if self._intents:
            weights = Weights(**stored["intent_weights"])
            self._classifier = IntentClassifier(weights, stored["intent_bias"])
        self._outer = Layer(stored, False, adviser)
        self._inner = Layer(stored, True, adviser) if "inner" in stored else None
        self._depth: int = stored["depth"]

    def tag(self, texts: Sequence[str], confidence: bool = False) -> list[Tagging]:
        step = _ADVISED_TEXTS_AT_ONCE if self._adviser else _TEXTS_AT_ONCE
        starts = range(0, len(texts), step)
        parts = (self._tag(texts[at : at + step], confidence) for at in starts)
        return [tagging for part in parts for tagging in part]

    def _tag(self, texts: Sequence[str], with_confidence: bool) -> list[Tagging]:
        for text in texts:
            check_text(text)
        readings = [self._reader.read(text) for text in texts]
        places = [_Place(at, 0, cells) for at, (_, cells) in enumerate(readings) if cells]
        if self._adviser:
            read = zip(places, self._adviser.read([place.cells for place in places]), strict=True)
            places = [place._replace(impression=impression) for place, impression in read]
        intents: list[tuple[str | None, float | None]] = [(None, None)] * len(texts)
        found: list[tuple[_Place, float]] = []
        for batch in _batches(places):
            rows = [place.cells for place in batch]
            likeliest, chances = [""] * len(rows), np.zeros((len(rows), 0), np.float32)
            if self._classifier:
                chances = self._classifier.probabilities(rows)
                if advised := [place.impression.intents for place in batch if place.impression]:
                    chances = advice.weigh_intents(chances, advised)
                likeliest = [self._intents[at] for at in chances.argmax(1).tolist()]
                for place, intent, top in zip(
                    batch, likeliest, chances.max(1).tolist(), strict=True
                ):
                    intents[place.text] = (intent, round(top, 4))
            found += self._within(self._outer, batch, likeliest, chances)
        found += self._nested(found)

        concepts: list[list[Concept]] = [[] for _ in texts]
        for (at, first, cells, name, _), confidence in found:
            tokens = readings[at][0]
            last = first + len(cells) - 1
            end = self._reader.end_of(tokens[last], texts[at])
            trust = round(confidence, 4) if with_confidence else None
            concepts[at].append(Concept(name, tokens[first].start, end, None, trust))
        return [
            Tagging(*intent, outer_first(each) if self._inner else tuple(each))
            for intent, each in zip(intents, concepts, strict=True)
        ]

    def _nested(self, found: list[tuple[_Place, float]]) -> Iterator[tuple[_Place, float]]:
        """The concepts inside those found, a level at a time, as deep as the corpus goes."""
        if self._inner is None:
            return
        parents = self._inner.contexts
        for _ in range(1, self._depth):
            batches = _batches([place for place, _ in found if place.name in parents])
            found = []
            for batch in batches:
                names = [place.name for place in batch]
                contexts = np.eye(len(parents), dtype=np.float32)[list(map(parents.index, names))]
                found += self._within(self._inner, batch, names, contexts)
            yield from found

    def _within(
        self, layer: Layer, batch: Sequence[_Place], likeliest: Sequence[str], contexts: Floats
    ) -> Iterator[tuple[_Place, float]]:
        advised = None
        if self._adviser:
            vectors = [
                p.impression.tokens[p.first :][: len(p.cells)] for p in batch if p.impression
            ]
            advised = self._adviser.scores(np.array(vectors), contexts, layer is self._inner)
        rows = [place.cells for place in batch]
        spans = layer.spans(rows, likeliest, contexts[:, : len(layer.contexts)], advised)
        for row, first, last, name, confidence in spans:
            text, start, cells, _, impression = batch[row]
            found = _Place(text, start + first, cells[first:last], layer.names[name], impression)
            yield found, confidence


def _batches(places: Sequence[_Place]) -> Iterator[list[_Place]]:
    """Places of one length at a time, so that nothing is padded."""
    groups = defaultdict(list)
    for place in places:
        groups[len(place.cells)].append(place)
    for length, group in groups.items():
        size = _TOKENS_AT_ONCE // length + 1
        yield from (group[at : at + size] for at in range(0, len(group), size))
