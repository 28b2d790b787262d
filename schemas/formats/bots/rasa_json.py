"""Rasa's older training data: one JSON object under `rasa_nlu_data`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic import BaseModel, TypeAdapter

from sluport.schemas.formats.bots.bundles import Document
from sluport.schemas.formats.jsonl import as_record
from sluport.schemas.formats.rasa import NO_INTENT, Item, named_entity
from sluport.schemas.formats.records import Record, attempt, split_fields, to_turn
from sluport.schemas.identity import content_id

KEY = "rasa_nlu_data"


class _Synonym(BaseModel):
    value: str
    synonyms: list[str] = []


class _Regex(BaseModel):
    name: str
    pattern: str


class _Lookup(BaseModel):
    name: str
    # A single string names a file, which only Rasa 1 read.
    elements: list[str]


class _Data(BaseModel):
    common_examples: list[dict[str, Any]] = []
    entity_synonyms: list[_Synonym] = []
    regex_features: list[_Regex] = []
    lookup_tables: list[_Lookup] = []


class _File(BaseModel):
    rasa_nlu_data: _Data


_FILE = TypeAdapter(_File)


def _concept(entity: Any) -> Record:
    name, value = named_entity(as_record(entity))
    return {"name": name, "start": entity.get("start"), "end": entity.get("end"), "value": value}


def _parse(example: Record) -> Record:
    entities = example.get("entities") or []
    listed = [*map(_concept, entities)] if isinstance(entities, list) else entities
    record = {k: v for k, v in example.items() if k != "entities"} | {"concepts": listed}
    turn = to_turn(*split_fields(record), None, content_id)
    # Every entity has a value here, which is mostly just its words.
    concepts = [replace(c, value=None) if c.value == turn.words_of(c) else c for c in turn.concepts]
    return record | {"text": turn.text, "concepts": concepts}


def items_of(document: Document) -> Iterator[Item]:
    data = document.checked(_FILE, "Rasa's training data").rasa_nlu_data
    for intent, group in groupby(data.common_examples, lambda one: one.get("intent")):
        examples = [(document.line_of(str(one.get("text"))), attempt(_parse, one)) for one in group]
        yield Item("intent", str(intent or NO_INTENT), examples)

    def item(kind: str, name: str, texts: Sequence[str]) -> Item:
        return Item(kind, name, [(document.line_of(text), {"text": text}) for text in texts])

    yield from (item("synonym", one.value, one.synonyms) for one in data.entity_synonyms)
    yield from (item("regex", one.name, [one.pattern]) for one in data.regex_features)
    yield from (item("lookup", one.name, one.elements) for one in data.lookup_tables)
