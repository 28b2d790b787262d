"""`export` and `convert` for a bot: the whole project, in a new language or as it is."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from sluport.engines.bots.porting import port_bot
from sluport.engines.bots.vocabulary import Vocabulary
from sluport.engines.values.resources import read_resources
from sluport.pipelines.commands.bot_files import write_bundle, write_file
from sluport.pipelines.commands.history import find_run, whole_stage
from sluport.pipelines.project.bots import bots_among
from sluport.pipelines.project.inputs import source_paths
from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.bot import Bot, Port, counted, some, with_phrases
from sluport.schemas.formats.bots.bundles import Bundle, Edited
from sluport.schemas.formats.bots.rasa import RasaBot
from sluport.schemas.formats.bots.rasa_writing import as_yaml, from_other, rewritten, yaml_bytes
from sluport.schemas.formats.bots.registry import BOTS
from sluport.schemas.formats.catalogue import FORMATS, SEQ_FILES, extension, file_name
from sluport.schemas.project import PROJECT_FILE, Project, read_project
from sluport.schemas.storage import files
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


def _translations(bot: Bot, store: Store, run: Run, is_named: bool) -> list[Turn | None]:
    """For each example as the bot has it today, the run's translation of just that."""
    ported: dict[str, Turn] = {}
    for turn in stored_turns(whole_stage(store, run, "ported corpus").folder):
        if turn.id not in ported or turn.origin != "machine":
            ported[turn.id] = turn
    found: dict[object, Turn | None] = {}
    for turn in stored_turns(whole_stage(store, run, "source.train").folder):
        old, new = found.get(_content(turn)), ported.get(turn.id)
        found[_content(turn)] = old if old and (not new or old.origin != "machine") else new
    newer = [
        e for e, t in zip(bot.examples, bot.turns, strict=True) if t and _content(t) not in found
    ]
    if newer and not is_named:
        cause = f"the bot has changed since the current run, in {counted(len(newer), 'example')}"
        cure = "`sluport run` ports them; `--run current` leaves them out"
        raise UserError(cause, cure, bot.bundle.place(newer[0].file), newer[0].line)
    return [turn and found.get(_content(turn)) for turn in bot.turns]


def _port(source: Source, store: Store, run_name: str | None) -> tuple[Port, list[str]]:
    project, bot = source
    run = find_run(store, run_name or "current")
    vocabulary = Vocabulary.of([bot], read_resources(project.settings.values, project.folder))
    translations = _translations(bot, store, run, run_name is not None)
    return port_bot(bot, vocabulary, translations, run.models[0]["language"])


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


def holds_several(bot: Bot, form: str, output: str) -> bool:
    """Whether one export can have all of a project's languages."""
    return bot.is_multilingual and form != _YAML and not _is_one_file(bot, output)
