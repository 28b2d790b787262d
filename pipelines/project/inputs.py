"""The files that a project names, and the fingerprint of all that a run depends on."""

import math
import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sluport.engines.tagging.protocol import locate_settings, tagger_files
from sluport.engines.values.resources import input_paths
from sluport.pipelines.project.bots import bot_in_folder
from sluport.pipelines.project.commissions import commissioned
from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import SEQ_FILES
from sluport.schemas.formats.section_files import list_sections
from sluport.schemas.limits import MAX_DOCUMENT_BYTES
from sluport.schemas.project import Project
from sluport.schemas.storage import files
from sluport.schemas.storage.store import OWN_NAMES, fingerprint
from sluport.schemas.version import build

# What object stores call a checksum of the content, which spares downloading it.
_CHECKSUMS = ("md5Hash", "crc32c", "ETag")
_STAMPS = (*_CHECKSUMS, "size", "mtime", "LastModified", "updated")
_SMALL_SHARD_BYTES, _MANY_SHARDS, _LARGE_SHARD_BYTES = 2**19, 64, 2**24
# A target's keys for translations that are no sections.
_OTHER_SOURCES = ("machine", "glossary", "text")


@dataclass(frozen=True)
class InputFile:
    path: str
    # As the project would write it, so that moving the whole project changes nothing.
    name: str
    size: int
    digest: str
    stamp: str

    def check_unchanged(self) -> None:
        """What was read must be what was fingerprinted, or a stage would be stored wrongly."""
        if not files.exists(self.path) or stamp(self.path) != self.stamp:
            raise UserError("the file changed while the run read it", "run again", self.name)

    def check_is_readable_whole(self) -> None:
        if self.size > MAX_DOCUMENT_BYTES:
            cause = f"the file is over {MAX_DOCUMENT_BYTES:,} bytes, and is read whole"
            raise UserError(cause, "split it", self.name)


@dataclass(frozen=True)
class CorpusFiles:
    # In project.toml, such as `source.train`.
    key: str
    language: str
    files: tuple[InputFile, ...]
    # The path and the name of each bot's folder, which is read in place of its files.
    folders: tuple[tuple[str, str], ...] = ()

    @property
    def is_held_out(self) -> bool:
        """Test sets without ids are parallel line by line, so their turns are named by lines."""
        return not self.key.endswith(".train")

    @property
    def is_source(self) -> bool:
        """Whether it is the corpus that is ported."""
        return self.key == "source.train"

    @property
    def size(self) -> int:
        """Roughly, in bytes of JSON lines."""
        packed = (".gz", ".parquet", ".xlsx")
        return sum(f.size * (5 if f.path.lower().endswith(packed) else 1) for f in self.files)

    @property
    def shards(self) -> int:
        """Depends on the corpus alone, so that any number of workers writes the same files."""
        if self.size <= _SMALL_SHARD_BYTES:
            return 1
        small = 4 * math.ceil(self.size / _SMALL_SHARD_BYTES / 4)
        return max(min(small, _MANY_SHARDS), math.ceil(self.size / _LARGE_SHARD_BYTES))

    @property
    def fingerprint(self) -> str:
        digests = {file.name: file.digest for file in self.files}
        return fingerprint([digests, self.language, self.is_held_out])

    @property
    def names(self) -> dict[str, str]:
        """By path, what to read; `seq.in` stands for the files beside it."""
        bots = tuple(f"{path}/" for path, _ in self.folders)
        loose = (file for file in self.files if not file.path.startswith(bots))
        names = {f.path: f.name for f in loose if posixpath.basename(f.path) not in _BESIDE_SEQ}
        return dict(self.folders) | names


_BESIDE_SEQ = SEQ_FILES[1:3]


