"""A date or a time in one language does not decide the language of the request around it."""

from collections.abc import Sequence

from sluport.engines.understanding.model import Model
from sluport.engines.understanding.words import split


def around_values(text: str, likeliest: Model, models: Sequence[Model]) -> str | None:
    """The text without the likeliest language's values, if the rest is more another's words."""
    if not (phrases := likeliest.values.phrases(text)):
        return None
    for phrase in reversed(phrases):
        text = f"{text[: phrase.start]} {text[phrase.end :]}"
    words = [token.word for token in split(text)]

    def known(model: Model) -> int:
        return sum(model.profile.usage(word).outside >= 1 for word in words)

    own = known(likeliest)
    return text if 2 * own <= len(words) and max(map(known, models)) > own else None
