"""Glossaries: lists of terms, whole dictionaries and translation memories."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from typing import NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats import dictionaries, marks, markup, sheets
from sluport.schemas.formats.catalogue import extension
from sluport.schemas.formats.columns import Roles, roles
from sluport.schemas.formats.dictionaries import Terms
from sluport.schemas.formats.records import plain_key
from sluport.schemas.formats.section_files import aligned_files
from sluport.schemas.formats.sections import Translation, read_section
from sluport.schemas.formats.streams import read_head, sound_lines
from sluport.schemas.limits import MAX_TEXT_CHARACTERS
from sluport.schemas.storage.files import StrPath
from sluport.schemas.turn import base_language

Languages = tuple[str, str]
_Row = tuple[int, list[str]]

_HEAD_ROWS, _TITLE_ROWS = 50, 3
_TERM = re.compile(r"\b(terms?|words?|phrases?)\b")
_CODE = re.compile(r"[A-Za-z]{2}(?:[_-][A-Za-z]{2,4})?")
_ALTERNATIVES = re.compile(r"\s*[;|]\s*")
# More words than this are a sentence, in which a semicolon parts no alternatives.
MAX_TERM_WORDS = 4


class Entry(NamedTuple):
    """A phrase or a sentence, and one translation of it."""

    source: str
    target: str


def _roles(names: Sequence[str], languages: Languages) -> Roles:
    """As in a section, with positions for keys. `Term` alone is the source."""
    keys = tuple(
        _TERM.sub("", plain_key(name).replace("_", " ")).strip() or "source" * bool(name)
        for name in names
    )
    return {
        role: [str(keys.index(key)) for key in found]
        for role, found in roles(keys, *languages).items()
    }


def _names_language(cell: str) -> bool:
    from babel import Locale

    names = Locale("en").languages
    return base_language(cell) in names if _CODE.fullmatch(cell) else cell in names.values()


def _cells(rows: Iterable[sheets.NumberedRow], path: str) -> Iterator[_Row]:
    for number, cells in rows:
        if isinstance(cells, UserError):
            raise cells.at(path, number)
        texts = [
            "" if cell is None else " ".join(str(cell).replace("\0", " ").split()) for cell in cells
        ]
        if any(texts):
            yield number, texts


def _stated_languages(cells: Sequence[str]) -> list[str]:
    """DeepL's glossaries name the two languages after the two terms, in each row."""
    is_stated = len(cells) > 3 and all(map(_CODE.fullmatch, cells[2:4]))
    is_header = is_stated and all(map(_names_language, cells[:2]))
    return [base_language(code) for code in cells[2:4] if is_stated and not is_header]


def _header(head: Sequence[_Row], path: str, languages: Languages) -> tuple[int, Roles]:
    """How many rows stand above the entries, and the columns of each role, if they are named."""
    wide = [(at, row) for at, row in enumerate(head, 1) if sum(map(bool, row[1])) > 1]
    for at, (_, names) in wide[:_TITLE_ROWS]:
        found = _roles(names, languages)
        if {"source", "target"} <= found.keys() and not _stated_languages(names):
            return at, found
    for _, (number, names) in wide[:1]:
        if sum(map(_names_language, set(names[:3]))) > 1 and not _stated_languages(names):
            cause = "no columns are named for {!r} and {!r}".format(*languages)
            raise UserError(cause, "name them so, or 'source' and 'target'", path, number)
    return 0, {}


def _from_rows(given: Iterable[sheets.NumberedRow], path: str, languages: Languages) -> Terms:
    """Under a header, the columns that it names; with none, the first two."""
    rows = _cells(given, path)
    head = list(islice(rows, _HEAD_ROWS))
    above, named = _header(head, path, languages)
    columns = [int(named[side][0]) for side in ("source", "target")] if named else [0, 1]
    wanted = [base_language(language) for language in languages]
    for _, cells in chain(head[above:], rows):
        filled = defaultdict(str, enumerate(cells))
        sides = [filled[column] for column in columns]
        if not named and (stated := _stated_languages(cells)) and stated != wanted:
            sides = sides[::-1] if stated == wanted[::-1] else ["", ""]
        if not any(dictionaries.is_banned(filled[int(at)]) for at in named.get("done", ())):
            sources, targets = (_ALTERNATIVES.split(side) for side in sides)
            is_term = all(len(part.split()) <= MAX_TERM_WORDS for part in (*sources, *targets))
            yield from product(sources, targets) if is_term else [(sides[0], sides[1])]


