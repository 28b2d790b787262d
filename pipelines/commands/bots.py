"""`export` and `convert` for a bot: the whole project, in a new language or as it is."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

from sluport.engines.bots.porting import port_bot, untranslated
from sluport.engines.bots.vocabulary import Vocabulary
from sluport.engines.corpus.drafts import machine_drafts
from sluport.engines.values.carrying import with_values
from sluport.engines.values.resources import read_resources
from sluport.pipelines.commands.bot_files import write_bundle, write_file
from sluport.pipelines.commands.history import find_run, whole_stage
from sluport.pipelines.commands.outputs import writing
from sluport.pipelines.project.bots import bots_among
from sluport.pipelines.project.decoder import allowed_decoder
from sluport.pipelines.project.inputs import find_inputs, source_paths
from sluport.pipelines.stages.bots import vocabulary_of
from sluport.pipelines.stages.commissions import COMMISSIONED
from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.bot import Bot, Port, counted, distinct, some, with_phrases
from sluport.schemas.formats.bots.bundles import Bundle, Edited
from sluport.schemas.formats.bots.rasa import RasaBot
from sluport.schemas.formats.bots.rasa_writing import as_yaml, from_other, rewritten, yaml_bytes
from sluport.schemas.formats.bots.registry import BOTS
from sluport.schemas.formats.catalogue import FORMATS, SEQ_FILES, extension, file_name
from sluport.schemas.formats.sheets import write_csv
from sluport.schemas.project import PROJECT_FILE, Project, read_project
from sluport.schemas.storage import files
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.storage.store import Run, Store
from sluport.schemas.turn import Turn

# What `form_of` gives for one file of Rasa's training data, which any bot can become.
_YAML = "yaml"


def form_of(bot: Bot, output: str, format: str | None) -> str | None:
    """How the bot is written to this place: as its platform's, as YAML, or else not as a bot."""
    ending, is_whole = extension(output), bot.bundle.is_whole
    if format is None and ending in FORMATS["rasa"].extensions:
        return _YAML
    if format == "rasa":
        is_project = bot.platform == "rasa" and is_whole
        return "rasa" if is_project and ending not in FORMATS["rasa"].extensions else _YAML
    if format:
        return format if format == bot.platform else None
    if ending == ".json":
        return "alexa" if bot.platform == "alexa" else None
    is_corpus = any(ending in one.extensions for one in FORMATS.values())
    return bot.platform if is_whole and not (is_corpus or file_name(output) in SEQ_FILES) else None


def _inputs(bot: Bot) -> list[str]:
    return [bot.bundle.path, *bot.bundle.stored([*bot.corpus_files, *bot.setting_files])]


def _is_one_file(bot: Bot, output: str) -> bool:
    return not bot.bundle.is_whole or (bot.platform == "alexa" and extension(output) == ".json")


def _write(bot: Bot, bundle: Bundle, model: str, output: str, force: bool) -> None:
    """`model` names the file that stands for the bot where only one is wanted."""
    if _is_one_file(bot, output):
        write_file(bundle.text(model).encode(), output, force, _inputs(bot))
    else:
        write_bundle(bundle, output, force, _inputs(bot))


def _left_behind(bot: Bot) -> list[str]:
    """What a file of training data has no place for."""
    if not isinstance(bot, RasaBot):
        return [f"rasa cannot hold the responses and settings of {bot.description}: left out"]
    others = _folded([name for name in bot.bundle.names if name not in bot.corpus_files])
    return [f"left out, as only a folder can hold them: {others}"] * bool(others)


def _folded(names: Sequence[str]) -> str:
    """Files, with those of one folder as a count."""
    folders: dict[str, list[str]] = {}
    for name in names:
        parts = name.split("/")
        depth = 2 if parts[0] == "data" else 1
        folders.setdefault("/".join(parts[:depth]), []).append(name)
    shown = (
        own[0] if len(own) == 1 else f"{top}/ ({len(own)} files)" for top, own in folders.items()
    )
    return some(sorted(shown, key=lambda name: name.startswith(".")), 30)


def copy_bot(bot: Bot, output: str, format: str | None, force: bool) -> list[str] | None:
    """None, with nothing written, if the output is no bot but a corpus."""
    form, first = form_of(bot, output, format), bot.corpus_files[0]
    is_alike = extension(first) == extension(output) and format in (None, bot.platform)
    if form == bot.platform or (is_alike and not bot.bundle.is_whole):
        _write(bot, bot.bundle, first, output, force)
        return []
    if form is None:
        return None
    if isinstance(bot, RasaBot):
        data = as_yaml(bot.data, bot.turns)
    else:
        data = [from_other(bot, bot.turns, bot.lists)]
    write_file(yaml_bytes(data), output, force, _inputs(bot))
    return _left_behind(bot)


class Source(NamedTuple):
    project: Project
    bot: Bot


def source_bot(project: str, store: Store) -> Source | None:
    """The project's source, if that is one bot. `project` may be the output folder beside it."""
    if files.absolute(project) == store.root:
        project = files.join(posixpath.dirname(store.root), PROJECT_FILE)
    if not files.exists(project) or (read := read_project(project)).output != store.root:
        return None
    paths = source_paths(read)
    bots = bots_among(paths, read.settings.source.language)
    if len(bots) != 1 or len(paths) > (1 if bots[0].bundle.is_whole else len(bots[0].corpus_files)):
        return None
    return Source(read, bots[0])


