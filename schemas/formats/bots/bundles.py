"""A bot's files by their names, whether they lie in a folder, in a zip archive or on their own."""

import io
import json
import posixpath
import re
import stat
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

from sluport.schemas import limits
from sluport.schemas.errors import UserError
from sluport.schemas.formats.jsonl import decode
from sluport.schemas.formats.streams import check_packing, decoded, open_stored, read_document
from sluport.schemas.storage import files

T = TypeVar("T")
# At the top of a folder that sluport wrote: the digest of each file.
EXPORT_FILE = ".sluport-export.json"
# What tools keep beside a project, and make again.
_NOT_THE_BOTS = re.compile(
    r"\.(git|hg|svn|rasa|ask|tox|DS_Store|\w+_cache|sluport-.*)|node_modules|__pycache__|__MACOSX"
    r"|\._.*"
)
_OTHERS_FOLDERS = (
    {"pyvenv.cfg"},
    {"conda-meta"},
    {EXPORT_FILE},
    {"project.toml"},
    {"runs", "stages"},
)
_TRAINED_MODEL = re.compile(r"/models/[^/]+\.tar\.gz$")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


class Bundle:
    """Files on their own. Their names are their paths from the folder that holds them all."""

    def __init__(self, *paths: str) -> None:
        self.path = paths[0]
        folder = posixpath.commonpath([posixpath.dirname(path) or "." for path in paths])
        self._paths = {posixpath.relpath(path, folder or "."): path for path in paths}

    @property
    def names(self) -> Sequence[str]:
        return list(self._paths)

    @property
    def is_whole(self) -> bool:
        """Whether it is a project, and not just some of one's files."""
        return False

    def place(self, name: str) -> str:
        """What messages call a file."""
        return self._paths[name]

    def stored(self, names: Iterable[str]) -> list[str]:
        """The paths that change when these files do."""
        return [self.place(name) for name in names]

    def content(self, name: str) -> bytes:
        with open_stored(self.place(name)) as file:
            return file.read()

    def _unpacked(self, name: str, limit: int) -> bytes:
        return read_document(self.place(name), limit)

    def text(self, name: str, limit: int = limits.MAX_DOCUMENT_BYTES) -> str:
        return decoded(self._unpacked(name, limit), self.place(name))

    def json(self, name: str) -> "Document":
        return Document(self.text(name), self.place(name))


class Folder(Bundle):
    def __init__(self, path: str) -> None:
        self.path = path.rstrip("/") or "/"

    @cached_property
    def names(self) -> Sequence[str]:
        return sorted(self._below("", frozenset()))

    def _below(self, folder: str, above: frozenset[str]) -> Iterator[str]:
        path = files.join(self.path, folder)
        filesystem, inner = files.locate(path)
        names = files.names(path)
        # A link may lead back up, and an export or a port may lie inside the bot that it is of.
        is_apart = folder and any(marks.issubset(names) for marks in _OTHERS_FOLDERS)
        if is_apart or files.real(path) in above:
            return
        entries = {
            posixpath.basename(entry["name"].rstrip("/")): entry
            for entry in filesystem.ls(inner, detail=True)
        }
        for name in names:
            child = posixpath.join(inner, name)
            if _NOT_THE_BOTS.fullmatch(name) or _TRAINED_MODEL.search(child):
                continue
            if entries[name]["type"] == "file" or filesystem.isfile(child):
                yield posixpath.join(folder, name)
            elif filesystem.isdir(child):
                yield from self._below(posixpath.join(folder, name), above | {files.real(path)})

    @property
    def is_whole(self) -> bool:
        return True

    def place(self, name: str) -> str:
        return files.join(self.path, name)


