"""Additive counts for each turn of a test set, from which every score is computed."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sluport.schemas.errors import UserError
from sluport.schemas.scores import Versioned
from sluport.schemas.storage.files import StrPath
from sluport.schemas.turn import Turn

# A checksum of the reference, by which a paired test knows that two runs saw the same turn.
REFERENCE = "reference"

Counts = NDArray[np.int64]
Totals = Mapping[str, int]
Metric = Callable[[Totals], float | None]


class _Stored(Versioned):
    version: int = 1
    columns: tuple[str, ...]
    ids: list[str]
    rows: list[list[Annotated[int, Field(ge=-(2**63), lt=2**63)]]]

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if [len(row) for row in self.rows] != [len(self.columns)] * len(self.ids):
            raise ValueError("the rows do not match the ids and the columns")
        return self


@dataclass(frozen=True, eq=False)
class Segments:
    """Rows of integers, so that sums are exact in any order. Merging copies no row."""

    columns: tuple[str, ...]
    batches: tuple[tuple[Sequence[str], Counts], ...] = ()

    @classmethod
    def of(
        cls, columns: tuple[str, ...], ids: Iterable[str], rows: Sequence[Sequence[int]]
    ) -> "Segments":
        ids = tuple(ids)
        counts = np.array(rows, dtype=np.int64).reshape(len(ids), len(columns))
        return cls(columns, ((ids, counts),))

    def merge(self, other: "Segments") -> "Segments":
        return Segments(self.columns, self.batches + other.batches)

    @cached_property
    def table(self) -> tuple[list[str], Counts]:
        """The ids and their rows, in an order that does not depend on the batches."""
        ids = [identifier for batch, _ in self.batches for identifier in batch]
        none = np.empty((0, len(self.columns)), dtype=np.int64)
        rows = np.concatenate([none, *(rows for _, rows in self.batches)])
        order = sorted(range(len(ids)), key=lambda index: (ids[index], rows[index].tobytes()))
        return [ids[index] for index in order], rows[order]

    def totals(self) -> Totals:
        sums = np.zeros(len(self.columns), dtype=np.int64)
        for _, rows in self.batches:
            sums += rows.sum(axis=0)
        return dict(zip(self.columns, sums.tolist(), strict=True))

    def __len__(self) -> int:
        return sum(len(ids) for ids, _ in self.batches)

    def __eq__(self, other: Any) -> bool:
        return (
            isinstance(other, Segments)
            and (self.columns, self.table[0]) == (other.columns, other.table[0])
            and np.array_equal(self.table[1], other.table[1])
        )

    def save(self, path: StrPath) -> None:
        ids, rows = self.table
        _Stored(columns=self.columns, ids=ids, rows=rows.tolist()).save(path)

    @classmethod
    def load(cls, path: StrPath) -> "Segments":
        stored = _Stored.load(path)
        return cls.of(stored.columns, stored.ids, stored.rows)


def in_common(first: Segments, second: Segments) -> tuple[Segments, Segments]:
    """The rows of the references that both have, each once, under ids that agree."""

    def by_reference(one: Segments) -> dict[str, list[int]]:
        return {str(row[one.columns.index(REFERENCE)]): row for row in one.table[1].tolist()}

    before, after = by_reference(first), by_reference(second)
    shared = sorted(before.keys() & after.keys())
    return (
        Segments.of(first.columns, shared, [before[key] for key in shared]),
        Segments.of(second.columns, shared, [after[key] for key in shared]),
    )


def checksum(turn: Turn) -> int:
    concepts = [(c.name, c.start, c.end, c.value) for c in turn.concepts]
    return zlib.crc32(ascii((turn.text, turn.intent, concepts)).encode())


def percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def check_counts(references: Sequence[Turn], hypotheses: Sequence[Turn]) -> None:
    if len(references) != len(hypotheses):
        raise UserError(
            f"there are {len(references):,} references and {len(hypotheses):,} hypotheses",
            "give one hypothesis for each reference",
        )
