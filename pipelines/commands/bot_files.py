"""Writing a bot: as a folder, as a zip file, or as the one file that its platform can load."""

import hashlib
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress

from sluport.pipelines.commands.outputs import check_place, writing
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.formats.bots.bundles import EXPORT_FILE, Bundle, is_zip
from sluport.schemas.formats.streams import writing_text
from sluport.schemas.storage import files
from sluport.schemas.storage.store import read_record, write_record


def write_file(content: bytes, output: str, force: bool, inputs: Sequence[str]) -> None:
    with writing([output], force, inputs), writing_text(output) as file:
        file.write(content.decode())


def write_bundle(bundle: Bundle, output: str, force: bool, inputs: Sequence[str]) -> None:
    """`inputs` are the source's folders and files, which not even `force` replaces."""
    if not is_zip(output):
        _write_folder(bundle, files.absolute(output), force, inputs)
        return
    with (
        writing([output], force, inputs),
        files.replacing(output) as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        for name in bundle.names:
            # With no time, the same bot gives the same bytes.
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, bundle.content(name), zipfile.ZIP_DEFLATED)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _written_before(folder: str) -> dict[str, list[str]]:
    """By name, the digests that each file may have as sluport left it."""
    with suppress(FileNotFoundError, DamagedError):
        digests = read_record(files.join(folder, EXPORT_FILE)).get("digests")
        if isinstance(digests, dict):
            inside = (name for name in digests if files.is_within(files.join(folder, name), folder))
            return {name: digests[name] for name in inside if isinstance(digests[name], list)}
    return {}


def _changed(folder: str, known: dict[str, list[str]]) -> Iterator[str]:
    for name, digests in known.items():
        path = files.join(folder, name)
        if files.is_folder(path) or (files.exists(path) and files.digest(path) not in digests):
            yield path


def _write_folder(bundle: Bundle, folder: str, force: bool, inputs: Sequence[str]) -> None:
    """Over an earlier export, it replaces and removes only what is as that left it."""
    if any(files.is_within(source, folder) for source in inputs):
        raise UserError("the output would replace the input", "name another folder", folder)
    if any(files.is_within(folder, files.join(source, "data")) for source in inputs):
        raise UserError("Rasa would train the source on it", "name a folder outside data", folder)
    if files.exists(folder) and not files.is_folder(folder):
        raise UserError("this is a file, and the bot needs a folder", "name another", folder)
    check_place(files.join(folder, EXPORT_FILE))
    before = _written_before(folder)
    now = {name: [_digest(bundle.content(name))] for name in bundle.names}
    either = {name: before.get(name, []) + now.get(name, []) for name in before | now}
    if not force:
        if not before and any(not name.startswith(".") for name in files.names(folder)):
            raise UserError("the folder is not empty", "name a new one, or give --force", folder)
        for path in _changed(folder, either):
            cause = "the file exists, and is not as sluport wrote it"
            raise UserError(cause, "name a new folder, or give --force", path)
    # First, so that an export that is stopped can be made again.
    write_record(files.join(folder, EXPORT_FILE), {"digests": either})
    for name in bundle.names:
        files.write_bytes(path := files.join(folder, name), bundle.content(name))
        if "://" not in path + (original := bundle.place(name)) and files.exists(original):
            shutil.copymode(original, path)
    for name in before.keys() - now.keys():
        if not files.is_folder(path := files.join(folder, name)):
            files.remove(path)
    write_record(files.join(folder, EXPORT_FILE), {"digests": now})
