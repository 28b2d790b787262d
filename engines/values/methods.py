"""The method that gives each concept its value."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from sluport.engines.values.resources import NONE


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
    # By kind of phrase: the share of those in the corpus that are this concept, if most are.
    claims: Mapping[str, float] = field(default_factory=dict)
    # Whether the corpus tags it as a part of a phrase, as it may the month of a date.
    partial: bool = False

    @property
    def detail(self) -> str:
        return ": ".join(filter(None, (", ".join(self.kinds), self.evidence)))


@dataclass(frozen=True)
class Methods:
    concepts: Mapping[str, Method] = field(default_factory=dict)

    def __getitem__(self, concept: str) -> Method:
        return self.concepts.get(concept, _NO_METHOD)

    def claimant(self, kind: str) -> tuple[str, float] | None:
        """The concept that the corpus gives most phrases of a kind to, and their share."""
        return self._claimants.get(kind)

    @cached_property
    def _claimants(self) -> dict[str, tuple[str, float]]:
        claims = ((name, method.claims.items()) for name, method in self.concepts.items())
        return {kind: (name, share) for name, shares in claims for kind, share in shares}

    @cached_property
    def asked(self) -> list[str]:
        return [name for name, method in self.concepts.items() if method.asked]

    @cached_property
    def has_rules(self) -> bool:
        return any(method.kinds for method in self.concepts.values())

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


def is_day(value: str | None) -> bool:
    return value is not None and len(value) == len("2013-02-12") and value[4] == value[7] == "-"
