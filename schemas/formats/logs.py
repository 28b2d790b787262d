"""Logs: what users said, a line each, or as the texts of a corpus in any format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import FORMATS, extension, format_to_read
from sluport.schemas.formats.corpus import byte_ranges, read_entries, reject, splittable
from sluport.schemas.formats.records import split_fields
from sluport.schemas.formats.streams import ByteRange, Part, filled_lines, read_head
from sluport.schemas.turn import Reject

_PIECE_BYTES = 2**26
_TIMESTAMP = re.compile(
    r"\s*\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z| ?[+-]\d\d:?\d\d)?\]?[\s,;|:-]*"
)


class LogPiece(NamedTuple):
    """A file, with its name in the project, or the lines that begin within a range of it."""

    path: str
    name: str
    byte_range: ByteRange | None = None


def _format_of(path: str) -> str | None:
    """None for plain lines, whatever they look like: a log may open with any noise."""
    named = (name for name, f in FORMATS.items() if extension(path) in f.extensions)
    if next(named, "inline") != "inline":
        return format_to_read(path)
    lines = [line for line in read_head(path).splitlines() if line.strip()]
    return "jsonl" if 2 * sum(line.startswith('{"') for line in lines) > len(lines) else None


def split_log(path: str, name: str, size: int = _PIECE_BYTES) -> list[LogPiece]:
    ranges = byte_ranges(path, size) if splittable(path, _format_of(path) or "inline") else []
    return [LogPiece(path, name, part) for part in (ranges if len(ranges) > 1 else [None])]


def read_log(piece: LogPiece) -> Iterator[str | Reject]:
    """Each text, or why it cannot be read. Only a file's first piece knows its lines' numbers."""
    part, is_later = Part(piece.path, piece.byte_range), piece.byte_range and piece.byte_range[0]
    texts = _texts(part, format) if (format := _format_of(part.path)) else filled_lines(part)
    for number, text in texts:
        if isinstance(text, UserError):
            yield reject(piece.name, None if is_later else number, None, text)
        else:
            yield text[stamp.end() :] if (stamp := _TIMESTAMP.match(text)) else text


def _texts(part: Part, format: str) -> Iterator[tuple[int, str | UserError]]:
    """No other field is judged: a log's labels are a bot's guesses, in any shape."""
    for number, record in read_entries(part, format):
        text = record if isinstance(record, UserError) else split_fields(record)[0].get("text")
        if not isinstance(text, str | UserError):
            text = UserError("the row has no text", "name its field `text`")
        yield number, text
