"""The folds of cross-validation, and the random sample of the source that goes with them."""

from typing import Self

from sluport.engines.corpus.sampling import BottomK, draw
from sluport.schemas.identity import wording
from sluport.schemas.turn import Turn

FOLDS = 2
# So many turns of the source measure its coverage, and how hard its turns are.
SAMPLE_TURNS = 5_000
# A fold's model learns from all its turns in a source up to this size, and from fewer in a larger.
_WHOLE_UP_TO, _LEAST_SHARE = 5_000, 0.5


def _drawn(turn: Turn) -> tuple[float, int]:
    """By its wording, so that copies stay together, and a turn keeps its fold from run to run."""
    rest, fold = divmod(draw(wording(turn.text), 4), FOLDS)
    return rest * FOLDS / 2**32, fold


def fold_of(turn: Turn) -> int:
    return _drawn(turn)[1]


def is_learnt(turn: Turn, held_out: int, is_manual: bool, source_turns: int) -> bool:
    """Whether the model that is scored on the fold `held_out` learns from this turn."""
    place, fold = _drawn(turn)
    share = max(_WHOLE_UP_TO / source_turns, _LEAST_SHARE)
    return fold != held_out and (is_manual or place < share)


class RandomTurns:
    """A sample of a corpus, in random order. Repeated wordings are as common as in the corpus."""

    def __init__(self) -> None:
        self._kept = BottomK[Turn](SAMPLE_TURNS)

    def add(self, turn: Turn) -> None:
        self._kept.add(turn, draw(turn.id))

    def merge(self, other: Self) -> Self:
        self._kept.merge(other._kept)
        return self

    def turns(self) -> list[Turn]:
        return self._kept.items()
