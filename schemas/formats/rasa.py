"""Rasa's YAML training data: `- to [Rome]{"entity": "city", "role": "to", "value": "ROM"}`.

A role and a group become part of the concept's name: `city@to`, `topping#2`. `bots.rasa` reads
these files as a project, since a synonym in one holds in all.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import yaml

from sluport.schemas import limits
from sluport.schemas.entities import Entity, entity_of
from sluport.schemas.errors import UserError
from sluport.schemas.formats.jsonl import as_record, decode
from sluport.schemas.formats.records import Entry, Record, as_cells, as_text, attempt, details
from sluport.schemas.formats.spans import cannot_hold, check_flat, trimmed, walk
from sluport.schemas.formats.streams import writing_text
from sluport.schemas.limits import MAX_LINE_BYTES, MAX_NESTING, MAX_TEXT_CHARACTERS
from sluport.schemas.turn import Concept, Turn

# Rasa has no example without an intent.
NO_INTENT = "no_intent"
_METADATA = ("dialogue", "position", "time", "origin")
_STRIPPED = "\n\r "
_ENTITY = re.compile(
    rf"\[(?P<words>[^\]]{{1,{MAX_TEXT_CHARACTERS}}}+)\]"
    r"(?:\((?P<name>[^:)]++)(?::(?P<value>[^)]++))?\)|(?P<json>\{[^}]+\}|\[\s*\{.*?\}\s*\]))"
)
# Its scalars are all text: the intent `no` is not False, and the id 007 is not 7.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
KINDS = ("intent", "synonym", "regex", "lookup")


class Item(NamedTuple):
    """An entry of the `nlu` list. Its `kind` is one of `KINDS`."""

    kind: str
    name: str
    examples: list[Entry]
    # None for one that was not read from YAML.
    node: yaml.Node | None = None

    @property
    def texts(self) -> list[str]:
        return [one["text"] for _, one in self.examples if not isinstance(one, UserError)]


def _check_size(text: str) -> None:
    """Refuses too many nodes, deep nesting, and aliases that stand for far more than is there."""
    sizes: dict[str | None, int] = {}
    enclosing: list[tuple[str | None, int]] = []
    size = nodes = 0
    most = 10 * len(text) + MAX_LINE_BYTES
    for event in yaml.parse(text, _LOADER):
        nodes += isinstance(event, yaml.NodeEvent)
        if nodes > limits.MAX_YAML_NODES:
            cause = f"the YAML has over {limits.MAX_YAML_NODES:,} keys and values, the limit"
            raise UserError(cause, "split it, or use JSONL or Parquet")
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, size))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = enclosing.pop()
            sizes[anchor] = size - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value)
            size += len(event.value)
        elif isinstance(event, yaml.AliasEvent):
            is_endless = any(anchor == event.anchor for anchor, _ in enclosing)
            size += most if is_endless else sizes.get(event.anchor, 0)
        size += 1
        if len(enclosing) > 2 * MAX_NESTING or size > most:
            cause = "the YAML nests too deep, or its aliases stand for too much"
            line = event.start_mark.line + 1 if event.start_mark else None
            raise UserError(cause, "write it out plainly", line=line)


def documents(text: str, path: str) -> list[yaml.Node]:
    try:
        _check_size(text)
        return list(yaml.compose_all(text, _LOADER))
    except UserError as error:
        raise error.at(path, error.line) from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"this is not valid YAML ({getattr(error, 'problem', error)})"
        raise UserError(cause, "mend it", path, mark.line + 1 if mark else None) from None


def fields_of(node: yaml.Node | None, path: str) -> dict[str, yaml.Node]:
    fields: dict[str, yaml.Node] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if scalar(key) in fields:
            cause = f"the key {key.value!r} is repeated"
            raise UserError(cause, "begin each item with '- '", path, key.start_mark.line + 1)
        fields[scalar(key)] = value
    return fields


def scalar(node: yaml.Node | None) -> str:
    return str(node.value) if isinstance(node, yaml.ScalarNode) else ""


def _examples(node: yaml.Node | None, path: str) -> Iterator[Entry]:
    if isinstance(node, yaml.ScalarNode):
        is_block = node.style == "|"
        for index, line in enumerate(node.value.split("\n"), 1):
            number, example = node.start_mark.line + 1 + index * is_block, line.strip(_STRIPPED)
            if example.startswith("-") and node.style != ">":
                yield number, {"text": example[1:].strip(_STRIPPED)}
            elif example.strip() and not example.startswith("#"):
                cure = "write 'examples: |', then each example on a line that begins with '- '"
                yield number, UserError("this is not an example", cure)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            fields = fields_of(item, path)
            metadata = fields_of(fields.get("metadata"), path)
            record = {key: scalar(value) for key, value in metadata.items() if scalar(value)}
            text = scalar(fields.get("text", item)).strip(_STRIPPED)
            yield item.start_mark.line + 1, record | {"text": text}
    elif node:
        yield node.start_mark.line + 1, UserError("these are not examples", "list them")


def named_entity(entity: Record) -> tuple[str, str | None]:
    """The concept's name, and its value."""
    name, role, group, value = (
        as_text(entity.get(key), key) for key in ("entity", "role", "group", "value")
    )
    return Entity(name or "", role, group).concept, value


