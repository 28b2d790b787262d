"""What the corpus that turns were ported from can teach the tagger."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from math import log
from typing import NamedTuple

from sluport.engines.tagging.batches import Translations
from sluport.engines.tagging.examples import Frame, Kind, frames_of
from sluport.engines.tagging.reading import Reader
from sluport.engines.tagging.sampling import sample_turns
from sluport.schemas.turn import Turn

# Added to both counts of concepts: a few hundred turns sway the tagger little, however rich.
_DOUBT = 600
_MAX_EXCESS = 0.6


class Source(NamedTuple):
    """`excess` is the logarithm of how much richer in concepts the turns that people translated
    are than the whole corpus. Those that `select` asks for are half as rich again."""

    frames: list[Frame]
    excess: float


def read_source(
    turns: Iterable[Turn], translated: Collection[str], tokens: int, seed: int
) -> Source:
    """A sample of about `tokens` tokens. `translated` holds the ids of the manual turns."""
    concepts, characters = Counter[bool](), Counter[bool]()

    def counted() -> Iterator[Turn]:
        for turn in turns:
            if turn.tagged:
                concepts[turn.id in translated] += len(turn.concepts)
                characters[turn.id in translated] += len(turn.text)
                yield turn

    sample = sample_turns((turn for turn in counted() if tokens), tokens, seed).turns
    if not characters.total():
        return Source([], 0.0)
    expected = concepts.total() * characters[True] / characters.total()
    excess = log((concepts[True] + _DOUBT) / (expected + _DOUBT))
    frames = frames_of(sample, Reader(sample[0].language), seed, Kind.SOURCE) if sample else ()
    return Source(list(frames), min(max(excess, -_MAX_EXCESS), _MAX_EXCESS))


def read_translations(dictionary: Mapping[str, Mapping[str, int]], reader: Reader) -> Translations:
    """Marks are left out: the tagger reads them as clues, and not as words."""
    return {
        word: [
            (reader.read(translation)[1], times)
            for translation, times in sorted(translations.items())
            if any(map(str.isalnum, translation))
        ]
        for word, translations in dictionary.items()
    }
