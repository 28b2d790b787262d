"""`init`: a new project, from the user's own corpus or from MASSIVE."""

import hashlib
import json
import os
import re
import tarfile
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import platform_at
from sluport.schemas.formats.corpus import Row, read_rows
from sluport.schemas.formats.records import UNKNOWN_LANGUAGE
from sluport.schemas.limits import MAX_UNPACKED_BYTES
from sluport.schemas.project import PROJECT_FILE
from sluport.schemas.storage import files
from sluport.schemas.turn import base_language, language_code

MASSIVE_URL = (
    "https://amazon-massive-nlu-dataset.s3.amazonaws.com/amazon-massive-dataset-1.1.tar.gz"
)
STANDARD_SECTION = 1656
_Keys = Mapping[str, str | None]
_OUTPUT: _Keys = {"path": "out"}


def _check_is_new(folder: Path) -> None:
    if (folder / PROJECT_FILE).exists():
        raise UserError("a project is here already", "name another folder", str(folder))


def _two_languages(source: str, target: str) -> tuple[str, str]:
    source, target = language_code(source), language_code(target)
    if source == target:
        raise UserError(f"the corpus is in {source} already", "give the new language as --target")
    return source, target


def _write_project(folder: Path, source: _Keys, *targets: _Keys) -> Path:
    name = "[target]" if len(targets) > 1 else "target"
    lines = []
    for table, keys in (("source", source), *((name, one) for one in targets), ("output", _OUTPUT)):
        given = {key: json.dumps(value, ensure_ascii=False) for key, value in keys.items() if value}
        lines += [f"[{table}]", *(f"{key} = {value}" for key, value in given.items()), ""]
    for target in targets:
        (folder / str(target["sections"])).parent.mkdir(parents=True, exist_ok=True)
    files.write_bytes(folder / PROJECT_FILE, "\n".join(lines).encode())
    return folder / PROJECT_FILE


def start_project(
    folder: Path,
    train: str,
    source: str | None,
    targets: Sequence[str],
    source_test: str | None = None,
    target_test: str | None = None,
    sections: Sequence[str] = (),
    machine: str | None = None,
    glossary: str | None = None,
) -> Path:
    """Refers to the corpora where they are, and copies the sections into the project."""
    _check_is_new(folder)
    if platform_at(train) == "rasa":
        from sluport.schemas.formats.bots.rasa import project_around

        train = project_around(train)
    rows = () if source else read_rows(train)
    stated = next((row.turn.language for row in rows if isinstance(row, Row)), None)
    if source is None and stated in (None, UNKNOWN_LANGUAGE):
        raise UserError("the corpus does not say its language", "give --source", train)
    source = language_code(source or str(stated))
    target, *others = dict.fromkeys(_two_languages(source, one)[1] for one in targets)
    if others and (sections or target_test or machine or glossary):
        cure = "leave them out, and add each to its own target afterwards"
        raise UserError(
            "translations and test sets are in one language, and there are several", cure
        )
    for path, language in ((train, source), (source_test, source), (target_test, target)):
        if path:
            next(read_rows(path, language), None)
    for path in filter(None, (machine, glossary)):
        if not files.exists(path):
            raise UserError("there is no such file", "check the path", path)
    copies = {folder / "sections" / os.path.basename(path): path for path in sections}
    if len(copies) < len(sections):
        raise UserError("two sections have the same file name", "rename one")
    for copy, path in copies.items():
        if copy.exists() and files.read_bytes(copy) != files.read_bytes(path):
            raise UserError("another section has this name", "rename one", str(copy))
        files.copy(path, copy)

    def located(path: str | None) -> str | None:
        return os.path.relpath(path, folder.resolve()) if path and "://" not in path else path

    tables: list[_Keys] = [
        {"language": one, "sections": f"sections/{one}/*"} for one in (target, *others)
    ]
    if not others:
        paths = {"machine": machine, "glossary": glossary, "test": target_test}
        tables = [
            {"language": target, "sections": "sections/*"}
            | {k: located(p) for k, p in paths.items()}
        ]
    own = {"language": source, "train": located(train), "test": located(source_test)}
    return _write_project(folder, own, *tables)


@contextmanager
def _open_archive(archive: str) -> Iterator[IO[bytes]]:
    if archive.startswith(("http://", "https://")):
        opened = urllib.request.urlopen(archive, timeout=60)
    else:
        filesystem, inner = files.locate(archive)
        opened = filesystem.open(inner, "rb")
    with opened as file:
        yield file


def _read_locales(archive: str, languages: Sequence[str]) -> list[list[bytes]]:
    """For each language, the lines of its one locale. No member is ever written to disk."""
    found: dict[str, list[bytes]] = {}
    locales = []
    try:
        with _open_archive(archive) as file, tarfile.open(fileobj=file, mode="r|*") as members:
            for member in members:
                name = re.search(r"(?:^|/)([a-z]{2,3}-[A-Z]{2})\.jsonl$", member.name)
                if name and member.isfile() and member.size <= MAX_UNPACKED_BYTES:
                    locales.append(name[1])
                    if {name[1], base_language(name[1])} & set(languages):
                        found[name[1]] = (members.extractfile(member) or file).readlines()
    except (OSError, EOFError, tarfile.TarError) as error:
        cure = "download it yourself, and give its path as --archive"
        raise UserError(f"MASSIVE's archive cannot be read ({error})", cure, archive) from None
    chosen = []
    for language in languages:
        matches = [locale for locale in found if language in (locale, base_language(locale))]
        if len(matches) != 1:
            cure = f"choose from {', '.join(sorted(matches or locales))}"
            raise UserError(f"{len(matches)} locales match {language!r}", cure, archive)
        chosen.append(found[matches[0]])
    return chosen


def _partitions(lines: Sequence[bytes], archive: str) -> dict[str, list[bytes]]:
    """Shuffled alike in every locale, as MASSIVE itself is sorted by scenario."""
    try:
        rows = [(json.loads(line), line.strip() + b"\n") for line in lines if line.strip()]
        rows.sort(key=lambda row: hashlib.sha256(str(row[0]["id"]).encode()).digest())
        return {
            partition: [line for record, line in rows if record["partition"] == partition]
            for partition in ("train", "dev", "test")
        }
    except (ValueError, KeyError, TypeError):
        raise UserError("the archive's files are not MASSIVE's", "check it", archive) from None


def start_from_massive(
    folder: Path,
    source: str,
    target: str,
    archive: str = MASSIVE_URL,
    turns: int = STANDARD_SECTION,
) -> Path:
    """The first `turns` of the target's training set become the first section."""
    _check_is_new(folder)
    source, target = _two_languages(source, target)
    ours, theirs = (
        _partitions(lines, archive) for lines in _read_locales(archive, (source, target))
    )
    contents = {
        f"{source}.train.jsonl": ours["train"],
        f"{source}.test.jsonl": ours["test"],
        f"{target}.dev.jsonl": theirs["dev"],
        f"{target}.test.jsonl": theirs["test"],
        "sections/1.jsonl": theirs["train"][:turns],
    }
    for name in contents:
        if (folder / name).exists():
            raise UserError("the file exists", "name another folder", str(folder / name))
    for name, lines in contents.items():
        if lines:
            files.write_bytes(folder / name, b"".join(lines))
    train, source_test, dev, test, _ = (name if lines else None for name, lines in contents.items())
    return _write_project(
        folder,
        {"language": source, "train": train, "test": source_test},
        {"language": target, "sections": "sections/*", "dev": dev, "test": test},
    )
