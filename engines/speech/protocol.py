"""What a listener asks of an acoustic model, whichever kind it is."""

from collections.abc import Mapping
from typing import Protocol, TypeVar

from sluport.engines.speech.audio import Samples
from sluport.engines.speech.rescoring import Rescorer
from sluport.schemas.speech import Hypothesis

T = TypeVar("T")
_MAX_LANGUAGES, _UNLIKELY = 3, -5.0


class Recogniser(Protocol):
    """An acoustic model, joined with the language models of the loaded languages."""

    def hear(self, samples: Samples, only: str | None, also: str | None) -> list[Hypothesis]:
        """The hypotheses for at most 28 s of audio, or none if it is not speech.

        Keeps to the language `only`; tries the language `also` however unlikely it is.
        """


class AcousticModel(Protocol):
    name: str

    def recogniser(self, rescorer: Rescorer) -> Recogniser: ...


def likely_languages(scores: Mapping[T, float]) -> list[T]:
    """The languages that are worth a search, by the logarithms of their probabilities."""
    ranked = sorted(scores, key=lambda language: -scores[language])[:_MAX_LANGUAGES]
    return [language for language in scores if language in ranked and scores[language] > _UNLIKELY]
