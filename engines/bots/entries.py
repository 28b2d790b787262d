"""The new language's phrases for a bot's listed values, which no example need mention."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sluport.schemas.formats.bots.bot import Bot, Entries, distinct
from sluport.schemas.identity import wording
from sluport.schemas.turn import Concept, Turn

Lists = Mapping[str, Mapping[str, Sequence[str]]]
Translate = Callable[[Sequence[Turn]], Sequence[Turn | None]]
# A dictionary's further translations are of other senses.
_SENSES = 2
_MIN_CONFIDENCE = 0.6
# A longer list is of names, which stay.
_MAX_DRAFTED = 500


class Entry(NamedTuple):
    concept: str
    value: str
    phrase: str


def entries_of(lists: Lists) -> Iterator[Entry]:
    for concept, entries in lists.items():
        for value, phrases in entries.items():
            yield from (Entry(concept, value, phrase) for phrase in (value, *phrases))


def own_lists(bot: Bot) -> dict[str, Entries]:
    """By concept: what the bot itself lists."""
    types = dict.fromkeys(pair for example in bot.examples for pair in example.types.items())
    lists: dict[str, Entries] = {}
    for concept, type in types:
        lists.setdefault(concept, {}).update(bot.lists.get(type, {}))
    return lists


def with_glossary(lists: Lists, glossary: Iterable[tuple[str, str]]) -> dict[str, Entries]:
    """The lists, in which each phrase's translations stand for its value too."""
    senses: dict[str, list[str]] = {wording(entry.phrase): [] for entry in entries_of(lists)}
    for source, target in glossary:
        if (own := senses.get(wording(source))) is not None and len(own) < _SENSES:
            own.append(target)
    return {
        concept: {
            value: distinct([*own, *(t for p in (value, *own) for t in senses[wording(p)])])
            for value, own in entries.items()
        }
        for concept, entries in lists.items()
    }


def drafted(entries: Sequence[Entry], language: str, translate: Translate) -> Iterator[Entry]:
    """The machine's translations, where it knew each word and used each.

    "Konto" for "savings account" would give every account that value.
    """
    entries = entries[:_MAX_DRAFTED]
    asked = {
        (entry.concept, phrase): None
        for entry in entries
        for phrase in (entry.phrase, *_shortened(entry.phrase))
    }
    turns = [Turn("", language, text, (Concept(name, 0, len(text)),)) for name, text in asked]
    drafts = dict(zip(asked, translate(turns), strict=True))
    for entry in entries:
        draft = drafts[entry.concept, entry.phrase]
        if draft and not draft.unknown_words and (draft.confidence or 0) >= _MIN_CONFIDENCE:
            shorter = (drafts[entry.concept, phrase] for phrase in _shortened(entry.phrase))
            others = {wording(entry.phrase), *(wording(one.text) for one in shorter if one)}
            if wording(draft.text) not in others:
                yield entry._replace(phrase=draft.text)


def _shortened(phrase: str) -> list[str]:
    words = phrase.split()
    return [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words)) if words[1:]]