@dataclass(frozen=True)
class Inputs:
    # By key of project.toml: `source.train`, `source.test`, `target.train`, `target.dev` and so on.
    corpora: dict[str, CorpusFiles]
    sections: tuple[InputFile, ...]
    value_files: tuple[InputFile, ...]
    encoder_files: tuple[InputFile, ...]
    settings: dict[str, Any]
    machine: tuple[InputFile, ...] = ()
    glossary: tuple[InputFile, ...] = ()
    text: tuple[InputFile, ...] = ()
    # The wordings of the source turns that `select --test` has sent out.
    commissioned: tuple[str, ...] = ()

    @property
    def read_by_workers(self) -> list[InputFile]:
        corpora = (file for one in self.corpora.values() for file in one.files)
        return [*corpora, *self.sections, *self.machine, *self.glossary, *self.text]

    @property
    def digests(self) -> dict[str, str]:
        everything = (*self.read_by_workers, *self.value_files, *self.encoder_files)
        tests = {"a commissioned test set": fingerprint(self.commissioned)}
        return {file.name: file.digest for file in everything} | (
            tests if self.commissioned else {}
        )

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.digests, self.settings, build()])


def stamp(path: str) -> str:
    """Changes whenever the file is written to, and costs no reading."""
    filesystem, inner = files.locate(path)
    details = filesystem.info(inner)
    return fingerprint([details.get(key) for key in _STAMPS])


def content_digest(path: str) -> str:
    filesystem, inner = files.locate(path)
    checksum = next(filter(None, map(filesystem.info(inner).get, _CHECKSUMS)), None)
    return fingerprint(checksum or files.digest(path))


def _describe(path: str, project: Project) -> InputFile:
    filesystem, inner = files.locate(path)
    before, size = stamp(path), filesystem.size(inner)
    return InputFile(path, project.relative(path), size, content_digest(path), before)


def _find(project: Project, patterns: tuple[str, ...]) -> list[str]:
    # A glob such as `**/*.jsonl` must not take in what sluport itself has written.
    own = tuple(files.join(files.real(project.output), name, "") for name in OWN_NAMES)
    named = list_sections(project.patterns(patterns))
    found = [path for path in named if not f"{files.real(path)}/".startswith(own)]
    for path in list(found):
        if posixpath.basename(path) == SEQ_FILES[0]:
            beside = (files.join(posixpath.dirname(path), name) for name in _BESIDE_SEQ)
            found += [other for other in beside if other not in found and files.exists(other)]
    return found


class _Found(NamedTuple):
    paths: list[str]
    # Bots' folders with their names, and their files that tell of values and hold no turn.
    folders: dict[str, str]
    settings: list[str]

    def named(self, described: tuple[InputFile, ...]) -> tuple[InputFile, ...]:
        """A bot's files are named from its folder as the project writes it, such as `../bot`."""

        def name_of(file: InputFile) -> str:
            for folder, name in self.folders.items():
                if file.path.startswith(f"{folder}/"):
                    return name + file.path.removeprefix(folder)
            return file.name

        return tuple(replace(file, name=name_of(file)) for file in described)


def _find_corpus(project: Project, language: str, patterns: tuple[str, ...]) -> _Found:
    bots = {one: bot_in_folder(files.below(project.folder, one), language) for one in patterns}
    found = _Found(_find(project, tuple(one for one in patterns if not bots[one])), {}, [])
    for pattern, bot in bots.items():
        if not bot:
            continue
        found.folders[bot.bundle.path] = pattern.rstrip("/") or pattern
        found.paths.extend(bot.bundle.stored(bot.corpus_files))
        found.settings.extend(bot.bundle.stored(bot.setting_files))
    return found


def source_paths(project: Project) -> list[str]:
    """What `source.train` names: files, and the folders of bots."""
    source = project.settings.source
    paths, folders, _ = _find_corpus(project, source.language, source.train)
    inside = tuple(f"{folder}/" for folder in folders)
    return [*folders, *(path for path in paths if not path.startswith(inside))]


def _corpus_patterns(project: Project) -> dict[str, tuple[str, tuple[str, ...]]]:
    source, target = project.settings.source, project.settings.target
    return {
        "source.train": (source.language, source.train),
        "source.test": (source.language, source.test),
        "target.train": (target.language, target.train),
        "target.dev": (target.language, target.dev),
        "target.test": (target.language, target.test),
    }


