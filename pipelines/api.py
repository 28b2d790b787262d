"""sluport from Python: one function for each command. Each imports only what it needs."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL, SYNTHESISED_TURNS
from sluport.schemas.errors import UserError
from sluport.schemas.storage.files import StrPath, absolute, exists

if TYPE_CHECKING:
    from sluport.engines.speech.listener import Listener
    from sluport.engines.speech.rescoring import Rescorer
    from sluport.engines.understanding.interpreter import Interpreter
    from sluport.pipelines.commands.run import Outcome
    from sluport.schemas.project import Project
    from sluport.schemas.storage.store import Store

Progress = Callable[[str], None]


def _silent(message: str) -> None:
    pass


def _optional(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _project(path: StrPath) -> "Project":
    from sluport.schemas.project import read_project

    return read_project(path)


def _stores(path: StrPath, language: str | None = None) -> dict[str, "Store"]:
    from sluport.schemas.languages import choose_language
    from sluport.schemas.storage.model_files import output_of, stores_of

    root = output_of(path)
    # A project that has never run has no output yet, and is no mistake.
    if root == absolute(path) and not exists(root):
        raise UserError("there is no such project or output", "check the path", os.fspath(path))
    named = {name: (name, store) for name, store in stores_of(path).items()}
    return dict(choose_language(named, language, os.fspath(path)))


def _store(path: StrPath, language: str | None) -> "Store":
    from sluport.schemas.languages import the_one

    return the_one(list(_stores(path, language).values()), os.fspath(path))


def _for_each(
    path: StrPath, language: str | None, report: Callable[["Project"], dict[str, Any]]
) -> dict[str, Any]:
    """One target's report or, of several, each under `targets`, with their `errors` together."""
    first, *others = _project(path).each(language)
    if not others:
        return report(first)
    targets: dict[str, dict[str, Any]] = {}
    for one in (first, *others):
        try:
            targets[one.settings.target.language] = report(one)
        except UserError as error:
            targets[one.settings.target.language] = {"errors": [str(error)]}
    errors = [
        f"{name}: {error}" for name, one in targets.items() for error in one.get("errors", ())
    ]
    return {"targets": targets, "errors": errors}


def demo(folder: StrPath = "sluport-demo", progress: Progress = _silent) -> "Outcome":
    """Writes the hotel project and runs it."""
    from sluport.pipelines.demo.project import write_demo

    return run(write_demo(Path(folder)), progress=progress)


def init(
    folder: StrPath,
    train: StrPath,
    target: str | Sequence[str],
    source: str | None = None,
    source_test: StrPath | None = None,
    target_test: StrPath | None = None,
    sections: Sequence[StrPath] = (),
    machine: StrPath | None = None,
    glossary: StrPath | None = None,
) -> Path:
    """Starts a project from a corpus, and gives the path of its project file."""
    from sluport.pipelines.commands.scaffold import start_project

    tests = _optional(source_test), _optional(target_test)
    others = _optional(machine), _optional(glossary)
    copied = [os.fspath(section) for section in sections]
    targets = [target] if isinstance(target, str) else target
    return start_project(Path(folder), os.fspath(train), source, targets, *tests, copied, *others)


def init_massive(
    folder: StrPath,
    source: str,
    target: str,
    archive: StrPath | None = None,
    turns: int | None = None,
) -> Path:
    """Starts a project from MASSIVE, which it downloads unless `archive` is a copy."""
    from sluport.pipelines.commands.scaffold import (
        MASSIVE_URL,
        STANDARD_SECTION,
        start_from_massive,
    )

    size = STANDARD_SECTION if turns is None else turns
    return start_from_massive(Path(folder), source, target, _optional(archive) or MASSIVE_URL, size)


def run(
    project: StrPath,
    beam_options: Sequence[str] = (),
    progress: Progress = _silent,
    accept: bool = False,
    language: str | None = None,
) -> "Outcome":
    """Redoes what has changed. With `accept`, the run becomes current even if it is worse.

    It gives the first target's outcome, whose `languages` has those of all.
    """
    from sluport.pipelines.commands.run import run_project

    return run_project(_project(project).each(language), beam_options, progress, accept)


def curve(
    project: StrPath,
    step: int | None = None,
    ablation: bool = False,
    tune: bool = False,
    beam_options: Sequence[str] = (),
    progress: Progress = _silent,
    language: str | None = None,
) -> "Outcome":
    """A run whose results also hold a learning curve, and any taggers that were tried."""
    from sluport.pipelines.commands.run import run_project
    from sluport.pipelines.curve import design

    experiments = partial(design, step=step, ablation=ablation, tune=tune)
    return run_project(_project(project).each(language), beam_options, progress, False, experiments)


def watch(
    project: StrPath,
    interval: float = 10,
    beam_options: Sequence[str] = (),
    progress: Progress = _silent,
    language: str | None = None,
) -> Iterator["Outcome | Exception"]:
    """Gives the outcome, or the failure, of a run after each change; it never ends."""
    from sluport.pipelines.commands.watch import watch_project

    return watch_project(_project(project).path, interval, beam_options, progress, language)


