"""Keeping a part of a corpus."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.schemas.arrow import to_turns
from sluport.schemas.storage.shards import Shard
from sluport.schemas.turn import Turn

MakeRule = Callable[[], Callable[[Turn], bool]]


def keep_turns(shard: Shard, make_rule: MakeRule) -> Shard:
    kept = list(map(make_rule(), to_turns(shard.turns)))
    return replace(shard, turns=shard.turns.filter(kept)) if kept else shard


class KeepTurns(beam.PTransform[PCollection[Shard], PCollection[Shard]]):
    """Shards in; the same out, with only the turns that pass the rule, which a worker makes."""

    def __init__(self, make_rule: MakeRule) -> None:
        super().__init__()
        self.make_rule = make_rule

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return corpus | "Keep" >> beam.Map(keep_turns, self.make_rule)
