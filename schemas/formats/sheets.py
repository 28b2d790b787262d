"""Rows of cells under a header, as CSV and as Excel workbooks. Users' text stays text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from sluport.schemas.errors import UserError
from sluport.schemas.formats.records import Entry
from sluport.schemas.formats.streams import Part, open_bytes, read_lines, writing_text

Cells = Sequence[Any]
NumberedRow = tuple[int, Cells | UserError]
# How many of a row's cells name a known column; 0 unless the row could be the header.
HeaderScore = Callable[[tuple[str, ...]], int]

_ROWS_ABOVE_HEADER = 50
_MOST_LINES_IN_ROW = 100
# Spreadsheets run a cell that begins so. A leading apostrophe stops that, and is taken off again.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SPREADSHEET_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#N/A", "#DIV/0!", "#ERROR!", "#NUM!")


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _names(cells: Cells | UserError) -> tuple[str, ...]:
    if isinstance(cells, UserError):
        return ()
    return tuple("" if cell is None else str(cell).strip() for cell in cells)


def under_header(
    rows: Iterator[NumberedRow], score: HeaderScore, path: str
) -> Iterator[Entry] | None:
    """The rows below the header, which may have a title above it; None if there is no header."""
    head = list(islice(rows, _ROWS_ABOVE_HEADER))
    scores = [score(_names(cells)) for _, cells in head]
    if not any(scores):
        return None
    index = scores.index(max(scores))
    header = _names(head[index][1])
    for name, count in Counter(name.casefold() for name in header if name).items():
        if count > 1 and score(tuple(n for n in header if n.casefold() != name)) < max(scores):
            raise UserError(f"two columns are named {name!r}", "rename one", path, head[index][0])
    return _entries(header, chain(head[index + 1 :], rows))


def _entries(header: tuple[str, ...], rows: Iterable[NumberedRow]) -> Iterator[Entry]:
    for number, cells in rows:
        if isinstance(cells, UserError):
            yield number, cells
        elif not all(map(_is_blank, cells)) and _names(cells) != header:
            filled = chain(
                (None if _is_blank(cell) else cell for cell in cells), [None] * len(header)
            )
            yield number, {name: cell for name, cell in zip(header, filled, strict=False) if name}


def check_cell(cell: Any) -> None:
    if cell in _SPREADSHEET_ERRORS:
        cause = f"a spreadsheet has replaced the text with {cell}"
        raise UserError(cause, "type it again after an apostrophe")


def split_rows(lines: Iterable[str], delimiter: str, padded: bool) -> Iterator[NumberedRow]:
    """The csv module's rows; after a stray quote, reading goes on at the very next line."""
    numbered = enumerate(lines, 1)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(numbered, None)):
            taken.append(line)
            if len(taken) > _MOST_LINES_IN_ROW:
                raise csv.Error("one is never closed")
            yield line[1] + "\n"

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, skipinitialspace=padded, strict=True
            ):
                yield taken[0][0], [cell.strip() for cell in cells] if padded else cells
                taken.clear()
            return
        except csv.Error as error:
            number, line = taken[0]
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            # Many programs write tab-separated text without any quoting.
            yield number, line.split("\t") if delimiter == "\t" else _fault(error)


def _fault(error: csv.Error) -> UserError:
    if "field limit" in str(error):
        cause = f"a cell is over the limit of {csv.field_size_limit():,} characters"
        return UserError(cause, "put each turn in a row of its own")
    if "end of data" in str(error):
        cause = "a quote is never closed, or the file is cut short"
        return UserError(cause, 'write a quote in a cell as "", or copy the file again')
    return UserError(f"the row's quotes are wrong ({error})", 'write a quote in a cell as ""')


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _ends_in_mid_line(path: str) -> bool:
    with open_bytes(path) as file:
        (last,) = deque(file, maxlen=1)
    return not last.rstrip(b"\0").endswith((b"\n", b"\r")) and bool(last.strip(b"\0"))


def _lines(path: str) -> Iterator[str]:
    lines = read_lines(Part(path))
    for number, line in lines:
        if isinstance(line, UserError):
            if number == 1 or next(lines, None) or not _ends_in_mid_line(path):
                raise line.at(path, number)
            # The file was cut within a character.
            line = "\ufffd"
        yield line


def _refusing_cut_row(rows: Iterable[NumberedRow], path: str) -> Iterator[NumberedRow]:
    """The last row is cut short if it has no line break, and fewer cells than any above it."""
    widths, last = set(), None
    for row in rows:
        if last:
            yield last
            if not isinstance(last[1], UserError) and len(last[1]) > 1:
                widths.add(len(last[1]))
        last = row
    if last:
        number, cells = last
        is_short = not isinstance(cells, UserError) and 0 < len(cells) < min(widths, default=0)
        if is_short and _ends_in_mid_line(path):
            cure = "copy the file again or, if the row is whole, end it with a line break"
            cells = UserError("the file is cut short in this row", cure)
        yield number, cells


def read_csv(path: str, score: HeaderScore) -> Iterator[Entry] | None:
    head = list(islice(_lines(path), _ROWS_ABOVE_HEADER))
    if not any(line.strip() for line in head):
        return iter(())
    # The header tells the delimiter: unlike the text below it, it has no commas of its own.
    candidates = [
        (score(_names(cells)), delimiter, cells, head[number - 1])
        for delimiter in ("\t,;|" if ".tsv" in path.lower() else ",;\t|")
        for number, cells in split_rows(head, delimiter, padded=True)
        if not isinstance(cells, UserError)
    ]
    if not candidates:
        return None
    _, delimiter, header, header_line = max(candidates, key=lambda found: found[0])
    padded = f"{delimiter} " in header_line or f" {delimiter}" in header_line

    def checked(cells: Cells | UserError) -> Cells | UserError:
        if isinstance(cells, UserError):
            return cells
        if not all(map(_is_blank, cells[len(header) :])):
            cause = f"the row has {len(cells)} cells and the header {len(header)}"
            return UserError(cause, f"put quotes around a cell that holds {delimiter!r}")
        return [_unguarded(cell) for cell in cells]

    rows = _refusing_cut_row(split_rows(_lines(path), delimiter, padded), path)
    return under_header(((number, checked(cells)) for number, cells in rows), score, path)


def write_csv(rows: Iterable[Sequence[Any]], path: str, delimiter: str) -> None:
    # Without the byte-order mark, Excel takes the file for its own code page.
    with writing_text(path, "utf-8-sig") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for row in rows:
            writer.writerow(
                [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row]
            )
