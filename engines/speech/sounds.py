"""How alike words sound: by their phones, or roughly by their letters."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from sluport.engines.speech.pronunciation import can_pronounce, pronounce
from sluport.engines.speech.words import spoken_words
from sluport.engines.values.atoms import plain

# Letters that are easily heard as one another, in the Latin and Cyrillic scripts.
_KINDS = ("aeiouy", "bp", "dt", "cgkq", "fvw", "sxzj", "mn", "lr")
_CYRILLIC_KINDS = ("аеиоуыэюяі", "бп", "дт", "гкх", "вф", "жзсцчшщ", "мн", "лр")
_BY_KIND = {ord(letter): kind[0] for kind in _KINDS + _CYRILLIC_KINDS for letter in kind}
# The phones of the IPA that differ too little to tell words apart in a recogniser's errors,
_VARIANTS = ("aɐɑæ", "eɛ", "iɪɨᵻj", "oɔɒ", "uʊʉɯw", "yʏɥ", "əʌɜɘɚøœɵɤ", "rɾɹʁʀɽɻ", "lɫɭʎɬ", "nŋɲɳɴ")
_MORE_VARIANTS = ("bβ", "dɖ", "tʈ", "gɡɟɣ", "kcq", "vʋ", "ʃʂɕ", "ʒʐʑʝ", "xχç", "hɦħʔʕ")
_BY_VARIANT = {ord(phone): same[0] for same in _VARIANTS + _MORE_VARIANTS for phone in same}
# and those that are easily heard as one another.
_PHONE_KINDS = ("aeiouyə", "bp", "dt", "gk", "fvθðɸ", "szʃʒ", "mn", "lr", "hx")
_BY_PHONE_KIND = {ord(phone): kind[0] for kind in _PHONE_KINDS for phone in kind}


class Sounds:
    """A language's words with one character for each sound: phones, if it can be pronounced."""

    def __init__(self, language: str) -> None:
        self._language, self._has_phones = language, can_pronounce(language)

    def of(self, words: Sequence[str]) -> list[str]:
        if not self._has_phones:
            return list(map(sound, words))
        # Digits stay as they are: there are many ways to read them.
        lines = ["" if any(map(str.isdecimal, word)) else word for word in words]
        read = zip(words, pronounce(lines, self._language), strict=True)
        return [_broad("".join(phones)) or sound(word) for word, phones in read]

    def kinds(self, sounds: str) -> str:
        return sounds.translate(_BY_PHONE_KIND if self._has_phones else _BY_KIND)


def _broad(phones: str) -> str:
    """Without marks of length and the like."""
    parts = unicodedata.normalize("NFD", phones.translate(_BY_VARIANT))
    letters = (part for part in parts if unicodedata.category(part) in ("Ll", "Lo"))
    return "".join(letter for letter, _ in groupby(letters))


@lru_cache(maxsize=2**16)
def sound(word: str) -> str:
    """The letters of a word, without its accents, doubled letters and silent h."""
    letters = plain(word).replace("h", "").replace("'", "") or word
    return "".join(letter for letter, _ in groupby(letters))


def distances(heard: Any, its_kinds: Any, sounds: Any, their_kinds: Any) -> NDArray[np.int32]:
    """An edit counts 2, or 1 if it swaps sounds of a kind."""
    apart = partial(cdist, scorer=Levenshtein.distance, dtype=np.int32)
    return np.asarray(apart(heard, sounds) + apart(its_kinds, their_kinds))


def disagreements(texts: Sequence[str], heard: Sequence[str]) -> list[float]:
    """How far the sound of each text is from what was heard, on average."""
    first, second = (
        ["".join(map(sound, spoken_words(t))) for t in side] for side in (texts, heard)
    )
    kinds = [[letters.translate(_BY_KIND) for letters in side] for side in (first, second)]
    return list(distances(first, kinds[0], second, kinds[1]).mean(axis=1))