def status(project: StrPath, language: str | None = None) -> dict[str, Any]:
    from sluport.pipelines.commands.status import project_status

    return _for_each(project, language, project_status)


def check(project: StrPath, language: str | None = None) -> dict[str, Any]:
    from sluport.pipelines.commands.status import check

    return _for_each(project, language, check)


def _for_engines(
    path: StrPath,
    language: str | None,
    act: Callable[["Project"], dict[str, Any] | None],
    **others: dict[str, Any] | None,
) -> dict[str, Any]:
    targets = _project(path).each(language)
    reports = {one.settings.target.language: act(one) for one in targets} | others
    if not any(reports.values()):
        raise UserError("no target names an `engine`", "add one", targets[0].path)
    return {language: report for language, report in reports.items() if report}


def allow(project: StrPath, revoke: bool = False, language: str | None = None) -> dict[str, Any]:
    """Agrees to the targets' outside engines as they are now; by language, what that covers.

    A decoder's program that needs consent has it too, and stands under "decoder".
    """
    from sluport.pipelines.commands.engine import allow, allow_decoder

    decoder = allow_decoder(_project(project), revoke)
    return _for_engines(project, language, partial(allow, revoke=revoke), decoder=decoder)


def buy(
    project: StrPath, progress: Progress = _silent, language: str | None = None
) -> dict[str, Any]:
    """Has the targets' engines translate what a run would; by language, what is on record."""
    from sluport.pipelines.commands.engine import buy

    return _for_engines(project, language, partial(buy, progress=progress))


def select(
    project: StrPath,
    words: int,
    output: StrPath,
    format: str | None = None,
    resend: bool = False,
    force: bool = False,
    language: str | None = None,
    test: bool = False,
    containing: Sequence[str] = (),
) -> dict[str, Any]:
    """Writes the turns to translate next or, with `test`, a test set. They count as sent out."""
    from sluport.pipelines.commands.select import select_section

    target, phrases = (
        _project(project).only(language),
        [containing] if isinstance(containing, str) else containing,
    )
    return select_section(target, words, os.fspath(output), format, resend, force, test, phrases)


def runs(project: StrPath, language: str | None = None) -> list[dict[str, Any]]:
    from sluport.pipelines.commands.history import list_runs

    return [row for named in _stores(project, language).items() for row in list_runs(*named)]


