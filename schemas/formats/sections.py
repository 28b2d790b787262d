"""Sections: turns that go out to translators with a draft, and their translations coming back."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats import jsonl, sheets, tables
from sluport.schemas.formats.catalogue import SEQ_FILES, extension, file_name, format_to_read
from sluport.schemas.formats.columns import Roles, cell_of, loose_id, mark_in, roles, to_segment
from sluport.schemas.formats.corpus import check_language, read_entries, reject
from sluport.schemas.formats.inline import format_inline, salvage_inline
from sluport.schemas.formats.notes import intent_note, tag_note
from sluport.schemas.formats.records import (
    Entry,
    Record,
    as_text,
    check_row,
    is_inline,
    layout,
    lists_concepts,
    split_fields,
    to_turn,
)
from sluport.schemas.formats.section_files import aligned_files
from sluport.schemas.formats.segments import Segment, seal, unseal
from sluport.schemas.formats.streams import Part, read_head, sound_lines
from sluport.schemas.storage import files
from sluport.schemas.storage.files import StrPath
from sluport.schemas.turn import Concept, Pair, Reject, Turn, check_text

# The formats that a section goes out in, and the extensions that choose them.
SECTION_FORMATS = {
    "xliff": (".xlf", ".xliff"),
    "xliff2": (".xlf2", ".xliff2"),
    "xlsx": (".xlsx",),
    "csv": (".csv",),
    "tsv": (".tsv",),
    "jsonl": (".jsonl",),
}
_BILINGUAL_XML = (".xlf", ".xliff", ".xlf2", ".xliff2", ".sdlxliff", ".mqxliff", ".mxliff", ".tmx")
# In a workbook; a width of 0 hides the column.
_WIDTHS = {"id": 20, "source": 70, "target": 70, "done": 8, "draft": 0, "intent": 24, "note": 70}


class Translation(NamedTuple):
    """A row of a section, not yet joined to the source."""

    path: str
    line: int
    id: str | None
    # The turn as the translator saw it, as far as is known; not `tagged` if its tags are not.
    source: Turn | None
    # None for an empty row.
    target: Turn | None
    # One of `marks`, or a word of the translator's that we do not know.
    mark: str | None = None
    # The file's own copy of what was sent out.
    draft: Turn | None = None
    # Whether its tags, if any, were typed into the text, where they are easily lost.
    typed: bool = False


def write_section(pairs: Sequence[Pair], path: StrPath, format: str | None = None) -> None:
    """Each source turn with its draft, which is a turn with empty text if there is no model."""
    path = os.fspath(path)
    by_name = (name for name, endings in SECTION_FORMATS.items() if extension(path) in endings)
    format = format or next(by_name, None)
    if format not in SECTION_FORMATS:
        cure = f"choose from {', '.join(SECTION_FORMATS)}"
        raise UserError("a section cannot be written in this format", cure, path)
    if format.startswith("xliff"):
        from sluport.schemas.formats import xliff

        xliff.write(pairs, path, 2 if format == "xliff2" else 1)
        return
    rows = [list(_WIDTHS)]
    for source, target in pairs:
        draft = format_inline(target.text, target.concepts)
        original = format_inline(source.text, source.concepts)
        notes = intent_note(source), tag_note(source)
        rows.append([source.id, original, draft, "", seal(draft), *notes])
    if format == "jsonl":
        jsonl.write_records((dict(zip(rows[0], row, strict=True)) for row in rows[1:]), path)
    elif format == "xlsx":
        from sluport.schemas.formats.workbooks import write_workbook

        write_workbook(rows, path, _WIDTHS)
    else:
        sheets.write_csv(rows, path, "," if format == "csv" else "\t")


def _tidy(line: str) -> str:
    """Without the line breaks and outer spaces that cells and XML editors add."""
    return " ".join(filter(None, (piece.strip() for piece in re.split(r"[\r\n]", line))))


def _salvaged(line: str) -> tuple[str, tuple[Concept, ...], str | None]:
    """Tools that take a text for HTML escape its tags."""
    found = salvage_inline(_tidy(line))
    is_escaped = not found[1] and "</tag>" in found[0]
    return salvage_inline(found[0]) if is_escaped else found


def _check_encoding(text: str) -> None:
    """A draft that was opened in the wrong encoding differs from what was sent, and is no edit."""
    with suppress(UnicodeError):
        if (meant := text.encode("cp1252").decode()) != text:
            cause = f"the text reads {text[:60]!r} for {meant[:60]!r}"
            raise UserError(cause, "open the file that was sent as UTF-8")


def _quoted(line: str | None) -> Turn | None:
    """A source or a draft, as a row repeats it."""
    text, concepts, fault = _salvaged(line or "")
    check_text(text)
    is_tagged = bool(concepts) and fault is None
    return Turn("", "", text, concepts, tagged=is_tagged) if text.strip() else None


def _typed_turn(line: str, language: str) -> Turn:
    text, concepts, fault = _salvaged(line)
    _check_encoding(text)
    turn = Turn("", language, text, concepts, tagged=fault is None)
    check_row(turn)
    return turn


def _from_segments(
    segments: Sequence[Segment], path: str, language: str
) -> Iterator[Translation | Reject]:
    for line, id, source, target, draft, mark in segments:
        try:
            turn = _typed_turn(target, language) if _quoted(target) else None
            row = Translation(path, line, id, _quoted(source), turn, mark, _quoted(draft), True)
        except UserError as error:
            yield reject(path, line, id, error)
            continue
        if row.target or row.id or row.source:
            yield row


def _from_corpus(path: str, line: int, record: Record, keys: Roles, language: str) -> Translation:
    fields, extra = split_fields(record)
    id, text = loose_id(fields.get("id")), fields.get("text")
    # Beside an id, a corpus's "source" may as well say where the turn was collected.
    is_quote = id is None or keys.get("source", [""])[0].lower() != "source"
    quoted = cell_of(record, keys, "source") if is_quote else None
    source = _quoted(quoted) if isinstance(quoted, str) else None
    if not str(text or "").strip() and not fields.get("annot_utt") and not fields.get("tree"):
        return Translation(path, line, id, source, None)
    typed = isinstance(text, str) and (is_inline(fields) or not lists_concepts(fields))
    if typed:
        turn = _typed_turn(str(text), language)
        fields |= {"text": turn.text, "concepts": turn.concepts, "tagged": turn.tagged}
    turn = to_turn(fields | {"id": id}, extra, language, lambda _: "")
    mark = mark_in(record, keys)
    draft = _quoted(unseal(as_text(cell_of(record, keys, "draft"), "the draft")))
    return Translation(path, line, id, source, turn, mark, draft, typed)


def _from_entries(
    entries: Iterable[Entry], path: str, languages: tuple[str, str], is_table: bool
) -> list[Translation | Reject]:
    rows: list[Translation | Reject] = []
    segments = []
    for line, record in entries:
        if isinstance(record, UserError):
            rows.append(reject(path, line, None, record))
            continue
        keys, fields = roles(tuple(record), *languages), split_fields(record)[0]
        is_bilingual = "target" in keys and not ("text" in fields and "draft" in keys)
        if not is_bilingual:
            check_language(fields.get("language"), languages[1], path, line)
        try:
            if is_bilingual:
                segments.append(to_segment(line, record, keys))
                continue
            if not any(name in fields for name in ("text", "annot_utt", "tree")):
                raise UserError("the row has no translation", "give it a field named 'target'")
            record = tables.corpus_record(record) if is_table else record
            rows.append(_from_corpus(path, line, record, keys, languages[1]))
        except UserError as error:
            rows.append(reject(path, line, fields.get("id"), error))
    return rows + list(_from_segments(segments, path, languages[1]))


def _aligned_segments(sides: dict[str, str]) -> list[Segment]:
    sources = list(sound_lines(sides["source"]))
    targets = list(sound_lines(sides["target"])) if "target" in sides else [""] * len(sources)
    shorter = min(len(sources), len(targets))
    if any(line.strip() for line in sources[shorter:] + targets[shorter:]):
        other = file_name(sides["source"])
        raise UserError(
            f"the file has {len(targets):,} lines, and {other} has {len(sources):,}",
            "keep them line for line, with an empty line for each turn left out",
            sides["target"],
        )
    lines = enumerate(zip(sources, targets, strict=False), 1)
    return [Segment(number, None, source, target) for number, (source, target) in lines]


def _is_companion(path: str) -> bool:
    """Whether the file is read along with the seq.in beside it."""
    main = files.join(posixpath.dirname(path), SEQ_FILES[0])
    return file_name(path) in SEQ_FILES[1:] and any(map(files.exists, (main, main + ".gz")))


def _read(path: str, languages: tuple[str, str]) -> list[Translation | Reject]:
    if _is_companion(path):
        return []
    if "source" in (sides := aligned_files(path, *languages)):
        segments = _aligned_segments(sides)
        return list(_from_segments(segments, sides.get("target", path), languages[1]))
    format = "xml" if extension(path) in _BILINGUAL_XML else None
    if "target" in sides and extension(path) not in (".txt", ".tsv"):
        format = "inline"
    format = format_to_read(path, format)
    if format == "xml" and re.search(r"<(\w+:)?(xliff|tmx)\b", read_head(path)):
        from sluport.schemas.formats import xliff

        return list(_from_segments(xliff.read(path, *languages), path, languages[1]))
    if format not in ("csv", "tsv", "xlsx"):
        return _from_entries(read_entries(Part(path), format), path, languages, is_table=False)

    def score(names: tuple[str, ...]) -> int:
        found = roles(names, *languages)
        is_header = "target" in found or tables.header_score(names)
        return (
            len({*(keys[0] for keys in found.values()), *layout(names)[0].values()})
            if is_header
            else 0
        )

    entries = tables.read_table(path, format == "xlsx", score, "'id', 'source' and 'target'")
    return _from_entries(entries, path, languages, is_table=True)


def read_section(
    path: StrPath, source_language: str, target_language: str
) -> list[Translation | Reject]:
    """The rows of one file; either file of a line-aligned pair gives those of the pair."""
    path = os.fspath(path)
    rows = sorted(_read(path, (source_language, target_language)), key=lambda row: row.line or 0)
    translations = [row for row in rows if isinstance(row, Translation)]
    if translations and not any(row.id or row.source for row in translations):
        raise UserError(
            "nothing tells which source turns these rows translate",
            "give them their source text or ids (in Label Studio, as `sluport_id`), or pair "
            f"NAME.{target_language} line for line with NAME.{source_language}",
            path,
        )
    if any(row.target and row.target.concepts for row in translations):
        return rows
    # With no tag in the whole file, the lack of one says nothing.
    return [
        row._replace(target=replace(row.target, tagged=False))
        if isinstance(row, Translation) and row.target
        else row
        for row in rows
    ]
