"""A trained model of values: rules, lists and classifiers, for one language."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from sluport.engines.values.atoms import pieces
from sluport.engines.values.classifier import Classifier, Mention
from sluport.engines.values.finding.phrases import Phrase
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.resources import NONE, Resources
from sluport.engines.values.rules import Rules
from sluport.schemas.errors import UserError
from sluport.schemas.turn import Concept

VERSION = 2
MODEL_FILE = "values.json"
_NAMED_CLAIM = 0.9


def is_timeless(method: Method) -> bool:
    """Whether a value that was right in training is still right: no date ever is."""
    return not any("date" in kind for kind in method.kinds)


class Values:
    def __init__(self, normaliser: Normaliser, classifiers: Mapping[str, Classifier]) -> None:
        self.methods, self.resources = normaliser.methods, normaliser.resources
        self._normaliser, self.addresses = normaliser, normaliser.addresses
        self._classifiers = classifiers
        self._fallbacks = {name for name in classifiers if is_timeless(self.methods[name])}
        self._valued = {name for name, m in self.methods.concepts.items() if m.name != NONE}
        self._misleading = {name: frozenset(c.misleading) for name, c in classifiers.items()}
        self._classify = lru_cache(2**16)(lambda name, mention: classifiers[name].value(mention))

    @classmethod
    def load(cls, folder: Path) -> "Values":
        path = folder / MODEL_FILE
        try:
            model = json.loads(path.read_bytes())
            if model["version"] > VERSION:
                cause = f"the values have format version {model['version']}"
                cause += f", and this sluport reads up to {VERSION}"
                raise UserError(cause, "upgrade sluport", str(path))
            stored = model["methods"]
            methods = Methods.from_json(
                _from_version_1(stored) if model["version"] == 1 else stored
            )
            resources = Resources.from_json(model["resources"])
            classifiers = {name: Classifier(**c) for name, c in model["classifiers"].items()}
            return cls(Normaliser(methods, resources, model["language"]), classifiers)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            cause = "the model's values are missing or damaged"
            raise UserError(cause, "run the project, or export it, again", str(path)) from None

    @property
    def rules(self) -> Rules:
        """The language's grammar, with the users' rule files."""
        return self._normaliser.rules

    def knows(self, name: str, phrase: str) -> bool:
        """Whether a list or the corpus gives the phrase a value, so that none is guessed."""
        if name in self.addresses.names and self.addresses.is_one(name, phrase):
            return True
        memory = self._classifiers[name].memory if name in self._classifiers else ()
        return Mention(phrase, "", "").key in memory or bool(self._normaliser.listed(name, phrase))

    def phrases(self, text: str, weak: bool = False) -> list[Phrase]:
        """The dates, amounts and the like that the text plainly has, if a concept has a kind."""
        found = self._normaliser.finder.phrases(text) if self.methods.has_rules else []
        return [phrase for phrase in found if weak or phrase.reading.evidence]

    def for_slots(self, concepts: Sequence[Concept]) -> tuple[Concept, ...]:
        """Without those of a kind that have no value: a slot for a date never holds mere words."""
        return tuple(
            concept
            for concept, following in zip_longest(concepts, concepts[1:])
            if concept.value is not None
            or not self.methods[concept.name].kinds
            or (following is not None and following.start < concept.end)
        )

    def read(
        self,
        text: str,
        concepts: Sequence[Concept],
        reference: datetime | None = None,
        others: Sequence["Values"] = (),
    ) -> tuple[Concept, ...]:
        """A tagger's concepts with their values, fitted to the phrases that the grammar finds.

        Some are widened, joined or added. `others` read what is said in their languages.
        """
        read = self._read(text, concepts, reference, others)
        return self.addresses.added(text, read) if self.addresses.names else read

    def _read(
        self,
        text: str,
        concepts: Sequence[Concept],
        reference: datetime | None,
        others: Sequence["Values"],
    ) -> tuple[Concept, ...]:
        finders = [other._normaliser.finder for other in others if other.methods.has_rules]
        placed, valued = self._normaliser.place(text, concepts, reference, finders), self._valued
        if placed is None:
            return tuple(
                [
                    self._alone(text, c, reference, others) if c.name in valued else c
                    for c in concepts
                ]
            )
        read = []
        for each in placed:
            concept = Concept(each.name, each.start, each.end, each.value, each.confidence)
            is_done = each.settled or each.name not in valued
            read.append(concept if is_done else self._alone(text, concept, reference, others))
        return tuple(read)

    def fill(
        self,
        text: str,
        concepts: Sequence[Concept],
        reference: datetime | None = None,
        rules: bool = True,
    ) -> tuple[Concept, ...]:
        """The same concepts, with values or None. Without `rules`, the classifier does all."""
        if not rules:
            return tuple(replace(c, value=self._learnt(text, c)) for c in concepts)
        settled = self._normaliser.settled(text, concepts, reference)
        return tuple(
            replace(c, value=settled[at]) if at in settled else self._alone(text, c, reference)
            for at, c in enumerate(concepts)
        )

    def _learnt(self, text: str, concept: Concept) -> str | None:
        if not (self.methods[concept.name].valued and concept.name in self._classifiers):
            return None
        return self._classify(concept.name, Mention.within(text, concept.start, concept.end))

    def _alone(
        self,
        text: str,
        concept: Concept,
        reference: datetime | None,
        others: Sequence["Values"] = (),
    ) -> Concept:
        """The concept with the value of its own words."""
        name, start, end = concept.name, concept.start, concept.end
        value = None
        if name in self._valued:
            phrase = text[start:end]
            value = self._by_rule(name, phrase, reference)
            for other in others if value is None and not self.knows(name, phrase) else ():
                if (value := other._known(name, phrase, reference)) is not None:
                    break
            if value is None and name in self._fallbacks:
                value = self._classify(name, Mention.within(text, start, end))
        return (
            concept
            if value == concept.value
            else Concept(name, start, end, value, concept.confidence)
        )

    def _by_rule(self, name: str, phrase: str, reference: datetime | None) -> str | None:
        misleading = self._misleading.get(name)
        if misleading and not misleading.isdisjoint(pieces(phrase)):
            return None
        return self._normaliser.read(name, phrase, reference)

    def _known(self, name: str, phrase: str, reference: datetime | None) -> str | None:
        """The value of words from another language's turn, about which nothing is guessed."""
        if (value := self._by_rule(name, phrase, reference)) is not None:
            return value
        memory = self._classifiers[name].memory if name in self._fallbacks else {}
        seen = memory.get(Mention(phrase, "", "").key, ())
        return seen[0] if len(seen) == 1 else None


def _from_version_1(methods: dict[str, Any]) -> dict[str, Any]:
    """It has no `claims`. A concept that is named for its kind is taken to claim that kind."""
    return {
        name: method | {"claims": {name: _NAMED_CLAIM} if name in method["kinds"][:1] else {}}
        for name, method in methods.items()
    }
