"""Local paths and URLs alike, through fsspec."""

import glob
import hashlib
import json
import os
import posixpath
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from fsspec import AbstractFileSystem
from fsspec.core import url_to_fs

from sluport.schemas.errors import UserError

StrPath = str | os.PathLike[str]
SHARE_IT = "put the inputs and the output in an object store, or on a disk that the workers mount"
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcp", "gcs": "gcp"}


def is_local(path: StrPath) -> bool:
    return "://" not in os.fspath(path) or os.fspath(path).startswith("file://")


def locate(path: StrPath) -> tuple[AbstractFileSystem, str]:
    """The file system of a path, and the path within it."""
    # A cached listing would hide what another worker has just written.
    options = {} if is_local(path) else {"use_listings_cache": False}
    try:
        filesystem, inner = url_to_fs(os.fspath(path), **options)
    except ImportError as error:
        extra = _EXTRAS.get(os.fspath(path).partition("://")[0])
        cure = f"install sluport with its `{extra}` extra" if extra else str(error)
        raise UserError("the library for this store is missing", cure, str(path)) from None
    except ValueError as error:
        raise UserError(str(error), "check the URL", str(path)) from None
    return filesystem, inner


def is_store_failure(error: BaseException) -> bool:
    """Whether an object store's client raised it, for want of credentials or a connection, say."""
    return type(error).__module__.startswith(
        ("botocore.", "aiohttp.", "gcsfs.", "google.auth.", "google.api_core.")
    )


def require_shared(paths: Iterable[str]) -> None:
    """Called on a worker, with paths that the launcher has seen."""
    for path in paths:
        if not exists(path):
            raise UserError("a worker cannot see this path", SHARE_IT, path)


def join(folder: StrPath, *parts: str) -> str:
    return posixpath.join(os.fspath(folder), *parts)


def below(folder: str, path: str) -> str:
    """A path as a project's file gives it: from `folder`, unless it is absolute or a URL."""
    return path if "://" in path or path.startswith(("/", "~")) else join(folder, path)


def is_folder(path: StrPath) -> bool:
    filesystem, inner = locate(path)
    return bool(filesystem.isdir(inner))


def exists(path: StrPath) -> bool:
    filesystem, inner = locate(path)
    return bool(filesystem.exists(inner))


def read_bytes(path: StrPath) -> bytes:
    filesystem, inner = locate(path)
    return bytes(filesystem.cat_file(inner))


def digest(path: StrPath) -> str:
    """The SHA-256 of a file, which is never held whole."""
    filesystem, inner = locate(path)
    with filesystem.open(inner, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: StrPath) -> Iterator[IO[Any]]:
    """A binary file that takes the place of `path` whole, or not at all."""
    filesystem, inner = locate(path)
    folder, name = os.path.split(inner)
    if not is_local(path):
        # Object stores have no rename, but show an object only once it is all uploaded. They take
        # its content type from the local name.
        with tempfile.NamedTemporaryFile(prefix="sluport-", suffix=Path(name).suffix) as spool:
            yield spool
            spool.flush()
            filesystem.put_file(spool.name, inner)
        return
    os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{name}.{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "wb") as file:
            yield file
            file.flush()
            # Without this, a power cut can leave the new name on an empty file.
            os.fsync(file.fileno())
        os.replace(partial, inner)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)


def write_bytes(path: StrPath, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def read_json(path: StrPath) -> Any:
    return json.loads(read_bytes(path))


def write_json(path: StrPath, value: Any) -> None:
    write_bytes(path, (json.dumps(value, ensure_ascii=False, indent=1) + "\n").encode())


def absolute(path: StrPath) -> str:
    """A path that means the same to every process; a URL already does."""
    if not is_local(path):
        return os.fspath(path).rstrip("/")
    # Links stay as they were named, except that `..` leaves the folder that a link leads to.
    head, up, tail = f"{locate(path)[1]}/".rpartition("/../")
    return os.path.normpath(os.path.join(os.path.realpath(head + up), tail) if up else tail)


def place_or_name(given: str) -> str:
    """A path, made to mean the same to every worker; or the name of a model, as it is."""
    return absolute(given) if exists(given) else given


def real(path: StrPath) -> str:
    """The one spelling of a path, for comparing it."""
    return os.path.realpath(absolute(path)) if is_local(path) else absolute(path)


def is_within(path: StrPath, place: StrPath) -> bool:
    """Whether a path is that file or folder, or below it, however the two are spelt."""
    return f"{real(path)}/".startswith(f"{real(place)}/")


def _is_folder_entry(details: dict[str, Any]) -> bool:
    # A store's web console makes a folder by storing an empty object whose name ends with a slash.
    return bool(details["type"] == "directory" or details["name"].endswith("/"))


def sizes(folder: StrPath) -> dict[str, int]:
    """The size of each file below a folder, by its relative path; hidden files are left out."""
    filesystem, inner = locate(folder)
    return {
        posixpath.relpath(path, inner): int(details["size"])
        for path, details in sorted(filesystem.find(inner, detail=True).items())
        if not _is_folder_entry(details) and not posixpath.basename(path).startswith(".")
    }


def names(folder: StrPath) -> list[str]:
    """What a folder holds directly; nothing, if it does not exist."""
    filesystem, inner = locate(folder)
    try:
        found = filesystem.ls(inner, detail=True)
    except FileNotFoundError:
        return []
    paths = {entry["name"].rstrip("/"): entry for entry in found}
    # Such a folder is listed among its own contents.
    return sorted(
        posixpath.basename(path)
        for path, entry in paths.items()
        if path != inner.rstrip("/") or not _is_folder_entry(entry)
    )


def remove(path: StrPath) -> None:
    filesystem, inner = locate(path)
    with suppress(FileNotFoundError):
        # Only an object store would read the path as a pattern.
        filesystem.rm(inner if is_local(path) else glob.escape(inner), recursive=True)


def copy(source: StrPath, destination: StrPath) -> None:
    filesystem, inner = locate(source)
    with filesystem.open(inner, "rb") as reader, replacing(destination) as writer:
        shutil.copyfileobj(reader, writer)


def copy_folder(source: StrPath, destination: StrPath) -> None:
    for name in sizes(source):
        copy(join(source, name), join(destination, name))


def scratch_folder(owner: object) -> Path:
    """A temporary folder that lasts as long as `owner` does."""
    folder = tempfile.mkdtemp(prefix="sluport-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def local_folder(folder: StrPath, owner: object) -> Path:
    """The folder itself or, if it is remote, a copy that lasts as long as `owner` does."""
    if is_local(folder):
        return Path(absolute(folder))
    local = scratch_folder(owner)
    copy_folder(folder, local)
    return local
