"""The stages that have an outside engine translate the source."""

from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluport.engines.translation.external.engine import OutsideEngine
from sluport.engines.translation.external.order import Order
from sluport.pipelines.project.engine import engine_of, shortfall
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step, transform
from sluport.pipelines.stages.sections import SectionFiles, Sections, manual_ids, read_pairs
from sluport.pipelines.stages.sources import Glossary, MachineRows, Sources, load_glossary
from sluport.schemas.storage.purchases import Purchases
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from sluport.engines.translation.external.guidance import Guidance
    from sluport.schemas.storage.machine_rows import Covered

ROLE = "engine's translations"


class Ordered(Corpus):
    """The source turns to have translated, the most wanted first."""


class Bought(Corpus):
    """An outside engine's translations, unchecked, each with the id of its source turn."""


@lru_cache(maxsize=1)
def _covered(rows: Stage[MachineRows], names: tuple[str, ...]) -> "Covered":
    from sluport.schemas.storage.machine_rows import Covered

    return Covered.stored(rows.folder, names)


def _has_row(rows: Stage[MachineRows], names: tuple[str, ...], turn: Turn) -> bool:
    """An order travels with this function, and each worker reads the rows for itself."""
    return _covered(rows, names).has(turn)


def order_for(
    budget: int, sections: Stage[Sections], rows: Stage[MachineRows] | None, names: tuple[str, ...]
) -> Order:
    return Order(budget, manual_ids(sections), partial(_has_row, rows, names) if rows else None)


@step(Ordered)
def write_order(to: Path, order: Order) -> Summary:
    from sluport.schemas.storage.shards import shard_name, write_shard

    write_shard(turns := order.turns(), to / shard_name(0))
    return {"turns": len(turns), "is_whole": order.is_whole}


def _guidance(
    languages: tuple[str, str], sections: Stage[Sections], glossary: Stage[Glossary] | None
) -> "Guidance":
    from sluport.engines.translation.external.guidance import Guidance

    return Guidance(languages, read_pairs(sections), load_glossary(glossary))


@transform(Bought, heavy=True)
def buy_order(
    ready: "PCollection[None]",
    to: Stage[Bought],
    source: Stage[Corpus],
    order: Stage[Ordered],
    sections: Stage[Sections],
    glossary: Stage[Glossary] | None,
    engine: OutsideEngine,
) -> Any:
    import apache_beam as beam

    from sluport.transforms.buy import BuyTranslations, RecallTranslations
    from sluport.transforms.shards import ReadShards, WriteShards

    guidance = partial(_guidance, engine.languages, sections, glossary)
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
    given: SectionFiles,
    source: Stage[Corpus],
    sections: Stage[Sections],
    sources: Sources,
) -> Sources:
    """Adds what the target's engine, if it has one, makes of the source.

    That is the turns that `sections` and `machine` files lack, as far as the budget goes, and a
    sample of people's.
    """
    if (engine := engine_of(given.project)) is None:
        return sources
    names = tuple(file.name for file in given.inputs.machine)
    rows = sources.machine if names else None
    wanted = combined(source, order_for, engine.settings.budget, sections, rows, names)
    order = job.stage("engine's order", write_order, wanted)
    glossary = sources.glossary if engine.settings.shows_glossary else None
    bought = job.stage(ROLE, buy_order, source, order, sections, glossary, engine)
    return sources._replace(bought=bought)
