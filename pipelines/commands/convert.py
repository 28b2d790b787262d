"""`convert`: a corpus, or a bot, in another format."""

from collections import deque
from collections.abc import Iterator

from sluport.schemas.errors import UserError
from sluport.schemas.turn import Turn

_DOCUMENTS = (".yml", ".yaml", ".json", ".xml")


def read_corpus(path: str, language: str | None, format: str | None = None) -> Iterator[Turn]:
    """A document with no turns is most likely of another kind, or has them under another key."""
    from sluport.schemas.formats.catalogue import extension
    from sluport.schemas.formats.corpus import stream_turns

    turns = stream_turns(path, language, format)
    if (first := next(turns, None)) is not None:
        yield first
        yield from turns
    elif extension(path) in _DOCUMENTS or format in ("rasa", "label-studio", "xml"):
        raise UserError("the file has no turns", "docs/formats.md shows what it should hold", path)


def files_of(path: str, format: str) -> list[str]:
    from sluport.schemas.formats.seq import seq_paths

    return seq_paths(path) if format == "seq" else [path]


def convert_corpus(
    source: str,
    output: str,
    language: str | None,
    source_format: str | None,
    format: str | None,
    force: bool = False,
) -> list[str]:
    """A stream, so any size will do. A bad row stops it, and nothing is written."""
    from sluport.engines.text.tokens import tokenise_turn
    from sluport.pipelines.commands.outputs import writing
    from sluport.schemas.formats.catalogue import PLATFORMS, format_to_read, format_to_write
    from sluport.schemas.formats.corpus import write_turns

    source_format, notes = format_to_read(source, source_format), []
    inputs = [source, *files_of(source, source_format)]
    if source_format in PLATFORMS:
        from sluport.pipelines.commands.bots import copy_bot
        from sluport.schemas.formats.bots.registry import open_bot

        deque(read_corpus(source, language, source_format), 0)
        bot = open_bot(source, source_format, language)
        if (copied := copy_bot(bot, output, format, force)) is not None:
            return copied
        inputs += bot.bundle.stored(bot.corpus_files)
        if bot.has_more_than_examples:
            notes = ["a corpus cannot hold a bot's lists, responses and settings: left out"]
    with writing(files_of(output, format_to_write(output, format)), force, inputs):
        turns = read_corpus(source, language, source_format)
        return notes + write_turns(turns, output, format, tokenise_turn)
