"""Choosing the source turns whose translation teaches the most for the words paid."""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from sluport.engines.text import tokens
from sluport.schemas.identity import wording
from sluport.schemas.turn import Turn, count_words

# What a lesson is still worth after each turn that has taught it.
_DECAY = 0.55
_WORTH = {
    "word": 1.0,
    "pair": 0.15,
    "intent": 0.35,
    "concept": 2.0,
    "value": 5.0,
    "before": 1.5,
    "after": 0.7,
}
# How much more a turn is worth when its machine translation has no confidence at all.
_DOUBT = 0.5


@dataclass(frozen=True)
class _Pool:
    """Candidates, and the numbers of the lessons of each, end to end."""

    turns: list[Turn]
    lessons: NDArray[np.int32]
    edges: "array[int]"
    worth: NDArray[np.float64]

    def lessons_of(self, index: int) -> NDArray[np.int32]:
        return self.lessons[self.edges[index] : self.edges[index + 1]]


def select_turns(
    candidates: Iterable[Turn],
    covered: Iterable[Turn],
    words: int,
    confidence: Mapping[str, float] = {},
) -> list[Turn]:
    """The most useful candidates, best first, with at most `words` words in all.

    `covered` are the source turns already translated or sent out. `confidence` is that of each
    candidate's machine translation, by id, where there is a model.
    """
    pool = _gather(candidates, list(covered))
    costs = [count_words(turn.text) for turn in pool.turns]

    def priority(index: int) -> tuple[float, str, int]:
        turn = pool.turns[index]
        gain = float(pool.worth[pool.lessons_of(index)].sum())
        doubt = 1 + _DOUBT * (1 - confidence.get(turn.id, 1.0))
        return -round(gain * doubt / costs[index], 9), turn.id, index

    # Gains only fall, so a turn that still leads once its gain is brought up to date is the best.
    heap = [priority(index) for index in range(len(pool.turns))]
    heapq.heapify(heap)
    chosen = []
    while heap and words > 0:
        index = heapq.heappop(heap)[-1]
        if costs[index] > words:
            continue
        current = priority(index)
        if heap and current > heap[0]:
            heapq.heappush(heap, current)
            continue
        chosen.append(pool.turns[index])
        words -= costs[index]
        pool.worth[pool.lessons_of(index)] *= _DECAY
    return chosen


def _gather(candidates: Iterable[Turn], covered: list[Turn]) -> _Pool:
    covered_ids = {turn.id for turn in covered}
    covered_texts = {wording(turn.text) for turn in covered}
    distinct: dict[str, Turn] = {}
    for turn in candidates:
        key = wording(turn.text)
        if key and turn.id not in covered_ids and key not in covered_texts:
            distinct[key] = min(distinct.get(key, turn), turn, key=lambda t: t.id)

    numbers: defaultdict[tuple[str, ...], int] = defaultdict(count().__next__)
    lessons, edges = array("i"), array("q", [0])
    for turn in (*distinct.values(), *covered):
        lessons.extend(map(numbers.__getitem__, _lessons(turn)))
        edges.append(len(lessons))
    flat = np.frombuffer(lessons, np.int32)
    frequency = np.bincount(flat, minlength=len(numbers))
    taught = np.bincount(flat[edges[len(distinct)] :], minlength=len(numbers))
    kind = np.array([_WORTH[lesson[0]] for lesson in numbers])
    # What occurs once is worth little, since it may never be said again.
    worth = kind * np.log(frequency + 0.2) * _DECAY**taught
    return _Pool(list(distinct.values()), flat, edges, worth)


def _is_word(text: str) -> bool:
    is_code = text.isascii() and any(map(str.isdigit, text))
    return not is_code and any(map(str.isalpha, text))


def _lessons(turn: Turn) -> dict[tuple[str, ...], None]:
    """What translating a turn would teach, each thing once."""
    # A bare number or code, such as "$1000" or "CL221233", is copied.
    if not any(_is_word(part) for part in turn.text.split()):
        return {}
    words = tokens.words(turn.text, turn.language)
    lessons: list[tuple[str, ...]] = [("word", word) for word in words]
    lessons += [("pair", *pair) for pair in pairwise(words)]
    for concept in turn.concepts:
        lessons.append(("concept", concept.name, turn.intent or ""))
        inside = tokens.words(turn.words_of(concept), turn.language)
        lessons += [("value", concept.name, word) for word in inside]
        before = tokens.words(turn.text[: concept.start], turn.language)[-1:]
        after = tokens.words(turn.text[concept.end :], turn.language)[:1]
        lessons += [("before", concept.name, *before), ("after", concept.name, *after)]
    if turn.intent is not None:
        lessons += [("intent", turn.intent, word) for word in words]
    return dict.fromkeys(lessons)
