"""Turns as plain mappings of fields, which every format's reader yields."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import Any, TypeVar

from sluport.schemas.errors import UserError
from sluport.schemas.formats.annotations import has_markup, read_annotations
from sluport.schemas.formats.inline import has_tags, parse_inline
from sluport.schemas.formats.massive import parse_annotation
from sluport.schemas.formats.spans import trimmed
from sluport.schemas.formats.trees import from_tree
from sluport.schemas.limits import MAX_TOKENS
from sluport.schemas.turn import Concept, Origin, Turn, check_text, check_turn, outer_first

Record = dict[str, Any]
# A line number, and what stands there.
Entry = tuple[int, Record | UserError]
T = TypeVar("T")

UNKNOWN_LANGUAGE = "und"

# The names under which each field is found, the preferred one first.
_NAMES = {
    "id": ("id", "turn_id", "utterance_id", "sent_id"),
    "text": ("text", "utt", "utterance", "sentence"),
    "language": ("language", "locale", "lang"),
    "concepts": ("concepts", "entities", "spans"),
    "annot_utt": ("annot_utt",),
    "tree": ("tree", "semantic_parse"),
    "intent": ("intent",),
    "dialogue": ("dialogue", "dialogue_id"),
    "position": ("position",),
    "time": ("time",),
    "tagged": ("tagged",),
    "origin": ("origin",),
    "confidence": ("confidence",),
    "unknown_words": ("unknown_words",),
}
_CONCEPT_NAMES = ("name", "entity", "label", "type")
_TRUTH = {"true": True, "false": False}
_ORIGINS: dict[str, Origin] = {
    "manual": "manual",
    "machine": "machine",
    "machine_translation": "machine",
    "machine_translated": "machine",
    "mt": "machine",
    "nmt": "machine",
}


class Inline(str):
    """Text from a format whose tags are always inline, so that escapes count without a tag too."""


class TaskNumber(str):
    """An id that an annotation tool gave to its own task, and that names no source turn."""


class LineOf(int):
    """A line of one of the files in a bot's folder or zip file."""

    file: str

    def __new__(cls, file: str, line: int) -> "LineOf":
        made = super().__new__(cls, line)
        made.file = file
        return made


def attempt(parse: Callable[[T], Record], raw: T | UserError) -> Record | UserError:
    """A bad row as a value, so that the rows after it are still read."""
    try:
        return raw if isinstance(raw, UserError) else parse(raw)
    except UserError as error:
        return error


def plain_key(key: str) -> str:
    """A field's name, whatever its case and spacing."""
    return re.sub(r"[\W_]+", "_", key.casefold()).strip("_")


@lru_cache(maxsize=256)
def layout(keys: tuple[str, ...]) -> tuple[Mapping[str, str], tuple[str, ...]]:
    """Which key holds each field, and the keys that hold none."""
    given = {plain_key(key): key for key in reversed(keys)} | {key: key for key in keys}
    found = {}
    for field, names in _NAMES.items():
        if name := next((name for name in names if name in given), None):
            found[field] = given[name]
    return found, tuple(key for key in keys if key not in found.values())


def split_fields(record: Record) -> tuple[Record, Record]:
    """The fields that sluport uses, under their own names, and the others."""
    found, others = layout(tuple(record))
    return {name: record[key] for name, key in found.items()}, {key: record[key] for key in others}


