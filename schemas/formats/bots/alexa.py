"""An Alexa skill's interaction model: the file of one locale, or the skill's folder."""

import copy
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.alexa_samples import PLACEHOLDER, fill, fills, restore
from sluport.schemas.formats.bots.bot import (
    Entries,
    Example,
    Port,
    Ported,
    TypedBot,
    counted,
    distinct,
    some,
    value_table,
    with_phrases,
)
from sluport.schemas.formats.bots.bundles import Bundle, Document, Shape, json_bytes
from sluport.schemas.formats.bots.system_types import fillers, system_type
from sluport.schemas.turn import Turn, base_language

_MODEL = re.compile(r"(?:.*/)?(?:interactionModels/custom|models)/([a-z]{2}-[A-Z]{2})\.json")
_NAMED_LOCALE = re.compile(r"(?:.*[/._])?([a-z]{2}-[A-Z]{2})\.json")
# The first of each language is its default.
LOCALES = (
    *("en-US", "en-AU", "en-CA", "en-GB", "en-IN", "es-ES", "es-MX", "es-US", "fr-FR", "fr-CA"),
    *("ar-SA", "de-DE", "hi-IN", "it-IT", "ja-JP", "nl-NL", "pt-BR"),
)
_MAX_SYNONYM_CHARACTERS = 140


class _Slot(Shape):
    name: str
    type: str = ""
    samples: list[str] | None = None


class _Intent(Shape):
    name: str
    slots: list[_Slot] | None = None
    samples: list[str] | None = None


class _Name(Shape):
    value: str
    synonyms: list[str] | None = None


class _Value(Shape):
    name: _Name


class _Type(Shape):
    name: str
    values: list[_Value] | None = None


class _LanguageModel(Shape):
    intents: list[_Intent]
    types: list[_Type] | None = None


class _Model(Shape):
    language_model: _LanguageModel


class _File(Shape):
    interaction_model: _Model


_WRAPPED, _BARE = TypeAdapter(_File), TypeAdapter(_Model)


class _Sample(NamedTuple):
    intent: str
    # The slot whose question it answers, or nothing for one of the intent's own.
    slot: str
    text: str


def _language_model(document: Document) -> _LanguageModel:
    """The developer console has also shown it without its outer object."""
    what = "an Alexa interaction model"
    if isinstance(document.value, dict) and "languageModel" in document.value:
        return document.checked(_BARE, what).language_model
    return document.checked(_WRAPPED, what).interaction_model.language_model


def _inner(value: dict[str, Any]) -> Any:
    return value.get("interactionModel", value)


def _samples(model: _LanguageModel) -> Iterator[_Sample]:
    for intent in model.intents:
        for slot, texts in [
            ("", intent.samples),
            *((s.name, s.samples) for s in intent.slots or ()),
        ]:
            yield from (_Sample(intent.name, slot, text) for text in texts or ())


def _lists(model: _LanguageModel) -> dict[str, Entries]:
    lists: dict[str, Entries] = {}
    for type in model.types or ():
        for one in type.values or ():
            phrases = lists.setdefault(type.name, {}).setdefault(one.name.value, [])
            phrases.extend(one.name.synonyms or ())
    return lists


def locale_of(language: str) -> str | None:
    akin = (one for one in LOCALES if base_language(one) == base_language(language))
    return language if language in LOCALES else next(akin, None)


