"""A Dialogflow ES agent: the zip file that its console exports, or that file unpacked."""

import copy
import posixpath
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.bot import (
    Entries,
    Example,
    Port,
    Ported,
    Span,
    TypedBot,
    counted,
    distinct,
    some,
    value_table,
    with_phrases,
)
from sluport.schemas.formats.bots.bundles import Bundle, Document, Shape, json_bytes
from sluport.schemas.formats.bots.system_types import fillers, steady_choice
from sluport.schemas.formats.spans import trimmed, walk
from sluport.schemas.turn import Concept, Turn, base_language, language_code

_AGENT = re.compile(r"(?:[^/]+/)?agent\.json")
_OF_A_LANGUAGE = re.compile(r".+_(usersays|entries)_[A-Za-z]{2,3}(-\w+)?\.json")
_TEMPLATE_SLOT = re.compile(r"(@[\w.-]*\w)(?::([\w-]+))?")
_IGNORED = "@sys.ignore"
# Dialogflow's tag, where that is not the language without its region.
_TAGS = {
    "pt-BR": "pt-br",
    "zh": "zh-cn",
    "zh-TW": "zh-tw",
    "zh-Hant": "zh-tw",
    "zh-HK": "zh-hk",
    "yue": "zh-hk",
    "nb": "no",
    "tl": "fil",
}
_UNSPACED = ("zh", "ja", "th", "yue")
# Dialogflow's limits, for an intent in one language and for an entry.
_MAX_PHRASES, _MAX_PHRASE_CHARACTERS, _MAX_SYNONYMS = 2000, 768, 200


class _Agent(Shape):
    language: str
    supported_languages: Sequence[str] = ()


class _Part(Shape):
    text: str = ""
    alias: str = ""
    meta: str = ""


class _Phrase(Shape):
    data: list[_Part]
    is_template: bool = False


class _Parameter(Shape):
    name: str = ""
    data_type: str = ""
    prompts: Sequence[dict[str, Any] | str] = ()


class _Response(Shape):
    parameters: Sequence[_Parameter] = ()
    messages: Sequence[dict[str, Any]] = ()


class _Intent(Shape):
    name: str
    responses: Sequence[_Response] = ()


class _Entry(Shape):
    value: str
    synonyms: Sequence[str] = ()


class _Entity(Shape):
    name: str
    is_enum: bool = False
    is_regexp: bool = False


_SETTINGS, _INTENT, _ENTITY = TypeAdapter(_Agent), TypeAdapter(_Intent), TypeAdapter(_Entity)
_PHRASES, _ENTRIES = TypeAdapter(list[_Phrase]), TypeAdapter(list[_Entry])


class _Type(NamedTuple):
    file: str
    entity: _Entity
    entries: list[_Entry]

    @property
    def is_list(self) -> bool:
        """A composite's entries name other entities, and those of a regexp are patterns."""
        is_composite = any(re.search(r"(?<!\S)@\w", entry.value) for entry in self.entries)
        return not self.entity.is_regexp and not is_composite


def _beside(file: str, what: str, tag: str) -> str:
    return f"{file.removesuffix('.json')}_{what}_{tag}.json"


def tag_of(language: str) -> str:
    base = base_language(language)
    return _TAGS.get(language) or _TAGS.get(base, base)


