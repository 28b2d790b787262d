"""Rasa's training data with new examples. What is not replaced keeps its YAML nodes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import yaml

from sluport.schemas.entities import entity_of
from sluport.schemas.errors import UserError
from sluport.schemas.formats import rasa
from sluport.schemas.formats.bots.bot import Bot, Entries, Port, distinct, with_phrases
from sluport.schemas.turn import Turn, base_language

_RESOLVER = yaml.resolver.BaseResolver
_VERSION = "3.1"


class DataFile(NamedTuple):
    name: str
    # Its YAML documents; none if it is JSON.
    roots: list[yaml.Node]
    items: list[rasa.Item]


def _node(value: Any) -> yaml.Node:
    if isinstance(value, yaml.Node):
        return value
    if isinstance(value, dict):
        pairs = [(_node(key), _node(one)) for key, one in value.items()]
        return yaml.MappingNode(_RESOLVER.DEFAULT_MAPPING_TAG, pairs)
    if isinstance(value, list):
        return yaml.SequenceNode(_RESOLVER.DEFAULT_SEQUENCE_TAG, list(map(_node, value)))
    # A bare `no` or `7` would not be read as text.
    is_bare = not isinstance(value, str) or yaml.safe_dump(value, allow_unicode=True)[0] != "'"
    style = "|" if "\n" in str(value) else None if is_bare else "'"
    return yaml.ScalarNode(_RESOLVER.DEFAULT_SCALAR_TAG, str(value), style=style)


def _block(texts: Iterable[str]) -> str:
    return "".join(f"- {' '.join(text.splitlines()).strip()}\n" for text in dict.fromkeys(texts))


def example_of(turn: Turn) -> str:
    """Without the white space at its edges, which other platforms keep."""
    lead = len(turn.text) - len(turn.text.lstrip())
    concepts = tuple(replace(c, start=c.start - lead, end=c.end - lead) for c in turn.concepts)
    return rasa.annotated(replace(turn, text=turn.text.strip(), concepts=concepts))


def _with_examples(item: rasa.Item, examples: str | list[Any]) -> rasa.Item:
    fields = rasa.fields_of(item.node, "") or {item.kind: _node(item.name)}
    return item._replace(node=_node(fields | {"examples": examples}))


def _intent(item: rasa.Item, turns: Sequence[Turn | None], with_ids: bool) -> Iterator[rasa.Item]:
    """In the form that it had, unless its examples have to say which turns they are."""
    given = rasa.fields_of(item.node, "").get("examples")
    nodes = given.value if isinstance(given, yaml.SequenceNode) else [None] * len(turns)
    examples: dict[str, dict[str, Any]] = {}
    for turn, node in zip(turns, nodes, strict=True):
        if turn:
            own = rasa.fields_of(node, "").get("metadata")
            kept = rasa.fields_of(own, "") | rasa.metadata_of(turn) if with_ids else own
            examples.setdefault(example_of(turn), {"metadata": kept} if kept else {})
    if any(examples.values()):
        yield _with_examples(item, [{"text": text} | rest for text, rest in examples.items()])
    elif examples:
        yield _with_examples(item, _block(examples))


def rewritten(
    data: Sequence[DataFile],
    synonyms: Mapping[str, str],
    lookup_entities: Mapping[str, str],
    port: Port,
    with_ids: bool,
) -> list[DataFile]:
    """Synonyms for values that had none go at the end of the last file that has any."""
    new: Entries = {}
    for entries in port.lists.values():
        for value, phrases in entries.items():
            new.setdefault(value, []).extend(phrases)
    own: Entries = {}
    for phrase, value in synonyms.items():
        own.setdefault(value, []).extend([phrase] * (phrase != value.lower()))
    unwritten, turns = with_phrases(own, new), iter(port.turns)
    meanings = {phrase.lower(): value for value in new for phrase in new[value]}

    def synonym(item: rasa.Item) -> Iterator[rasa.Item]:
        kept = [text for text in item.texts if meanings.get(text.lower(), item.name) == item.name]
        known = {text.lower() for text in kept}
        added = (p for p in unwritten.pop(item.name, ()) if p.lower() not in known)
        if phrases := [*(phrase for phrase in added if phrase != item.name), *kept]:
            yield _with_examples(item, _block(phrases))

    def changed(item: rasa.Item) -> Iterator[rasa.Item]:
        if item.kind == "intent":
            yield from _intent(item, [next(turns) for _ in item.examples], with_ids)
        elif item.kind == "synonym":
            yield from synonym(item)
        elif item.kind == "lookup" and item.texts:
            entries = port.lists.get(lookup_entities.get(item.name, ""), {})
            values = (synonyms.get(text.lower(), text) for text in item.texts)
            folded = {value.lower(): phrases for value, phrases in entries.items()}
            phrases = [phrase for value in values for phrase in folded.get(value.lower(), ())]
            yield _with_examples(item, _block(distinct([*item.texts, *phrases])))
        else:
            yield item

    written = [f._replace(items=[one for item in f.items for one in changed(item)]) for f in data]
    home = max(reversed(written), key=lambda f: any(one.kind == "synonym" for one in f.items))
    for value in list(unwritten):
        home.items.extend(synonym(rasa.Item("synonym", value, [])))
    return written


def _intents(turns: Iterable[Turn | None]) -> Iterator[rasa.Item]:
    intents: dict[str, list[Turn]] = {}
    for turn in filter(None, turns):
        intents.setdefault(turn.intent or rasa.NO_INTENT, []).append(turn)
    for name, own in intents.items():
        yield from _intent(rasa.Item("intent", name, []), own, False)


def _listing(kind: str, name: str, texts: Iterable[str]) -> Iterator[rasa.Item]:
    if block := _block(texts):
        yield _with_examples(rasa.Item(kind, name, []), block)


def as_yaml(data: Sequence[DataFile], turns: Sequence[Turn | None]) -> list[DataFile]:
    """The files as they are, but that the examples of those in JSON are written out."""
    left, written = iter(turns), []
    for file in data:
        items: list[rasa.Item] = []
        for item in file.items:
            own = [next(left) for _ in item.examples] if item.kind == "intent" else []
            items += _intents(own) if own and not item.node else [item]
        written.append(file._replace(items=items))
    return written


def from_other(bot: Bot, turns: Sequence[Turn | None], lists: Mapping[str, Entries]) -> DataFile:
    """Another platform's bot: its lists become synonyms, and a lookup for each entity."""
    items = list(_intents(turns))
    for entries in lists.values():
        for value, phrases in entries.items():
            items += _listing("synonym", value, (p for p in phrases if p != value))
    types = dict.fromkeys(pair for example in bot.examples for pair in example.types.items())
    for concept, type in types:
        entries = lists.get(type, {})
        phrases = [phrase for value in entries for phrase in (value, *entries[value])]
        items += _listing("lookup", entity_of(concept).entity, distinct(phrases))
    return DataFile("", [], items)