def _content(turn: Turn) -> object:
    return turn.text, turn.intent, tuple((c.name, c.start, c.end) for c in turn.concepts)


def _agrees(old: Turn, turn: Turn) -> bool:
    return all(a.value in (None, b.value) for a, b in zip(old.concepts, turn.concepts, strict=True))


def _ported_stages(run: Run) -> list[str]:
    """A commissioned test set teaches no model of ours, but the bot should not lose its turns."""
    is_named = run.settings["target"].get("test")
    role = COMMISSIONED if is_named else "target.test"
    return ["ported corpus", *[role] * (role in run.stages)]


def _translations(
    turns: Sequence[Turn | None], store: Store, run: Run
) -> Iterator[Turn | Literal["new"] | None]:
    """For each source turn as it is today, the run's translation of just that."""
    ported: dict[str, Turn] = {}
    folders = (whole_stage(store, run, role).folder for role in _ported_stages(run))
    for one in chain.from_iterable(map(stored_turns, folders)):
        if one.id not in ported or one.origin != "machine":
            ported[one.id] = one
    stored: dict[object, list[Turn]] = {}
    for one in stored_turns(whole_stage(store, run, "source.train").folder):
        stored.setdefault(_content(one), []).append(one)
    for turn in turns:
        same = (
            [old.id for old in stored.get(_content(turn), ()) if _agrees(old, turn)] if turn else []
        )
        found = [ported[id] for id in same if id in ported]
        best = min(found, key=lambda one: one.origin == "machine", default=None)
        yield "new" if turn and not same else best


def _port(source: Source, store: Store, run_name: str | None) -> tuple[Port, list[str]]:
    project, bot = source
    run = find_run(store, run_name or "current")
    model = ModelFiles(store.root, **run.models[0])
    project = project.only(model.language)
    resources = read_resources(project.settings.values, project.folder)
    vocabulary = vocabulary_of(project, find_inputs(project), resources) or Vocabulary(resources)
    today = [turn and with_values(turn, vocabulary.values) for turn in bot.turns]
    found = list(_translations(today, store, run))
    if "new" in found and not run_name:
        first = bot.examples[found.index("new")]
        count = counted(found.count("new"), "example")
        cause = f"the bot has changed since the current run, in {count}"
        cure = "`sluport run` ports them; `--run current` leaves them out"
        raise UserError(cause, cure, bot.bundle.place(first.file), first.line)
    translations = [one if isinstance(one, Turn) else None for one in found]
    translate = partial(machine_drafts, model=model, settings=allowed_decoder(project))
    return port_bot(bot, vocabulary, translations, model.language, translate)


def _as_yaml(bot: Bot, port: Port) -> tuple[bytes, list[str]]:
    if isinstance(bot, RasaBot):
        data = rewritten(bot.data, bot.synonyms, bot.lookup_entities, port, with_ids=True)
        return yaml_bytes(data), [*bot.carried(), *_left_behind(bot)]
    lists = {type: with_phrases(own, port.lists.get(type, {})) for type, own in bot.lists.items()}
    return yaml_bytes([from_other(bot, port.turns, {**port.lists, **lists})]), _left_behind(bot)


def export_bot(
    source: Source, stores: Sequence[Store], run: str | None, form: str, output: str, force: bool
) -> list[str]:
    """With the language of each store, if the form can hold several."""
    bot = source.bot
    if form == _YAML:
        port, notes = _port(source, stores[0], run)
        content, more = _as_yaml(bot, port)
        write_file(content, output, force, _inputs(bot))
        return [*notes, *more]
    bundle, notes, changed = bot.bundle, [], dict[str, bytes | None]()
    for store in stores:
        port, own = _port(source, store, run)
        ported = BOTS[bot.platform](bundle, source.project.settings.source.language).ported(port)
        bundle, changed = Edited(bundle, ported.files), changed | ported.files
        prefix = f"{port.language}: " * (len(stores) > 1)
        notes += [prefix + note for note in (*own, *ported.notes)]
    _write(bot, bundle, next(iter(changed)), output, force)
    if not _is_one_file(bot, output) and (same := _unchanged(bot, changed)):
        notes.append(f"carried over unchanged: {same}")
    return notes


def _unchanged(bot: Bot, changed: dict[str, bytes | None]) -> str:
    return _folded([name for name in bot.bundle.names if name not in changed])


def export_untranslated(
    source: Source, store: Store, run: str | None, output: str, force: bool
) -> list[str]:
    """The listed phrases that have no translation, as a glossary to fill in."""
    if extension(output) != ".csv":
        raise UserError("a glossary is written as CSV", "end the name in .csv", output)
    port, _ = _port(source, store, run)
    phrases = distinct(phrase for _, own in untranslated(source.bot, port) for phrase in own)
    with writing([output], force, _inputs(source.bot)):
        write_csv([("source", "target"), *((phrase, "") for phrase in phrases)], output, ",")
    return [f"{counted(len(phrases), 'phrase')}; once translated, name the file as `glossary`"]


def holds_several(bot: Bot, form: str, output: str) -> bool:
    """Whether one export can have all of a project's languages."""
    return bot.is_multilingual and form != _YAML and not _is_one_file(bot, output)
