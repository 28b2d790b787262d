"""Excel workbooks, through openpyxl."""

import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from sluport.schemas import limits
from sluport.schemas.errors import UserError
from sluport.schemas.formats.records import Entry
from sluport.schemas.formats.sheets import HeaderScore, NumberedRow, under_header
from sluport.schemas.formats.streams import check_packing, open_stored
from sluport.schemas.storage import files

_MOST_ROWS = 1_048_576
_LONGEST_CELL = 32_767
# What zipfile, the XML parsers and openpyxl raise for a file that is not a sound workbook.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError),
    *(SyntaxError, LookupError, ValueError, TypeError),
)


@contextmanager
def _refusing_damage(path: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = f"this is not a readable workbook ({str(error).partition(chr(10))[0]})"
        raise UserError(cause, "save it as .xlsx, without a password", path) from None


def _check_size(stored: IO[bytes], path: str) -> None:
    # zipfile never unpacks more than the size that a member declares.
    members = zipfile.ZipFile(stored).infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > limits.MAX_UNPACKED_BYTES:
        cause = f"the workbook unpacks to over the limit of {limits.MAX_UNPACKED_BYTES:,} bytes"
        raise UserError(cause, "split it, or use JSONL or Parquet", path)
    check_packing(unpacked, sum(member.compress_size for member in members), path)


def _load(stored: IO[bytes], data_only: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):  # About styles and extensions, not content.
        return openpyxl.load_workbook(stored, read_only=True, data_only=data_only, keep_links=False)


def _numbered(sheet: Any) -> Iterator[tuple[int, Sequence[Any]]]:
    sheet.reset_dimensions()  # Some programs write wrong ones, which would cut the rows short.
    return enumerate(sheet.iter_rows(), 1)


def _rows(stored: IO[bytes], sheet: Any) -> Iterator[NumberedRow]:
    results = None
    for number, cells in _numbered(sheet):
        if number > _MOST_ROWS:
            raise ValueError("it has more rows than Excel allows")
        values = [cell.value for cell in cells]
        if any(cell.data_type == "f" for cell in cells):
            # A formula stands for its result. One without a result is text that began with "=".
            results = results or _numbered(_load(stored, data_only=True)[sheet.title])
            computed = next(row for index, row in results if index == number)
            values = [
                value
                if (cell.value is None and cell.data_type == "n") or cell.data_type == "e"
                else cell.value
                for value, cell in zip(values, computed, strict=True)
            ]
        yield number, [v.replace("_x000D_", "") if isinstance(v, str) else v for v in values]


@contextmanager
def visible_sheets(path: str) -> Iterator[Iterator[Iterator[NumberedRow]]]:
    """The rows of each."""
    with open_stored(path) as stored, _refusing_damage(path):
        _check_size(stored, path)
        sheets = _load(stored, data_only=False).worksheets
        yield (_rows(stored, sheet) for sheet in sheets if sheet.sheet_state == "visible")


def read_workbook(path: str, score: HeaderScore, no_header: UserError) -> Iterator[Entry]:
    """The rows of every visible sheet that has a header."""
    found = False
    with visible_sheets(path) as sheets:
        for rows in sheets:
            if entries := under_header(rows, score, path):
                found = True
                yield from entries
    if not found:
        raise no_header


def write_workbook(rows: Iterable[Sequence[str]], path: str, widths: Mapping[str, int]) -> None:
    """One sheet of text cells under a header. A column of width 0 is hidden."""
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("turns")
    sheet.freeze_panes = "A2"
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)

    def text_cell(text: str, number: int) -> Any:
        if number > _MOST_ROWS or len(text) > _LONGEST_CELL or ILLEGAL_CHARACTERS_RE.search(text):
            cause = f"Excel cannot hold row {number:,}: too many, too long, or a control character"
            raise UserError(cause, "write JSONL or Parquet", path)
        cell = WriteOnlyCell(sheet, text or None)
        # Formatted as text, the cell also keeps what is typed into it later.
        cell.number_format, cell.alignment = "@", wrapped
        if text:
            cell.data_type = "s"
        if number == 1:
            cell.font = bold
        return cell

    try:
        for number, row in enumerate(rows, 1):
            for index, name in enumerate(row if number == 1 else (), 1):
                column = sheet.column_dimensions[get_column_letter(index)]
                column.width, column.hidden = widths.get(name) or 16, widths.get(name) == 0
            sheet.append([text_cell(text, number) for text in row])
    except UserError:
        sheet.close()
        raise
    with files.replacing(path) as file:
        workbook.save(file)
