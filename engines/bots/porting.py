"""A run's translations as a platform wants them: its values, its spans, and its lists' phrases."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sluport.engines.bots.entries import Translate, drafted, entries_of, own_lists
from sluport.engines.bots.spans import fit_spans
from sluport.engines.bots.strays import without_strays
from sluport.engines.bots.vocabulary import Vocabulary
from sluport.engines.values.carrying import with_values
from sluport.engines.values.rules import Rules
from sluport.schemas.formats.bots.bot import Bot, Entries, Port, counted, distinct, some
from sluport.schemas.identity import wording
from sluport.schemas.turn import Concept, Turn

_DIGITS = re.compile(r"\d+")
# A person's turn outweighs the project's lists and glossary, and those the machine's turns.
_PERSON, _LISTED = 2**30, 2**15
# A scope, which is a type or the whole bot, and a phrase in lower case.
_Key = tuple[str, str]


def port_bot(
    bot: Bot,
    vocabulary: Vocabulary,
    translations: Sequence[Turn | None],
    language: str,
    translate: Translate,
) -> tuple[Port, list[str]]:
    """The port and notes on it. `translations` has a place for each of the bot's examples.

    `translate` drafts the phrases of listed values that no example or glossary has translated.
    """
    translations = without_strays(bot.turns, translations, vocabulary.is_read)
    turns = [
        fit_spans(_with_platform_values(source, turn, bot, example.types, vocabulary), bot.tokens)
        if source and turn
        else None
        for example, source, turn in zip(bot.examples, bot.turns, translations, strict=True)
    ]
    turns = [turn if turn and bot.can_hold(turn) else None for turn in turns]
    left_out = turns.count(None)
    if not bot.has_contexts:
        turns = _of_one_intent(bot.turns, turns)
    types = {name: type for example in bot.examples for name, type in example.types.items()}
    typed = [(t, example.types) for t, example in zip(turns, bot.examples, strict=True) if t]
    phrases = _Phrases(bot.shares_synonyms)
    for turn, its_types in typed:
        phrases.add(turn, its_types, 2 if turn.origin == "machine" else _PERSON)
    own = list(entries_of(own_lists(bot)))
    known = set(own)
    for entry in entries_of(vocabulary.resources.lists):
        if entry not in known and entry.concept in types:
            phrases.vote(types[entry.concept], entry.phrase, entry.value, _LISTED)
    said = phrases.lists()
    unsaid = [
        entry
        for entry in own
        if entry.concept in vocabulary.values
        and entry.value not in said.get(types[entry.concept], ())
    ]
    for entry in drafted(unsaid, bot.language or "", translate):
        phrases.vote(types[entry.concept], entry.phrase, entry.value, 1)
    agreed = [
        turn and phrases.agreed(turn, example.types)
        for turn, example in zip(turns, bot.examples, strict=True)
    ]
    port = Port(language, agreed, phrases.lists(), partial(_spelt, language))
    return port, list(_notes(bot, port, left_out, phrases))


def _with_platform_values(
    source: Turn, turn: Turn, bot: Bot, types: Mapping[str, str], vocabulary: Vocabulary
) -> Turn:
    """Each concept's value is what the platform gave for the source's words, or None."""
    valued = with_values(source, vocabulary.values)

    def value(concept: Concept) -> str | None:
        name, words = concept.name, turn.words_of(concept)
        originals = [c for c in source.concepts if c.name == name]
        if same := [c for c in originals if source.words_of(c) == words]:
            return same[0].value or words
        if not vocabulary.is_read(name):
            meant = {c.value for c in valued.concepts if c.name == name}
            listed = vocabulary.resources.lists.get(name, ())
            return concept.value if concept.value in meant or concept.value in listed else None
        # A rule's reading is sluport's own. The platform has its own rules, or takes the words.
        stated = [c.value for c in originals if c.value and c.value == concept.value]
        if stated or len(originals) != 1 or bot.kinds(types[name]):
            return next(iter(stated), None)
        said = source.words_of(originals[0])
        return said if _DIGITS.findall(said) == _DIGITS.findall(words) else None

    concepts = tuple(replace(c, value=value(c)) for c in turn.concepts if c.name in types)
    return replace(turn, concepts=concepts)


def _of_one_intent(
    sources: Sequence[Turn | None], turns: Sequence[Turn | None]
) -> list[Turn | None]:
    """Where the port has given two intents one text, it stays with that which has most claim."""
    claims: dict[str, Counter[str | None]] = {}
    said: dict[tuple[str, str | None], set[str]] = {}
    pairs = [(source, turn) for source, turn in zip(sources, turns, strict=True) if source and turn]
    for source, turn in pairs:
        weight = 1 if turn.origin == "machine" else _PERSON
        claims.setdefault(turn.text, Counter())[source.intent] += weight
        said.setdefault((turn.text, source.intent), set()).add(source.text)

    def stays(source: Turn, turn: Turn) -> bool:
        owner = claims[turn.text].most_common(1)[0][0]
        return source.text in said[turn.text, owner]

    safe = {source.intent for source, turn in pairs if stays(source, turn)}
    return [
        turn if source and turn and (stays(source, turn) or source.intent not in safe) else None
        for source, turn in zip(sources, turns, strict=True)
    ]


class _Phrases:
    """A platform gives a phrase one value, so the translations vote."""

    def __init__(self, are_shared: bool) -> None:
        self._are_shared = are_shared
        self._votes: dict[_Key, Counter[str]] = {}
        # A type, a phrase and its value.
        self._seen: dict[tuple[str, str, str], None] = {}

    def _key(self, type: str, phrase: str) -> _Key:
        return "" if self._are_shared else type, phrase.lower()

    def add(self, turn: Turn, types: Mapping[str, str], weight: int) -> None:
        for concept in turn.concepts:
            if concept.value is not None and any(map(str.isalnum, turn.words_of(concept))):
                self.vote(types[concept.name], turn.words_of(concept), concept.value, weight)

    def vote(self, type: str, phrase: str, value: str, weight: int) -> None:
        self._votes.setdefault(self._key(type, phrase), Counter())[value] += weight
        self._seen[type, phrase, value] = None

    def _wins(self, type: str, phrase: str, value: str | None) -> bool:
        votes = self._votes.get(self._key(type, phrase))
        return bool(votes and votes.most_common(1)[0][0] == value)

    def agreed(self, turn: Turn, types: Mapping[str, str]) -> Turn:
        """With only the values that won, and that say more than their words."""
        concepts = tuple(
            c
            if self._wins(types[c.name], turn.words_of(c), c.value) and c.value != turn.words_of(c)
            else replace(c, value=None)
            for c in turn.concepts
        )
        return replace(turn, concepts=concepts)

    def lists(self) -> dict[str, Entries]:
        lists: dict[str, Entries] = {}
        for type, phrase, value in self._seen:
            if self._wins(type, phrase, value):
                lists.setdefault(type, {}).setdefault(value, []).append(phrase)
        return {type: {v: distinct(own[v]) for v in own} for type, own in lists.items()}

    def disputed(self) -> Iterator[str]:
        """Phrases that people gave two values."""
        for (_, phrase), votes in self._votes.items():
            values = distinct(value for value, count in votes.most_common() if count >= _PERSON)
            if len(values) > 1:
                yield f"{phrase!r} is {values[0]!r}, not {values[1]!r}"


def _spelt(language: str, text: str) -> str:
    def words(number: re.Match[str]) -> str:
        spellings = Rules.load(language).spellings(int(number[0]), False)
        return f" {next(iter(spellings.values()), number[0])} "

    return re.sub(r"(?<![\d.,:])\d{1,9}(?![\d]|[.,:]\d|\. )", words, text)


def _has_words_of_its_own(turn: Turn) -> bool:
    """A bare number, code or name reads the same in any language."""
    inside = {at for concept in turn.concepts for at in range(concept.start, concept.end)}
    return any(letter.isalpha() for at, letter in enumerate(turn.text) if at not in inside)


def _notes(bot: Bot, port: Port, left_out: int, phrases: _Phrases) -> Iterator[str]:
    if left_out:
        yield f"{counted(left_out, 'example')} left out: unsound, held out or new"
    if shared := list(port.turns).count(None) - left_out:
        yield f"{counted(shared, 'example')} left out, as another intent has the same translation"
    pairs = [(source, turn) for source, turn in zip(bot.turns, port.turns, strict=True) if source]
    kept = {source.intent for source, turn in pairs if turn}
    if empty := [str(source.intent) for source, _ in pairs if source.intent not in kept]:
        yield f"these intents have no example left: {some(empty)}"
    if same := sum(
        bool(turn and turn.origin == "machine" and wording(turn.text) == wording(source.text))
        for source, turn in pairs
        if _has_words_of_its_own(source)
    ):
        yield f"the machine left {counted(same, 'example')} untranslated"
    if disputed := list(phrases.disputed()):
        yield f"a phrase can have one value only: {some(disputed, 4)}"
    if missing := distinct(value for value, _ in untranslated(bot, port)):
        what = f"{counted(len(missing), 'listed value')} with only the source's words"
        yield f"{what} ({some(missing)}); `--to glossary` writes them out for a translator"


def untranslated(bot: Bot, port: Port) -> Iterator[tuple[str, list[str]]]:
    """Each listed value that has no phrase in the new language, with its own phrases."""
    for type in dict.fromkeys(type for example in bot.examples for type in example.types.values()):
        for value, phrases in bot.lists.get(type, {}).items():
            if value not in port.lists.get(type, ()):
                yield value, distinct([value, *phrases])
