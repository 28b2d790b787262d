"""The stages that have an outside engine translate the source."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluport.engines.translation.external.engine import OutsideEngine
from sluport.engines.translation.external.guidance import Guidance
from sluport.engines.translation.external.order import Order
from sluport.pipelines.project.engine import engine_of, shortfall
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step, transform
from sluport.pipelines.stages.sections import Sections, manual_ids, read_pairs
from sluport.schemas.project import Project
from sluport.schemas.storage.purchases import Purchases
from sluport.schemas.storage.store import Stage

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

ROLE = "engine's translations"


class Ordered(Corpus):
    """The source turns to have translated, the most wanted first."""


class Bought(Corpus):
    """An outside engine's translations, unchecked, each with the id of its source turn."""


def order_for(budget: int, sections: Stage[Sections] | None) -> Order:
    return Order(budget, manual_ids(sections) if sections else ())


@step(Ordered)
def write_order(to: Path, order: Order) -> Summary:
    from sluport.schemas.storage.shards import shard_name, write_shard

    write_shard(turns := order.turns(), to / shard_name(0))
    return {"turns": len(turns), "is_whole": order.is_whole}


def _guidance(sections: Stage[Sections] | None) -> Guidance:
    return Guidance(read_pairs(sections) if sections else ())


@transform(Bought)
def buy_order(
    ready: "PCollection[None]",
    to: Stage[Bought],
    source: Stage[Corpus],
    order: Stage[Ordered],
    sections: Stage[Sections] | None,
    engine: OutsideEngine,
) -> Any:
    import apache_beam as beam

    from sluport.transforms.buy import BuyTranslations, RecallTranslations
    from sluport.transforms.shards import ReadShards, WriteShards

    guidance = partial(_guidance, sections)
    return (
        ready
        | BuyTranslations(engine, order.folder, guidance, to, source.shards)
        | ReadShards(source.folder)
        | RecallTranslations(engine, to.folder)
        | WriteShards(to.folder, "bought")
        | "Account" >> beam.Map(partial(_account, engine, order))
    )


def _account(engine: OutsideEngine, order: Stage[Ordered], tally: Any) -> Summary:
    from sluport.schemas.storage.shards import stored_turns

    purchases, turns = Purchases.read(engine.purchases), list(stored_turns(order.folder))
    return {"turns": 0, "tagged": 0, **tally.summary()} | {
        "engine": engine.settings.model or engine.settings.kind,
        "characters": purchases.characters,
        "budget": engine.settings.budget,
        "warnings": shortfall(engine, turns, order.summary()["is_whole"], purchases),
    }


def buy_translations(
    job: Job,
    project: Project,
    source: Stage[Corpus],
    sections: Stage[Sections] | None,
) -> Stage[Corpus] | None:
    """What the target's engine, if it has one, makes of the source.

    That is the turns that `sections` lack, as far as the budget goes, and a sample of the others.
    """
    if (engine := engine_of(project)) is None:
        return None
    wanted = combined(source, order_for, engine.settings.budget, sections)
    order = job.stage("engine's order", write_order, wanted)
    return job.stage(ROLE, buy_order, source, order, sections, engine)
