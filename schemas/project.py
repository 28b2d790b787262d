"""project.toml: which corpora to port, and how."""

import glob
import posixpath
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from sluport.schemas.errors import UserError
from sluport.schemas.languages import choose_language, the_one
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.engine import EngineSettings
from sluport.schemas.settings.frames import FrameSettings
from sluport.schemas.settings.logs import LogSettings
from sluport.schemas.settings.table import Paths, Table
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.settings.values import ValueSettings
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Store
from sluport.schemas.turn import language_code

PROJECT_FILE = "project.toml"


def _checked_language(code: str) -> str:
    try:
        return language_code(code)
    except UserError as error:
        raise ValueError(str(error)) from None


Language = Annotated[str, AfterValidator(_checked_language)]


class Source(Table):
    language: Language
    train: Annotated[Paths, Field(min_length=1)]
    test: Paths = ()
    # Also train the source language's own model, for a bilingual system.
    model: bool = False


class Target(Table):
    language: Language
    sections: Paths = ()
    # Outside machine translations, in any format of sections.
    machine: Paths = ()
    # Terms, dictionaries and translation memories.
    glossary: Paths = ()
    # Tagged turns that were written in this language.
    train: Paths = ()
    # Unlabelled lines in this language, such as logs.
    text: Paths = ()
    # An outside translator to call.
    engine: EngineSettings | None = None
    dev: Paths = ()
    test: Paths = ()


class Output(Table):
    path: str = "out"


class Checks(Table):
    # The share of a corpus's rows that may be set aside before the run stops.
    max_rejects: float = Field(default=0.01, ge=0, le=1)
    # Section files whose rows were found right, though they look shifted or untranslated.
    verified: Paths = ()


class Settings(Table):
    """The project as one target language sees it."""

    source: Source
    target: Target
    output: Output = Field(default_factory=Output)
    checks: Checks = Field(default_factory=Checks)
    translation: TranslationSettings = Field(default_factory=TranslationSettings)
    decoder: DecoderSettings = Field(default_factory=DecoderSettings)
    tagger: TaggerSettings = Field(default_factory=TaggerSettings)
    logs: LogSettings = Field(default_factory=LogSettings)
    values: ValueSettings = Field(default_factory=ValueSettings)
    frames: FrameSettings = Field(default_factory=FrameSettings)

    @property
    def languages(self) -> tuple[str, str]:
        return self.source.language, self.target.language


_TABLES: dict[str, Any] = {name: one.annotation for name, one in Settings.model_fields.items()}


@dataclass(frozen=True)
class Project:
    """`settings` are those of one of its `targets`: the first, until `each` or `only` says."""

    path: str
    settings: Settings
    targets: tuple[Settings, ...]

    @property
    def is_multilingual(self) -> bool:
        return len(self.targets) > 1

    def each(self, language: str | None = None) -> list["Project"]:
        """The project for each of its targets, or for the one of this language."""
        by_language = {one.target.language: replace(self, settings=one) for one in self.targets}
        return choose_language(by_language, language, self.path)

    def only(self, language: str | None) -> "Project":
        return the_one(self.each(language), self.path)

    @property
    def store(self) -> Store:
        return Store.of(self.output, self.settings.target.language, not self.is_multilingual)

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def output(self) -> str:
        return files.absolute(files.below(self.folder, self.settings.output.path))

    def patterns(self, given: tuple[str, ...]) -> list[str]:
        """Globs that hold from any working folder, even if the project's has `[` in its name."""
        return [files.below(glob.escape(self.folder), pattern) for pattern in given]

    def relative(self, path: str) -> str:
        return path.removeprefix(self.folder + "/")


def _refuse_misplaced_keys(tables: Mapping[str, Any], path: str) -> None:
    """A line that is added at the end of the file lands in whichever table is last."""
    keys = {name: table.model_fields for name, table in _TABLES.items()}
    for name, given in tables.items():
        for key in given if name in keys and isinstance(given, dict) else ():
            homes = [f"[{other}]" for other in keys if key in keys[other]]
            if homes and key not in keys[name]:
                cure = f"move it under {' or '.join(homes)}"
                raise UserError(f"[{name}] has no key {key!r}", cure, path)


def read_project(path: files.StrPath) -> Project:
    """Reads a project file, or the project.toml of a folder."""
    path = files.absolute(path)
    if files.is_folder(path):
        path = files.join(path, PROJECT_FILE)
    try:
        tables = tomllib.loads(files.read_bytes(path).decode("utf-8-sig"))
        _refuse_misplaced_keys(tables, path)
        given = tables.get("target")
        each = [{"target": one} for one in given] if given and isinstance(given, list) else [{}]
        targets = tuple(Settings.model_validate(tables | one) for one in each)
    except FileNotFoundError:
        raise UserError("there is no such file", "start one with `sluport init`", path) from None
    except UnicodeDecodeError:
        raise UserError("the file is not UTF-8", "save it as UTF-8", path) from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"the file is not valid TOML: {error}", path=path) from None
    except ValidationError as error:
        raise explain(error).at(path) from None
    languages = [one.target.language for one in targets]
    for language in {language for language in languages if languages.count(language) > 1}:
        raise UserError(f"two targets have the language {language!r}", "merge them", path)
    return Project(path, targets[0], targets)


def explain(error: ValidationError) -> UserError:
    """The first thing wrong with some settings, in their own terms."""
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"])
    if first["type"] == "missing":
        return UserError(f"`{key}` is missing", "add it")
    message = first["msg"].removeprefix("Value error, ")
    return UserError(f"`{key}`: {message}" if key else message)