class AlexaBot(TypedBot):
    platform = "alexa"
    description = "an Alexa interaction model"

    @classmethod
    def holds(cls, bundle: Bundle) -> bool:
        return any(map(_MODEL.fullmatch, bundle.names))

    @cached_property
    def _name(self) -> str:
        if not self.bundle.is_whole:
            return self.bundle.names[0]
        found = [match for name in self.bundle.names if (match := _MODEL.fullmatch(name))]
        if len(folders := sorted({posixpath.dirname(match[0]) for match in found})) != 1:
            cause = f"{len(folders)} folders hold interaction models"
            raise UserError(cause, "name one skill's folder, or its model", self.bundle.path)
        names = {match[1]: match[0] for match in found}
        spoken = {base_language(locale) for locale in names}
        wanted = self._wanted or (min(spoken) if len(spoken) == 1 else "en")
        akin = [one for one in names if base_language(one) == base_language(wanted)]
        if not akin:
            cure = f"give the source language as one of {', '.join(names)}"
            raise UserError(f"the skill has no model in {wanted!r}", cure, self.bundle.path)
        return names[max(akin, key=lambda locale: locale == locale_of(wanted))]

    @property
    def language(self) -> str | None:
        named = _NAMED_LOCALE.fullmatch(self._name)
        return named[1] if named else self._wanted

    @property
    def corpus_files(self) -> Sequence[str]:
        return [self._name]

    @cached_property
    def _document(self) -> Document:
        return self.bundle.json(self._name)

    @cached_property
    def _model(self) -> _LanguageModel:
        return _language_model(self._document)

    @cached_property
    def lists(self) -> Mapping[str, Entries]:
        return _lists(self._model)

    def _phrases(self, type: str) -> list[str]:
        """A value such as `large_pizza` is a code that nobody says, if it has synonyms."""
        entries = self.lists.get(type, {})
        said = (
            phrase
            for value, synonyms in entries.items()
            for phrase in ([] if synonyms and "_" in value else [value]) + synonyms
        )
        listed = distinct(filter(None, map(str.strip, said)))
        return (
            [*listed, *fillers(type, self.language)] if system_type(type) or not listed else listed
        )

    @cached_property
    def _filled(self) -> list[tuple[_Sample, Example]]:
        slots = {i.name: {s.name: s.type for s in i.slots or ()} for i in self._model.intents}
        samples = list(dict.fromkeys(_samples(self._model)))
        used = [
            {name: slots[one.intent].get(name) for name in PLACEHOLDER.findall(one.text)}
            for one in samples
        ]
        types = {type for one in used for type in one.values() if type is not None}
        chosen = fills([one.text for one in samples], used, {t: self._phrases(t) for t in types})
        tables = {type: value_table(entries) for type, entries in self.lists.items()}
        filled = []
        for sample, own, fillings in zip(samples, used, chosen, strict=True):
            line = self._document.line_of(sample.text)
            known = {name: type for name, type in own.items() if type is not None}
            for name in sorted(own.keys() - known.keys())[:1]:
                cause = f"the intent {sample.intent!r} has no slot {name!r}"
                error = UserError(cause, "add it to its `slots`")
                filled.append((sample, Example(self._name, line, error, {})))
            for phrases in fillings:
                values = {n: tables.get(known[n], {}).get(p.lower()) for n, p in phrases.items()}
                text, concepts = fill(sample.text, phrases, values)
                record = {"text": text, "concepts": concepts, "intent": sample.intent}
                filled.append((sample, Example(self._name, line, record, known)))
        return filled

    @cached_property
    def examples(self) -> Sequence[Example]:
        return [example for _, example in self._filled]

    def _restored(self, port: Port) -> tuple[list[_Sample], int]:
        """The new samples, and how many of the bot's own have none."""
        translations: dict[_Sample, list[tuple[Turn, str]]] = {}
        for (sample, _), turn in zip(self._filled, port.turns, strict=True):
            found = translations.setdefault(sample, [])
            if turn and (text := restore(turn, sample.text, port.spell)):
                found.append((turn, text))
        new = []
        for sample, found in translations.items():
            found.sort(key=lambda one: -(one[0].confidence or 0))
            by_people = [one for one in found if one[0].origin != "machine"]
            new += [
                (not by_people, sample._replace(text=text)) for _, text in by_people or found[:1]
            ]
        # Two intents that share a sample conflict. A person's keeps it, as does one with no other.
        owners: dict[str, str] = {}
        for _, sample in sorted(new, key=lambda one: one[0]):
            if not sample.slot and not PLACEHOLDER.search(sample.text):
                owners.setdefault(sample.text.lower(), sample.intent)
        kept = [s for _, s in new if s.slot or owners.get(s.text.lower(), s.intent) == s.intent]
        heard = {sample.intent for sample in kept if not sample.slot}
        kept += (s for _, s in new if not s.slot and s.intent not in heard)
        return kept, sum(not found for found in translations.values()) + len(new) - len(kept)

    def ported(self, port: Port) -> Ported:
        locale = locale_of(port.language)
        if locale is None:
            cure = "export the model, or the corpus in another format"
            raise UserError(f"Alexa has no locale in {port.language!r}", cure, self.bundle.path)
        name = posixpath.join(posixpath.dirname(self._name), f"{locale}.json")
        value, (samples, lost) = copy.deepcopy(self._document.value), self._restored(port)
        model = _inner(value)["languageModel"]
        lists = {t: with_phrases(own, port.lists.get(t, {})) for t, own in self.lists.items()}
        notes = [
            f"{counted(lost, 'sample')} left out: with a slot lost, or another intent's"
        ] * bool(lost)
        if self.bundle.is_whole and name in self.bundle.names:
            samples = [*_keep_owners_work(self.bundle.json(name), value, lists), *samples]
            notes.append(
                f"{name} keeps its own name, prompts, samples and synonyms, and gains more"
            )
        else:
            notes.append("carried over unchanged: the invocation name, dialog rules and prompts")
        heard = {sample.intent for sample in samples if not sample.slot}
        if mute := [
            one.name for one in self._model.intents if one.samples and one.name not in heard
        ]:
            notes.append(f"write a sample for each of these, which have none left: {some(mute)}")
        _set_samples(model, samples)
        _set_synonyms(model, lists)
        notes += self.worded_types()
        if not self.bundle.is_whole:
            return Ported({self._name: json_bytes(value)}, notes)
        return Ported({name: json_bytes(value)} | self._manifest(locale), notes)

    def _manifest(self, locale: str) -> dict[str, bytes | None]:
        """skill.json, in which the new locale has what the source's has."""
        folder = re.sub(r"(interactionModels/custom|models)/[^/]+$", "", self._name)
        if (name := f"{folder}skill.json") not in self.bundle.names:
            return {}
        value = self.bundle.json(name).value
        for part in ("publishingInformation", "privacyAndCompliance"):
            locales = value
            for key in ("manifest", part, "locales"):
                locales = locales.get(key) if isinstance(locales, dict) else None
            if isinstance(locales, dict) and self.language in locales:
                locales.setdefault(locale, locales[self.language])
        return {name: json_bytes(value)}