class DialogflowBot(TypedBot):
    platform = "dialogflow"
    description = "a Dialogflow ES agent"

    @classmethod
    def holds(cls, bundle: Bundle) -> bool:
        tops = (n.removesuffix("agent.json") for n in bundle.names if _AGENT.fullmatch(n))
        return any(name.startswith(f"{top}intents/") for top in tops for name in bundle.names)

    @cached_property
    def _agent_file(self) -> str:
        names = [name for name in self.bundle.names if _AGENT.fullmatch(name)]
        if "agent.json" not in names and len(names) != 1:
            cause = f"there are {len(names)} files named agent.json"
            raise UserError(cause, "give one agent's export", self.bundle.path)
        return min(names, key=len)

    @cached_property
    def _agent(self) -> _Agent:
        document = self.bundle.json(self._agent_file)
        if isinstance(document.value, dict) and "defaultLanguageCode" in document.value:
            cause = "this is a Dialogflow CX agent"
            raise UserError(cause, "sluport reads those of Dialogflow ES", self.bundle.path)
        return document.checked(_SETTINGS, "an agent's settings")

    @cached_property
    def _tag(self) -> str:
        """A locale's files hold only what it adds to its root language, which so comes first."""
        tags = [self._agent.language, *self._agent.supported_languages]
        wanted = self._wanted or tags[0]
        ranked = (tag_of(wanted), wanted.lower())
        akin = [tag for tag in tags if tag.lower() in ranked or base_language(tag) == ranked[0]]
        if not akin:
            cure = f"give the source language as one of {', '.join(tags)}"
            raise UserError(f"the agent does not have {wanted!r}", cure, self.bundle.path)
        return min(akin, key=lambda tag: tag.lower() != ranked[0])

    @property
    def language(self) -> str | None:
        return self._wanted or language_code(self._tag)

    @cached_property
    def _names(self) -> dict[str, str]:
        """The settings write `pt-BR`, and the files' names `pt-br`."""
        return {name.lower(): name for name in self.bundle.names}

    def _of_language(self, file: str, what: str, tag: str) -> str | None:
        name = _beside(file, what, tag)
        return name if name in self._exact else self._names.get(name.lower())

    @cached_property
    def _exact(self) -> frozenset[str]:
        return frozenset(self.bundle.names)

    def _in(self, folder: str) -> list[str]:
        inside = posixpath.join(posixpath.dirname(self._agent_file), folder)
        names = (name for name in self.bundle.names if posixpath.dirname(name) == inside)
        return [name for name in names if name.endswith(".json")]

    def _definitions(self, folder: str) -> Iterator[tuple[str, Document]]:
        for name in self._in(folder):
            if not _OF_A_LANGUAGE.fullmatch(name):
                document = self.bundle.json(name)
                if isinstance(document.value, dict) and {"userSays", "entries"} & {*document.value}:
                    cause = "this is an export from before agents had several languages"
                    raise UserError(cause, "restore it, and export it again", document.place)
                yield name, document

    @property
    def corpus_files(self) -> Sequence[str]:
        return [self._agent_file, *self._in("intents"), *self._in("entities")]

    @cached_property
    def _types(self) -> dict[str, _Type]:
        types = {}
        for file, document in self._definitions("entities"):
            entity = document.checked(_ENTITY, "an entity")
            types[f"@{entity.name}"] = _Type(file, entity, self._entries(file, self._tag))
        return types

    def _entries(self, file: str, tag: str) -> list[_Entry]:
        name = self._of_language(file, "entries", tag)
        return self.bundle.json(name).checked(_ENTRIES, "a list of entries") if name else []

    @cached_property
    def lists(self) -> Mapping[str, Entries]:
        return {n: _listed(t.entries) for n, t in self._types.items() if t.is_list and t.entries}

    @cached_property
    def _tables(self) -> dict[str, dict[str, str]]:
        return {type: value_table(entries) for type, entries in self.lists.items()}

    def _parts(self, phrase: _Phrase) -> Iterator[_Part]:
        """A template, such as `fly to @sys.geo-city:to`, is filled."""
        if not phrase.is_template:
            yield from phrase.data
            return
        text, position = "".join(part.text for part in phrase.data), 0
        for slot in _TEMPLATE_SLOT.finditer(text):
            options = self.lists.get(slot[1]) or fillers(slot[1].lstrip("@"), self.language)
            yield _Part(text=text[position : slot.start()])
            words = steady_choice(options, text, str(slot.start()))
            yield _Part(text=words, alias=slot[2] or "", meta=slot[1])
            position = slot.end()
        yield _Part(text=text[position:])

    def _example(self, file: str, line: int, phrase: _Phrase, intent: _Intent) -> Example:
        declared = {p.name: p.data_type for one in intent.responses for p in one.parameters}
        text, concepts, types = "", [], {}
        for part in self._parts(phrase):
            start, text = len(text), text + part.text
            type = part.meta or declared.get(part.alias)
            if type and type != _IGNORED and part.text.strip():
                name = part.alias or type.removeprefix("@").removeprefix("sys.")
                value = self._tables.get(type, {}).get(part.text.strip().lower())
                concepts.append(trimmed(text, Concept(name, start, len(text), value)))
                types[name] = type
        return Example(
            file, line, {"text": text, "concepts": concepts, "intent": intent.name}, types
        )

    @cached_property
    def _intents(self) -> list[tuple[str, Document, list[Example]]]:
        intents = []
        for file, document in self._definitions("intents"):
            intent, examples = document.checked(_INTENT, "an intent"), []
            if name := self._of_language(file, "usersays", self._tag):
                said = self.bundle.json(name)
                phrases = said.checked(_PHRASES, "a list of training phrases")
                for phrase, raw in zip(phrases, said.value, strict=True):
                    mark = raw.get("id") or next((part.text for part in phrase.data), "")
                    examples.append(self._example(name, said.line_of(str(mark)), phrase, intent))
            intents.append((file, document, examples))
        return intents

    @cached_property
    def examples(self) -> Sequence[Example]:
        return [example for *_, examples in self._intents for example in examples]

    def tokens(self, text: str, language: str) -> Sequence[Span] | None:
        import regex

        if base_language(language) in _UNSPACED:
            return None
        return [word.span() for word in regex.finditer(r"\d+|[\p{L}\p{M}]+|\S", text)]

    def ported(self, port: Port) -> Ported:
        tag = tag_of(port.language)
        if tag == self._tag.lower():
            cause = f"Dialogflow has one root language for {self.language} and {port.language}"
            raise UserError(cause, "export the corpus in another format", self.bundle.path)
        ported = Ported(
            notes=["carried over unchanged, as the new language's: responses and prompts"]
        )
        agent = self.bundle.json(self._agent_file).value
        others = self._agent.supported_languages
        if tag in map(str.lower, (self._agent.language, *others)):
            ported.notes.append(f"the agent keeps what it had in {tag}, and gains more")
        else:
            ported.files[self._agent_file] = json_bytes(
                agent | {"supportedLanguages": [*others, tag]}
            )
        self._port_intents(port, tag, ported)
        self._port_entities(port, tag, ported)
        ported.notes += self.worded_types()
        return ported

    def _port_intents(self, port: Port, tag: str, ported: Ported) -> None:
        turns, too_many = iter(port.turns), 0
        for file, document, examples in self._intents:
            if (value := _with_responses(document.value, self._tag, tag)) != document.value:
                ported.files[file] = json_bytes(value)
            name, phrases = self._of_language(file, "usersays", tag), []
            if name:
                (own := self.bundle.json(name)).checked(_PHRASES, "a list of training phrases")
                phrases = own.value
            said = {"".join(p.get("text", "") for p in one["data"]).lower() for one in phrases}
            pairs = [(turn, example) for example in examples if (turn := next(turns))]
            for turn, example in sorted(pairs, key=lambda pair: pair[0].origin == "machine"):
                if len(phrases) >= _MAX_PHRASES or len(turn.text) > _MAX_PHRASE_CHARACTERS:
                    too_many += 1
                elif turn.text.lower() not in said:
                    said.add(turn.text.lower())
                    phrases.append(_phrase(turn, example.types, file, tag))
            if phrases:
                ported.files[name or _beside(file, "usersays", tag)] = json_bytes(phrases)
        if too_many:
            ported.notes.append(f"{counted(too_many, 'phrase')} left out, past Dialogflow's limits")

    def _port_entities(self, port: Port, tag: str, ported: Ported) -> None:
        mapped, copied = [], []
        for name, type in self._types.items():
            own = self._entries(type.file, tag)
            entries = [entry.model_dump() for entry in own or type.entries]
            if name in self.lists:
                new = with_phrases(self.lists[name], port.lists.get(name, {}))
                entries = [
                    {"value": value, "synonyms": (phrases or [value])[:_MAX_SYNONYMS]}
                    for value, phrases in with_phrases(new, _listed(own)).items()
                ]
                if type.entity.is_enum and any(e["synonyms"] != [e["value"]] for e in entries):
                    definition = self.bundle.json(type.file).value
                    ported.files[type.file] = json_bytes(definition | {"isEnum": False})
                    mapped.append(name)
            elif entries:
                copied.append(name)
            if entries:
                file = self._of_language(type.file, "entries", tag)
                ported.files[file or _beside(type.file, "entries", tag)] = json_bytes(entries)
        for what, names in (
            ("these list entities now define synonyms, so that their values stay", mapped),
            ("carried over unchanged: the regexp or composite entities", copied),
        ):
            ported.notes += [f"{what}: {some(names)}"] * bool(names)


