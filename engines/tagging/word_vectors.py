"""Pretrained word vectors, which training folds into each word's own weights."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np

from sluport.engines.tagging.weights import Floats
from sluport.schemas.storage import files


@dataclass(frozen=True)
class WordVectors:
    """What a model learns of one word's vector holds for every word near it, in any language."""

    words: list[str]
    vectors: Floats

    def of(self, words: Iterable[str]) -> Floats:
        """A row for each; that of a word with no vector is zeros."""
        rows = np.array([self._rows.get(word, -1) for word in words], int)
        found: Floats = self.vectors[rows] * (rows >= 0)[:, None]
        return found

    def save(self, path: Path) -> None:
        np.savez(
            path,
            words=np.frombuffer(json.dumps(self.words).encode(), np.uint8),
            vectors=self.vectors,
        )

    @classmethod
    def load(cls, path: str) -> "WordVectors":
        with np.load(BytesIO(files.read_bytes(path)), allow_pickle=False) as stored:
            return cls(json.loads(stored["words"].tobytes()), stored["vectors"])

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}
