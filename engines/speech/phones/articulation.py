"""How phones are made, from PanPhon's table of articulatory features."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What espeak-ng writes and the table lacks, or has as another sound: its ɐ is a front vowel.
_PLAINER = str.maketrans({"ɚ": "əɹ", "ɝ": "ɜɹ", "ᵻ": "ɨ", "g": "ɡ", "ɐ": "ʌ"})
# Each language's transcribers mark these in their own way, so they count for little.
_LOOSE = {"long": 0.05, "tense": 0.1}
_WEIGHT = 0.25


@cache
def _table() -> Any:
    from panphon import FeatureTable

    return FeatureTable()


def feature_names() -> list[str]:
    return list(_table().names)


@cache
def features(phone: str) -> NDArray[np.float64]:
    """Of its first and its last segment, which differ in a diphthong or an affricate: 1 where it
    has a feature, -1 where it lacks it, and 0 where the feature does not apply."""
    segments = _table().word_to_vector_list(phone.translate(_PLAINER), numeric=True)
    return np.array([segments[0], segments[-1]] if segments else [[0] * len(_table().names)] * 2)


@cache
def _weights() -> NDArray[np.float64]:
    major = dict.fromkeys(("syl", "son", "cons", "nas"), 1.0) | {"cont": 0.5, "voi": 0.5}
    return np.array([(major | _LOOSE).get(name, _WEIGHT) for name in feature_names()])


@cache
def distance(first: str, second: str) -> float:
    """The weight of the features in which they differ. A change of height or place is 0.25."""
    apart = abs(features(first) - features(second)).mean(axis=0) / 2 @ _weights()
    # The table gives some different phones the same features.
    return float(apart) + 0.01 * (first != second)
