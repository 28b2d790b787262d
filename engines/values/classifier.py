"""A concept's value from its words and their neighbours: a log-linear model that may abstain."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sluport.engines.values.atoms import pieces

# The ways in which a name may be its own value.
COPIES: dict[str, Callable[[str], str]] = {"as is": str, "lower": str.lower, "title": str.title}
# Characters that are searched for a neighbouring word.
_REACH = 40
# Two forms of a word share at least a stem, and differ by at most an ending.
_STEM, _ENDING = 4, 2


class Mention(NamedTuple):
    phrase: str
    before: str
    after: str

    @classmethod
    def within(cls, text: str, start: int, end: int) -> "Mention":
        before = text[max(start - _REACH, 0) : start].split()[-1:]
        after = text[end : end + _REACH].split()[:1]
        left, right = pieces("".join(before))[-1:], pieces("".join(after))[:1]
        return cls(text[start:end].strip(), "".join(left), "".join(right))

    @property
    def key(self) -> str:
        sign = "-" if self.phrase.startswith(("-", "−")) else ""
        return sign + " ".join(pieces(self.phrase))

    def own_features(self) -> list[str]:
        words = pieces(self.phrase)
        # A word's beginning stands for its inflected forms.
        stems = (f"s={word[:n]}" for word in words for n in (4, 6) if word[n - 1 : n].isalpha())
        return list(dict.fromkeys((f"p={self.key}", *(f"w={word}" for word in words), *stems)))

    def features(self) -> list[str]:
        return [*self.own_features(), f"<{self.before}", f">{self.after}"]


def _stems(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word[:_STEM] if word.isalpha() else word for word in words)


def _are_forms(left: str, right: str) -> bool:
    shared = max(len(left), len(right), _ENDING) - _ENDING
    return left[:shared] == right[:shared]


@dataclass(frozen=True)
class Classifier:
    # The values that each phrase has had.
    memory: Mapping[str, Sequence[str]] = field(default_factory=dict)
    values: Sequence[str] = ()
    # By feature: (index of a value, weight).
    weights: Mapping[str, Sequence[tuple[int, float]]] = field(default_factory=dict)
    # The probability from which its answers on phrases that it had not seen were reliable.
    threshold: float = 0.5
    # One of COPIES, if new phrases tend to be their own value.
    copy: str | None = None
    # Words beside which a number is not the value: "two couples" are not two people.
    misleading: Sequence[str] = ()
    # Whether another ending leaves the value as it is, as it does not in "thirty" and "thirteen".
    inflects: bool = False

    def value(self, mention: Mention) -> str | None:
        seen = self.memory.get(mention.key, ())
        if len(seen) == 1:
            return seen[0]
        if self.copy and not seen:
            return COPIES[self.copy](mention.phrase)
        words = mention.key.split()
        inflected = self._inflected(words) if self.inflects and not seen else None
        # A guess would go by the one word that it knows as it stands: "europeo moderno".
        if inflected and len(words) > 1:
            return inflected
        value, probability = self.guess(mention)
        return value if probability > (0.5 if seen else self.threshold) else inflected

    def _inflected(self, words: Sequence[str]) -> str | None:
        """The one value of the remembered phrases that differ from this in their endings."""
        found = {
            value
            for known, values in self._by_stems.get(_stems(words), ())
            if all(map(_are_forms, words, known))
            for value in values
        }
        return found.pop() if len(found) == 1 else None

    @cached_property
    def _by_stems(self) -> dict[tuple[str, ...], list[tuple[list[str], Sequence[str]]]]:
        index = defaultdict(list)
        for phrase, values in self.memory.items():
            index[_stems(phrase.split())].append((phrase.split(), values))
        return index

    def guess(self, mention: Mention) -> tuple[str | None, float]:
        """The likeliest value and its probability. Neighbours alone decide nothing."""
        own = (self.weights.get(feature, ()) for feature in mention.own_features())
        supported = {index for weights in own for index, weight in weights if weight > 0}
        seen = self.memory.get(mention.key, ())
        supported.update(self.values.index(value) for value in seen if value in self.values)
        if not supported:
            return None, 0.0
        scores: dict[int, float] = defaultdict(float)
        for feature in mention.features():
            for index, weight in self.weights.get(feature, ()):
                scores[index] += weight
        best = max(sorted(supported), key=scores.__getitem__)
        total = sum(map(math.exp, scores.values())) + len(self.values) - len(scores)
        return self.values[best], math.exp(scores[best]) / total
