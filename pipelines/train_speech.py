"""The job that trains one recogniser of phones for all of a project's languages."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.speech.phones import training
from sluport.engines.speech.phones.examples import LEAST_FRAMES, Script, minutes, thinned
from sluport.engines.speech.phones.frames import frames_of
from sluport.engines.speech.phones.grammar import grammars_of
from sluport.engines.speech.phones.model import save_arrays
from sluport.engines.speech.phones.scripts import scripts_of
from sluport.engines.speech.phones.shards import read_examples
from sluport.engines.speech.recordings import read_recordings
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.understanding.interpreter import Interpreter
from sluport.pipelines.commands.outputs import writing
from sluport.pipelines.runners.launching import run_and_copy
from sluport.pipelines.stages.job import Job, Summary, step, transform
from sluport.pipelines.stages.workload import Workload
from sluport.schemas.acoustic import (
    ARRAYS,
    CARD,
    PHONES,
    TREES,
    Card,
    Frames,
    Phone,
    SpeechSettings,
    read_phones,
    write_phones,
)
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files
from sluport.schemas.storage.files import StrPath
from sluport.schemas.storage.store import Stage, Store, new_run_id
from sluport.transforms.flow import Distribute
from sluport.transforms.frames import Encoded, EncodeSpeech

# The card is last, since it makes the folder a model.
_PUBLISHED = (ARRAYS, PHONES, TREES, CARD)
_SCRIPTS_AT_ONCE = 40
Speaking = Workload[Script, Frames]


class Examples:
    """The kind of stage that holds transcripts with their frames."""


class Acoustics:
    """The kind of stage that holds a trained recogniser."""


@transform(Examples)
def encode(ready: PCollection[None], to: Stage[Examples], speaking: Speaking) -> Any:
    batches = ready | Distribute(list(enumerate(speaking.batches)))
    encoded = batches | EncodeSpeech(speaking.setup, to.folder)
    return encoded | "Summarise" >> beam.Map(asdict)


@step(Acoustics, heavy=True)
def train_recogniser(
    to: Path,
    stages: Mapping[str, Stage[Examples]],
    frames: Frames,
    overruled: Sequence[Phone],
    language_question: bool,
) -> Summary:
    by_language = {language: Encoded(**stage.summary()) for language, stage in stages.items()}
    encoded = reduce(Encoded.merge, by_language.values())
    _check_rejects(encoded.rejects, encoded.recordings)
    for language, own in by_language.items():
        if own.frames < LEAST_FRAMES:
            _check_rejects(own.rejects, own.recordings)
            cure = "give more recordings, or let more turns be synthesised"
            raise UserError(f"there is under a minute of speech in {language}", cure)
    stored = (example for stage in stages.values() for example in read_examples(stage.folder))
    examples = list(thinned(stored, encoded.frames))
    phones, trees, network, used = training.train(examples, overruled, language_question)
    heard, kept = ({one.script.audio for one in some} - {None} for some in (examples, used))
    misfits = (f"{audio}: it does not fit its text" for audio in heard - kept)
    rejects = sorted([*encoded.rejects, *misfits])
    _check_rejects(rejects, encoded.recordings - len(heard - kept))
    write_phones(phones, os.fspath(to / PHONES))
    (to / TREES).write_text(trees.text, encoding="utf-8")
    Card(
        frames=frames,
        arrays_digest=save_arrays(to, network, trees.tying),
        phones=phones,
        tied_states=len(network.output_bias),
        questions=trees.questions,
        language_questions=trees.language_questions,
        recorded_minutes=minutes(one for one in used if one.script.audio),
        synthesised_minutes=minutes(one for one in used if not one.script.audio),
        rejects=tuple(rejects),
    ).save(to / CARD, indent=1)
    return {}


def _check_rejects(rejects: Sequence[str], kept: int) -> None:
    if len(rejects) > kept:
        raise UserError(f"most of the recordings cannot be used, such as {rejects[0]}")


def train_speech(
    models: Sequence[StrPath],
    tables: Sequence[StrPath],
    output: StrPath,
    settings: SpeechSettings,
    phones: StrPath | None,
    beam_options: Sequence[str],
    force: bool,
    progress: Callable[[str], None],
) -> Card:
    output, inputs = files.absolute(output), [os.fspath(table) for table in tables]
    overruled = read_phones(os.fspath(phones)) if phones else []
    frames, speaking = _speaking(models, inputs, settings)
    job = Job(Store(output), new_run_id())
    heard = {name: job.stage(f"frames, {name}", encode, one) for name, one in speaking.items()}
    asks = settings.language_question
    model = job.stage("recogniser", train_recogniser, heard, frames, overruled, asks)
    batches = sum(len(one.batches) for one in speaking.values())
    paths = [path for one in speaking.values() for path in one.paths]
    # A table that is given back has been read, and the one that replaces it has its units.
    given_back = phones and files.real(phones)
    written = [files.join(output, name) for name in _PUBLISHED]
    inputs.append(files.join(frames.encoder, ARRAYS))
    with writing([path for path in written if files.real(path) != given_back], force, inputs):
        workers = batches if len(job.tasks) > 1 else 1
        run_and_copy(job, model, _PUBLISHED, beam_options, workers, paths, progress)
    _drop_earlier_stages(job)
    return Card.load(files.join(output, CARD))


def _speaking(
    models: Sequence[StrPath], tables: Sequence[str], settings: SpeechSettings
) -> tuple[Frames, dict[str, Speaking]]:
    rescorer = Rescorer(Interpreter.load(*models))
    recordings = [one for table in tables for one in read_recordings(table, rescorer)]
    voices = tuple(map(files.place_or_name, settings.voices))
    scripts = scripts_of(grammars_of(rescorer), recordings, settings._replace(voices=voices))
    frames = frames_of(files.place_or_name(settings.encoder))
    return frames, {language: _workload(own, frames) for language, own in scripts.items()}


def _workload(scripts: Sequence[Script], frames: Frames) -> Speaking:
    named = {path for script in scripts for path in (script.audio, script.voice) if path}
    settings = {f"{script.voice}.json" for script in scripts if script.voice}
    paths = sorted(filter(files.exists, {*named, *settings, frames.encoder}))
    # A batch keeps to one voice, so that a worker needs one at a time.
    by_voice = sorted(scripts, key=lambda script: script.voice or "")
    return Workload(by_voice, _SCRIPTS_AT_ONCE, frames, paths)


def _drop_earlier_stages(job: Job) -> None:
    """The frames of other speech are large, and of no more use."""
    stages, kept = job.store.path("stages"), {stage.key for stage in job.stages.values()}
    for key in files.names(stages):
        if key.startswith(("examples-", "acoustics-")) and key not in kept:
            files.remove(files.join(stages, key))