class Archive(Folder):
    """A zip archive. No member is ever unpacked to a place that the archive chooses."""

    def __init__(self, path: str) -> None:
        self.path = path
        packed = read_document(path)
        try:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                members = [member for member in archive.infolist() if not member.is_dir()]
                self._check_sizes(members, len(packed))
                self._contents = dict(self._members(archive, members))
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            cause = f"the zip file cannot be read ({error})"
            raise UserError(cause, "export the bot again", path) from None

    def _check_sizes(self, members: Sequence[zipfile.ZipInfo], packed: int) -> None:
        size = sum(member.file_size for member in members)
        for amount, limit, unit in (
            (len(members), limits.MAX_BOT_FILES, "files"),
            (size, limits.MAX_BOT_BYTES, "bytes"),
        ):
            if amount > limit:
                cause = f"the zip file unpacks to over {limit:,} {unit}, the limit"
                raise UserError(cause, "check that it is the bot's export", self.path)
        check_packing(size, packed, self.path)

    def _members(
        self, archive: zipfile.ZipFile, members: Sequence[zipfile.ZipInfo]
    ) -> Iterator[tuple[str, bytes]]:
        for member in members:
            # Windows's own packer has parted names with backslashes.
            name = member.filename.replace("\\", "/")
            parts = [part for part in name.split("/") if part not in ("", ".")]
            is_absolute = re.match(r"/|[A-Za-z]:/", name)
            if is_absolute or ".." in parts or stat.S_ISLNK(member.external_attr >> 16):
                cause = f"the member {name!r} leads out of the zip file's folder"
                raise UserError(cause, "export the bot again", self.path)
            # Only these two are unpacked a bounded piece at a time.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UserError(f"{name!r} is not deflated", "pack it as a plain zip", self.path)
            if parts and not name.endswith("/") and not any(map(_NOT_THE_BOTS.fullmatch, parts)):
                with archive.open(member) as file:
                    # One more, so that the end is reached and the checksum compared.
                    yield "/".join(parts), file.read(member.file_size + 1)

    @cached_property
    def names(self) -> Sequence[str]:
        return sorted(self._contents)

    def stored(self, names: Iterable[str]) -> list[str]:
        return [self.path]

    def content(self, name: str) -> bytes:
        return self._contents[name]

    def _unpacked(self, name: str, limit: int) -> bytes:
        if len(self._contents[name]) > limit:
            cause = f"the file is over {limit:,} bytes, its format's limit"
            raise UserError(cause, "split it", self.place(name))
        return self._contents[name]


class Edited(Archive):
    """A bundle in which some files have other contents or, for None, are gone."""

    def __init__(self, base: Bundle, changes: Mapping[str, bytes | None]) -> None:
        self.path, self._base = base.path, base
        self._contents = {name: new for name, new in changes.items() if new is not None}
        self._kept = {name for name in base.names if name not in changes}

    @cached_property
    def names(self) -> Sequence[str]:
        return sorted({*self._kept, *self._contents})

    @property
    def is_whole(self) -> bool:
        return self._base.is_whole

    def place(self, name: str) -> str:
        return self._base.place(name)

    def content(self, name: str) -> bytes:
        return self._base.content(name) if name in self._kept else self._contents[name]

    def _unpacked(self, name: str, limit: int) -> bytes:
        return self._base._unpacked(name, limit) if name in self._kept else self._contents[name]


def is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def open_bundle(path: str) -> Bundle:
    filesystem, inner = files.locate(path)
    if filesystem.isdir(inner):
        return Folder(path)
    return Archive(path) if is_zip(path) else Bundle(path)


class Shape(BaseModel):
    """The part of a JSON object that sluport reads, whose keys are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel)


class Document:
    """A JSON file: its `value` as it stands, and what is needed to point at a mistake in it."""

    def __init__(self, text: str, place: str) -> None:
        self._text, self.place = text.rstrip(), place
        try:
            self.value, end = decode(self._text, len(self._text) - len(self._text.lstrip()))
        except UserError as error:
            raise error.at(place, error.line) from None
        if end < len(self._text):
            line = text.count("\n", 0, end) + 1
            raise UserError("the file goes on after its JSON value", "mend it", place, line)

    def checked(self, shape: TypeAdapter[T], what: str) -> T:
        try:
            return shape.validate_python(self.value)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            cause = f"this is not {what} ({f'`{key}`: ' * bool(key)}{first['msg'].lower()})"
            raise UserError(cause, "mend it, or export the bot again", self.place) from None

    @cached_property
    def _lines(self) -> dict[str, int]:
        lines: dict[str, int] = {}
        for number, line in enumerate(self._text.split("\n"), 1):
            for string in _STRING.findall(line):
                lines.setdefault(decode(string)[0] if "\\" in string else string[1:-1], number)
        return lines

    def line_of(self, string: str) -> int:
        return self._lines.get(string, 1)


def json_bytes(value: Any) -> bytes:
    return (json.dumps(value, ensure_ascii=False, indent=2) + "\n").encode()
