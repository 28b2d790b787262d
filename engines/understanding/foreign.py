"""The probability that a turn is in none of the loaded languages.

A corpus cannot tell a near relative of its language from words that it happens to lack, and a
language identifier takes a long foreign title for the language of the turn. So both are heard.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import exp, log1p
from typing import NamedTuple

from sluport.engines.tagging.protocol import Tagging
from sluport.engines.text.languages import foreign_lead
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.names import is_mashed
from sluport.engines.understanding.words import split

# The identifier is slow to load, and turns that the tagger knows so well do not need it.
_FAMILIAR, _WELL_IN_SCOPE = 0.65, 0.45
_KNOWN, _COMMONEST_WORDS = 0.8, 200


class Evidence(NamedTuple):
    """`benchmarks/scope.py fit` gives the weight of each in the log odds."""

    always: float
    # How far the identifier's likeliest language leads the loaded ones.
    lead: float
    # Words of the corpus; and others, outside concepts and inside them. A lead grows with all.
    known: float
    unknown: float
    unknown_in_concepts: float
    scope_score: float


WEIGHTS = Evidence(-1.95, 2.78, -1.29, -1.55, -0.69, -0.24)


class OtherLanguages:
    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models
        self._languages = [model.language for model in models]
        self._is_known = lru_cache(2**16)(self._find_known)
        self.recognises = cache(self._recognises)

    def probability(self, model: Model, text: str, tagging: Tagging) -> float:
        """For a turn that `model` has tagged."""
        if not (evidence := self.evidence(model, text, tagging)):
            return 0.0
        return 1 / (1 + exp(-sum(w * each for w, each in zip(WEIGHTS, evidence, strict=True))))

    def evidence(self, model: Model, text: str, tagging: Tagging) -> Evidence | None:
        """None where there is none against the loaded languages."""
        if tagging.familiar >= _FAMILIAR or (tagging.scope_score or 0.0) >= _WELL_IN_SCOPE:
            return None
        # One word in the corpus's own letters is as likely a name.
        if len(tokens := split(text)) == 1 and not model.profile.strange_letters(tokens[0].word):
            return None
        known = outside = inside = 0
        for word, start, _ in tokens:
            if (is_known := self._is_known(word)) is None:
                continue
            if is_known:
                known += 1
            elif any(concept.start <= start < concept.end for concept in tagging.concepts):
                inside += 1
            else:
                outside += 1
        # A turn that mixes the loaded languages can look like a relative of theirs.
        if known >= _KNOWN * (known + outside + inside):
            return None
        if not (lead := foreign_lead(text, self._languages)) or not self.recognises(model):
            return None
        return Evidence._make(
            (1, *map(log1p, (lead, known, outside, inside)), tagging.scope_score or 0.0)
        )

    def _find_known(self, word: str) -> bool | None:
        """Whether a loaded language's corpus has it; None if it is of no language."""
        if word.isdecimal():
            return None
        if any(sum(model.profile.usage(word)[:2]) >= 1 for model in self._models):
            return True
        return None if is_mashed(word) else False

    def _recognises(self, model: Model) -> bool:
        """Whether the identifier knows the corpus's language as it is written, which it may not
        for a dialect, or for Hindi in Latin letters."""
        words = " ".join(model.profile.commonest(_COMMONEST_WORDS))
        return foreign_lead(words, [model.language]) == 0