def as_text(value: Any, field: str) -> str | None:
    """A field that spreadsheets and data frames may have turned into a number, or into NaN."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else str(int(value) if value.is_integer() else value)
    if isinstance(value, int):
        return str(value)
    raise UserError(f"{field} is a {type(value).__name__}, not text", "write it as a string")


def as_name(value: Any, field: str) -> str | None:
    return (as_text(value, field) or "").strip() or None


def _as_integer(value: Any, field: str) -> int | None:
    if type(value) is int and abs(value) < 2**31:
        return value
    digits = as_name(value, field)
    if digits and not re.fullmatch(r"-?[0-9]{1,9}([.,]0{1,2})?", digits):
        raise UserError(f"{field} is {digits[:40]!r}", "write a whole number of up to 9 digits")
    return int(re.split("[.,]", digits)[0]) if digits else None


def _as_share(value: Any) -> float | None:
    try:
        share = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return share if 0 <= share <= 1 else None


def _as_time(value: Any) -> datetime | None:
    written = value.isoformat() if isinstance(value, date) else as_name(value, "time")
    try:
        return datetime.fromisoformat(written).replace(tzinfo=None) if written else None
    except ValueError:
        raise UserError(
            f"the time {written!r} is not an ISO 8601 date and time",
            "write it as 2024-05-31T18:30, or rename the field if it means something else",
        ) from None


def _concept(given: Any, text: str) -> Concept:
    if isinstance(given, Concept):
        return given
    if isinstance(given, list) and len(given) == 3:
        given = dict(zip(("start", "end", "name"), given, strict=True))
    if not isinstance(given, dict):
        raise UserError("a concept is not an object", "give each a name, a start and an end")
    name = as_name(next(filter(None, map(given.get, _CONCEPT_NAMES)), None), "a concept's name")
    start, end = (_as_integer(given.get(e, given.get(f"{e}_offset")), e) for e in ("start", "end"))
    if name is None or start is None or end is None:
        raise UserError("a concept lacks its name, start or end", "give it all three")
    words, value, confidence = given.get("text"), given.get("value"), given.get("confidence")
    if isinstance(words, str) and words.strip() != (held := text[start:end]).strip():
        # A tool that runs in a browser may count an emoji as two.
        units = text.encode("utf-16-le", "replace")
        start, end = (len(units[: 2 * at].decode("utf-16-le", "replace")) for at in (start, end))
        if words.strip() != text[start:end].strip():
            raise UserError(
                f"concept {name!r} says {words!r}, but its offsets hold {held!r}",
                "offsets count characters from 0, and the end is exclusive",
            )
    if isinstance(value, dict | list | bool):
        value = json.dumps(value, ensure_ascii=False, default=str)
    share = None if confidence is None else _as_share(confidence)
    return trimmed(text, Concept(name, start, end, as_text(value, "value"), share))


def _content(fields: Record) -> tuple[str, tuple[Concept, ...] | None, str | None]:
    """The text, the concepts unless the row says nothing of them, and the intent."""
    text = as_text(fields.get("text"), "text")
    intent = fields.get("intent")
    intent = as_name(intent.get("name") if isinstance(intent, dict) else intent, "intent")
    if text is not None and is_inline(fields):
        text, marked = parse_inline(str(text))
        return text, marked or None, intent
    check_text(text or "")
    if annotated := as_text(fields.get("annot_utt"), "annot_utt"):
        return *parse_annotation(annotated, text), intent
    concepts = fields.get("concepts")
    if concepts is None and (tree := as_text(fields.get("tree"), "tree")):
        text, nodes, root = from_tree(tree, text)
        return text, nodes, intent or root
    if text is None:
        raise UserError("the row has no text", "give it a field named 'text'")
    if isinstance(concepts, list | tuple):
        return text, outer_first([_concept(concept, text) for concept in concepts]), intent
    if concepts is not None and concepts == concepts:
        raise UserError("the concepts are not a list", "list each with its name, start and end")
    return text, None, intent


def is_inline(fields: Record) -> bool:
    """Whether the text is to be read for tags and escapes."""
    text = fields.get("text")
    return isinstance(text, Inline) or (
        isinstance(text, str) and has_tags(text) and not lists_concepts(fields)
    )


def lists_concepts(fields: Record) -> bool:
    """Whether concepts stand beside the text, which is then taken as it is, tags and all."""
    return any(fields.get(name) is not None for name in ("concepts", "annot_utt", "tree"))


def check_row(turn: Turn) -> None:
    check_turn(turn)
    # Words are never more than tokens, and need no tokeniser to count.
    if len(turn.text) > MAX_TOKENS and (words := len(turn.text.split())) > MAX_TOKENS:
        cause = f"the text has {words:,} words, over the limit of {MAX_TOKENS:,}"
        raise UserError(cause, "split it into turns")


def as_origin(value: Any) -> Origin | None:
    """None for a word that says nothing of who translated."""
    return _ORIGINS.get(plain_key(value)) if isinstance(value, str) else None


def to_turn(
    fields: Record, extra: Record, language: str | None, default_id: Callable[[str], str]
) -> Turn:
    """The checked turn that `split_fields` describes; `default_id` names it by its text."""
    if fields.get("tagged") is None and not lists_concepts(fields):
        written = as_text(fields.get("text"), "text")
        check_text(written or "")
        if not has_tags(written or ""):
            fields = fields | read_annotations(written, extra)
    text, concepts, intent = _content(fields)
    get = fields.get
    tagged = concepts is not None
    origin, confidence = get("origin"), get("confidence")
    if get("tagged") is not None:
        tagged = _TRUTH.get(str(get("tagged")).lower(), tagged)
    # These names are common in other senses; such a field is kept like any other.
    if origin is not None and (origin := as_origin(origin)) is None:
        extra["origin"] = fields["origin"]
    if confidence is not None and (confidence := _as_share(confidence)) is None:
        extra["confidence"] = fields["confidence"]
    turn = Turn(
        as_name(get("id"), "id") or default_id(text),
        language or as_name(get("language"), "language") or UNKNOWN_LANGUAGE,
        text,
        concepts or (),
        intent,
        as_name(fields["dialogue"], "dialogue") if "dialogue" in fields else None,
        _as_integer(fields["position"], "position") if "position" in fields else None,
        _as_time(fields["time"]) if "time" in fields else None,
        tagged,
        origin,
        confidence,
        (_as_integer(get("unknown_words"), "unknown_words") or 0) if origin else 0,
        extra,
    )
    check_row(turn)
    return turn


def needs_concepts(turn: Turn) -> bool:
    """Without a list of concepts, what looks like a tag in the text would be read as one."""
    return turn.tagged or bool(turn.concepts) or has_tags(turn.text) or has_markup(turn.text)


def details(turn: Turn) -> Record:
    """The fields of a turn that have a value, other than its id, text and concepts."""
    fields = {
        "language": None if turn.language == UNKNOWN_LANGUAGE else turn.language,
        "intent": turn.intent,
        "dialogue": turn.dialogue,
        "position": turn.position,
        "time": turn.time.isoformat() if turn.time else None,
        "origin": turn.origin,
        "confidence": turn.confidence,
        "unknown_words": turn.unknown_words or None,
    }
    record = {name: value for name, value in fields.items() if value is not None}
    if not turn.tagged and needs_concepts(turn):
        record["tagged"] = False
    taken = {"id", "text", "concepts", "tagged", *record}
    return record | {key: value for key, value in turn.extra.items() if key not in taken}


def to_record(turn: Turn) -> Record:
    """A turn as sluport's JSON lines hold it."""
    record: Record = {"id": turn.id, "text": turn.text}
    if needs_concepts(turn):
        record["concepts"] = [_concept_record(concept) for concept in turn.concepts]
    return record | details(turn)


def _concept_record(concept: Concept) -> Record:
    record: Record = {"name": concept.name, "start": concept.start, "end": concept.end}
    if concept.value is not None:
        record["value"] = concept.value
    if concept.confidence is not None:
        record["confidence"] = concept.confidence
    return record


def as_cells(record: Record) -> dict[str, str]:
    """Fields for formats that hold text only."""
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        for key, value in record.items()
        if value is not None
    }


def is_structured(turn: Turn) -> bool:
    """Whether a kept field would come back from `as_cells` as another type."""
    return not all(isinstance(value, str) for value in turn.extra.values())
