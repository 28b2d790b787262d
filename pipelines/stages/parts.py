"""The stages that keep a part of a corpus, or of the sections."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from sluport.pipelines.stages.job import Corpus, Summary, step, transform
from sluport.pipelines.stages.sections import Sections, read_pairs, write_pairs
from sluport.schemas.identity import wording
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Pair, Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection


class Part(Protocol):
    """Says which turns to keep. It is a tuple, so a stage is known by its fields."""

    def rule(self) -> Callable[[Turn], bool]:
        """Called by a worker, once the stages among its fields are made."""


class Without(NamedTuple):
    wordings: tuple[str, ...]

    def rule(self) -> Callable[[Turn], bool]:
        wordings = frozenset(self.wordings)
        return lambda turn: not wordings or wording(turn.text) not in wordings


def pairs_in(part: Part, pairs: Iterable[Pair]) -> list[Pair]:
    """Those whose source turn is in the part."""
    is_kept = part.rule()
    return [pair for pair in pairs if is_kept(pair.source)]


@transform(Corpus)
def keep_turns(
    ready: "PCollection[None]", to: Stage[Corpus], corpus: Stage[Corpus], part: Part
) -> Any:
    import apache_beam as beam

    from sluport.transforms.parts import KeepTurns
    from sluport.transforms.shards import ReadShards, Tally, WriteShards

    kept = ready | ReadShards(corpus.folder) | KeepTurns(part.rule)
    return kept | WriteShards(to.folder, "kept") | "Sum up" >> beam.Map(Tally.summary)


@step(Sections)
def keep_pairs(to: Path, sections: Stage[Sections], part: Part) -> Summary:
    return write_pairs(pairs_in(part, read_pairs(sections)), to)
