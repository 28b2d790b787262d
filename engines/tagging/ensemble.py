"""Tags with a weighted sum of the scores of a CRF, a network and, if there is one, an encoder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sluport.engines.tagging.cnn.network import Network, Pieces
from sluport.engines.tagging.crf.features import Templates
from sluport.engines.tagging.encoder_scores import EncoderScorer, Encoding
from sluport.engines.tagging.forward_backward import (
    Span,
    likely_spans,
    step_weights,
)
from sluport.engines.tagging.intents.classifier import IntentClassifier
from sluport.engines.tagging.model import EnsembleModel, LayerModel
from sluport.engines.tagging.protocol import Tagging
from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.tagging.weights import Floats, Weights
from sluport.schemas.turn import Concept, check_text, outer_first

# Batches that fit the processor's cache are the quickest.
_TOKENS_AT_ONCE = 256
_RANKED_INTENTS = 10
_TEXTS_AT_ONCE, _ENCODED_TEXTS_AT_ONCE = 4_096, 512


class _Place(NamedTuple):
    """Tokens of one of the texts: all of them, or those of the concept called `name`."""

    text: int
    first: int
    features: list[TokenFeatures]
    name: str = ""
    encoding: Encoding | None = None


class Layer:
    """Finds the concepts that stand directly within a context: an intent, or another concept."""

    def __init__(
        self, model: EnsembleModel, layer: LayerModel, encoder: EncoderScorer | None
    ) -> None:
        nested = layer is model.inner
        self.names, self.contexts = layer.names, layer.contexts
        self._constants = constants = model.constants
        self._templates = Templates([*model.feature_sets, *["intent"] * nested])
        self._crfs = [(Weights(crf.states), crf.labels) for crf in layer.crfs]
        self._outside_bias = 0.0 if nested else constants.outside_bias_per_excess * model.excess
        self._network = None
        weight = constants.crf_weight if layer.cnn else constants.crf_alone_weight
        self._crf_weight = weight / len(layer.crfs)
        each = [crf.transitions[np.ix_(crf.labels, crf.labels)] for crf in layer.crfs]
        transitions = self._crf_weight * np.add.reduce(each)
        if layer.cnn:
            pieces = Pieces(model.feature_sets, model.word_counts, constants.surface_weight)
            self._network = Network(layer.cnn, pieces)
            transitions += constants.cnn_weight * layer.cnn.layers["transitions"]
        if encoder:
            transitions = self._with_encoder(transitions, encoder.transitions(nested))
        self._steps = step_weights(transitions)

    def _with_encoder(self, own: Floats, encoded: Floats) -> Floats:
        return self._constants.own_weight * own + self._constants.encoder_weight * encoded

    def spans(
        self,
        rows: Sequence[Sequence[TokenFeatures]],
        likeliest: Sequence[str],
        contexts: Floats,
        encoded: Floats | None,
    ) -> list[Span]:
        """`likely_spans` of rows of one length, given the probability of each context."""
        keys = self._templates.keys(rows, likeliest)
        scores, *others = [states.sums(keys).take(labels, 2) for states, labels in self._crfs]
        for other in others:
            scores += other
        scores *= self._crf_weight
        if self._network:
            scores += self._constants.cnn_weight * self._network.scores(rows, contexts)
        scores[:, :, 0] -= self._constants.outside_penalty
        if encoded is not None:
            scores = self._with_encoder(scores, encoded)
        scores[:, :, 0] += self._outside_bias
        return likely_spans(scores, self._steps, self._constants)


class Ensemble:
    """The `Tagger` of a stored model: the intent, then the concepts, then those inside them."""

    def __init__(self, model: EnsembleModel, encoder: EncoderScorer | None = None) -> None:
        self._encoder, self._constants = encoder, model.constants
        self._reader, self._depth = model.reader, model.depth
        self.language = model.reader.language
        sharpness = model.constants.intent_sharpness
        self._classifier = IntentClassifier(model.intents, sharpness) if model.intents else None
        self._outer = Layer(model, model.outer, encoder) if model.outer.names else None
        self._inner = Layer(model, model.inner, encoder) if model.inner else None

    def tag(self, texts: Sequence[str], confidence: bool = False) -> list[Tagging]:
        step = _ENCODED_TEXTS_AT_ONCE if self._encoder else _TEXTS_AT_ONCE
        taggings = []
        for at in range(0, len(texts), step):
            taggings += self._tag(texts[at : at + step], confidence)
        return taggings

    def _tag(self, texts: Sequence[str], with_confidence: bool) -> list[Tagging]:
        for text in texts:
            check_text(text)
        readings = [self._reader.read(text) for text in texts]
        places = [_Place(at, 0, features) for at, (_, features) in enumerate(readings) if features]
        if self._encoder:
            read = self._encoder.read([place.features for place in places])
            places = [p._replace(encoding=each) for p, each in zip(places, read, strict=True)]
        intents: list[tuple[str | None, float | None]] = [(None, None)] * len(texts)
        rankings: list[tuple[tuple[str, float], ...]] = [()] * len(texts)
        found: list[tuple[_Place, float]] = []
        for batch in _batches(places):
            rows = [place.features for place in batch]
            if self._classifier:
                chances = self._classifier.probabilities(rows)
                if self._encoder:
                    encoded = [place.encoding.intents for place in batch if place.encoding]
                    chances = self._weigh_intents(chances, encoded)
                likeliest = []
                for row, best in enumerate(chances.argmax(1).tolist()):
                    likeliest.append(intent := self._classifier.names[best])
                    intents[batch[row].text] = (intent, round(chances.item(row, best), 4))
                    if with_confidence:
                        order = (-chances[row]).argsort(kind="stable")[:_RANKED_INTENTS].tolist()
                        rankings[batch[row].text] = tuple(
                            (self._classifier.names[at], round(chances.item(row, at), 4))
                            for at in order
                        )
            else:
                likeliest, chances = [""] * len(rows), np.zeros((len(rows), 0), np.float32)
            if self._outer:
                found += self._within(self._outer, batch, likeliest, chances)
        if self._inner:
            found += self._nested(self._inner, found)

        concepts: list[list[Concept]] = [[] for _ in texts]
        for (at, first, features, name, _), confidence in found:
            tokens = readings[at][0]
            last = first + len(features) - 1
            end = self._reader.end_of(tokens[last], texts[at])
            sureness = round(confidence, 4) if with_confidence else None
            concepts[at].append(Concept(name, tokens[first].start, end, None, sureness))
        return [
            Tagging(*intent, outer_first(each) if self._inner else tuple(each), ranking)
            for intent, each, ranking in zip(intents, concepts, rankings, strict=True)
        ]

    def _weigh_intents(self, own: Floats, encoded: Sequence[Floats]) -> Floats:
        """Probabilities by row and intent, from the classifier's own and the encoder's scores."""
        scores = self._constants.own_intent_weight * np.log(own + 1e-30)
        scores += self._constants.encoder_intent_weight * np.array(encoded)
        odds: Floats = np.exp(scores - scores.max(1, keepdims=True))
        odds /= odds.sum(1, keepdims=True)
        return odds

    def _nested(
        self, inner: Layer, found: list[tuple[_Place, float]]
    ) -> Iterator[tuple[_Place, float]]:
        """The concepts inside those found, a level at a time, as deep as the corpus goes."""
        parents = inner.contexts
        for _ in range(1, self._depth):
            batches = _batches([place for place, _ in found if place.name in parents])
            found = []
            for batch in batches:
                names = [place.name for place in batch]
                contexts = np.eye(len(parents), dtype=np.float32)[list(map(parents.index, names))]
                found += self._within(inner, batch, names, contexts)
            yield from found

    def _within(
        self, layer: Layer, batch: Sequence[_Place], likeliest: Sequence[str], contexts: Floats
    ) -> Iterator[tuple[_Place, float]]:
        encoded = None
        if self._encoder:
            vectors = [p.encoding.tokens[p.first :][: len(p.features)] for p in batch if p.encoding]
            encoded = self._encoder.scores(np.array(vectors), contexts, layer is self._inner)
        rows = [place.features for place in batch]
        spans = layer.spans(rows, likeliest, contexts[:, : len(layer.contexts)], encoded)
        for row, first, last, name, confidence in spans:
            text, start, features, _, encoding = batch[row]
            found = _Place(text, start + first, features[first:last], layer.names[name], encoding)
            yield found, confidence


def _batches(places: Sequence[_Place]) -> Iterator[list[_Place]]:
    """Places of one length at a time, so that nothing is padded."""
    groups = defaultdict(list)
    for place in places:
        groups[len(place.features)].append(place)
    for length, group in groups.items():
        size = _TOKENS_AT_ONCE // length + 1
        for at in range(0, len(group), size):
            yield group[at : at + size]