def _delimiter(path: str) -> str:
    """The one that cuts the most lines into the same number of cells. A space is the last hope."""
    lines = [line for line in islice(sound_lines(path), _HEAD_ROWS) if line.strip()]

    def evenness(delimiter: str) -> int:
        rows = (cells for _, cells in sheets.split_rows(lines, delimiter, padded=False))
        widths = Counter(len(cells) for cells in rows if not isinstance(cells, UserError))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t,;|=", key=evenness)
    is_spaced = bool(lines) and all(len(line.split()) == 2 for line in lines)
    return " " if is_spaced and 2 * evenness(best) <= len(lines) else best


def _from_table(path: str, languages: Languages) -> Terms:
    if extension(path) == ".xlsx":
        from sluport.schemas.formats.workbooks import visible_sheets

        with visible_sheets(path) as found:
            for rows in found:
                yield from _from_rows(rows, path, languages)
    elif (delimiter := _delimiter(path)) == "\t" and '"' not in read_head(path)[:1]:
        # Sentences begin with quotes of their own, and one must not swallow the next lines.
        lines = (sheets.split_rows([line], "\t", padded=False) for line in sound_lines(path))
        numbered = ((at, cells) for at, row in enumerate(lines, 1) for _, cells in row)
        yield from _from_rows(numbered, path, languages)
    else:
        rows = sheets.split_rows(sound_lines(path), delimiter, padded=True)
        yield from _from_rows(rows, path, languages)


def _from_memory(path: str, languages: Languages) -> Terms:
    for row in read_section(path, *languages):
        unfit = (marks.REJECTED, marks.UNFINISHED)
        if isinstance(row, Translation) and row.source and row.target and row.mark not in unfit:
            yield row.source.text, row.target.text


def _turned(terms: Terms, path: str, languages: Languages) -> Terms:
    return ((b, a) for a, b in terms) if dictionaries.is_reversed(path, languages) else terms


def _read(path: str, languages: Languages) -> Terms:
    if both := dictionaries.dictd_files(path):
        return _turned(dictionaries.read_dictd(*both), path, languages)
    if len(aligned_files(path, *languages)) == 2 or extension(path) in (".json", ".jsonl"):
        return _from_memory(path, languages)
    head = "" if extension(path) == ".xlsx" else read_head(path)
    if re.search(r"<(\w+:)?(xliff|tmx)\b", head):
        return _from_memory(path, languages)
    if not head.startswith("<") or extension(path) in (".csv", ".tsv"):
        return _from_table(path, languages)
    root = markup.parse(path)
    if markup.name_of(root) == "tei":
        return _turned(dictionaries.read_tei(root), path, languages)
    return dictionaries.read_tbx(root, languages)


def same_glossary(path: str, languages: Languages) -> list[str]:
    """The files that are read together with this one, itself among them."""
    sides = aligned_files(path, *languages)
    return sorted(dictionaries.dictd_files(path) or (sides.values() if sides else [path]))


def read_glossary(path: StrPath, source_language: str, target_language: str) -> list[Entry]:
    """The distinct entries of one file, in its order: a phrase's best translation comes first."""
    path, languages = os.fspath(path), (source_language, target_language)
    entries = {
        Entry(source, target): None
        for source, target in _read(path, languages)
        if source and target and max(len(source), len(target)) <= MAX_TEXT_CHARACTERS
    }
    if not entries:
        cause = "the glossary has no entry from {!r} to {!r}".format(*languages)
        cure = "give it two columns, 'source' and 'target', or export it as TBX or TMX"
        raise UserError(cause, cure, path)
    return list(entries)
