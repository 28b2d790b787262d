"""Buying translations from an outside engine, and giving each turn the one on record."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.translation.external.engine import OutsideEngine
from sluport.engines.translation.external.guidance import Guidance
from sluport.engines.translation.external.translator import OutsideTranslator
from sluport.schemas.arrow import to_batch, to_turns
from sluport.schemas.errors import UserError
from sluport.schemas.progress import listening
from sluport.schemas.storage.shards import Shard, stored_turns
from sluport.schemas.storage.store import Stage
from sluport.transforms.flow import Distribute, shared

# Each lot loads the model, which takes as long as translating a tenth of this.
_LOT_CHARACTERS = 125_000


class BuyTranslations(beam.PTransform[PCollection[None], PCollection[None]]):
    """One element in; one out, once the turns in the folder `order` are on record.

    An engine that charges has one buyer, whose threads share a budget and a rate limit. A free one
    is run by up to `workers`. A failure is left with `stage`, and nothing comes out: so the runner
    does not try a bad key again, and other languages go on.
    """

    def __init__(
        self,
        engine: OutsideEngine,
        order: str,
        guidance: Callable[[], Guidance],
        stage: Stage[Any],
        workers: int = 1,
    ) -> None:
        super().__init__()
        self.engine, self.order, self.guidance, self.stage = engine, order, guidance, stage
        lots = min(workers, engine.settings.budget // _LOT_CHARACTERS)
        self.lots = max(lots, 1) if engine.settings.is_free else 1

    def expand(self, ready: PCollection[None]) -> Any:
        return (
            ready
            | Distribute(range(self.lots))
            | "Buy" >> beam.Map(self._buy)
            | "Gather" >> beam.GroupByKey()
            | "GoOn" >> beam.FlatMap(_if_all_bought)
        )

    def _buy(self, lot: int) -> tuple[int, bool]:
        part = f"part {lot + 1} of {self.lots}, " * (self.lots > 1)
        try:
            with listening(lambda news: self.stage.tell(part + news)):
                translator = OutsideTranslator(self.engine, self.guidance())
                translator.buy(list(stored_turns(self.order)), lot, self.lots)
        except UserError as error:
            self.stage.fail(error)
            return 0, False
        return 0, True


def _if_all_bought(lots: tuple[int, Iterable[bool]]) -> Iterator[None]:
    if all(lots[1]):
        yield None


def _translator(engine: OutsideEngine, folder: str) -> OutsideTranslator:
    """`shared` knows it by the stage's folder too, so that a later run reads the record anew."""
    return OutsideTranslator(engine)


def recall_shard(shard: Shard, engine: OutsideEngine, folder: str) -> Shard:
    sources = to_turns(shard.turns)
    with shared(_translator, engine, folder) as translator:
        found = list(filter(None, map(translator.recall, sources)))
    counts = Counter(tagged=sum(turn.tagged for turn in found))
    return replace(shard, turns=to_batch(found), counts=counts)


class RecallTranslations(beam.PTransform[PCollection[Shard], PCollection[Shard]]):
    """Source turns in; the translations of those that are on record out, to be put in `folder`."""

    def __init__(self, engine: OutsideEngine, folder: str) -> None:
        super().__init__()
        self.engine, self.folder = engine, folder

    def expand(self, corpus: PCollection[Shard]) -> Any:
        return corpus | "Recall" >> beam.Map(recall_shard, self.engine, self.folder)
