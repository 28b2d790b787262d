"""A CRF's scores of each token's labels."""

from collections.abc import Iterable, Sequence

import numpy as np

from sluport.engines.tagging.crf.features import Templates
from sluport.engines.tagging.model import CrfModel
from sluport.engines.tagging.rows import Rows
from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.tagging.weights import Floats, Ints, Weights

# For fewer rows, tables cost more than they save.
_MANY_ROWS = 8


class Crf:
    def __init__(self, model: CrfModel, templates: Templates) -> None:
        self._weights, self._labels = Weights(model.states), model.labels
        self._templates = templates

    def scores(self, rows: Rows, contexts: Iterable[str]) -> Floats:
        """By row, token and label of the ensemble."""
        weights, templates = self._weights, self._templates
        if len(rows.features) < _MANY_ROWS:
            return weights.sums(templates.keys(rows.features, contexts)).take(self._labels, 2)
        found = np.empty((templates.size, *rows.numbers.shape), np.int32)
        found[templates.joint] = weights.find(templates.joint_keys(rows, contexts))
        found[templates.single] = rows.table(self._find_singles).take(templates.single_places(rows))
        return weights.add(found).take(self._labels, 2)

    def _find_singles(self, tokens: Sequence[TokenFeatures]) -> Ints:
        return self._weights.find(self._templates.single_keys(tokens))
