"""Reading and writing a stored corpus, a shard at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.metrics.metric import Metrics
from apache_beam.pvalue import PCollection

from sluport.schemas.rejects import check_share, place
from sluport.schemas.storage import files, shards
from sluport.schemas.storage.shards import Shard
from sluport.schemas.turn import Reject
from sluport.transforms.combining import Merged
from sluport.transforms.flow import Distribute, shared


@dataclass(frozen=True)
class Tally:
    """What shards held. Unlike Beam's counters, it does not count a retried bundle twice."""

    counts: Counter[str] = field(default_factory=Counter)
    concepts: Counter[str] = field(default_factory=Counter)
    intents: Counter[str] = field(default_factory=Counter)
    first_reject: Reject | None = None

    def merge(self, other: "Tally") -> "Tally":
        rejects = filter(None, (self.first_reject, other.first_reject))
        return Tally(
            self.counts + other.counts,
            self.concepts + other.concepts,
            self.intents + other.intents,
            min(rejects, key=place, default=None),
        )

    def check(self, max_rejects: float) -> None:
        """Raises `UserError` if more than this share of the rows were bad."""
        rows = self.counts["turns"] + self.counts["rejects"] + self.counts["set_aside"]
        check_share(self.first_reject, self.counts["rejects"], rows, max_rejects)

    def summary(self) -> dict[str, Any]:
        names = {"concepts": self.concepts, "intents": self.intents}
        by_name = {key: dict(sorted(counts.items())) for key, counts in names.items()}
        return {**dict(sorted(self.counts.items())), **by_name}


class ReadShards(beam.PTransform[PCollection[None], PCollection[Shard]]):
    """One element in, once the corpus in `folder` is complete; its shards out."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.folder = folder

    def expand(self, ready: PCollection[None]) -> Any:
        paths = ready | Distribute(partial(shards.shard_paths, self.folder))
        return paths | "Read" >> beam.Map(shards.load_shard)


def _ids(folder: str) -> frozenset[str]:
    return frozenset(turn.id for turn in shards.stored_turns(folder))


def drop_turns(shard: Shard, folder: str) -> Shard:
    with shared(_ids, folder) as ids:
        kept = [id not in ids for id in shard.turns.column("id").to_pylist()]
    return replace(shard, turns=shard.turns.filter(kept)) if kept else shard


class DropTurnsOf(beam.PTransform[PCollection[Shard], PCollection[Shard]]):
    """Leaves out the turns whose ids are in the small corpus in `folder`."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.folder = folder

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return corpus | "Drop" >> beam.Map(drop_turns, self.folder)


def write_shard(shard: Shard, folder: str, namespace: str) -> Tally:
    # A shard's file has one name, so a retried bundle replaces what it wrote.
    shards.write_table(shard.turns, files.join(folder, shards.shard_name(shard.index)))
    shards.write_rejects(shard.rejects, folder, shard.index)
    concepts, intents, values = shards.count_labels(shard.turns)
    counts = shard.counts + Counter(turns=shard.turns.num_rows, values=values)
    for name, count in (counts + Counter(concepts=concepts.total())).items():
        Metrics.counter(namespace, name).inc(count)
    failed = shard.rejects[: counts["rejects"]]
    return Tally(counts, concepts, intents, min(failed, key=place, default=None))


class WriteShards(beam.PTransform[PCollection[Shard], PCollection[Tally]]):
    """Stores shards as Parquet, counts them under `namespace`, and gives one `Tally`."""

    def __init__(self, folder: str, namespace: str = "sluport") -> None:
        super().__init__()
        self.folder = folder
        self.namespace = namespace

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return (
            corpus | "Write" >> beam.Map(write_shard, self.folder, self.namespace) | Merged(Tally)
        )
