"""Closed concepts: their phrases are all known, so one that the tagger missed can be looked up."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sluport.engines.understanding.model import Model
from sluport.engines.understanding.profile import split
from sluport.schemas.turn import Concept, outer_first

_MAX_WORDS = 4


def completed(
    model: Model,
    text: str,
    found: Sequence[Concept],
    closed: Sequence[str],
    answers: Sequence[str],
    time: datetime | None,
) -> tuple[Concept, ...]:
    """What was found, and the known phrases of the `closed` concepts and `answers` that it lacks.

    A phrase takes the place of a closed concept that has no value, or that is only a part of it.
    """

    names = (*closed, *answers)

    def gives_way(other: Concept, to: Concept) -> bool:
        is_part = to.start <= other.start and other.end <= to.end
        is_shorter = is_part and other.end - other.start < to.end - to.start
        return other.name in names and (other.value is None or is_shorter)

    kept = list(found)
    # Beside a value that the tagger did find, another word of that concept is seldom a second.
    valued = {each.name for each in found if each.value is not None}
    for phrase in sorted(
        _known(model, text, names, answers), key=lambda each: each.start - each.end
    ):
        overlapping = [each for each in kept if each.start < phrase.end and phrase.start < each.end]
        if (overlapping or phrase.name not in valued) and all(
            gives_way(each, phrase) for each in overlapping
        ):
            (read,) = model.values.fill(text, [phrase], time)
            # A longer phrase of the same value says no more.
            if read.value is not None and all(each.value != read.value for each in overlapping):
                kept = [*(each for each in kept if each not in overlapping), read]
    return outer_first(kept)


def _known(
    model: Model, text: str, names: Sequence[str], preferred: Sequence[str]
) -> Iterator[Concept]:
    """The phrases that one of the concepts knows, and that the corpus seldom uses otherwise."""
    tokens = split(text)
    is_plain = [model.profile.is_plain(token.word) for token in tokens]
    for first in range(len(tokens)):
        for last in range(first, min(first + _MAX_WORDS, len(tokens))):
            if is_plain[first] and is_plain[last]:
                continue
            start, end = tokens[first].start, tokens[last].end
            knowing = [name for name in names if model.values.knows(name, text[start:end])]
            knowing = [name for name in knowing if name in preferred] or knowing
            is_exact = len(knowing) == 1 and all(
                not is_plain[at] or tokens[at].word in model.profile.within.get(knowing[0], ())
                for at in (first, last)
            )
            if is_exact:
                yield Concept(knowing[0], start, end)
