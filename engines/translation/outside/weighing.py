"""Outside translations beside our own: which translator is the better, and where they disagree."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple, Self

from rapidfuzz.distance import Indel

from sluport.engines.corpus.sampling import BottomK, draw
from sluport.schemas.formats.inline import format_inline, parse_inline
from sluport.schemas.identity import wording
from sluport.schemas.limits import MIN_PAIRS
from sluport.schemas.turn import Pair, Turn

# So many outside translations teach our translator.
MAX_TAUGHT = 30_000
_NATIVE_TURNS = 10_000
# In points of chrF.
_WEAK = 1.0
# At most so many of people's turns, and this share of them, are held out to compare on.
_MOST_COMPARED, _COMPARED_SHARE, _FEWEST_COMPARED = 300, 0.25, 10

# What `compare` gives.
Scores = Mapping[str, Mapping[str, Any]]


class Checked(NamedTuple):
    """An outside translation that has passed. It is stored as a turn whose `extra` has the rest."""

    pair: Pair
    maker: str

    def stored(self) -> Turn:
        source, target = self.pair
        seen = [source.language, format_inline(source.text, source.concepts)]
        return replace(target, extra={"source": seen, "maker": self.maker, "extra": source.extra})

    @classmethod
    def of(cls, stored: Turn) -> "Checked":
        language, line = stored.extra["source"]
        source = Turn(stored.id, language, *parse_inline(line), stored.intent)
        return cls(
            Pair(source, replace(stored, extra=stored.extra["extra"])), stored.extra["maker"]
        )


class OutsideSample:
    """An accumulator: a sample of the checked translations, and those of people's turns."""

    def __init__(self, translated: Collection[str]) -> None:
        self._translated = frozenset(translated)
        self._samples = [BottomK[Turn](MAX_TAUGHT) for _ in range(2)]

    def add(self, turn: Turn) -> None:
        self._samples[turn.id in self._translated].add(turn, draw((turn.id, turn.text)))

    def merge(self, other: Self) -> Self:
        for own, theirs in zip(self._samples, other._samples, strict=True):
            own.merge(theirs)
        return self

    def checked(self, of_people: bool) -> list[Checked]:
        entries = self._samples[of_people].entries
        return [Checked.of(entries[rank].item) for rank in sorted(entries)]


class NativeSample:
    """An accumulator: distinct turns that people wrote in the language."""

    def __init__(self) -> None:
        self._sample = BottomK[Turn](_NATIVE_TURNS)

    def add(self, turn: Turn) -> None:
        if turn.origin != "machine":
            plain = Turn("", turn.language, turn.text, turn.concepts, tagged=turn.tagged)
            self._sample.add(plain)

    def merge(self, other: Self) -> Self:
        self._sample.merge(other._sample)
        return self

    def turns(self) -> list[Turn]:
        return list(self._sample.counts())


def _chrf(texts: Iterable[tuple[Turn, Turn]]) -> float:
    from sacrebleu.metrics.chrf import CHRF

    said, meant = ([turn.text for turn in side] for side in zip(*texts, strict=True))
    return round(float(CHRF(lowercase=True).corpus_score(said, [meant]).score), 1)


def compare(
    people: Sequence[Pair],
    outside: Sequence[Checked],
    translate: Callable[[Sequence[Pair], Sequence[Turn]], Sequence[Turn | Exception]],
) -> dict[str, dict[str, Any]]:
    """By maker, and under "" for all: its chrF and ours, on turns that people have translated.

    `translate` learns from pairs, and translates turns that are not among them.
    """
    offered = {one.pair.source.id for one in outside}
    shared = sorted(
        (pair for pair in people if pair.source.id in offered), key=lambda p: draw(p.source.id)
    )
    held = {
        p.source.id: p for p in shared[: min(_MOST_COMPARED, int(_COMPARED_SHARE * len(people)))]
    }
    unseen = {wording(pair.source.text) for pair in held.values()}
    rest = [pair for pair in people if wording(pair.source.text) not in unseen]
    if len(held) < _FEWEST_COMPARED or len(rest) < MIN_PAIRS:
        return {}
    own = dict(zip(held, translate(rest, [pair.source for pair in held.values()]), strict=True))
    by_maker = defaultdict(list)
    for (_, theirs), maker in outside:
        if isinstance(ours := own.get(theirs.id), Turn):
            for name in (maker, ""):
                by_maker[name].append((theirs, ours, held[theirs.id].target))
    return {
        maker: {
            "compared": len(rows),
            "chrf": _chrf((theirs, meant) for theirs, _, meant in rows),
            "own_chrf": _chrf((ours, meant) for _, ours, meant in rows),
        }
        for maker, rows in sorted(by_maker.items())
        if len(rows) >= _FEWEST_COMPARED
    }


def is_weak(maker: str, untaught: Scores) -> bool:
    """Whether it is worse than our translator is with no outside help."""
    return lead(maker, untaught) < -_WEAK


def lead(maker: str, scores: Scores) -> float:
    """By how much a maker beats our translator. With nothing to compare on, ours is its pupil."""
    own = scores.get(maker) or scores.get("")
    return float(own["chrf"] - own["own_chrf"]) if own else 0.0


def agreement(one: Turn, other: Turn) -> float:
    """From 0 to 1: half for the likeness of the texts, and half for concepts in the same words."""
    texts = Indel.normalized_similarity(wording(one.text), wording(other.text))
    ours, theirs = (
        Counter((c.name, wording(t.words_of(c))) for c in t.concepts) for t in (one, other)
    )
    return round((texts + (ours & theirs).total() / ours.total()) / 2 if ours else texts, 4)


def weigh(
    own: Sequence[Turn], outside: Iterable[Checked], untaught: Scores, scores: Scores
) -> tuple[list[Turn], list[Turn], int]:
    """Each turn by its best translator; the other translations; and how many best are outside ones.

    Where there are two, the best one's confidence is their agreement. A weak translator's turn
    counts only where there is no other, and ours is not the best if it has untranslated words.
    """
    ranked: dict[str, list[tuple[tuple[float, bool, float], Turn]]] = {
        turn.id: [((-inf if turn.unknown_words else 0.0, False, 0.0), turn)] for turn in own
    }
    for (_, turn), maker in outside:
        rank = lead(maker, scores), True, turn.confidence or 0.0
        if not (is_weak(maker, untaught) and turn.id in ranked):
            ranked.setdefault(turn.id, []).append((rank, turn))
    best, others, from_outside = [], [], 0
    for found in ranked.values():
        (rank, first), *rest = sorted(found, key=lambda one: one[0], reverse=True)
        best.append(replace(first, confidence=agreement(first, rest[0][1])) if rest else first)
        others += [turn for _, turn in rest]
        from_outside += rank[1]
    return best, others, from_outside
