"""Corpora in and out, whatever their format."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import (
    FORMATS,
    PLATFORMS,
    READ_ONLY,
    file_name,
    format_to_read,
    format_to_write,
    load,
)
from sluport.schemas.formats.records import (
    UNKNOWN_LANGUAGE,
    Entry,
    LineOf,
    as_name,
    split_fields,
    to_turn,
)
from sluport.schemas.formats.spans import Tokenise
from sluport.schemas.formats.streams import (
    ByteRange,
    Part,
    encoding_of,
    is_gzip,
    open_bytes,
    read_lines,
)
from sluport.schemas.identity import content_id
from sluport.schemas.rejects import Ids
from sluport.schemas.storage import files
from sluport.schemas.storage.files import StrPath
from sluport.schemas.turn import Reject, Turn, base_language

# What a format may lack: its name in a note, and whether a turn has it.
_LOSSES: dict[str, tuple[str, Callable[[Turn], object]]] = {
    "id": ("ids", lambda turn: turn.id),
    "language": ("the language", lambda turn: turn.language != UNKNOWN_LANGUAGE),
    "intent": ("intents", lambda turn: turn.intent),
    "value": ("values", lambda turn: any(c.value is not None for c in turn.concepts)),
    "dialogue": (
        "dialogue ids, positions and times",
        lambda turn: turn.dialogue or turn.position is not None or turn.time,
    ),
    "origin": ("the origin of translations", lambda turn: turn.origin),
    "confidence": ("the confidence of translations", lambda turn: turn.confidence is not None),
    "span confidence": (
        "the confidence of concepts",
        lambda turn: any(c.confidence is not None for c in turn.concepts),
    ),
    "extra": ("the source file's other fields", lambda turn: turn.extra),
    "untagged": ("the difference between not tagged and no concepts", lambda t: not t.tagged),
}


class Row(NamedTuple):
    path: str
    line: int
    turn: Turn
    # For a turn with no id of its own: its line or, where rows share one, `line.number`.
    place: str | None = None

    @property
    def repeat_id(self) -> str | None:
        """For a turn with no id of its own, the one that it takes if its wording came before."""
        return self.place and f"{self.turn.id}@{self.path}:{self.place}"


def reject(path: str, line: int | None, id: object, error: UserError) -> Reject:
    reason = str(UserError(error.cause, error.cure))
    return Reject(path, line, str(id) if isinstance(id, str | int) else None, reason)


def check_language(stated: object, language: str | None, path: str, line: int | None) -> None:
    """Refuses a file that says it is in another language. Names, like `French`, are not judged."""
    if language and isinstance(stated, str) and stated != language:
        own, expected = base_language(stated.strip()), base_language(language)
        if own not in (expected, UNKNOWN_LANGUAGE) and len(own) == len(expected):
            raise UserError(
                f"the file says its language is {stated!r}, where {language!r} is expected",
                "check that source and target are not swapped",
                path,
                line,
            )


def read_entries(part: Part, format: str) -> Iterator[Entry]:
    entries: Iterator[Entry] = (
        load("bots.registry.read")(part, format)
        if format in PLATFORMS
        else load(READ_ONLY.get(format) or FORMATS[format].reader)(part)
    )
    return entries


def read_rows(
    path: StrPath,
    language: str | None = None,
    format: str | None = None,
    byte_range: ByteRange | None = None,
    first_line: int | None = None,
    *,
    name: str | None = None,
    by_line: bool = False,
) -> Iterator[Row | Reject]:
    """Each row as a checked turn or a reject; a fault of the whole file raises `UserError`.

    A turn without an id is named by its wording or, with `by_line`, as `file name:line`. With
    `byte_range`, only the rows that begin in it are read, and `first_line` saves counting the
    lines before them. `name` is what the rows call their file.
    """
    path = os.fspath(path)
    format = format_to_read(path, format)
    if byte_range and not splittable(path, format):
        raise ValueError(f"{path} can only be read whole")
    if first_line is None:
        first_line = 1 + (count_lines(path, (0, byte_range[0]), format) if byte_range else 0)
    name, prefix = name or path, line_id_prefix(path, format)
    file, checked_language = name, None
    last_line = repeats = 0

    def line_id(_text: str) -> str:
        return f"{prefix}:{place}"

    for at, record in read_entries(Part(path, byte_range, first_line, language), format):
        line = int(at)
        if isinstance(at, LineOf) and files.join(name, at.file) != file:
            file, prefix, last_line = files.join(name, at.file), file_name(at.file), 0
        if isinstance(record, UserError):
            yield reject(file, line, None, record)
            continue
        # Rows share a line number in minified documents, and in the sheets of a workbook.
        repeats += line <= last_line
        place = line if line > last_line else f"{line}.{repeats}"
        last_line = max(line, last_line)
        fields, extra = split_fields(record)
        if fields.get("language") != checked_language:
            checked_language = fields.get("language")
            check_language(checked_language, language, path, line)
        try:
            turn = to_turn(fields, extra, language, line_id if by_line else content_id)
        except UserError as error:
            yield reject(file, line, fields.get("id"), error)
        else:
            is_named = by_line or as_name(fields.get("id"), "id")
            yield Row(file, line, turn, None if is_named else str(place))


def line_id_prefix(path: str, format: str | None = None) -> str:
    """What stands before the colon in `file name:line`."""
    name = file_name(path)
    in_folder = name.startswith("seq.") and format_to_read(path, format) == "seq"
    return (file_name(os.path.dirname(path)) or name) if in_folder else name


def distinct_rows(rows: Iterable[Row | Reject]) -> Iterator[Row | Reject]:
    """The rows, with no id used twice."""
    ids = Ids()
    for row in rows:
        if isinstance(row, Row):
            id = ids.admit(row.turn.id, row.path, row.line, row.repeat_id)
            if isinstance(id, Reject):
                yield id
                continue
            if id != row.turn.id:
                row = row._replace(turn=replace(row.turn, id=id))
        yield row


def read_turns(path: StrPath, language: str | None = None, format: str | None = None) -> list[Turn]:
    return list(stream_turns(path, language, format))


def stream_turns(
    path: StrPath, language: str | None = None, format: str | None = None
) -> Iterator[Turn]:
    """All the turns of a file. The first bad row, or repeated id, raises `UserError`."""
    path = os.fspath(path)
    name = file_name(path)
    for row in distinct_rows(read_rows(path, language, format, name=name)):
        if isinstance(row, Reject):
            raise UserError(row.reason, "", path + row.path.removeprefix(name), row.line)
        yield row.turn


def splittable(path: StrPath, format: str | None = None) -> bool:
    """Whether `read_rows` can read the file by byte ranges."""
    path = os.fspath(path)
    chosen = None if is_gzip(path) else FORMATS.get(format_to_read(path, format))
    if not (chosen and chosen.splits):
        return False
    with open_bytes(path) as file:
        return encoding_of(file).startswith("utf-8")


def byte_ranges(path: StrPath, size: int) -> list[ByteRange]:
    """Adjacent ranges of about `size` bytes that cover a file."""
    filesystem, inner = files.locate(path)
    total = filesystem.size(inner)
    return [(start, min(start + size, total)) for start in range(0, max(total, 1), size)]


def count_lines(path: StrPath, byte_range: ByteRange, format: str | None = None) -> int:
    """How many lines (in Parquet, rows) begin in a range: the next range's `first_line` follows."""
    part = Part(os.fspath(path), byte_range)
    if format_to_read(part.path, format) == "parquet":
        return int(load("parquet.count_rows")(part))
    return sum(1 for _ in read_lines(part))


