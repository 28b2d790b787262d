"""A Rasa project: its folder, the `data` folder alone, or files of training data."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import yaml

from sluport.schemas import limits
from sluport.schemas.entities import entity_of
from sluport.schemas.errors import UserError
from sluport.schemas.formats import rasa
from sluport.schemas.formats.bots import rasa_json
from sluport.schemas.formats.bots.bot import Bot, Entries, Example, Port, Ported, Span, some
from sluport.schemas.formats.bots.bundles import Bundle
from sluport.schemas.formats.bots.rasa_tokens import UNSPACED, whitespace_tokens
from sluport.schemas.formats.bots.rasa_writing import (
    DataFile,
    example_of,
    rewritten,
    with_language,
    yaml_bytes,
)
from sluport.schemas.formats.catalogue import FORMATS, extension
from sluport.schemas.formats.records import Record
from sluport.schemas.storage import files
from sluport.schemas.turn import Concept, Turn, base_language

YAML = (".yml", ".yaml")
_SETTINGS = re.compile(r"(config|domain)\.ya?ml|domain/.+\.ya?ml")
_NLU_KEY = re.compile(r"""^(?:[ \t]*|\{.*)["']?nlu["']?[ \t]*:""", re.MULTILINE)
# Duckling's `time` is any moment or stretch of time.
_DIMENSIONS = {
    "number": ("number",),
    "ordinal": ("ordinal",),
    "amount-of-money": ("money",),
    "duration": ("duration",),
    "time": ("datetime", "date", "datetime_range", "date_range"),
    "email": ("email",),
    "url": ("url",),
}


def _plain(node: yaml.Node | None) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {rasa.scalar(key): _plain(value) for key, value in node.value}
    return [*map(_plain, node.value)] if isinstance(node, yaml.SequenceNode) else rasa.scalar(node)


def _of_type(value: Any, kind: type) -> Any:
    """Rasa itself judges the settings; here, one of another shape says nothing."""
    return value if isinstance(value, kind) else kind()


def _top(names: Sequence[str]) -> str:
    """The one folder that holds the project, as a zip file may have."""
    tops = {name.partition("/")[0] for name in names}
    inside = [name.partition("/")[2] for name in names]
    return f"{min(tops)}/" if len(tops) == 1 and any(map(_SETTINGS.fullmatch, inside)) else ""


class RasaBot(Bot):
    platform = "rasa"
    description = "a Rasa project"
    shares_synonyms = True
    has_contexts = False
    is_multilingual = False

    @classmethod
    def holds(cls, bundle: Bundle) -> bool:
        bot = cls(bundle)
        return bool(bot.setting_files or bot.corpus_files)

    @property
    def is_among_corpora(self) -> bool:
        """Whether the folder is one of corpora in several formats, with nothing else of Rasa's."""
        others = {extension(name) for name in self.bundle.names if name not in self.corpus_files}
        corpora = {ending for format in FORMATS.values() for ending in format.extensions}
        return others.isdisjoint(YAML) and not others.isdisjoint(corpora)

    @cached_property
    def top(self) -> str:
        return _top(self.bundle.names) if self.bundle.is_whole else ""

    @cached_property
    def setting_files(self) -> Sequence[str]:
        names = self.bundle.names if self.bundle.is_whole else ()
        return [name for name in names if _SETTINGS.fullmatch(name.removeprefix(self.top))]

    @cached_property
    def corpus_files(self) -> Sequence[str]:
        names = self.bundle.names
        if not self.bundle.is_whole:
            return names
        data = [name for name in names if name.startswith(f"{self.top}data/")]
        untested = (name for name in names if not name.startswith((f"{self.top}tests/", ".")))
        return [n for n in data or untested if n not in self.setting_files and self._has_nlu(n)]

    def _text(self, name: str) -> str:
        return self.bundle.text(name, limits.MAX_YAML_BYTES)

    def _has_nlu(self, name: str) -> bool:
        if extension(name) == ".json":
            return f'"{rasa_json.KEY}"' in self.bundle.text(name)
        return extension(name) in YAML and _NLU_KEY.search(self._text(name)) is not None

    def documents(self, name: str) -> list[yaml.Node]:
        return rasa.documents(self._text(name), self.bundle.place(name))

    def _read(self, name: str) -> DataFile:
        if extension(name) == ".json":
            return DataFile(name, [], list(rasa_json.items_of(self.bundle.json(name))))
        roots, place = self.documents(name), self.bundle.place(name)
        return DataFile(name, roots, list(rasa.items_of(roots, place)))

    @cached_property
    def data(self) -> list[DataFile]:
        data = [self._read(name) for name in self.corpus_files]
        roots = [(root, self.bundle.place(file.name)) for file in data for root in file.roots]
        if any(file.items for file in data) or any("nlu" in rasa.fields_of(*r) for r in roots):
            return data
        cure = "give Rasa's NLU training data"
        if any(name.endswith("nlu.md") for name in self.bundle.names):
            cure = "turn Rasa 1's Markdown into YAML with Rasa 2's `rasa data convert nlu`"
        raise UserError("there is no 'nlu' list", cure, self.bundle.path)

    def items(self, kind: str) -> Iterator[rasa.Item]:
        return (item for file in self.data for item in file.items if item.kind == kind)

    def _settings(self, prefix: str) -> Iterator[dict[str, Any]]:
        for name in self.setting_files:
            if name.startswith(self.top + prefix):
                yield from (_of_type(_plain(root), dict) for root in self.documents(name))

    @cached_property
    def config(self) -> dict[str, Any]:
        return next(self._settings("config"), {})

    @property
    def pipeline(self) -> list[dict[str, Any]]:
        return [_of_type(one, dict) for one in _of_type(self.config.get("pipeline"), list)]

    def components(self, name: str) -> list[dict[str, Any]]:
        return [one for one in self.pipeline if name in str(one.get("name"))]

    @property
    def language(self) -> str | None:
        # Many a config.yml still has the `en` that it was made with.
        return self._wanted or _of_type(self.config.get("language"), str) or None

    def _mentions(self) -> Iterator[tuple[str, Concept]]:
        """As they are written, with the words of each."""
        for item in self.items("intent"):
            for _, record in item.examples:
                if not isinstance(record, UserError):
                    yield from ((record["text"][c.start : c.end], c) for c in record["concepts"])

    @cached_property
    def synonyms(self) -> dict[str, str]:
        """By phrase in lower case, the value that EntitySynonymMapper gives it in any entity."""
        pairs = [(text, item.name) for item in self.items("synonym") for text in item.texts]
        pairs += [(words, c.value) for words, c in self._mentions() if c.value not in (None, words)]
        own = {value.lower(): value for _, value in reversed(pairs)}
        return own | {phrase.lower(): value for phrase, value in pairs if phrase != value}

    @cached_property
    def examples(self) -> Sequence[Example]:
        return [
            self._example(file.name, line, record)
            for file in self.data
            for item in file.items
            if item.kind == "intent"
            for line, record in item.examples
        ]

    def _example(self, file: str, line: int, record: Record | UserError) -> Example:
        if isinstance(record, UserError):
            return Example(file, line, record, {})
        concepts = [self._valued(record["text"][c.start : c.end], c) for c in record["concepts"]]
        types = {concept.name: entity_of(concept.name).entity for concept in concepts}
        return Example(file, line, record | {"concepts": concepts}, types)

    def _valued(self, words: str, concept: Concept) -> Concept:
        value = self.synonyms.get(words.lower())
        return replace(concept, value=value) if concept.value is None else concept

    @cached_property
    def _said(self) -> dict[str, set[str]]:
        """By entity: the values of its mentions."""
        said: dict[str, set[str]] = {}
        for words, concept in self._mentions():
            value = self._valued(words, concept).value or words
            said.setdefault(entity_of(concept.name).entity, set()).add(value)
        return said

    def value_of(self, phrase: str) -> str:
        return self.synonyms.get(phrase.lower(), phrase)

    @cached_property
    def lookup_entities(self) -> dict[str, str]:
        found = {item.name: self._entity_of(item) for item in self.items("lookup")}
        return {name: entity for name, entity in found.items() if entity}

    def _entity_of(self, lookup: rasa.Item) -> str | None:
        """Its name's or, as only RegexEntityExtractor needs that, the one that says most of it."""
        if lookup.name in self._said:
            return lookup.name
        values = set(map(self.value_of, lookup.texts))
        best = max(self._said, key=lambda entity: len(values & self._said[entity]), default=None)
        return best if best and 2 * len(values & self._said[best]) > len(values) else None

    @cached_property
    def _declared(self) -> dict[str, list[str]]:
        """By entity: the values of its lookups, and of the categorical slots that it fills."""
        declared: dict[str, list[str]] = {}
        for lookup in self.items("lookup"):
            if entity := self.lookup_entities.get(lookup.name):
                declared.setdefault(entity, []).extend(map(self.value_of, lookup.texts))
        for domain in self._settings("domain"):
            for name, given in _of_type(domain.get("slots"), dict).items():
                slot = _of_type(given, dict)
                # Before Rasa 3, an entity filled the slot of its name.
                mappings = _of_type(slot.get("mappings", [{"entity": name}]), list)
                filling = {str(_of_type(mapping, dict).get("entity")) for mapping in mappings}
                for entity in filling & self._said.keys():
                    if slot.get("type") == "categorical":
                        values = map(str, _of_type(slot.get("values"), list))
                        declared.setdefault(entity, []).extend(map(self.value_of, values))
        return declared

    @cached_property
    def lists(self) -> Mapping[str, Entries]:
        phrases: Entries = {}
        for phrase, value in self.synonyms.items():
            phrases.setdefault(value, []).extend([phrase] * (phrase != value.lower()))
        lists = {}
        for entity, said in self._said.items():
            values = [*sorted(said & phrases.keys()), *self._declared.get(entity, ())]
            if values:
                lists[entity] = {value: phrases.get(value, []) for value in values}
        return lists

    @property
    def has_more_than_examples(self) -> bool:
        kinds = {item.kind for file in self.data for item in file.items}
        return self.bundle.is_whole or kinds > {"intent"} or any(self.carried())

    def is_closed(self, type: str) -> bool:
        return type in self._declared

    @property
    def untagged_kinds(self) -> Mapping[str, Sequence[str]]:
        return {
            name: kinds
            for duckling in self.components("Duckling")
            for name, kinds in _DIMENSIONS.items()
            if name in (_of_type(duckling.get("dimensions"), list) or _DIMENSIONS)
        }

    @property
    def unfound(self) -> Sequence[str]:
        extractors = (*self.components("Duckling"), *self.components("SpacyEntityExtractor"))
        named = {str(name) for one in extractors for name in _of_type(one.get("dimensions"), list)}
        return sorted(named - self.untagged_kinds.keys())

    def tokens(self, text: str, language: str) -> Sequence[Span] | None:
        return whitespace_tokens(text, language, self._token_pattern)

    @cached_property
    def _token_pattern(self) -> str | None:
        patterns = (one.get("token_pattern") for one in self.components("Tokenizer"))
        pattern = _of_type(next(patterns, None), str)
        try:
            return None if pattern in ("", "null", "None", "~") else re.compile(pattern).pattern
        except re.error as error:
            place = self.bundle.place(self.setting_files[0])
            raise UserError(f"`token_pattern` is no regex ({error})", "mend it", place) from None

    def can_hold(self, turn: Turn) -> bool:
        try:
            return bool(example_of(turn))
        except UserError:
            return False

    def ported(self, port: Port) -> Ported:
        ported = Ported(notes=[*self.carried(), *self._cautions(port)])
        for file in rewritten(self.data, self.synonyms, self.lookup_entities, port, False):
            ported.files[file.name] = None
            name = file.name if file.roots else f"{file.name.removesuffix('.json')}.json.yml"
            ported.files[name] = yaml_bytes([file])
        for name in self.setting_files:
            if name.startswith(f"{self.top}config"):
                ported.files[name] = with_language(self._text(name), self.documents(name), port)
        return ported

    def carried(self) -> Iterator[str]:
        keys = (key for f in self.data for root in f.roots for key in rasa.fields_of(root, f.name))
        parts = [key for key in keys if key not in ("version", "nlu")]
        if regexes := [item.name for item in self.items("regex")]:
            parts.insert(0, f"regexes ({some(regexes)})")
        if parts:
            yield f"carried over unchanged in the training data: {some(parts)}"

    def _cautions(self, port: Port) -> Iterator[str]:
        """The settings that a person has to choose for the new language."""
        for one in self.pipeline:
            for key in ("model", "model_name", "model_weights", "locale"):
                if one.get(key):
                    yield f"config.yml: choose anew {one.get('name')}'s `{key}: {one[key]}`"
        if self.components("WhitespaceTokenizer") and base_language(port.language) in UNSPACED:
            yield "config.yml: Rasa refuses WhitespaceTokenizer for this language"
        if self.pipeline and port.lists and not self.components("EntitySynonymMapper"):
            yield "config.yml: add EntitySynonymMapper, or values are in the new language"


def project_around(folder: str) -> str:
    """The project whose `data` folder this is, or else the folder itself."""
    parent, name = posixpath.split(files.absolute(folder))
    is_data = name == "data" and any(map(_SETTINGS.fullmatch, files.names(parent)))
    return parent if is_data else folder
