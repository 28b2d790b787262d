"""Combiners: over the statistics of batches, and over the turns of a corpus."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.corpus.sampling import Accumulator
from sluport.schemas.arrow import to_turns
from sluport.schemas.gc import gc_paused
from sluport.schemas.storage.shards import BATCH_ROWS, Shard
from sluport.transforms.flow import Word
from sluport.transforms.shuffle import Pack, packer

# By key: a function that makes an empty accumulator, and its arguments.
Makers = Mapping[str, tuple[Callable[..., Accumulator], tuple[Any, ...]]]
# The most accumulators that one worker is left to merge.
_MERGED_AT_ONCE = 256


class Merge(beam.CombineFn):
    """Combines additive statistics: records with `merge`, whose empty value takes no arguments."""

    def __init__(self, kind: type, pack: Pack = pickle.dumps) -> None:
        self.kind, self.pack = kind, pack

    def create_accumulator(self) -> Any:
        return self.kind()

    def add_input(self, accumulator: Any, statistics: Any) -> Any:
        return _opened(accumulator).merge(_opened(statistics))

    def merge_accumulators(self, accumulators: Iterable[Any]) -> Any:
        return reduce(self.add_input, accumulators, self.kind())

    def compact(self, accumulator: Any) -> bytes:
        return _packed(accumulator, self.pack)

    def extract_output(self, accumulator: Any) -> Any:
        return _opened(accumulator)


class Merged(beam.PTransform[PCollection[Any], PCollection[Any]]):
    """Statistics in; their sum out, or nothing if none came, as when an earlier stage failed."""

    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def expand(self, statistics: PCollection[Any]) -> Any:
        merge = Merge(self.kind, packer(statistics))
        return statistics | "Combine" >> beam.CombineGlobally(merge).without_defaults()


class AddTurns(beam.CombineFn):
    """Shows each turn to several accumulators. They travel packed, which a runner only copies."""

    def __init__(self, makers: Makers, pack: Pack = pickle.dumps) -> None:
        self.makers, self.pack = dict(makers), pack

    def create_accumulator(self) -> dict[str, Any]:
        return {}

    @gc_paused()
    def add_input(self, accumulators: dict[str, Any], shard: Shard) -> dict[str, Any]:
        accumulators = _unpacked(accumulators) or {
            key: make(*arguments) for key, (make, arguments) in self.makers.items()
        }
        for start in range(0, shard.turns.num_rows, BATCH_ROWS):
            turns = to_turns(shard.turns.slice(start, BATCH_ROWS))
            for accumulator in accumulators.values():
                for turn in turns:
                    accumulator.add(turn)
        return accumulators

    @gc_paused()
    def merge_accumulators(self, accumulators: Iterable[dict[str, Any]]) -> dict[str, Any]:
        total: dict[str, Any] = {}
        for part in accumulators:
            for key, one in _unpacked(part).items():
                total[key] = total[key].merge(one) if key in total else one
        return total

    @gc_paused()
    def compact(self, accumulators: dict[str, Any]) -> dict[str, Any]:
        return {key: _packed(one, self.pack) for key, one in accumulators.items()}

    def extract_output(self, accumulators: dict[str, Any]) -> dict[str, bytes]:
        return self.compact(accumulators)


def _packed(accumulator: Any, pack: Pack) -> bytes:
    return accumulator if isinstance(accumulator, bytes) else pack(accumulator)


def _opened(accumulator: Any) -> Any:
    return pickle.loads(accumulator) if isinstance(accumulator, bytes) else accumulator


def _unpacked(accumulators: dict[str, Any]) -> dict[str, Any]:
    return {key: _opened(one) for key, one in accumulators.items()}


def _words(accumulators: Mapping[str, bytes]) -> Iterator[Word]:
    yield from accumulators.items()


class Accumulate(beam.PTransform[PCollection[Shard], PCollection[Word]]):
    """A corpus of so many `shards` in; each accumulator out, after it has seen every turn."""

    def __init__(self, makers: Makers, shards: int) -> None:
        super().__init__()
        self.makers, self.shards = makers, shards

    def expand(self, corpus: PCollection[Shard]) -> Any:
        adding = AddTurns(self.makers, packer(corpus))
        combine = beam.CombineGlobally(adding).without_defaults()
        if self.shards > _MERGED_AT_ONCE:
            combine = combine.with_fanout(round(self.shards**0.5))
        return corpus | "Combine" >> combine | "Split" >> beam.FlatMap(_words)
