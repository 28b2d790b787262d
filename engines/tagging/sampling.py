"""The turns to train on: each once, within a budget, whatever order they arrive in.

Each class with `add` and `merge` is an accumulator: it can be filled a shard at a time, pickled,
and merged in any order, with the same result.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

from sluport.engines.corpus.sampling import BottomK, Entry, draw
from sluport.engines.tagging.dataset import is_manual
from sluport.engines.text.tokens import words
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn

# So many turns of each concept and of each intent are kept, whatever the budget.
TURNS_PER_LABEL = 50
# Measured at the peak of training, on a corpus of 55 concepts and 60 intents.
_TOKENS_PER_MB = 500
# The source's sample is cut to the size of the target's, whose reserves come on top of the budget.
_SOURCE_HEADROOM = 100_000
_HASH_BYTES = 12
_HASHES = 1 << (8 * _HASH_BYTES)
# A pilot of this size errs by about 3%, and by more where turns differ much in length.
_PILOT_TURNS, _PILOT_MARGIN = 1_000, 1.5


class Share(NamedTuple):
    """The part of the distinct turns of each maker that can matter to a sample."""

    machine: float = 1.0
    manual: float = 1.0


_ALL = Share()


class Pilot:
    """Finds a corpus's `Share` from a few of its turns, however often turns repeat."""

    def __init__(self, settings: TaggerSettings) -> None:
        self._seed = settings.seed
        self._budget = settings.memory_mb * _TOKENS_PER_MB + _SOURCE_HEADROOM
        self._by_maker = [BottomK[Turn](_PILOT_TURNS) for _ in Share._fields]

    def add(self, turn: Turn) -> None:
        self._by_maker[is_manual(turn)].add(turn, _hash(turn, self._seed))

    def merge(self, other: Self) -> Self:
        for own, theirs in zip(self._by_maker, other._by_maker, strict=True):
            own.merge(theirs)
        return self

    def share(self) -> Share:
        def enough(pilot: BottomK[Turn]) -> float:
            tokens = sum(count_tokens(entry.item) for entry in pilot.entries.values())
            scale = max(1, _PILOT_MARGIN * self._budget / max(tokens, 1))
            return min(1.0, scale * pilot.ceiling / _HASHES)

        return Share(*map(enough, self._by_maker))


class TurnSample:
    """Distinct turns within the memory budget, manual ones first, and a reserve for each label.

    Turns past the `share` are not tokenised, and are kept only for a reserve. That keeps a shard's
    sample small. With the share that a `Pilot` found, the merged sample is the same as without.
    """

    def __init__(self, settings: TaggerSettings, share: Share = _ALL, headroom: int = 0) -> None:
        self._seed, self._share = settings.seed, share
        # In tokens.
        self.budget = settings.memory_mb * _TOKENS_PER_MB + headroom
        self._common = BottomK[Turn](self.budget)
        self._reserves: dict[str, BottomK[Turn]] = defaultdict(partial(BottomK, TURNS_PER_LABEL))
        self._seen = self._manual = 0

    def add(self, turn: Turn) -> None:
        manual, hashed = is_manual(turn), _hash(turn, self._seed)
        rank = hashed if manual else hashed + _HASHES
        self._seen += 1
        self._manual += manual
        if turn.extra:
            turn = replace(turn, extra={})
        if rank < self._common.ceiling and hashed < self._share[manual] * _HASHES:
            self._common.add(turn, rank, count_tokens(turn))
        for label in {f"intent {turn.intent}", *(f"concept {c.name}" for c in turn.concepts)}:
            self._reserves[label].add(turn, rank)

    def merge(self, other: Self) -> Self:
        self._seen += other._seen
        self._manual += other._manual
        self._common.merge(other._common)
        for label, reserve in other._reserves.items():
            self._reserves[label].merge(reserve)
        return self

    def turns(self, tokens: int | None = None) -> list[Turn]:
        """The sample in its seeded order; with `tokens`, what that smaller budget would keep."""
        common = self._common if tokens is None else BottomK[Turn](tokens).merge(self._common)
        return [entry.item for entry in self._with_reserves(common)]

    def summary(self) -> dict[str, int]:
        """How many turns came, and how many were kept, were copies of those, or were left out."""
        kept = self._with_reserves(self._common)
        covered = sum(entry.count for entry in kept)
        return {
            "turns": self._seen,
            "trained_on": len(kept),
            "folded": covered - len(kept),
            "sampled": covered < self._seen,
            "left_out": self._seen - covered,
            "manual_left_out": self._manual - sum(e.count for e in kept if is_manual(e.item)),
        }

    def _with_reserves(self, common: BottomK[Turn]) -> list[Entry[Turn]]:
        entries = dict(common.entries)
        for reserve in self._reserves.values():
            entries |= reserve.entries
        return [entries[rank] for rank in sorted(entries)]


class ConceptCounts:
    """Concepts and characters in the source corpus, by whether people translated the turn."""

    def __init__(self) -> None:
        self.concepts, self.characters = Counter[bool](), Counter[bool]()

    def add(self, turn: Turn, translated: bool) -> None:
        self.concepts[translated] += len(turn.concepts)
        self.characters[translated] += len(turn.text)

    def merge(self, other: Self) -> Self:
        self.concepts.update(other.concepts)
        self.characters.update(other.characters)
        return self


class SourceSample:
    """The `counts` and a `sample` of the tagged turns of the corpus that was ported.

    `manual_ids` are those of the turns that people translated, with their concepts.
    """

    def __init__(
        self, settings: TaggerSettings, manual_ids: Collection[str] = (), share: Share = _ALL
    ) -> None:
        self._manual_ids = frozenset(manual_ids)
        self.counts, self.sample = ConceptCounts(), TurnSample(settings, share, _SOURCE_HEADROOM)

    def add(self, turn: Turn) -> None:
        if turn.tagged:
            self.counts.add(turn, turn.id in self._manual_ids)
            self.sample.add(turn)

    def merge(self, other: Self) -> Self:
        self.counts.merge(other.counts)
        self.sample.merge(other.sample)
        return self


def count_tokens(turn: Turn) -> int:
    return len(words(turn.text, turn.language))


def _hash(turn: Turn, seed: int) -> int:
    """Of all that a tagger learns from a turn."""
    spans = [(concept.name, concept.start, concept.end) for concept in turn.concepts]
    return draw((seed, turn.language, turn.text, spans, turn.intent, turn.tagged), _HASH_BYTES)
