"""Tags with a weighted sum of the scores of a CRF, a network and, if there is one, an encoder."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sluport.engines.tagging.cnn.network import Network, Pieces
from sluport.engines.tagging.crf.features import Templates
from sluport.engines.tagging.crf.scoring import Crf
from sluport.engines.tagging.encoder_scores import EncoderScorer, Encoding
from sluport.engines.tagging.forward_backward import (
    Span,
    likely_spans,
    step_weights,
)
from sluport.engines.tagging.intents.classifier import IntentClassifier
from sluport.engines.tagging.intents.scores import probabilities, scope_scores
from sluport.engines.tagging.model import EnsembleModel, LayerModel
from sluport.engines.tagging.protocol import Ranking, Tagging
from sluport.engines.tagging.rows import Rows, batches
from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.tagging.weights import Floats
from sluport.schemas.turn import Concept, check_text, outer_first

_RANKED_INTENTS = 10
_WORD = itemgetter(0)
_TEXTS_AT_ONCE, _ENCODED_TEXTS_AT_ONCE = 4_096, 512


class _Place(NamedTuple):
    """Tokens of one of the texts: all of them, or those of the concept called `name`."""

    text: int
    first: int
    features: list[TokenFeatures]
    name: str = ""
    encoding: Encoding | None = None


class _Intent(NamedTuple):
    name: str | None = None
    confidence: float | None = None
    ranking: Ranking = ()
    scope_score: float | None = None


class Layer:
    """Finds the concepts that stand directly within a context: an intent, or another concept."""

    def __init__(
        self, model: EnsembleModel, layer: LayerModel, encoder: EncoderScorer | None
    ) -> None:
        nested = layer is model.inner
        self.names, self.contexts = layer.names, layer.contexts
        self._constants = constants = model.constants
        templates = Templates([*model.feature_sets, *["intent"] * nested])
        self._crfs = [Crf(crf, templates) for crf in layer.crfs]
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
        rows: Rows,
        likeliest: Sequence[str],
        contexts: Floats,
        encoded: Floats | None,
    ) -> list[Span]:
        """`likely_spans` of rows of one length, given the probability of each context."""
        scores, *others = [crf.scores(rows, likeliest) for crf in self._crfs]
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
        self._known = model.word_counts
        self._classifier = IntentClassifier(model.intents) if model.intents else None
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
        intents = [_Intent()] * len(texts)
        found: list[tuple[_Place, Span]] = []
        for batch, rows in _batches(places):
            if self._classifier:
                judged, spans = self._with_intents(self._classifier, batch, rows, with_confidence)
                for place, intent in zip(batch, judged, strict=True):
                    intents[place.text] = intent
                found += spans
            elif self._outer:
                no_intents = np.zeros((len(batch), 0), np.float32)
                found += self._within(self._outer, batch, rows, [""] * len(batch), no_intents)
        if self._inner:
            found += self._nested(self._inner, found)

        concepts: list[list[Concept]] = [[] for _ in texts]
        for (at, first, features, name, _), span in found:
            tokens = readings[at][0]
            last = first + len(features) - 1
            end = self._reader.end_of(tokens[last], texts[at])
            sureness = round(span.confidence(self._constants), 4) if with_confidence else None
            concepts[at].append(Concept(name, tokens[first].start, end, None, sureness))
        taggings, threshold = [], self._constants.scope_threshold or 0.0
        is_known = self._known.__contains__
        for (best, chance, ranking, score), each, (_, row) in zip(
            intents, concepts, readings, strict=True
        ):
            ordered = outer_first(each) if self._inner else tuple(each)
            familiar = sum(map(is_known, map(_WORD, row))) / len(row) if row else 1.0
            least = 0.0 if score is None else threshold
            is_out = score is not None and score < least
            taggings.append(Tagging(best, chance, ordered, ranking, score, is_out, familiar, least))
        return taggings

    def _with_intents(
        self, classifier: IntentClassifier, batch: Sequence[_Place], rows: Rows, ranked: bool
    ) -> tuple[Iterator[_Intent], list[tuple[_Place, Span]]]:
        """The intent of each text, and the outer concepts, which also bear on its scope."""
        margins, seen, unseen = classifier.margins(rows)
        encoded = None
        if self._encoder:
            encoded = np.array([place.encoding.intents for place in batch if place.encoding])
        constants, names, new = self._constants, classifier.names, np.add.reduce(unseen, 1)
        chances = probabilities(margins, seen, new, encoded, constants)
        likeliest = [names[best] for best in chances.argmax(1).tolist()]
        found = (
            list(self._within(self._outer, batch, rows, likeliest, chances)) if self._outer else []
        )

        scores: Sequence[float | None] = [None] * len(batch)
        if constants.scope_threshold is not None:
            by_token, left = unseen.tolist(), new.tolist()
            for _, (row, first, last, _, named, _) in found:
                left[row] -= constants.new_in_concept * named * sum(by_token[row][first:last])
            scoped = scope_scores(margins, seen, np.array(left), encoded, constants)
            for row in (scoped < constants.scope_threshold).nonzero()[0].tolist():
                # A long date or amount can drown the few words that make the request.
                features = batch[row].features
                if 0 < len(rest := [token for token in features if not token[3]]) < len(features):
                    own, known, others = classifier.margins(Rows.of([rest]))
                    theirs = None if encoded is None else encoded[row : row + 1]
                    (without,) = scope_scores(own, known, others.sum(1), theirs, constants)
                    scoped[row] = max(scoped[row], without)
            scores = _rounded(scoped)
        rankings: list[Ranking] = [()] * len(batch)
        if ranked:
            order = (-chances).argsort(1, kind="stable")[:, :_RANKED_INTENTS]
            tops = _rounded(np.take_along_axis(chances, order, 1))
            rankings = [
                tuple(zip(map(names.__getitem__, row), top, strict=True))
                for row, top in zip(order.tolist(), tops, strict=True)
            ]
        best = _rounded(np.maximum.reduce(chances, 1))
        return map(_Intent, likeliest, best, rankings, scores), found

    def _nested(
        self, inner: Layer, found: list[tuple[_Place, Span]]
    ) -> Iterator[tuple[_Place, Span]]:
        """The concepts inside those found, a level at a time, as deep as the corpus goes."""
        parents = inner.contexts
        for _ in range(1, self._depth):
            batches = _batches([place for place, _ in found if place.name in parents])
            found = []
            for batch, rows in batches:
                names = [place.name for place in batch]
                contexts = np.eye(len(parents), dtype=np.float32)[list(map(parents.index, names))]
                found += self._within(inner, batch, rows, names, contexts)
            yield from found

    def _within(
        self,
        layer: Layer,
        batch: Sequence[_Place],
        rows: Rows,
        likeliest: Sequence[str],
        contexts: Floats,
    ) -> Iterator[tuple[_Place, Span]]:
        encoded = None
        if self._encoder:
            vectors = [p.encoding.tokens[p.first :][: len(p.features)] for p in batch if p.encoding]
            encoded = self._encoder.scores(np.array(vectors), contexts, layer is self._inner)
        spans = layer.spans(rows, likeliest, contexts[:, : len(layer.contexts)], encoded)
        for span in spans:
            row, first, last, name, _, _ = span
            text, start, features, _, encoding = batch[row]
            found = _Place(text, start + first, features[first:last], layer.names[name], encoding)
            yield found, span


def _batches(places: Sequence[_Place]) -> Iterator[tuple[list[_Place], Rows]]:
    for batch, rows in batches([place.features for place in places]):
        yield [places[at] for at in batch], rows


def _rounded(values: Floats) -> Any:
    return values.astype(float).round(4).tolist()
