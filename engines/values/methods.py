"""The method that gives each concept its value, and values from rules and lists."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import Any

from sluport.engines.values.lists import ListMatcher
from sluport.engines.values.resources import LIST, NONE, RULE, Resources
from sluport.engines.values.rules import Rules
from sluport.schemas.turn import Concept


@dataclass(frozen=True)
class Method:
    # "rule", "list", "classifier" or "none".
    name: str = NONE
    # Of a rule, in the order in which they are tried.
    kinds: tuple[str, ...] = ()
    # Whether the source corpus gave the concept values.
    valued: bool = False
    # Why, in words.
    evidence: str = ""
    # Whether a date takes what it leaves unsaid from the other end of a range.
    joins: bool = True
    # Whether `[values.find]` asks for it, and whether the corpus tags it.
    asked: bool = False
    tagged: bool = True

    @property
    def detail(self) -> str:
        return ": ".join(filter(None, (", ".join(self.kinds), self.evidence)))


@dataclass(frozen=True)
class Methods:
    concepts: Mapping[str, Method] = field(default_factory=dict)

    def __getitem__(self, concept: str) -> Method:
        return self.concepts.get(concept, _NO_METHOD)

    def rows(self) -> list[dict[str, str]]:
        """A table to show, with the columns concept, method and detail."""
        methods = self.concepts.items()
        return [{"concept": name, "method": m.name, "detail": m.detail} for name, m in methods]

    def to_json(self) -> dict[str, Any]:
        return {name: asdict(method) for name, method in self.concepts.items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Methods":
        return cls({n: Method(**m | {"kinds": tuple(m["kinds"])}) for n, m in stored.items()})


_NO_METHOD = Method()


class Normaliser:
    """Values from rules and lists, in one language."""

    def __init__(self, methods: Methods, resources: Resources, language: str) -> None:
        self.methods = methods
        self.resources = resources
        self.language = language
        self._lists: dict[str, ListMatcher] = {}

    @property
    def rules(self) -> Rules:
        return Rules.load(self.language, self.resources.rules)

    def read(self, name: str, phrase: str, reference: datetime | None = None) -> str | None:
        """A phrase's value, from its concept's list or else from the first kind that reads it."""
        method = self.methods[name]
        if method.name in (LIST, RULE) and (value := self.listed(name, phrase)) is not None:
            return value
        for kind in method.kinds:
            value = self.rules.read(phrase, kind, reference or self.resources.reference_time)
            if value is not None:
                return value
        return None

    def listed(self, name: str, phrase: str) -> str | None:
        if name not in self.resources.lists:
            return None
        if name not in self._lists:
            entries = self.resources.entries(name)
            self._lists[name] = ListMatcher(entries, self.language, self.resources.rules)
        return self._lists[name].value(phrase)

    def values(
        self, text: str, concepts: Sequence[Concept], reference: datetime | None = None
    ) -> list[str | None]:
        """As `read`, but two dates that form a range are read together: "the 3rd to 5 May"."""
        reference = reference or self.resources.reference_time
        values = [self.read(c.name, text[c.start : c.end], reference) for c in concepts]
        if reference is None or len(concepts) < 2:
            return values
        methods = (self.methods[concept.name] for concept in concepts)
        dated = [i for i, m in enumerate(methods) if m.joins and m.kinds[:1] == ("date",)]
        for left, right in pairwise(dated):
            first, last = concepts[left], concepts[right]
            if first.end < last.start and is_day(values[left]) and is_day(values[right]):
                # The range may begin with a word of its own, as in "between".
                lead = text[: first.start].rsplit(None, 2)[-2:]
                for count in range(len(lead) + 1):
                    phrase = " ".join((*lead[len(lead) - count :], text[first.start : last.end]))
                    if both := self.rules.read(phrase, "date_range", reference):
                        values[left], values[right] = both.split("/")
                        break
        return values


def is_day(value: str | None) -> bool:
    return value is not None and len(value) == len("2013-02-12") and value[4] == value[7] == "-"
