"""Values from rules and lists, in one language."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

from sluport.engines.values.addresses import Addresses
from sluport.engines.values.finding.finder import Finder
from sluport.engines.values.lists import ListMatcher
from sluport.engines.values.methods import Methods
from sluport.engines.values.placing.fitting import agree, place
from sluport.engines.values.placing.scene import Placed, Scene
from sluport.engines.values.resources import LIST, RULE, Resources
from sluport.engines.values.rules import Rules
from sluport.schemas.turn import Concept


class Normaliser:
    def __init__(self, methods: Methods, resources: Resources, language: str) -> None:
        self.methods = methods
        self.resources = resources
        self.language = language
        self.addresses = Addresses(resources.find)
        self._lists: dict[str, ListMatcher] = {}

    @cached_property
    def rules(self) -> Rules:
        return Rules.load(self.language, self.resources.rules)

    @cached_property
    def finder(self) -> Finder:
        finder = Finder.load(self.language, self.resources.rules)
        kinds = {kind for method in self.methods.concepts.values() for kind in method.kinds}
        return finder if kinds.isdisjoint(("datetime", "datetime_range")) else finder.joined

    def read(self, name: str, phrase: str, reference: datetime | None = None) -> str | None:
        """A phrase's value, from its concept's list or else from the first kind that reads it."""
        method = self.methods[name]
        if name in self.addresses.names and self.addresses.is_one(name, phrase):
            return phrase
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

    def place(
        self,
        text: str,
        concepts: Sequence[Concept],
        reference: datetime | None = None,
        others: Sequence[Finder] = (),
    ) -> list[Placed] | None:
        """The concepts as the turn's phrases have them; None if it has no phrase."""
        if not self.methods.has_rules:
            return None
        found, foreign = self.finder.find(text), others and [o for o in others if o.find(text)]
        if not (found or foreign):
            return None
        reference, finders = reference or self.resources.reference_time, [self.finder, *foreign]
        scene = Scene(text, self.methods, reference, finders, self.listed, concepts)
        return place(scene) if foreign or not agree(scene, found) else scene.placed

    def settled(
        self, text: str, concepts: Sequence[Concept], reference: datetime | None = None
    ) -> dict[int, str | None]:
        """By the index of each concept that lies in a phrase: its value, if it has one."""
        placed = self.place(text, concepts, reference)
        values = {}
        for index, concept in enumerate(concepts if placed is not None else ()):
            own = [p for p in placed or () if index in p.origins and p.name == concept.name]
            if len(own) != 1 or own[0].settled:
                values[index] = own[0].value if len(own) == 1 else None
            elif (own[0].start, own[0].end) != (concept.start, concept.end):
                values[index] = self.read(concept.name, text[own[0].start : own[0].end], reference)
        return values

    def values(
        self, text: str, concepts: Sequence[Concept], reference: datetime | None = None
    ) -> list[str | None]:
        """As `read`, but from the whole phrase that each concept lies in."""
        settled = self.settled(text, concepts, reference)
        return [
            settled[at] if at in settled else self.read(c.name, text[c.start : c.end], reference)
            for at, c in enumerate(concepts)
        ]
