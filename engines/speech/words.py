"""Words as they are spoken: without case or punctuation, and the same in every language."""

from collections.abc import Sequence
from functools import lru_cache

import regex

from sluport.engines.text.tokens import fold, is_unspaced

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_LETTER = r"[\p{L}\p{M}\p{N}--ʼ]"
# An elided word keeps its apostrophe, as in "l'" and "heure".
WORD = regex.compile(
    rf"([{_UNSPACED}&&\p{{L}}]\p{{M}}*|[{_LETTER}--{_UNSPACED}]+['’ʼ]?)", regex.VERSION1
)


def spoken_words(text: str) -> list[str]:
    return [word for chunk in text.split() for word in _words_of(chunk)]


def written_words(words: Sequence[str]) -> str:
    """Spoken words as a text. An apostrophe joins them, as in "l'heure" and "don't"."""
    text = ""
    for word in words:
        is_joined = not text or is_unspaced(text[-1]) or text[-1] == "'"
        text += word if is_joined else f" {word}"
    return text


def ends_sentence(gap: str) -> bool:
    """Whether what stands between two words is the end of a sentence."""
    return " " in gap and not set(gap).isdisjoint(".?!")


@lru_cache(maxsize=2**16)
def _words_of(chunk: str) -> list[str]:
    return [fold(word) for word in WORD.findall(chunk)]