def yaml_bytes(data: Sequence[DataFile]) -> bytes:
    """The files as one. Their other keys, such as `responses`, are joined."""
    merged: dict[str, yaml.Node] = {}
    for file in data:
        for key, node in (pair for r in file.roots for pair in rasa.fields_of(r, "").items()):
            before = merged.setdefault(key, node)
            if before is not node and isinstance(node, yaml.CollectionNode):
                if type(before) is not type(node) and before.value:
                    raise UserError(f"`{key}` has another form elsewhere", "mend it", file.name)
                joined = [*before.value, *node.value]
                if isinstance(node, yaml.MappingNode):
                    joined = list({rasa.scalar(pair[0]): pair for pair in joined}.values())
                merged[key] = type(node)(node.tag, joined)
    items = [item for file in data for item in file.items]
    nodes = [item.node or _with_examples(item, _block(item.texts)).node for item in items]
    version = {} if any(file.roots for file in data) else {"version": _VERSION}
    root = _node({**version, **merged, "nlu": nodes})
    # libyaml would escape every emoji, and so leave the block form.
    return yaml.serialize(root, None, yaml.BaseDumper, allow_unicode=True, width=2**30).encode()


def with_language(config: str, roots: Sequence[yaml.Node], port: Port) -> bytes:
    """config.yml, in which nothing else changes. Rasa takes a language without its region."""
    language = base_language(port.language)
    written = f'"{language}"' if language == "no" else language
    node = rasa.fields_of(next(iter(roots), None), "").get("language")
    if node is None:
        return f"{config.rstrip()}\nlanguage: {written}\n".encode()
    start, end = node.start_mark.index, node.end_mark.index
    return (config[:start] + " " * (start == end) + written + config[end:]).encode()