def _entities(match: re.Match[str]) -> Iterable[tuple[str, str | None]]:
    if match["name"]:
        return [(match["name"], match["value"])]
    given = decode(match["json"])[0]
    return map(named_entity, map(as_record, given if isinstance(given, list) else [given]))


def _parse_example(example: str) -> tuple[str, tuple[Concept, ...]]:
    if len(example) > 4 * MAX_TEXT_CHARACTERS:
        raise UserError(f"the example is over {4 * MAX_TEXT_CHARACTERS:,} characters", "split it")
    text, position, concepts = "", 0, []
    for match in _ENTITY.finditer(example):
        start = len(text) + match.start() - position
        text += example[position : match.start()] + match["words"]
        concepts += [Concept(name, start, len(text), value) for name, value in _entities(match)]
        position = match.end()
    return text + example[position:], tuple(trimmed(text, concept) for concept in concepts)


def _parse(intent: str, example: Record) -> Record:
    text, concepts = _parse_example(example["text"])
    parsed = {"text": text, "concepts": concepts}
    return example | parsed | {"intent": None if intent == NO_INTENT else intent}


def items_of(roots: Iterable[yaml.Node], path: str) -> Iterator[Item]:
    """One that is none of Rasa's is an intent with a bad example."""
    for root in roots:
        nlu = fields_of(root, path).get("nlu")
        for node in nlu.value if isinstance(nlu, yaml.SequenceNode) else ():
            fields = fields_of(node, path)
            kind = next((kind for kind in KINDS if kind in fields), None)
            if kind is None or (kind == "intent" and "examples" not in fields):
                cause = "this is not an intent with examples, a synonym, a regex or a lookup"
                error = UserError(cause, "check its keys and indentation")
                yield Item("intent", "", [(node.start_mark.line + 1, error)], node)
                continue
            name, examples = scalar(fields[kind]), list(_examples(fields.get("examples"), path))
            if kind == "intent":
                examples = [(line, attempt(partial(_parse, name), one)) for line, one in examples]
            yield Item(kind, name, examples, node)


def _annotation(concept: Concept) -> str:
    if concept.value is None and re.fullmatch(r"[^:)@#]+", concept.name):
        return f"]({concept.name})"
    entity = entity_of(concept.name)._asdict() | {"value": concept.value}
    written = json.dumps(as_cells(entity), ensure_ascii=False)
    # Rasa ends the object at the first brace, even one within a string.
    return "]" + written[:-1].replace("}", "\\u007d") + "}"


def annotated(turn: Turn) -> str:
    """Raises `UserError` for a turn that would not be read back as it is."""
    check_flat(turn)
    example = "".join(
        stretch + ("" if concept is None else "[" if opens else _annotation(concept))
        for stretch, concept, opens in walk(turn.text, turn.concepts)
    )
    if example != example.strip(_STRIPPED):
        raise cannot_hold(turn, "the white space at the edge of its text")
    read_back = attempt(partial(_parse, ""), {"text": example})
    if isinstance(read_back, UserError) or (read_back["text"], *read_back["concepts"]) != (
        turn.text,
        *turn.concepts,
    ):
        raise cannot_hold(turn, "its square brackets")
    return example


def metadata_of(turn: Turn) -> Record:
    return {"id": turn.id} | {k: value for k, value in details(turn).items() if k in _METADATA}


def write(turns: Iterable[Turn], path: str) -> list[str]:
    intents: dict[str, list[Record]] = {}
    previous, regrouped = None, False
    for turn in turns:
        intent = turn.intent or NO_INTENT
        regrouped = regrouped or (intent != previous and intent in intents)
        example = {"text": annotated(turn), "metadata": metadata_of(turn)}
        intents.setdefault(intent, []).append(example)
        previous = intent
    nlu = [{"intent": intent, "examples": examples} for intent, examples in intents.items()]
    with writing_text(path) as file:
        document = {"version": "3.1", "nlu": nlu}
        yaml.dump(document, file, _DUMPER, allow_unicode=True, sort_keys=False, width=2**30)
    notes = {
        "Rasa groups turns by intent, so their order has changed": regrouped,
        f"turns without an intent are under {NO_INTENT!r}": NO_INTENT in intents,
    }
    return [note for note, applies in notes.items() if applies]
