"""Snips NLU's YAML datasets: `- un hôtel à [city:place](Lille)`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle

import yaml

from sluport.schemas.errors import UserError
from sluport.schemas.formats.rasa import documents, fields_of, scalar
from sluport.schemas.formats.records import Entry, Record, attempt
from sluport.schemas.formats.spans import trimmed
from sluport.schemas.formats.streams import Part, read_text
from sluport.schemas.limits import MAX_YAML_BYTES
from sluport.schemas.turn import Concept, check_text

_SLOT = re.compile(r"\[(?P<name>[^]:[]+)(?::(?P<entity>[^][]+))?\](?:\((?P<words>[^)]*)\))?")
# For each entity, its values: the value itself, and then its synonyms.
Entities = Mapping[str, Sequence[Sequence[str]]]


def _items(node: yaml.Node | None) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def _parse(
    intent: str,
    slots: Mapping[str, str],
    values: Mapping[tuple[str, str], str],
    fillers: Mapping[str, Iterator[str]],
    utterance: str,
) -> Record:
    check_text(utterance)
    text, concepts, position = "", [], 0
    for slot in _SLOT.finditer(utterance):
        entity = slot["entity"] or slots.get(slot["name"], slot["name"])
        if not (words := slot["words"] or next(fillers.get(entity, iter(())), "")):
            cause = f"{slot[0]!r} has no words, and the entity {entity!r} lists none"
            raise UserError(cause, "write some after it, in round brackets")
        text += utterance[position : slot.start()]
        value = values.get((entity, words.casefold()))
        concepts.append(Concept(slot["name"], len(text), len(text) + len(words), value))
        text, position = text + words, slot.end()
    text += utterance[position:]
    return {"text": text, "intent": intent, "concepts": [trimmed(text, c) for c in concepts]}


def read(part: Part) -> Iterator[Entry]:
    path = part.path
    roots = documents(read_text(path, MAX_YAML_BYTES), path)
    tables = [fields_of(root, path) for root in roots]
    entities: Entities = {
        scalar(document.get("name")): [
            [scalar(phrase) for phrase in _items(value) or [value]]
            for value in _items(document.get("values"))
        ]
        for document in tables
        if scalar(document.get("type")) == "entity"
    }
    values = {
        (entity, phrase.casefold()): phrases[0]
        for entity, listed in entities.items()
        for phrases in listed
        for phrase in phrases
    }
    fillers = {entity: cycle(p[0] for p in listed) for entity, listed in entities.items()}
    for root, document in zip(roots, tables, strict=True):
        kind = scalar(document.get("type"))
        if document and (kind not in ("intent", "entity") or not scalar(document.get("name"))):
            cause = "this is not an intent or an entity with a name"
            yield root.start_mark.line + 1, UserError(cause, "check its `type` and `name`")
        elif kind == "intent":
            declared = (fields_of(slot, path) for slot in _items(document.get("slots")))
            slots = {scalar(s.get("name")): scalar(s.get("entity")) for s in declared}
            parse = partial(_parse, scalar(document.get("name")), slots, values, fillers)
            for utterance in _items(document.get("utterances")):
                yield utterance.start_mark.line + 1, attempt(parse, scalar(utterance).strip())
