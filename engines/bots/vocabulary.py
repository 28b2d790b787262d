"""What a bot's concepts are worth: a kind's reading, a free name, or the source's own words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sluport.engines.corpus.sampling import filled
from sluport.engines.values.carrying import WordValues
from sluport.engines.values.choice import Mentions
from sluport.engines.values.resources import CLASSIFIER, LIST, NONE, RULE, Resources
from sluport.engines.values.rules import Rules
from sluport.schemas.formats.bots.bot import Bot, Entries, distinct, value_table

# Entities that are called so hold people, or whatever the user says.
_FREE = re.compile(
    r"(?:(?:first|last|given|family|full|sur|nick|user|my) ?)?name|per"
    r"|(?:.* )?(?:person|recipient|payee|contact|friend|sender|customer|guest)(?: name)?"
    r"|(?:.* )?(?:e ?mail|address|message|query|password|url)"
)
# A place has a name in each language, however many of them a bot knows.
_PLACE = re.compile(r"(?:.* )?(?:city|country|state|region|location|destination|origin|gpe|loc)")
# So many different phrases, mostly said once and with a capital, are names.
_OPEN_CLASS, _MOSTLY = 15, 0.6


@dataclass
class _Use:
    """How a bot uses one concept."""

    types: dict[str, Bot] = field(default_factory=dict)
    # Words, and the value that the platform gives them, if that is stated.
    mentions: Counter[tuple[str, str | None]] = field(default_factory=Counter)

    @property
    def entries(self) -> Entries:
        return _merged(bot.lists.get(type, {}) for type, bot in self.types.items())

    @property
    def kinds(self) -> list[str]:
        return distinct(kind for type, bot in self.types.items() for kind in bot.kinds(type))

    @property
    def is_closed(self) -> bool:
        return any(bot.is_closed(type) for type, bot in self.types.items())


@dataclass(frozen=True)
class Vocabulary:
    # The project's own, with the bot's lists and system types.
    resources: Resources
    # Of the concepts whose value the platform takes from their words.
    values: WordValues = field(default_factory=dict)
    free: frozenset[str] = frozenset()

    def is_read(self, concept: str) -> bool:
        """Whether its value is a rule's reading."""
        return concept not in self.values and concept not in self.free

    @classmethod
    def of(cls, bots: Sequence[Bot], own: Resources) -> "Vocabulary":
        """What the project's `[values]` table says outranks what the bots do."""
        uses = _uses(bots)
        lists = {
            name: entries
            for name, use in uses.items()
            if (entries := _merged([use.entries, own.lists.get(name, {})]))
        }
        free = {name for name, use in uses.items() if not use.kinds and _is_free(name, use)}
        overrides = {name: use.kinds for name, use in uses.items() if use.kinds}
        overrides |= {name: [NONE] for name in free if not any(v for _, v in uses[name].mentions)}
        overrides = {name: choice for name, choice in overrides.items() if name not in own.lists}
        worded = {
            name
            for name, use in uses.items()
            if not (use.kinds or name in free or name in own.overrides)
            and (use.entries or name not in own.lists)
        }
        worded -= _read_by_rules(bots, {n: uses[n] for n in worded if not uses[n].is_closed}, own)
        worded |= {n for n in uses if tuple(own.overrides.get(n, ())) in ((CLASSIFIER,), (LIST,))}
        values = {name: _word_values(uses[name], lists.get(name, {})) for name in sorted(worded)}
        found = {name: list(kinds) for bot in bots for name, kinds in bot.untagged_kinds.items()}
        found = {name: kinds for name, kinds in found.items() if name not in own.overrides}
        unfound = {name for bot in bots for name in bot.unfound} - {*uses, *own.find}
        resources = replace(
            own,
            lists={**own.lists, **lists},
            overrides={**overrides, **own.overrides},
            find={**found, **own.find},
            unfound=sorted(unfound),
            types={name: " ".join(sorted(use.types)) for name, use in uses.items()},
            kept={name: _kept(uses[name], values[name], lists.get(name, {})) for name in values},
        )
        return cls(resources, values, frozenset(free - worded))


def _merged(lists: Iterable[Mapping[str, Sequence[str]]]) -> Entries:
    merged: Entries = {}
    for entries in lists:
        for value, phrases in entries.items():
            others = (phrase for phrase in phrases if phrase != value)
            merged[value] = distinct([*merged.get(value, ()), *others])
    return merged


def _uses(bots: Sequence[Bot]) -> dict[str, _Use]:
    uses: dict[str, _Use] = {}
    for bot in bots:
        for example, turn in zip(bot.examples, bot.turns, strict=True):
            for concept in turn.concepts if turn else ():
                use = uses.setdefault(concept.name, _Use())
                use.types[example.types[concept.name]] = bot
                use.mentions[turn.words_of(concept) if turn else "", concept.value] += 1
    return dict(sorted(uses.items()))


def _is_free(name: str, use: _Use) -> bool:
    if any(bot.is_free(type) for type, bot in use.types.items()):
        return not use.entries
    entity = re.split("[@#]", name)[0]
    called = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", entity).lower().strip()
    # A lookup of first names only helps to find them, where a type's entries are its values.
    if _FREE.fullmatch(called):
        return not use.is_closed or all(bot.shares_synonyms for bot in use.types.values())
    if use.is_closed or _PLACE.fullmatch(called):
        return False
    names = sum(count == 1 and words[0].isupper() for (words, _), count in use.mentions.items())
    return len(use.mentions) >= _OPEN_CLASS and names >= _MOSTLY * len(use.mentions)


def _read_by_rules(bots: Sequence[Bot], uses: Mapping[str, _Use], own: Resources) -> set[str]:
    """Those with numbers in them that a kind reads, as no list of their wordings is ever whole."""
    if not uses:
        return set()
    language = bots[0].language or "en"
    rules = Rules.load(language, own.rules)
    numeric = {
        name
        for name, use in uses.items()
        if any(re.search(r"\d", w + (v or "")) or rules.read(w, "number") for w, v in use.mentions)
    }
    turns = (
        replace(turn, language=language, concepts=concepts)
        for bot in bots
        for turn in filter(None, bot.turns)
        if (concepts := tuple(c for c in turn.concepts if c.name in numeric))
    )
    bare = Resources(own.reference_time, own.rules)
    methods = filled(Mentions(bare), turns).choose_methods()
    return {name for name in numeric if methods[name].name == RULE}


def _word_values(use: _Use, entries: Entries) -> dict[str, str]:
    """Of spellings that differ in case, the listed one or else the commonest is the value."""
    values: dict[str, str] = {}
    listed = value_table(entries)
    for (words, _), _ in sorted(use.mentions.items(), key=lambda one: (-one[1], one[0][0])):
        values.setdefault(words.lower(), listed.get(words.lower(), words))
    return dict(sorted(values.items()))


def _kept(use: _Use, values: Mapping[str, str], entries: Entries) -> list[str]:
    """An unlisted name may be one for which a translator puts another, as Hamburg for Seattle."""
    stated = (value for _, value in use.mentions if value is not None)
    return sorted({*stated, *(v for v in values.values() if v in entries or not v[0].isupper())})
