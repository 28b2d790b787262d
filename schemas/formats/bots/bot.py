"""What every platform's bot has, and what a port gives it in a new language."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.bundles import Bundle
from sluport.schemas.formats.bots.system_types import system_type
from sluport.schemas.formats.records import Record, split_fields, to_turn
from sluport.schemas.identity import content_id
from sluport.schemas.turn import Turn

# By value: the phrases that stand for it.
Entries = dict[str, list[str]]
Span = tuple[int, int]


class Example(NamedTuple):
    file: str
    line: int
    record: Record | UserError
    # By concept: its entity type or slot type.
    types: Mapping[str, str]


@dataclass(frozen=True)
class Port:
    """A bot's examples and lists in another language."""

    language: str
    # For each of the bot's examples, its translation if it has one. Values are the platform's.
    turns: Sequence[Turn | None]
    # By type: the new language's phrases for its values.
    lists: Mapping[str, Entries]
    # Writes a text's numbers in words.
    spell: Callable[[str], str] = str


@dataclass
class Ported:
    """The files that a port changes, with None for one that goes, and notes for the owner."""

    files: dict[str, bytes | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Bot(ABC):
    platform: ClassVar[str]
    # As in "this is ...".
    description: ClassVar[str]
    # Whether a phrase has one value in the whole bot, and not one in each type.
    shares_synonyms: ClassVar[bool] = False
    # Whether two intents may share an example, which the dialogue's state then decides between.
    has_contexts: ClassVar[bool] = True
    # Whether one project holds several languages.
    is_multilingual: ClassVar[bool] = True

    def __init__(self, bundle: Bundle, language: str | None = None) -> None:
        """`language` is the one to read, in place of the bot's default."""
        self.bundle = bundle
        self._wanted = language

    @property
    @abstractmethod
    def language(self) -> str | None: ...

    @property
    @abstractmethod
    def corpus_files(self) -> Sequence[str]:
        """The files that the examples are read from."""

    @property
    def setting_files(self) -> Sequence[str]:
        """Other files that tell of its values."""
        return ()

    @property
    @abstractmethod
    def examples(self) -> Sequence[Example]: ...

    @property
    @abstractmethod
    def lists(self) -> Mapping[str, Entries]:
        """By type: the values that the bot lists."""

    @property
    def untagged_kinds(self) -> Mapping[str, Sequence[str]]:
        """By entity: the kinds that the platform finds by rule, with no example."""
        return {}

    @property
    def unfound(self) -> Sequence[str]:
        """The entities that the platform finds with no example, and that have no kind."""
        return ()

    @property
    def has_more_than_examples(self) -> bool:
        return True

    @property
    def is_among_corpora(self) -> bool:
        return False

    def kinds(self, type: str) -> Sequence[str]:
        """The kinds of a system type whose value is no wording, such as a date."""
        return ()

    def is_free(self, type: str) -> bool:
        """Whether the platform says that the type takes any name or text."""
        return False

    def is_closed(self, type: str) -> bool:
        """Whether the bot says that the type takes its listed values."""
        return type in self.lists

    def tokens(self, text: str, language: str) -> Sequence[Span] | None:
        """Where the platform lets a concept begin and end; None if anywhere."""
        return None

    def can_hold(self, turn: Turn) -> bool:
        return True

    @abstractmethod
    def ported(self, port: Port) -> Ported: ...

    @cached_property
    def turns(self) -> Sequence[Turn | None]:
        """For each example its turn, or None for a bad one."""
        return [self._turn(example.record) for example in self.examples]

    def _turn(self, record: Record | UserError) -> Turn | None:
        if isinstance(record, UserError):
            return None
        try:
            return to_turn(*split_fields(record), self.language, content_id)
        except UserError:
            return None


class TypedBot(Bot):
    """Of a platform on which each concept has a type: a list of the bot's, or a built-in one."""

    def kinds(self, type: str) -> Sequence[str]:
        return system.kinds if (system := system_type(type)) else ()

    def is_free(self, type: str) -> bool:
        return system.is_free if (system := system_type(type)) else type not in self.lists

    def worded_types(self) -> Iterator[str]:
        """A note on the built-in lists, whose values no port can keep."""
        used = (type for example in self.examples for type in example.types.values())
        if names := [t for t in used if system_type(t) and not (self.kinds(t) or self.is_free(t))]:
            yield f"these types give the new language's words as values: {some(names)}"


def value_table(entries: Entries) -> dict[str, str]:
    """By phrase in lower case, its value. A value's own spelling outranks another's synonym."""
    synonyms = {p.strip().lower(): value for value in reversed(entries) for p in entries[value]}
    return synonyms | {value.strip().lower(): value for value in reversed(entries)}


def distinct(phrases: Iterable[str]) -> list[str]:
    """In order, and without those that differ from an earlier one in case alone."""
    first: dict[str, str] = {}
    for phrase in phrases:
        first.setdefault(phrase.lower(), phrase)
    return list(first.values())


def with_phrases(own: Entries, new: Entries) -> Entries:
    """Each value's new phrases, then those of its own that have not come to mean another value."""
    taken = {phrase.lower() for phrases in new.values() for phrase in phrases}
    added: Entries = {value: [] for value in new if value not in own}
    return {
        value: distinct([*new.get(value, ()), *(p for p in phrases if p.lower() not in taken)])
        for value, phrases in (own | added).items()
    }


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def some(names: Iterable[str], most: int = 8) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
