"""The contents of the rule files and lists that the `[values]` table names."""

import csv
import glob
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sluport.schemas.errors import UserError
from sluport.schemas.storage.store import fingerprint

if TYPE_CHECKING:
    from sluport.schemas.settings.values import ValueSettings

LIST, CLASSIFIER, NONE, RULE = "list", "classifier", "none", "rule"
_VALUE_COLUMNS = ("value", "name", "canonical")
_SYNONYM_COLUMN = re.compile(r"(synonym|alias|variant|phrase)", re.IGNORECASE)


@dataclass(frozen=True)
class Resources:
    reference_time: datetime | None = None
    # The text of each rule file.
    rules: Sequence[str] = ()
    # By concept, then by value: its synonyms.
    lists: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    # By concept: a method, or the kinds of a rule.
    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # By a name that the corpus need not tag: the kinds of phrase to find under it.
    find: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # By concept: the values that a translation keeps, even if it looks like another name.
    kept: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # By concept: its type. Concepts of one type, such as an entity's roles, share their phrases.
    types: Mapping[str, str] = field(default_factory=dict)
    # The entities that a bot's platform finds with no example, and that no kind stands for.
    unfound: Sequence[str] = field(default_factory=list)

    def entries(self, concept: str) -> list[tuple[str, str]]:
        """(phrase, value) for each value in a concept's list, and for each synonym."""
        listed = self.lists.get(concept, {}).items()
        return [(phrase, value) for value, synonyms in listed for phrase in (value, *synonyms)]

    def phrases(self) -> Mapping[str, Sequence[str]]:
        return {name: [phrase for phrase, _ in self.entries(name)] for name in self.lists}

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.to_json())

    def to_json(self) -> dict[str, Any]:
        time = self.reference_time
        return asdict(self) | {"reference_time": time.isoformat() if time else None}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Resources":
        time = stored["reference_time"]
        return cls(**{**stored, "reference_time": datetime.fromisoformat(time) if time else None})


def input_paths(settings: "ValueSettings", base: str) -> list[str]:
    """The files that `read_resources` reads."""
    patterns = [*settings.rules, *(path for paths in settings.lists.values() for path in paths)]
    return _paths(patterns, base)


def read_resources(settings: "ValueSettings", base: str) -> Resources:
    """Paths are relative to the folder `base`. Any mistake in a file is raised here, not later."""
    _check_overrides(settings)
    rules: list[str] = []
    for path in _paths(settings.rules, base):
        rules.append(read_rule_file(path, rules))
    lists = {
        name: _read_lists(_paths(paths, base)) for name, paths in sorted(settings.lists.items())
    }
    overrides = {name: list(choice) for name, choice in sorted(settings.methods.items())}
    find = {name: list(kinds) for name, kinds in settings.find.items()}
    time = settings.reference_time
    return Resources(time.replace(tzinfo=None) if time else None, rules, lists, overrides, find)


def read_rule_file(path: str, earlier: Sequence[str] = ()) -> str:
    """The checked text of a rule file, which may build on those before it."""
    from sluport.engines.values.grammar import check_rule_file
    from sluport.schemas.formats.streams import read_text

    text = read_text(path)
    try:
        check_rule_file(text, earlier)
    except UserError as error:
        raise error.at(path) from None
    return text


def _paths(patterns: Sequence[str], base: str) -> list[str]:
    from sluport.schemas.formats.section_files import list_sections
    from sluport.schemas.storage.files import below

    paths = []
    for pattern in patterns:
        if not (found := list_sections([below(glob.escape(base), pattern)])):
            raise UserError("there is no such file", "check the path under [values]", pattern)
        paths += found
    return paths


def _check_overrides(settings: "ValueSettings") -> None:
    if not (settings.methods or settings.find):
        return
    from sluport.engines.values.addresses import ADDRESSES
    from sluport.engines.values.grammar import suggest
    from sluport.engines.values.kinds import EMBEDDED_KINDS, KINDS

    findable = [kind for kind in (*KINDS, *ADDRESSES) if kind not in EMBEDDED_KINDS]
    for name, kinds in settings.find.items():
        if name in settings.methods:
            raise UserError(f"`values.find` and `values.methods` both name {name!r}", "keep one")
        for kind in kinds or ("",):
            if kind not in findable:
                cause = f"`values.find.{name}`: {kind!r} is no kind that can be found"
                raise UserError(cause, suggest(kind, findable))
    for name, choice in settings.methods.items():
        known = (*KINDS, LIST, CLASSIFIER, NONE) if len(choice) == 1 else KINDS
        for word in choice or ("",):
            if word not in known:
                cause = f"`values.methods.{name}`: {word!r} is no method or kind"
                raise UserError(cause, suggest(word, known))
        if choice == (LIST,) and name not in settings.lists:
            raise UserError(f"the concept {name!r} has no list", "name one under [values.lists]")


def _read_lists(paths: Sequence[str]) -> dict[str, list[str]]:
    synonyms: dict[str, set[str]] = {}
    for path in paths:
        rows = [[_tidy(cell) for cell in row] for row in _rows(path)]
        if not any(map(any, rows)):
            raise UserError("the list is empty", "write one value a line", path)
        for value, *others in filter(any, rows):
            if not value:
                cause = f"the synonym {next(filter(None, others))!r} has no value"
                raise UserError(cause, "repeat the value on its row", path)
            split = (_tidy(phrase) for cell in others for phrase in re.split(r"[|;\n]", cell))
            synonyms.setdefault(value, set()).update(filter(None, split))
    return {value: sorted(phrases - {value}) for value, phrases in sorted(synonyms.items())}


def _tidy(cell: object) -> str:
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


def _header_score(names: tuple[str, ...]) -> int:
    values = sum(name.casefold() in _VALUE_COLUMNS for name in names)
    return values and values + sum(bool(_SYNONYM_COLUMN.match(name)) for name in names)


def _rows(path: str) -> Iterator[Sequence[object]]:
    """A value and its synonyms for each row: under a header if there is one, else as they stand."""
    from sluport.schemas.formats import sheets, streams, tables

    name = path.lower().removesuffix(".gz")
    if name.endswith(".xlsx"):
        entries = tables.read_table(path, True, _header_score, "'value' and 'synonyms'")
    elif name.endswith((".csv", ".tsv")) and (found := sheets.read_csv(path, _header_score)):
        entries = found
    else:
        lines = [line for line in streams.sound_lines(path) if not line.startswith("# ")]
        if name.endswith(".csv"):
            delimiter = max(",;\t", key=lambda sign: sum(sign in line for line in lines))
            yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        else:
            yield from (re.split(r"[|\t]", line) for line in lines)
        return
    for number, row in entries:
        if isinstance(row, UserError):
            raise row.at(path, number)
        columns = {column.casefold(): cell for column, cell in row.items()}
        value = next(columns[column] for column in _VALUE_COLUMNS if column in columns)
        cells = (_tidy(cell) for column, cell in row.items() if _SYNONYM_COLUMN.match(column))
        # In a column of synonyms, people separate them with commas too.
        yield [
            value,
            *(cell if re.search("[|;]", cell) else cell.replace(",", "|") for cell in cells),
        ]