def _keep_owners_work(own: Document, value: Any, lists: dict[str, Entries]) -> Iterator[_Sample]:
    """Puts in what a model of the new locale has already, and gives its samples that still fit."""
    model, old, new = _language_model(own), _inner(own.value), _inner(value)
    if "invocationName" in old["languageModel"]:
        new["languageModel"]["invocationName"] = old["languageModel"]["invocationName"]
    prompts = {one.get("id"): one for one in old.get("prompts") or () if isinstance(one, dict)}
    if new.get("prompts"):
        new["prompts"] = [prompts.get(one.get("id"), one) for one in new["prompts"]]
    for type, entries in _lists(model).items():
        # Its values may be translations, which share only their ids with the source's.
        ids = [_values_by_id(one["languageModel"], type) for one in (old, new)]
        same = {ids[0][id]: ids[1][id] for id in ids[0].keys() & ids[1].keys()}
        theirs = {same.get(name, name): [name, *phrases] for name, phrases in entries.items()}
        lists[type] = with_phrases(lists.get(type, {}), theirs)
    slots = {
        intent["name"]: {slot["name"] for slot in intent.get("slots") or ()}
        for intent in new["languageModel"]["intents"]
    }
    return (
        sample
        for sample in _samples(model)
        if slots.get(sample.intent, set()) >= set(PLACEHOLDER.findall(sample.text))
    )


def _values_by_id(model: Any, type: str) -> dict[str, str]:
    values = (
        v for t in model.get("types") or () if t["name"] == type for v in t.get("values") or ()
    )
    return {str(one["id"]): one["name"]["value"] for one in values if one.get("id")}


def _set_samples(model: Any, samples: Sequence[_Sample]) -> None:
    texts: dict[tuple[str, str], list[str]] = {}
    for sample in samples:
        texts.setdefault(sample[:2], []).append(sample.text)
    for intent in model["intents"]:
        for slot, holder in [("", intent), *((s["name"], s) for s in intent.get("slots") or ())]:
            if holder.get("samples") or (intent["name"], slot) in texts:
                holder["samples"] = distinct(texts.get((intent["name"], slot), ()))


def _set_synonyms(model: Any, lists: Mapping[str, Entries]) -> None:
    """A value and its id stay, so that entity resolution gives the skill's code what it knows."""
    for type in model.get("types") or ():
        for name in (one["name"] for one in type.get("values") or ()):
            own = name.get("synonyms") or ()
            phrases = [
                phrase
                for phrase in lists[type["name"]][name["value"]]
                if phrase in own
                or (
                    phrase.lower() != name["value"].lower()
                    and len(phrase) <= _MAX_SYNONYM_CHARACTERS
                )
            ]
            if phrases or own:
                name["synonyms"] = phrases