def _depths(project: Project, key: str) -> dict[str, int]:
    """Each file of a target's key, and how deep the folder is that a pattern names it by."""
    depths: dict[str, int] = {}
    for pattern in getattr(project.settings.target, key):
        fixed = re.split(r"[*?]", files.below(project.folder, pattern))[0].rstrip("/")
        for path in _find(project, (pattern,)):
            depth = min(fixed.count("/"), path.count("/") - 1)
            depths[path] = max(depth, depths.get(path, 0))
    return depths


def _own_paths(project: Project, key: str) -> list[str]:
    """`sections/*` leaves a folder below it to the target that names that folder."""
    paths = _find(project, getattr(project.settings.target, key))
    if not project.is_multilingual:
        return paths
    own, others = _depths(project, key), [_depths(one, key) for one in project.each()]
    return [path for path in paths if own[path] >= max(other.get(path, 0) for other in others)]


def section_paths(project: Project) -> list[str]:
    """A file that another key names too is no section: it must not pass for people's work."""
    others = {path for key in (*_OTHER_SOURCES, "train") for path in _own_paths(project, key)}
    return [path for path in _own_paths(project, "sections") if path not in others]


def glossary_paths(project: Project) -> list[str]:
    return _own_paths(project, "glossary")


def _check_matches(project: Project, key: str, patterns: tuple[str, ...]) -> None:
    for pattern in patterns:
        if not _find(project, (pattern,)):
            cause = f"`{key}` names {pattern!r}, which matches no file"
            raise UserError(cause, "paths start from the project file's folder", project.path)


def stamps(project: Project) -> dict[str, str]:
    """By path, the stamp of the project file and of each input that exists now."""
    paths = [project.path, *input_paths(project.settings.values, project.folder)]
    for one in project.each():
        paths += section_paths(one)
        paths += (path for key in _OTHER_SOURCES for path in _own_paths(one, key))
        for language, patterns in _corpus_patterns(one).values():
            corpus = _find_corpus(one, language, patterns)
            paths += (*corpus.paths, *corpus.settings)
    return {path: stamp(path) for path in paths}


def find_inputs(project: Project, known: dict[str, InputFile] | None = None) -> Inputs:
    """One target's. `known` keeps the files that have been read, for the next target."""
    found = {} if known is None else known

    def described(paths: list[str]) -> tuple[InputFile, ...]:
        found.update({path: _describe(path, project) for path in paths if path not in found})
        return tuple(found[path] for path in paths)

    corpora, value_files = {}, described(input_paths(project.settings.values, project.folder))
    for key, (language, patterns) in _corpus_patterns(project).items():
        _check_matches(project, key, patterns)
        if patterns:
            corpus = _find_corpus(project, language, patterns)
            folders = tuple(corpus.folders.items())
            corpora[key] = CorpusFiles(
                key, language, corpus.named(described(corpus.paths)), folders
            )
            value_files += corpus.named(described(corpus.settings))
    for key in _OTHER_SOURCES:
        _check_matches(project, f"target.{key}", getattr(project.settings.target, key))
    inputs = Inputs(
        corpora,
        described(section_paths(project)),
        value_files,
        described(tagger_files(locate_settings(project.settings.tagger, project.folder))),
        project.settings.model_dump(mode="json", exclude={"output"}),
        machine=described(_own_paths(project, "machine")),
        glossary=described(glossary_paths(project)),
        text=described(_own_paths(project, "text")),
        commissioned=commissioned(project),
    )
    _check_tests_are_held_out(inputs)
    return inputs


def _check_tests_are_held_out(inputs: Inputs) -> None:
    corpora = (file for one in inputs.corpora.values() if not one.is_held_out for file in one.files)
    training = (*corpora, *inputs.sections, *inputs.machine, *inputs.glossary)
    places = {files.real(file.path) for file in training}
    for key, corpus in inputs.corpora.items():
        for file in corpus.files:
            if corpus.is_held_out and files.real(file.path) in places:
                cause = f"the file is `{key}` and also training data"
                raise UserError(cause, "narrow the pattern of `train` or `sections`", file.name)
