"""Checking outside translations, and weighing them against our own."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.schemas.arrow import to_batch, to_turns
from sluport.schemas.gc import gc_paused
from sluport.schemas.storage import files, shards
from sluport.schemas.storage.machine_rows import Sightings, rows_for
from sluport.schemas.storage.shards import Shard
from sluport.schemas.turn import Pair, Reject, Turn
from sluport.transforms.flow import Distribute

# So many turns are aligned together: fewer align worse, and more would not fit a worker.
BLOCK_TURNS = 25_000
# Of each outcome and maker, a block keeps so many examples.
_EXAMPLES = 10
ENGINE = "engine"
# Beside the checked shards, for each block: the lines of each file that belong to a turn, and
# examples of each outcome.
MATCHED, EXAMPLES = "_matched", "_examples"


@dataclass(frozen=True)
class Review:
    """Where a worker finds what it needs. Each folder may be None."""

    rows: str | None
    bought: str | None
    sightings: Sightings
    # Gives `review`, with all that it takes after the offers, and what gives a source its values.
    load: Callable[[], tuple[Callable[..., Any], Callable[[Turn], Turn]]]
    to: str

    def _offers(self, turns: Sequence[Turn], block: int) -> list[Any]:
        from sluport.engines.translation.outside.joining import join_rows
        from sluport.engines.translation.outside.review import Offer

        offers, by_id = list[Offer](), {turn.id: turn for turn in turns}
        if self.rows:
            offers, matched = join_rows(rows_for(self.rows, turns), turns, self.sightings)
            files.write_json(files.join(self.to, MATCHED, f"{block}.json"), sorted(matched))
        for turn in shards.stored_turns(self.bought, by_id) if self.bought else ():
            offers.append(Offer(Pair(by_id[turn.id], turn), ENGINE))
        return sorted(offers, key=lambda offer: offer.pair.source.id)

    def __call__(self, paths: Sequence[str]) -> Iterator[Shard]:
        from sluport.engines.translation.outside.weighing import Checked

        review, with_values = self.load()
        given = [shards.load_shard(path) for path in paths]
        homes = {id: one.index for one in given for id in one.turns["id"].to_pylist()}
        turns = [with_values(turn) for one in given for turn in to_turns(one.turns)]
        offers = self._offers(turns, given[0].index)
        kept: dict[int, list[Turn]] = {one.index: [] for one in given}
        counts, examples, parts = Counter[str](), [], round(len(offers) / BLOCK_TURNS) or 1
        for verdict in (one for part in range(parts) for one in review(offers[part::parts])):
            (source, _), maker, line = verdict.offer
            counts[key := f"{verdict.outcome}\t{maker}"] += 1
            if verdict.turn:
                kept[homes[source.id]].append(Checked(Pair(source, verdict.turn), maker).stored())
            if verdict.outcome not in ("kept", "projected") and counts[key] <= _EXAMPLES:
                examples.append((verdict.outcome, Reject(maker, line, source.id, verdict.reason())))
        files.write_json(files.join(self.to, EXAMPLES, f"{given[0].index}.json"), examples)
        rejects = tuple(reject for _, reject in examples)
        first, *others = (Shard(index, to_batch(turns)) for index, turns in kept.items())
        yield from (replace(first, rejects=rejects, counts=counts), *others)


def _blocks(folder: str, turns: Callable[[], int]) -> list[list[str]]:
    paths = shards.shard_paths(folder)
    size = max(1, len(paths) * BLOCK_TURNS // max(turns(), 1))
    count = max(1, round(len(paths) / size))
    return [paths[at::count] for at in range(count)]


class ReviewOutside(beam.PTransform[PCollection[None], PCollection[Shard]]):
    """One element in; for each shard of the source, its outside translations that pass."""

    def __init__(self, source_folder: str, turns: Callable[[], int], review: Review) -> None:
        super().__init__()
        self.blocks, self.review = partial(_blocks, source_folder, turns), review

    def expand(self, ready: PCollection[None]) -> Any:
        return ready | Distribute(self.blocks) | "Review" >> beam.FlatMap(_reviewed, self.review)


def _reviewed(paths: Sequence[str], review: Review) -> Iterator[Shard]:
    return review(paths)


@gc_paused()
def weigh_shard(
    shard: Shard,
    checked: str,
    manual: str,
    scores: Callable[[], Sequence[Mapping[str, Any]]],
    others_folder: str,
) -> Shard:
    from sluport.engines.translation.outside.weighing import Checked, weigh

    name = shards.shard_name(shard.index)
    offered = list(shards.read_shard(files.join(checked, name)))
    paid = {turn.id for turn in shards.stored_turns(manual, (turn.id for turn in offered))}
    outside = [Checked.of(turn) for turn in offered if turn.id not in paid]
    best, others, from_outside = weigh(to_turns(shard.turns), outside, *scores())
    shards.write_shard(others, files.join(others_folder, name))
    # What ours could not translate is no loss where the other could.
    ported, failed = {turn.id for turn in best}, shard.counts["rejects"]
    lost = [
        [r for r in part if r.id not in ported]
        for part in (shard.rejects[:failed], shard.rejects[failed:])
    ]
    counts = Counter({**shard.counts, "rejects": len(lost[0]), "set_aside": len(lost[1])})
    counts.update(
        from_outside=from_outside,
        unknown_words=sum(t.unknown_words for t in best) - counts["unknown_words"],
    )
    return Shard(shard.index, to_batch(best), None, (*lost[0], *lost[1]), counts)


class WeighOutside(beam.PTransform[PCollection[Shard], PCollection[Shard]]):
    """Our translations in; each turn by its better translator out. The others are stored apart."""

    def __init__(
        self,
        checked_folder: str,
        manual_folder: str,
        scores: Callable[[], Sequence[Mapping[str, Any]]],
        others_folder: str,
    ) -> None:
        super().__init__()
        self.arguments = checked_folder, manual_folder, scores, others_folder

    def expand(self, own: PCollection[Shard]) -> Any:
        return own | "Weigh" >> beam.Map(weigh_shard, *self.arguments)
