"""Giving a bot's turns the values that its platform takes from their words."""

from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.values.carrying import WordValues, with_values
from sluport.schemas.arrow import to_batch, to_turns
from sluport.schemas.storage.shards import Shard


def value_words(shard: Shard, values: WordValues) -> Shard:
    return replace(shard, turns=to_batch(with_values(t, values) for t in to_turns(shard.turns)))


class ValueWords(beam.PTransform[PCollection[Shard], PCollection[Shard]]):
    """Source turns in; out, the same with `values` in the concepts that had none."""

    def __init__(self, values: WordValues) -> None:
        super().__init__()
        self.values = values

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return corpus | "Value" >> beam.Map(value_words, self.values)