def diagnose(
    project: StrPath,
    cause: str | None = None,
    output: StrPath | None = None,
    run: str = "latest",
    language: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """A run's errors by label and by cause, or one `cause`, whose worklist `output` receives."""
    from sluport.pipelines.commands.diagnose import diagnose

    store = _store(project, language)
    return diagnose(os.fspath(project), store, run, cause, _optional(output), force)


def compare(
    project: StrPath,
    baseline: str = "previous",
    system: str = "current",
    other_project: StrPath | None = None,
    language: str | None = None,
) -> list[dict[str, Any]]:
    """Paired tests between two runs; `system` is one of `other_project`'s, if that is given."""
    from sluport.pipelines.commands.history import compare_runs, find_run

    first, second = _store(project, language), _store(other_project or project, language)
    return compare_runs((first, find_run(first, baseline)), (second, find_run(second, system)))


def rollback(project: StrPath, to: str = "previous", language: str | None = None) -> str:
    """Makes another run current, and gives its id."""
    from sluport.pipelines.commands.history import make_current

    return make_current(_store(project, language), to).id


def accept(project: StrPath, run: str = "latest", language: str | None = None) -> str:
    """Makes a run current although it was held back, and gives its id."""
    return rollback(project, run, language)


def prune(project: StrPath, keep: int = 5, language: str | None = None) -> dict[str, Any]:
    from sluport.pipelines.commands.history import prune

    return prune(list(_stores(project, language).values()), keep)


def load(*models: StrPath, scope_threshold: float | None = None) -> "Interpreter":
    """The models of projects' output paths, or exported ones: call `tag` or `tag_many`."""
    from sluport.engines.understanding.interpreter import Interpreter

    return Interpreter.load(*models, scope_threshold=scope_threshold)


def load_rescorer(*models: StrPath, weights: StrPath | None = None) -> "Rescorer":
    """For another recogniser's n-best lists: call `tag`."""
    from sluport.engines.speech.rescoring import Rescorer
    from sluport.schemas.speech import load_weights

    return Rescorer(load(*models), load_weights(weights))


def load_listener(
    *models: StrPath, acoustic_model: str = DEFAULT_ACOUSTIC_MODEL, weights: StrPath | None = None
) -> "Listener":
    """For audio: call `listen` with a file's bytes."""
    from sluport.engines.speech.listener import Listener, load_acoustic_model

    return Listener(load_rescorer(*models, weights=weights), load_acoustic_model(acoustic_model))


def train_speech(
    models: Sequence[StrPath],
    output: StrPath,
    recordings: Sequence[StrPath] = (),
    voices: Sequence[str] = (),
    synthesised: int = SYNTHESISED_TURNS,
    phones: StrPath | None = None,
    language_question: bool = True,
    encoder: str = DEFAULT_ACOUSTIC_MODEL,
    beam_options: Sequence[str] = (),
    force: bool = False,
    progress: Progress = _silent,
) -> dict[str, Any]:
    """Trains one recogniser of phones for the models' languages, and describes it."""
    from sluport.engines.speech.extra import require_extra
    from sluport.pipelines.commands.run import quiet_beam_import
    from sluport.schemas.acoustic import SpeechSettings

    require_extra()
    with quiet_beam_import():
        from sluport.pipelines.train_speech import train_speech

    settings = SpeechSettings(encoder, synthesised, voices, language_question)
    card = train_speech(models, recordings, output, settings, phones, beam_options, force, progress)
    return {"path": os.fspath(output), **card.summary()}


def score_speech(
    table: StrPath,
    models: Sequence[StrPath],
    output: StrPath,
    acoustic_model: str = DEFAULT_ACOUSTIC_MODEL,
    weights: StrPath | None = None,
    beam_options: Sequence[str] = (),
    force: bool = False,
) -> dict[str, Any]:
    """Word errors, language choice and CER on a table of recordings, under each condition."""
    from sluport.pipelines.commands.run import quiet_beam_import

    with quiet_beam_import():
        from sluport.pipelines import speech

    job = speech.SpeechJob(table, models, output, acoustic_model, weights, beam_options, force)
    return speech.score_speech(job).model_dump(mode="json")


def tune_speech(
    table: StrPath,
    models: Sequence[StrPath],
    output: StrPath,
    acoustic_model: str = DEFAULT_ACOUSTIC_MODEL,
    beam_options: Sequence[str] = (),
    force: bool = False,
) -> dict[str, Any]:
    """Fits the weights of rescoring to held-out recordings, and says where it wrote them."""
    from sluport.pipelines.commands.run import quiet_beam_import

    with quiet_beam_import():
        from sluport.pipelines import speech

    job = speech.SpeechJob(table, models, output, acoustic_model, None, beam_options, force)
    return speech.tune_speech(job)


def translate(
    model: StrPath,
    lines: Iterable[str],
    nbest: int = 0,
    beam: int | None = None,
    engine: Literal["builtin", "moses"] = "builtin",
    binary: str = "moses",
    language: str | None = None,
) -> list[str]:
    from sluport.pipelines.commands.translate import translate_batches
    from sluport.schemas.settings.decoder import DecoderSettings

    settings = DecoderSettings(beam=beam, engine=engine, binary=binary)
    batch = [lines] if isinstance(lines, str) else list(lines)
    outputs = translate_batches(os.fspath(model), [batch], settings, nbest, language)
    return [line for output in outputs for line in output]


def normalise(
    phrase: str, language: str, kind: str, reference_time: datetime | None = None
) -> str | None:
    from sluport.engines.values.rules import Rules

    return Rules.load(language).read(phrase, kind, reference_time)


def train(
    corpora: StrPath | Sequence[StrPath],
    output: StrPath,
    language: str | None = None,
    project: StrPath | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Trains a model on tagged corpora of one language; `project` lends its settings."""
    from sluport.pipelines.commands.train import train_on_files

    paths = [corpora] if isinstance(corpora, str | os.PathLike) else corpora
    return train_on_files(
        [os.fspath(path) for path in paths], os.fspath(output), language, _optional(project), force
    )


def score(
    references: StrPath,
    hypotheses: StrPath,
    language: str | None = None,
    trn: StrPath | None = None,
    force: bool = False,
) -> dict[str, Any]:
    from sluport.pipelines.commands.score import score_files

    return score_files(
        os.fspath(references), os.fspath(hypotheses), language, _optional(trn), force
    )


def convert(
    source: StrPath,
    output: StrPath,
    language: str | None = None,
    source_format: str | None = None,
    format: str | None = None,
    force: bool = False,
) -> list[str]:
    """Gives notes on what the new format could not hold."""
    from sluport.pipelines.commands.convert import convert_corpus

    return convert_corpus(
        os.fspath(source), os.fspath(output), language, source_format, format, force
    )


def export(
    project: StrPath,
    output: StrPath,
    corpus: bool = False,
    format: str | None = None,
    run: str | None = None,
    force: bool = False,
    language: str | None = None,
) -> list[str]:
    """Copies a run's model to a folder or a `.zip` or, with `corpus`, writes its corpus or bot."""
    from sluport.pipelines.commands.export import export_model, export_port, model_note
    from sluport.schemas.formats.catalogue import FORMATS, extension

    project, path = os.fspath(project), os.fspath(output)
    if corpus or format or any(extension(path) in f.extensions for f in FORMATS.values()):
        stores = list(_stores(project, language).values())
        return export_port(project, stores, run, path, format, force)
    if run or language:
        export_model(project, _store(project, language), run or "current", path, force)
    else:
        export_model(project, next(iter(_stores(project).values())), None, path, force)
    return model_note(project)
