"""`train`: a model of corpora as they are, through the job's own stages and without Beam."""

from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

from sluport.pipelines.commands.convert import read_corpus
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files
from sluport.schemas.storage.model_copies import check_destination, write_models
from sluport.schemas.storage.store import Store, new_run_id
from sluport.schemas.turn import Turn


def train_on_files(
    corpora: Sequence[str],
    output: str,
    language: str | None,
    project_file: str | None,
    force: bool = False,
) -> dict[str, Any]:
    """`project_file` lends its `[tagger]`, `[values]` and `[frames]` tables."""
    from sluport.engines.bots.vocabulary import Vocabulary
    from sluport.engines.values.carrying import with_values
    from sluport.pipelines.commands.outputs import check_place
    from sluport.pipelines.project.bots import bots_among
    from sluport.pipelines.stages.corpora import store_turns
    from sluport.pipelines.stages.job import Job
    from sluport.pipelines.stages.model import ModelSettings, frame_rules, train_model
    from sluport.pipelines.stages.values import choose_methods
    from sluport.schemas.formats.records import UNKNOWN_LANGUAGE
    from sluport.schemas.project import read_project
    from sluport.schemas.rejects import check_corpus

    check_place(output, corpora)
    if not force:
        check_destination(files.absolute(output))
    settings = ModelSettings.of(read_project(project_file) if project_file else None)
    turns: list[Turn] = []
    for path in corpora:
        turns += read_corpus(path, language)
        language = language or next((turn.language for turn in turns), None)
    check_corpus(corpora[0], len(turns), any(turn.concepts or turn.intent for turn in turns))
    if language in (None, UNKNOWN_LANGUAGE):
        raise UserError("the corpus does not say its language", "give --language", corpora[0])
    if bots := bots_among(corpora, language):
        vocabulary = Vocabulary.of(bots, settings.resources)
        settings = settings._replace(resources=vocabulary.resources)
        turns = [with_values(turn, vocabulary.values) for turn in turns]
    with TemporaryDirectory(prefix="sluport-") as folder:
        job = Job(Store(folder), new_run_id())
        corpus = store_turns(turns, job)
        methods = choose_methods(job, corpus, settings.resources)
        rules = frame_rules(job, settings.frames, corpus)
        model = train_model(job, str(language), corpus, methods, settings).with_parts(frames=rules)
        job.run_here()
        write_models([model.files()], output, job.run, force)
        summary = model.parts["tagger"].summary()
    del summary["cpu_seconds"]
    return {"output": output, "language": language, **summary}
