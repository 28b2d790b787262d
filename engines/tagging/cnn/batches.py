"""What the network is shown: in each pass, a new sample of the rows in new words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np

from sluport.engines.tagging.cnn.network import TokenInput, token_inputs
from sluport.engines.tagging.dataset import Dataset, Kind
from sluport.engines.tagging.reading import Reader
from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.tagging.weights import Ints

# For a source word, the tokens of each translation that people gave it, and how often they did.
Translations = Mapping[str, Sequence[tuple[Sequence[TokenFeatures], int]]]

NO_CONTEXT = -1
_BATCH_TOKENS = 448
# How much of each `Kind` of text a pass takes, where there is a source corpus.
_SHARES = np.array([1.0, 0.5, 0.7])
# So many source words are translated. The rest teach names, loans and cognates.
_TRANSLATED = 0.7


def read_translations(dictionary: Mapping[str, Mapping[str, int]], reader: Reader) -> Translations:
    """Marks are left out: the tagger reads them as surface features, and not as words."""
    reader = replace(reader, finds_values=False)
    return {
        word: [
            (reader.read(translation)[1], times)
            for translation, times in sorted(translations.items())
            if any(map(str.isalnum, translation))
        ]
        for word, translations in dictionary.items()
    }


class Batch(NamedTuple):
    """Rows of one length: `tokens`, as numbers of token_inputs, and `labels` by row and token."""

    tokens: Ints
    labels: Ints
    contexts: Ints
    kinds: Ints


class Runs:
    """Runs of items that are stored end to end, and have these `sizes`."""

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.starts = sizes.cumsum() - sizes

    def places(self, runs: Ints) -> Ints:
        """Where the items of the given runs are."""
        sizes = self.sizes[runs]
        ends = sizes.cumsum()
        places: Ints = (self.starts[runs] + sizes - ends).repeat(sizes) + np.arange(sizes.sum())
        return places


class Batches:
    """The translator gives each source word its one best translation. Here each is drawn anew
    from all that people gave it, so that their other words for a thing are learnt as well.

    A translation is read on its own: of the source word's surface features, it has only its place
    in a value.
    """

    def __init__(self, dataset: Dataset, translations: Translations) -> None:
        rows = dataset.rows
        numbers: defaultdict[TokenInput, int] = defaultdict(count().__next__)
        self.names, self.contexts = len(dataset.names), len(dataset.contexts)
        self._rows = Runs(np.array([len(row.features) for row in rows]))
        self._tokens = np.array(
            [numbers[each] for row in rows for each in token_inputs(row.features)]
        )
        self._labels = np.array([label for row in rows for label in row.labels])
        self.outside_share = float((self._labels == 0).mean())
        self._kinds = np.array([row.kind for row in rows])
        self._contexts = np.array([NO_CONTEXT if r.context is None else r.context for r in rows])
        self._shares = _SHARES[self._kinds] if Kind.SOURCE in self._kinds else np.ones(len(rows))

        # The first wordings are the tokens themselves, so that a token's number is its wording's.
        wordings = [[number] for number in range(len(numbers))]
        choices = []
        for number, ((word, *_, place), _) in enumerate(list(numbers)):
            own = []
            for features, times in translations.get(word, ()):
                own += [len(wordings)] * times
                placed = [(*token[:3], token[3] or place) for token in features]
                wordings.append([numbers[each] for each in token_inputs(placed)])
            choices.append(own or [number])
        self._choice_runs, self._choices = _joined(choices)
        self._wording_runs, self._wordings = _joined(wordings)
        self.token_inputs = list(numbers)

    def draw(self, random: np.random.Generator) -> list[Batch]:
        """One pass, shuffled."""
        rows = random.permutation((random.random(len(self._shares)) < self._shares).nonzero()[0])
        runs, tokens, labels = self._reworded(rows, random)
        batches = []
        for length in np.unique(runs.sizes).tolist():
            group = (runs.sizes == length).nonzero()[0]
            parts = min(len(group), ceil(len(group) * length / _BATCH_TOKENS))
            for part in np.array_split(group, parts):
                at, given = runs.starts[part, None] + np.arange(length), rows[part]
                batches.append(
                    Batch(tokens[at], labels[at], self._contexts[given], self._kinds[given])
                )
        return [batches[at] for at in random.permutation(len(batches))]

    def _reworded(self, rows: Ints, random: np.random.Generator) -> tuple[Runs, Ints, Ints]:
        """The rows, their tokens and their labels, with most source words translated."""
        places, sizes = self._rows.places(rows), self._rows.sizes[rows]
        wordings, labels = self._tokens[places], self._labels[places]
        is_source = (self._kinds[rows] == Kind.SOURCE).repeat(sizes)
        changed = is_source & (random.random(len(places)) < _TRANSLATED)
        words, choices = wordings[changed], self._choice_runs
        drawn = choices.starts[words] + random.integers(choices.sizes[words])
        wordings[changed] = self._choices[drawn]

        grown = Runs(self._wording_runs.sizes[wordings])
        # Of several tokens for one word, only the first can begin a concept.
        begins = (labels > 0) & (labels <= self.names)
        spread = (labels + begins * self.names).repeat(grown.sizes)
        spread[grown.starts] = labels
        tokens = self._wordings[self._wording_runs.places(wordings)]
        return Runs(np.add.reduceat(grown.sizes, Runs(sizes).starts)), tokens, spread


def _joined(runs: Sequence[Sequence[int]]) -> tuple[Runs, Ints]:
    return Runs(np.array(list(map(len, runs)))), np.array([item for run in runs for item in run])
