"""The corpus formats: what each can hold, and how a file's format is told."""

import posixpath
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats.streams import is_gzip, read_head
from sluport.schemas.storage import files


class Format(NamedTuple):
    description: str
    # The first format that lists an extension is the one written under it.
    extensions: tuple[str, ...]
    # Functions as `module.name`, imported on first use: some formats need heavy libraries.
    # A platform's reader is `bots.registry.read`.
    reader: str
    writer: str
    # What a turn may have and the format has no place for; see `corpus.write_turns`.
    lacks: tuple[str, ...] = ()
    splits: bool = False
    has_tokens: bool = False


_BARE = ("id", "language", "dialogue", "origin", "confidence", "extra", "span confidence")
_SCORES = ("span confidence",)

FORMATS = {
    "jsonl": Format(
        "sluport's JSON lines", (".jsonl", ".ndjson"), "jsonl.read", "jsonl.write", splits=True
    ),
    "massive": Format(
        "MASSIVE's JSON lines", (), "jsonl.read", "jsonl.write_massive", ("value", *_SCORES), True
    ),
    "parquet": Format(
        "a Parquet table", (".parquet", ".pq"), "parquet.read", "parquet.write", splits=True
    ),
    "conll": Format(
        "a token and its BIO label a line",
        (".conll", ".bio", ".iob", ".iob2"),
        "conll.read",
        "conll.write",
        ("value", *_SCORES),
        has_tokens=True,
    ),
    "xsid": Format(
        "CoNLL in xSID's four columns",
        (),
        "conll.read",
        "conll.write_xsid",
        ("value", *_SCORES),
        has_tokens=True,
    ),
    "seq": Format(
        "a folder with seq.in, seq.out and label",
        (),
        "seq.read",
        "seq.write",
        ("value", *_SCORES),
        has_tokens=True,
    ),
    "inline": Format(
        "a turn a line, with inline tags",
        (".txt",),
        "lines.read_inline",
        "lines.write_inline",
        (*_BARE, "intent", "untagged"),
        splits=True,
    ),
    "xml": Format(
        "an XML document of turns with inline tags",
        (".xml",),
        "xml_corpus.read",
        "xml_corpus.write",
        _SCORES,
    ),
    "rasa": Format(
        "Rasa's YAML",
        (".yml", ".yaml"),
        "",
        "rasa.write",
        ("language", "confidence", "extra", "untagged", *_SCORES),
    ),
    "label-studio": Format(
        "Label Studio's JSON", (".json",), "label_studio.read", "label_studio.write", _SCORES
    ),
    "top": Format(
        "TOP's and MTOP's own files of bracketed trees",
        (".top",),
        "lines.read_trees",
        "lines.write_top",
        (*_BARE, "value", "untagged"),
        splits=True,
    ),
    "mtop": Format(
        "JSON lines with a bracketed tree",
        (),
        "jsonl.read",
        "lines.write_tree_records",
        ("value", "untagged", *_SCORES),
        splits=True,
    ),
    "csv": Format(
        "a table, comma-separated", (".csv",), "tables.read", "tables.write_csv", _SCORES
    ),
    "tsv": Format("a table, tab-separated", (".tsv",), "tables.read", "tables.write_tsv", _SCORES),
    "xlsx": Format(
        "an Excel workbook", (".xlsx", ".xlsm"), "tables.read_xlsx", "tables.write_xlsx", _SCORES
    ),
}
# A bot is read as a corpus, and written only as a copy or a port of itself: see `bots`.
PLATFORMS = ("rasa", "dialogflow", "alexa")
# Formats that are only read, with their readers.
READ_ONLY = {"snips": "snips.read"}
SEQ_FILES = ("seq.in", "seq.out", "label", "turns.jsonl")

_COLUMNS = {"text", "utt", "utterance", "target", "translation"}
_TREE_LINE = re.compile(r"(?:[^\t\n]*\t)*\[IN:", re.IGNORECASE)
_SNIPS_DOCUMENT = re.compile(r"""(?:\A|[\r\n])type: *["']?(intent|entity)\b""")
_LABELLED_TOKEN = re.compile(r"\S[ \t]+(O|[BI]-\S+)[ \t]*\r?$", re.MULTILINE)


def load(function: str) -> Callable[..., Any]:
    module, name = function.rsplit(".", 1)
    loaded: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), name)
    return loaded


def file_name(path: str) -> str:
    """The last part of a path, without `.gz`."""
    name = posixpath.basename(path.replace("\\", "/").rstrip("/"))
    return name[:-3] if is_gzip(name) else name


def extension(path: str) -> str:
    return posixpath.splitext(file_name(path))[1].lower()


def _known(format: str) -> str:
    if format not in (names := dict.fromkeys((*FORMATS, *PLATFORMS, *READ_ONLY))):
        raise UserError(f"there is no format {format!r}", f"choose from {', '.join(names)}")
    return format


def _by_name(path: str) -> str | None:
    if file_name(path) in SEQ_FILES[:2] or path.endswith("/") or files.is_folder(path):
        return "seq"
    return next((name for name, f in FORMATS.items() if extension(path) in f.extensions), None)


def _no_format(path: str) -> UserError:
    extensions = ", ".join(f.extensions[0] for f in FORMATS.values() if f.extensions)
    cure = f"use a name that ends in {extensions}, or seq.in"
    return UserError("this is not a format that sluport knows", cure, path)


def format_to_write(path: str, format: str | None = None) -> str:
    if format in PLATFORMS and format not in FORMATS:
        cause = f"{format} is written only from one bot of that platform"
        raise UserError(cause, "choose another format", path)
    if found := format or _by_name(path):
        return _known(found)
    raise _no_format(path)


def platform_at(path: str) -> str | None:
    """The platform whose bot a folder, a zip file or a JSON file is, if any."""
    may_be = extension(path) in (".json", ".zip") or files.is_folder(path)
    return load("bots.registry.platform_at")(path) if may_be else None


def format_to_read(path: str, format: str | None = None) -> str:
    """By the extension and, where several formats share that, by the content."""
    if format := format or platform_at(path):
        return _known(format)
    named = _by_name(path)
    if named == "rasa" and _SNIPS_DOCUMENT.search(read_head(path)):
        return "snips"
    if named not in (None, "jsonl", "label-studio", "inline", "xml", "tsv"):
        return named
    head = read_head(path)
    first = head.partition("\n")[0].strip()
    if named in ("jsonl", "label-studio") or re.match(r'(\[\s*)?\{\s*"', head):
        whole = re.match(r"\[\s*[{\]]", head) or first == "{"
        return "label-studio" if whole or (named == "label-studio" and head) else "jsonl"
    if re.match(r"<(?!tag\b)[?!\w]", head, re.IGNORECASE) and named != "inline":
        return "xml"
    if _TREE_LINE.match(first):
        return "top"
    rows = [row for row in head.splitlines() if row.strip() and not row.startswith("#")]
    if 2 * len(_LABELLED_TOKEN.findall(head)) > len(rows) > 0:
        return "conll"
    if named == "tsv" or ("\t" in first and _COLUMNS.intersection(first.lower().split("\t"))):
        return "tsv"
    if named or '<tag c="' in head:
        return "inline"
    raise _no_format(path)
