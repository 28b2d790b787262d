"""The stages that read a corpus, and that compare two."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluport.engines.corpus import validation
from sluport.pipelines.project.inputs import CorpusFiles
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step, transform
from sluport.schemas.rejects import check_corpus
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from sluport.transforms.shards import Tally


class Overlap:
    """Its summary says how many turns of a test set are in a training corpus."""


@transform(Corpus)
def read_corpus(
    ready: "PCollection[None]",
    to: Stage[Corpus],
    files: CorpusFiles,
    max_rejects: float,
    bot_values: Mapping[str, Mapping[str, str]] | None = None,
) -> Any:
    """The user's files, in any format, as checked shards."""
    import apache_beam as beam

    from sluport.transforms.bots import ValueWords
    from sluport.transforms.corpus import ReadCorpus
    from sluport.transforms.shards import WriteShards

    corpus = ready | ReadCorpus(files.names, files.language, files.shards, files.is_held_out)
    return (
        (corpus | ValueWords(bot_values) if bot_values else corpus)
        | WriteShards(to.folder, files.key)
        | "Check" >> beam.Map(_checked, files, max_rejects)
    )


def _checked(tally: Any, corpus: CorpusFiles, max_rejects: float) -> Summary:
    counted: Tally = tally
    for file in corpus.files:
        file.check_unchanged()
    counted.check(max_rejects)
    is_labelled = not corpus.is_source or bool(counted.concepts or counted.intents)
    check_corpus(corpus.files[0].name, counted.counts["turns"], is_labelled)
    return counted.summary()


def store_turns(turns: Sequence[Turn], job: Job) -> Stage[Corpus]:
    """Turns in memory, as a finished stage of a job that runs in this process."""
    from sluport.schemas.storage.shards import shard_name, write_shard

    stage: Stage[Corpus] = Stage(job.store.root, "corpus", job.run)
    write_shard(turns, stage.path(shard_name(0)))
    counts = validation.CorpusCounts.of(turns)
    stage.finish({"turns": counts.turns, "concepts": counts.concepts, "intents": counts.intents})
    return stage


def overlap_with(test: Stage[Corpus]) -> validation.Overlap:
    from sluport.schemas.storage.shards import stored_turns

    return validation.Overlap(stored_turns(test.folder))


@step(Overlap)
def count_overlap(to: Path, corpus: validation.Overlap) -> Summary:
    report = corpus.report()
    return {"turns": report["turns"], "share": report["share"]}


def overlap(job: Job, role: str, test: Stage[Corpus] | None, training: Stage[Corpus]) -> None:
    if test:
        job.stage(role, count_overlap, combined(training, overlap_with, test))