def write_turns(
    turns: Iterable[Turn],
    path: StrPath,
    format: str | None = None,
    tokenise: Tokenise | None = None,
) -> list[str]:
    """Replaces `path` whole, and returns notes on what its format could not hold.

    Where text or spans would change, it raises `UserError` and writes nothing. Formats of tokens
    split at `tokenise`'s edges, and always at spaces and at the edges of concepts.
    """
    path = os.fspath(path)
    name = format_to_write(path, format)
    if name in READ_ONLY:
        raise UserError(f"{name} is read, and not written", "choose another format", path)
    chosen = FORMATS[name]
    if is_gzip(path) and name in ("parquet", "xlsx"):
        raise UserError(f"{name} files are packed already", "leave out .gz", path)
    lost: Counter[str] = Counter()

    def watched() -> Iterator[Turn]:
        losses = [_LOSSES[lack] for lack in chosen.lacks]
        for turn in turns:
            for what, has in losses:
                if has(turn):
                    lost[what] += 1
            yield turn

    arguments = (tokenise,) if chosen.has_tokens else ()
    try:
        notes = load(chosen.writer)(watched(), path, *arguments)
    except UserError as error:
        raise (error if error.path else error.at(path)) from None
    return [
        f"{name} cannot hold {what}: left out of {count:,} turn{'s' * (count > 1)}"
        for what, count in lost.items()
    ] + (notes or [])
