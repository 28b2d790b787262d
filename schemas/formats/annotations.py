"""Concepts as other tools write them, in a row that has none of sluport's own.

They are read where their form is known. Otherwise the row is refused: taken as untagged, it would
teach a model of intents alone, and nobody would be told.
"""

import json
import re
from contextlib import suppress
from typing import Any

from sluport.schemas.errors import UserError
from sluport.schemas.formats.spans import is_label, read_labels

_CURE = "write the concepts as docs/formats.md shows or, if there are none, set `tagged` to false"
_LABELS = re.compile(r"(?i)(?:^|[\W_])(?:slots?|labels?|tags?|ner|bio|iob2?)(?:$|[\W_])")
_CONCEPTS = re.compile(
    r"(?i)(?:^|[\W_])(?:slots?|entit(?:y|ies)|annotations?|mentions|ner|bio|iob2?|logical.form)"
    r"(?:$|[\W_])"
)
_BETWEEN_LABELS = re.compile(r"""[\s,\[\]'"]+""")
_EDGES = re.compile(r"(?i)start|begin|offset")
_MARKUP = re.compile(
    r"""\[[^][]{1,200}\](?:\([\w@#-]+(?::[^)/]{1,200})?\)|\{\s*"entity")  # Rasa
    | \[\w+:[\w/]+\]\( | \[\w+\ :\ [^][]{1,200}\] | \[(?:IN|SL):\w       # Snips, MASSIVE, TOP
    | <(\w+)(?:\ [^<>]{1,200})?>[^<>]{1,200}</\1>                         # an element a concept
    | \{(?:[^{}|]{1,200}\|\w+|@?\w+\ ?=[^{}]{1,200}|[^\W\d]\w*)\}         # Alexa, LUIS, Lex
    | (?<=\S)[/|:]B-\w+                                                   # word/label
    """,
    re.VERBOSE,
)


def has_markup(text: str) -> bool:
    return _MARKUP.search(text) is not None


def _decoded(value: Any) -> Any:
    """A table holds a list or an object as JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _bio_labels(value: Any) -> list[str]:
    labels = list(filter(None, _BETWEEN_LABELS.split(value))) if isinstance(value, str) else value
    is_bio = isinstance(labels, list) and all(isinstance(x, str) and is_label(x) for x in labels)
    return labels if is_bio else []


def _is_span(item: Any) -> bool:
    if isinstance(item, dict):
        return any(_EDGES.match(str(key)) for key in item)
    return isinstance(item, list) and list(map(type, item[:2])) == [int, int] and len(item) == 3


def _holds_spans(value: Any, depth: int = 0) -> bool:
    if isinstance(value, list) and any(map(_is_span, value)):
        return True
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth < 3 and any(_holds_spans(part, depth + 1) for part in parts)


def read_annotations(text: str | None, others: dict[str, Any]) -> dict[str, Any]:
    """The fields `text` and `concepts`, if any of the `others` gives them, which then leaves."""
    tokens = _decoded(others.get("tokens", others.get("words")))
    if not (isinstance(tokens, list) and all(isinstance(token, str) for token in tokens)):
        tokens = (text or "").split()
    values = {key: _decoded(value) for key, value in others.items()}
    # Chunks, which are BIO too, stand before the entities.
    for key, value in reversed(values.items()):
        labels, is_named = _bio_labels(value), bool(_LABELS.search(key))
        if labels and is_named + (len(labels) > 1) + (len(labels) == len(tokens)) > 1:
            del others[key]
            return dict(zip(("text", "concepts"), read_labels(tokens, labels, text), strict=True))
        if key in ("label", "labels") and isinstance(value, list) and all(map(_is_span, value)):
            del others[key]
            return {"text": text and str(text), "concepts": value}
    for key, value in values.items():
        is_list = isinstance(value, list) and len(value) == len(tokens) > 1
        if is_list and _LABELS.search(key) and all(type(label) is int for label in value):
            raise UserError(f"the labels in {key!r} are numbers", "write O, B-name or I-name")
        is_filled = isinstance(value, str | list | dict) and bool(value)
        if (is_filled and _CONCEPTS.search(key)) or _holds_spans(value):
            raise UserError(f"the field {key!r} holds concepts in a form that is not read", _CURE)
    if markup := _MARKUP.search(text or ""):
        raise UserError(f"{markup[0][:60]!r} marks a concept in a form that is not read", _CURE)
    return {}
