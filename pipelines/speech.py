"""The jobs over a table of recordings: scoring, and tuning the weights of rescoring."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.speech.extra import require_extra
from sluport.engines.speech.recordings import Recording, read_recordings
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.speech.tuning import tune
from sluport.engines.understanding.interpreter import Interpreter
from sluport.pipelines.commands.outputs import writing
from sluport.pipelines.runners.launching import run_and_copy
from sluport.pipelines.stages.job import Job, Recipe, Summary, transform
from sluport.pipelines.stages.workload import Workload
from sluport.schemas.formats.sheets import write_csv
from sluport.schemas.speech import SpeechRow, SpeechScores, Weights, load_weights
from sluport.schemas.storage import files
from sluport.schemas.storage.files import StrPath
from sluport.schemas.storage.store import Stage, Store, new_run_id, read_record, write_record
from sluport.transforms.flow import Distribute
from sluport.transforms.speech import Findings, JudgeRecordings, Setup
from sluport.transforms.tag import Address

SCORES, WEIGHTS = "scores.json", "weights.json"
_TABLE, _TUNING = "scores.csv", "tuning.json"
_RECORDINGS_AT_ONCE = 8
Listening = Workload[Recording, Setup]


class SpeechJob(NamedTuple):
    table: StrPath
    models: Sequence[StrPath]
    output: StrPath
    acoustic_model: str
    weights: StrPath | None
    beam_options: Sequence[str]
    force: bool = False


class Speech:
    """The kind of stage that holds what a job over recordings found."""


@transform(Speech)
def score_recordings(ready: PCollection[None], to: Stage[Speech], listening: Listening) -> Any:
    found = ready | Distribute(listening.batches) | JudgeRecordings(listening.setup)
    return found | "Write" >> beam.Map(_write_scores, listening.setup, to.folder)


@transform(Speech)
def fit_weights(ready: PCollection[None], to: Stage[Speech], listening: Listening) -> Any:
    found = ready | Distribute(listening.batches) | JudgeRecordings(listening.setup, to_tune=True)
    return found | "Write" >> beam.Map(_write_weights, listening.setup, to.folder)


def score_speech(given: SpeechJob) -> SpeechScores:
    return SpeechScores.load(files.join(_run(given, score_recordings, (SCORES, _TABLE)), SCORES))


def tune_speech(given: SpeechJob) -> dict[str, object]:
    output = _run(given, fit_weights, (WEIGHTS, _TUNING))
    path, summary = files.join(output, WEIGHTS), read_record(files.join(output, _TUNING))
    return {"path": path, "weights": Weights.load(path).model_dump(), **summary}


def _listening(given: SpeechJob, output: str) -> Listening:
    interpreter, weights = Interpreter.load(*given.models), load_weights(given.weights)
    recordings = read_recordings(os.fspath(given.table), Rescorer(interpreter, weights))
    paths, acoustic_model = [one.audio for one in recordings if one.audio], given.acoustic_model
    if paths:
        require_extra()
    if files.exists(acoustic_model := files.place_or_name(acoustic_model)):
        paths.append(acoustic_model)
    addresses = tuple(Address.of(model.files) for model in interpreter.models.values())
    setup = Setup(addresses, acoustic_model if paths else "", weights, files.join(output, "nbest"))
    return Workload(recordings, _RECORDINGS_AT_ONCE, setup, paths)


def _run(given: SpeechJob, recipe: Recipe[[Listening], Speech], names: Sequence[str]) -> str:
    """Makes the recipe's stage, and copies the files of these names to the top of the output."""
    output = files.absolute(given.output)
    listening, job = _listening(given, output), Job(Store(output), new_run_id())
    stage = job.stage("recordings", recipe, listening)
    inputs = [os.fspath(path) for path in (given.table, given.weights) if path]
    paths = [*listening.paths, *(address.root for address in listening.setup.models)]
    workers = len(listening.batches) if listening.paths else 1
    with writing([files.join(output, n) for n in names], given.force, inputs):
        run_and_copy(job, stage, names, given.beam_options, workers, paths)
    return output


def _write_scores(findings: Findings, setup: Setup, folder: str) -> Summary:
    scores = SpeechScores(
        acoustic_model=setup.acoustic_model or None,
        weights=setup.weights,
        rows=tuple(findings.statistics.rows()),
        comparisons=tuple(findings.statistics.comparisons()),
        rejects=tuple(sorted(findings.rejects)),
    )
    columns = [name for name in SpeechRow.model_fields if not name.endswith("_interval")]
    rows = ([getattr(row, name) for name in columns] for row in scores.rows)
    write_csv([columns, *rows], files.join(folder, _TABLE), ",")
    scores.save(files.join(folder, SCORES), indent=1)
    return {}


def _write_weights(findings: Findings, setup: Setup, folder: str) -> Summary:
    tune(findings.examples, setup.weights).save(files.join(folder, WEIGHTS), indent=1)
    summary = {"turns": len(findings.examples), "rejects": sorted(findings.rejects)}
    write_record(files.join(folder, _TUNING), summary)
    return {}