def _listed(entries: Sequence[_Entry]) -> Entries:
    listed: Entries = {}
    for entry in entries:
        listed[entry.value] = distinct([*listed.get(entry.value, ()), *entry.synonyms])
    return listed


def _phrase(turn: Turn, types: Mapping[str, str], file: str, tag: str) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    for text, concept, opens in walk(turn.text, (c for c in turn.concepts if c.name in types)):
        if concept and not opens:
            marks = {"meta": types[concept.name], "alias": concept.name}
            parts.append({"text": text, **marks, "userDefined": True})
        elif text:
            parts.append({"text": text, "userDefined": False})
    # The same at each export, so that a week's changes are all that a diff shows.
    id = uuid.uuid5(uuid.NAMESPACE_OID, f"{file}\0{tag}\0{turn.text}")
    return {
        "id": str(id),
        "data": parts,
        "isTemplate": False,
        "count": 0,
        "lang": tag,
        "updated": 0,
    }


def _with_responses(intent: Any, source: str, tag: str) -> Any:
    """An intent with nothing to say in a language is silent in it."""
    intent = copy.deepcopy(intent)
    for response in intent.get("responses", ()):
        prompts = (parameter.get("prompts", []) for parameter in response.get("parameters", ()))
        for said in (response.get("messages", []), *prompts):
            by_tag: dict[str, list[Any]] = {}
            for one in said:
                if isinstance(one, dict):
                    by_tag.setdefault(str(one.get("lang")).lower(), []).append(one)
            if tag not in by_tag:
                said += [one | {"lang": tag} for one in by_tag.get(source.lower(), ())]
    return intent
