"""Users' files as bytes, lines or text: gzip, byte ranges and the limits on size."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

from sluport.schemas import limits
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files

ByteRange = tuple[int, int]
# How many rows of a stream are looked at to tell what it holds: its columns, or any tag.
LOOKAHEAD = 10_000
_BLOCK = 2**16


class Part(NamedTuple):
    """A file, or the lines of it that begin within a range of bytes."""

    path: str
    byte_range: ByteRange | None = None
    first_line: int = 1
    # Of a file that holds several.
    language: str | None = None


class _Reader(io.RawIOBase):
    """Any `read` function as a stream that the io module can buffer and decode."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._read(len(buffer))
        buffer[: len(block)] = block
        return len(block)


def is_gzip(path: str) -> bool:
    """dictzip, in which dictionaries come, is gzip with an index."""
    return path.lower().endswith((".gz", ".dz"))


@contextmanager
def open_stored(path: str) -> Iterator[IO[bytes]]:
    """The bytes as they are stored."""
    filesystem, inner = files.locate(path)
    try:
        file = filesystem.open(inner, "rb")
    except (FileNotFoundError, NotADirectoryError):
        raise UserError("there is no such file", "check the path", path) from None
    except IsADirectoryError:
        raise UserError("this is a folder", "name a file in it", path) from None
    except PermissionError:
        raise UserError("the file may not be read", "check its permissions", path) from None
    with file:
        yield file


def check_packing(unpacked: int, packed: int, path: str) -> None:
    if unpacked > max(limits.PACKING_RATIO_FROM_BYTES, packed * limits.MAX_PACKING_RATIO):
        raise UserError(
            f"the file unpacks to over {limits.MAX_PACKING_RATIO} times its size, the limit",
            "check that it is what you meant to give",
            path,
        )


def _unpacking(stored: IO[bytes], path: str) -> Callable[[int], bytes]:
    archive = gzip.GzipFile(fileobj=stored, mode="rb")

    def read(size: int) -> bytes:
        try:
            block = archive.read(size)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise UserError(f"the gzip file is damaged ({error})", "copy it again", path) from None
        check_packing(archive.tell(), stored.tell(), path)
        return block

    return read


def _seek_line(stored: IO[bytes], offset: int) -> int:
    """Moves to the first line that begins at or after `offset`."""
    position = stored.seek(max(offset - 1, 0))
    while offset and (block := stored.read(_BLOCK)):
        if b"\n" in block:
            return stored.seek(position + block.index(b"\n") + 1)
        position += len(block)
    return position


@contextmanager
def open_bytes(path: str, byte_range: ByteRange | None = None) -> Iterator[io.BufferedReader]:
    """The unpacked bytes: all, or those of the lines that begin within a range."""
    with open_stored(path) as stored:
        if byte_range is None:
            read = _unpacking(stored, path) if is_gzip(path) else stored.read
            yield io.BufferedReader(_Reader(read), _BLOCK)
            return
        end = _seek_line(stored, byte_range[1])
        _seek_line(stored, byte_range[0])
        within = _Reader(lambda size: stored.read(max(min(size, end - stored.tell()), 0)))
        yield io.BufferedReader(within, _BLOCK)


def encoding_of(file: io.BufferedReader) -> str:
    """UTF-8, unless the first bytes say UTF-16 or UTF-32."""
    return json.detect_encoding(file.peek(4)[:4])


def _not_unicode(path: str | None = None, line: int | None = None) -> UserError:
    return UserError(
        "the text is not UTF-8", "save the file as UTF-8 (in Excel, 'CSV UTF-8')", path, line
    )


def read_lines(part: Part) -> Iterator[tuple[int, str | UserError]]:
    """Numbered lines without their ends; an error stands in for one that cannot be read."""
    limit = limits.MAX_LINE_BYTES
    with open_bytes(part.path, part.byte_range) as file:
        encoding = "utf-8" if part.byte_range and part.byte_range[0] else encoding_of(file)
        text = io.TextIOWrapper(file, encoding, errors="surrogateescape")
        pieces = iter(partial(text.readline, limit + 1), "")
        try:
            for number, piece in enumerate(pieces, part.first_line):
                line = piece.removesuffix("\n")
                while len(piece) > limit and not piece.endswith("\n"):
                    piece = next(pieces, "")
                try:
                    size = len(line.encode())
                except UnicodeEncodeError:
                    yield number, _not_unicode()
                    continue
                if size > limit:
                    cause = f"the line is over the limit of {limit:,} bytes"
                    yield number, UserError(cause, "put each turn on a line of its own")
                else:
                    # Files that were joined end to end keep their byte-order marks.
                    yield number, line.removeprefix("\ufeff")
        except UnicodeError:
            raise _not_unicode(part.path) from None


def filled_lines(part: Part) -> Iterator[tuple[int, str | UserError]]:
    for number, line in read_lines(part):
        if isinstance(line, UserError) or line.strip():
            yield number, line


def sound_lines(path: str) -> Iterator[str]:
    """Lines, for formats in which one that cannot be read spoils those around it."""
    for number, line in read_lines(Part(path)):
        if isinstance(line, UserError):
            raise line.at(path, number)
        yield line


def read_head(path: str) -> str:
    """The beginning of a text file, to tell its format by."""
    with open_bytes(path) as file:
        encoding = encoding_of(file)
        return file.read(_BLOCK).decode(encoding, errors="replace").lstrip()


def read_document(path: str, limit: int = limits.MAX_DOCUMENT_BYTES) -> bytes:
    """All the unpacked bytes of a file that has to be parsed whole."""
    content = bytearray()
    with open_bytes(path) as file:
        while block := file.read(_BLOCK):
            content += block
            if len(content) > limit:
                raise UserError(
                    f"the file is over {limit:,} bytes, its format's limit",
                    "split it, or use JSONL or Parquet",
                    path,
                )
    return bytes(content)


def read_text(path: str, limit: int = limits.MAX_DOCUMENT_BYTES) -> str:
    return decoded(read_document(path, limit), path)


def decoded(content: bytes, path: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise _not_unicode(path, content.count(b"\n", 0, error.start) + 1) from None


@contextmanager
def writing_text(path: str, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """A text file that replaces `path` whole, packed if its name ends in `.gz`."""
    with ExitStack() as stack:
        file: Any = stack.enter_context(files.replacing(path))
        if is_gzip(path):
            # No name and no time, so that the same text gives the same bytes.
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        text = io.TextIOWrapper(file, encoding, newline="")
        stack.callback(text.detach)
        yield text
