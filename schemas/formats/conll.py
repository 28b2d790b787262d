"""CoNLL: a token and its BIO label a line, with `# key = value` comments above each turn."""

import re
from collections.abc import Callable, Iterable, Iterator

from sluport.schemas.errors import UserError
from sluport.schemas.formats.inline import escape, keep_edges, salvage_inline
from sluport.schemas.formats.records import Entry, Record, as_cells, details, is_structured
from sluport.schemas.formats.spans import Tokenise, cannot_hold, is_label, label_tokens, read_labels
from sluport.schemas.formats.streams import Part, sound_lines, writing_text
from sluport.schemas.limits import MAX_TEXT_CHARACTERS
from sluport.schemas.turn import Turn

_COMMENT = re.compile(r"#\s*([^\s=:]+)\s*(?:=|:) ?(.*)")
# For a text with line breaks or outer spaces, which a plain comment would lose.
_EXACT_TEXT = "exact_text"
_KEY = re.compile(r"[^\s=:]+")


def _cells(line: str) -> list[str]:
    cells = line.split("\t") if "\t" in line.strip() else line.split()
    return [cell.strip() for cell in cells if cell.strip()]


def _is_comment(line: str) -> bool:
    """`#` is also a token, and so are hashtags."""
    if not line.startswith("#"):
        return False
    cells = _cells(line)
    return bool(re.match(r"# +\S+( =|:)", line)) or len(cells) < 2 or not is_label(cells[-1])


def _layers(rows: list[list[str]], intent: str | None) -> list[list[str]]:
    """The columns of labels, given the cells that follow each token.

    Where all are labels, the later ones are nested concepts, as in GermEval. Otherwise the last
    column of labels counts: chunks come before it in CoNLL-2003, and remarks after it in UNER.
    """
    if len({len(row) for row in rows}) > 1:
        return [[next(filter(is_label, reversed(row)), row[-1]) for row in rows]]
    columns = [list(column) for column in zip(*rows, strict=True)]
    layers = [column for column in columns if all(map(is_label, column))] or columns[-1:]
    return (
        layers if layers == columns and (len(layers) < 2 or layers[0][0] != intent) else layers[-1:]
    )


def _parse(block: list[tuple[int, str]]) -> Entry | None:
    record: Record = {}
    rows = []
    for number, line in block:
        if not _is_comment(line):
            rows.append(_cells(line))
            if not any(map(is_label, rows[-1][1:])):
                cause = f"the line {line[:60]!r} has no BIO label"
                return number, UserError(cause, "write the token, then O, B-name or I-name")
        elif comment := _COMMENT.fullmatch(line):
            record[comment[1]] = comment[2].strip()
    first_line = block[0][0]
    if not rows:
        no_tokens = UserError("the turn has no tokens", "put no empty line under its comments")
        return (first_line, no_tokens) if "text" in record else None
    numbered = all(len(row) > 2 for row in rows) and all(row[0].isdigit() for row in rows)
    numbered = numbered and rows[0][0] in ("0", "1")
    tokens = [row[numbered] for row in rows]
    stated = record.pop("text", None)
    if _EXACT_TEXT in record:
        stated = salvage_inline(record.pop(_EXACT_TEXT))[0]
    # xSID's `slots` are an older annotation of the same words, which its labels replace.
    record.pop("slots", None)
    layers = _layers([row[1 + numbered :] for row in rows], record.get("intent"))
    try:
        read = [read_labels(tokens, layer, stated) for layer in layers]
    except UserError as error:
        return first_line, error
    record["text"] = read[0][0]
    record["concepts"] = list(dict.fromkeys(c for _, concepts in read for c in concepts))
    if stated not in (None, record["text"]):
        record["original_text"] = stated
    is_xsid = numbered and all(
        row[2:] == [rows[0][2], x] for row, x in zip(rows, layers[0], strict=True)
    )
    if is_xsid and len(layers) == 1:
        record.setdefault("intent", None if rows[0][2] == "_" else rows[0][2])
    return first_line, record


def read(part: Part) -> Iterator[Entry]:
    block: list[tuple[int, str]] = []
    for number, line in enumerate(sound_lines(part.path), 1):
        if line.strip() and not line.startswith("-DOCSTART-"):
            block.append((number, line))
            if len(block) > 2 * MAX_TEXT_CHARACTERS:
                cause = f"the turn is over the limit of {MAX_TEXT_CHARACTERS:,} characters"
                raise UserError(cause, "put an empty line between turns", part.path, block[0][0])
        elif block:
            yield from filter(None, [_parse(block)])
            block = []
    if block:
        yield from filter(None, [_parse(block)])


def _write(
    turns: Iterable[Turn],
    path: str,
    tokenise: Tokenise | None,
    row: Callable[[Turn, int, str, str], str],
) -> list[str]:
    notes = set()
    with writing_text(path) as file:
        for turn in turns:
            comments = {"id": turn.id, "text": " ".join(turn.text.strip().splitlines())}
            if comments["text"] != turn.text:
                comments[_EXACT_TEXT] = keep_edges(escape(turn.text))
            comments |= as_cells(details(turn))
            if not turn.tagged:
                comments["tagged"] = "false"
            if is_structured(turn):
                notes.add("CoNLL holds the source file's other fields as text")
            for key, value in comments.items():
                if _KEY.fullmatch(key) and key != "slots" and set("\r\n").isdisjoint(value):
                    file.write(f"# {key} = {value}\n")
                elif key in turn.extra:
                    notes.add(f"CoNLL cannot hold the field {key!r}: left out")
                else:
                    raise cannot_hold(turn, f"a line break in its {key}")
            tokens = zip(*label_tokens(turn, tokenise), strict=True)
            file.writelines(row(turn, index, *token) for index, token in enumerate(tokens, 1))
            file.write("\n")
    return sorted(notes)


def write(turns: Iterable[Turn], path: str, tokenise: Tokenise | None) -> list[str]:
    return _write(turns, path, tokenise, lambda _turn, _index, token, label: f"{token}\t{label}\n")


def write_xsid(turns: Iterable[Turn], path: str, tokenise: Tokenise | None) -> list[str]:
    def row(turn: Turn, index: int, token: str, label: str) -> str:
        return f"{index}\t{token}\t{' '.join((turn.intent or '_').split())}\t{label}\n"

    return _write(turns, path, tokenise, row)
