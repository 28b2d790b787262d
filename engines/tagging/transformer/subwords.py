"""Rows of words as an encoder's subwords, and batches of them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence

from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.text.tokens import is_unspaced

_SUBWORDS_AT_ONCE = 1_024


class Subwords(NamedTuple):
    """`words` has the first and last subword of each word, counted along the windows end to end,
    and whether the first subword also holds the word before."""

    windows: list[list[int]]
    words: list[tuple[int, int, bool]]

    @property
    def size(self) -> int:
        return len(self.windows) * len(self.windows[0])


class Batch(NamedTuple):
    """`ids` and `attended` run by window and subword; `words` and `is_word` by text and word."""

    ids: torch.Tensor
    attended: torch.Tensor
    words: torch.Tensor
    is_word: torch.Tensor


def surface_of(rows: Iterable[Sequence[TokenFeatures]]) -> list[str]:
    """The kinds of capitals and the punctuation marks that some rows have."""
    return sorted({each for features in rows for token in features for each in token[1:3] if each})


def spell(
    features: Sequence[TokenFeatures], surface: Collection[str]
) -> tuple[str, list[tuple[int, int]]]:
    """The words as running text with only these `surface` features, and where each stands."""
    text, spans = "", []
    for word, capitals, mark, _ in features:
        if capitals in surface:
            word = word.upper() if capitals == "all" else word.capitalize()
        if mark in surface:
            text += mark
        if text and not (text[-1] == "'" or word[0] == "'" or is_unspaced(word[0])):
            text += "" if is_unspaced(text[-1]) else " "
        spans.append((len(text), len(text) + len(word)))
        text += word
    # The tokenizer refuses lone surrogates.
    return text.encode(errors="replace").decode(), spans


class Splitter:
    """A text of more than `window` subwords is read in windows that overlap by half."""

    def __init__(self, tokenizer: Tokenizer, window: int, surface: Collection[str]) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A user who types "<s>" means those three characters.
        tokenizer.encode_special_tokens = True
        self._tokenizer = tokenizer
        self._surface = frozenset(surface)
        sample = tokenizer.encode("a")
        start, end = sample.sequence_ids.index(0), len(sample) - sample.sequence_ids[::-1].index(0)
        self._opening, self._closing = sample.ids[:start], sample.ids[end:]
        self._room = window - len(self._opening) - len(self._closing)

    def split(self, features: Sequence[TokenFeatures]) -> Subwords:
        text, spans = spell(features, self._surface)
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        # A tokenizer drops some characters, and a text may have no others.
        ids, offsets = encoding.ids or [0], encoding.offsets or [(0, len(text))]
        starts, ends = zip(*offsets, strict=True)
        windows: list[list[int]] = []
        places: list[int] = []
        for start, stop, own_until in _windows(len(ids), self._room):
            window = [*self._opening, *ids[start:stop], *self._closing]
            shift = len(windows) * len(window) + len(self._opening) - start
            places += range(len(places) + shift, own_until + shift)
            windows.append(window)
        words, previous = [], -1
        for start, end in spans:
            first = min(bisect_right(ends, start), len(ids) - 1)
            last = max(bisect_left(starts, end) - 1, first)
            words.append((places[first], places[last], first == previous))
            previous = last
        return Subwords(windows, words)


def _windows(length: int, room: int) -> Iterator[tuple[int, int, int]]:
    """Windows of one size, each with the end of the subwords that it sees better than the next."""
    for start in range(0, length - room, room // 2):
        yield start, start + room, start + room * 3 // 4
    yield max(length - room, 0), length, length


def by_size(texts: Sequence[Subwords]) -> list[list[int]]:
    """The places of the texts, in batches that need no padding."""
    groups = defaultdict(list)
    for at, text in enumerate(texts):
        groups[text.size].append(at)
    steps = {size: _SUBWORDS_AT_ONCE // size + 1 for size in groups}
    return [
        group[start : start + steps[size]]
        for size, group in groups.items()
        for start in range(0, len(group), steps[size])
    ]


def padded(rows: Iterable[Sequence[Any]], filler: int = 0) -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, filler)


def to_batch(texts: Sequence[Subwords], device: torch.device) -> Batch:
    ids = padded(chain.from_iterable(text.windows for text in texts), -1)
    words = padded((text.words for text in texts), -1)
    is_word = words[:, :, 0] >= 0
    words.clamp_(min=0)
    # Subwords are counted along all the windows of the batch, without the padding.
    sizes = torch.tensor([text.size for text in texts])
    words[:, :, :2] += (sizes.cumsum(0) - sizes)[:, None, None]
    return Batch(*(part.to(device) for part in (ids.clamp(min=0), ids >= 0, words, is_word)))
