"""The stages that keep a commissioned test set out of training, and make it of what comes back."""

from pathlib import Path

from sluport.pipelines.stages.job import Corpus, Job, Summary, step
from sluport.pipelines.stages.parts import Without, keep_pairs, keep_turns
from sluport.pipelines.stages.sections import Sections, read_pairs
from sluport.schemas.identity import wording
from sluport.schemas.storage.store import Run, Stage
from sluport.schemas.turn import Pair

# The role of the source without the test turns. Only a project that has commissioned some has it.
TRAINING_SOURCE = "training source"
# The role of the turns that came back, where the project names a test set as well.
COMMISSIONED = "commissioned test"


def set_aside(
    job: Job, source: Stage[Corpus], sections: Stage[Sections], wordings: tuple[str, ...]
) -> tuple[Stage[Corpus], Stage[Sections]]:
    """The source and the sections without the turns of these wordings."""
    if not wordings:
        return source, sections
    return (
        job.stage(TRAINING_SOURCE, keep_turns, source, Without(wordings)),
        job.stage("training sections", keep_pairs, sections, Without(wordings)),
    )


def kept_out_the_same(job: Job, run: Run) -> bool:
    """If not, its model may have learnt from the test turns, and would seem better than it is."""
    before = run.stages.get(TRAINING_SOURCE, {}).get("recipe", {})
    return bool(before.get("part") == job.ingredients[TRAINING_SOURCE]["part"])


def _test_pairs(pairs: list[Pair], wordings: tuple[str, ...]) -> list[Pair]:
    wanted = frozenset(wordings)
    return [pair for pair in pairs if wording(pair.source.text) in wanted]


def _write_corpus(to: Path, pairs: list[Pair], side: int) -> Summary:
    from sluport.schemas.arrow import to_batch
    from sluport.schemas.storage.shards import count_labels, shard_name, write_table

    write_table(turns := to_batch(pair[side] for pair in pairs), to / shard_name(0))
    concepts, intents, values = count_labels(turns)
    return {"turns": len(pairs), "values": values, "concepts": concepts, "intents": intents}


@step(Corpus)
def commissioned_sources(to: Path, sections: Stage[Sections], wordings: tuple[str, ...]) -> Summary:
    return _write_corpus(to, _test_pairs(read_pairs(sections), wordings), 0)


@step(Corpus)
def commissioned_translations(
    to: Path, sections: Stage[Sections], wordings: tuple[str, ...]
) -> Summary:
    """With the tags that translators left out, and the values. All the pairs help to align."""
    from sluport.engines.translation.projection import complete_pairs

    return _write_corpus(to, _test_pairs(complete_pairs(read_pairs(sections)), wordings), 1)


def commissioned_corpora(
    job: Job,
    named: dict[str, Stage[Corpus]],
    sections: Stage[Sections],
    wordings: tuple[str, ...],
) -> dict[str, Stage[Corpus]]:
    """By role, the test sets that the sections hold. Those that the project has `named` stay."""
    role = COMMISSIONED if "target.test" in named else "target.test"
    found = {role: job.stage(role, commissioned_translations, sections, wordings)}
    if role != COMMISSIONED and "source.test" not in named:
        found["source.test"] = job.stage("source.test", commissioned_sources, sections, wordings)
    return found
