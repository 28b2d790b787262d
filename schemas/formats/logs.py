"""Logs: what users said, a line each, or as the texts of a corpus in any format."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import FORMATS, extension, format_to_read
from sluport.schemas.formats.corpus import byte_ranges, read_rows, splittable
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
    path, name, byte_range = piece
    for text in _texts(path, name, byte_range):
        if isinstance(text, Reject) and byte_range and byte_range[0]:
            text = text._replace(line=None)
        yield text


def _texts(path: str, name: str, byte_range: ByteRange | None) -> Iterator[str | Reject]:
    if format := _format_of(path):
        for row in read_rows(path, None, format, byte_range, 1, name=name, by_line=True):
            yield row if isinstance(row, Reject) else row.turn.text
        return
    for number, line in filled_lines(Part(path, byte_range)):
        if isinstance(line, UserError):
            yield Reject(name, number, None, str(line))
        else:
            yield line[stamp.end() :] if (stamp := _TIMESTAMP.match(line)) else line
