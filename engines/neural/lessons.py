"""What the encoder is shown, and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from math import ceil
from random import Random
from typing import NamedTuple

from sluport.engines.neural.network import Labels
from sluport.engines.neural.pieces import Pieces, Splitter
from sluport.engines.tagging.chain import to_numbers
from sluport.engines.tagging.examples import Frame, Kind

# A label that teaches nothing.
UNKNOWN = -1
_BATCH_PIECES = 384
_SORTED_TOGETHER = 1_024
_EPOCHS, _MIN_PIECES, _MAX_EPOCHS = 4, 100_000, 100
# The source corpus's share of the turns that are not manual, at the start and at the end.
_SOURCE_SHARES = (1.0, 0.3)


class Inside(NamedTuple):
    """The labels of the words of one concept, from the turn's word `first` on."""

    parent: int
    first: int
    labels: list[int]


class Lesson(NamedTuple):
    pieces: Pieces
    kind: Kind
    intent: int
    labels: list[int]
    insides: list[Inside]


def lessons_of(
    frames: Iterable[Frame], labels: Labels, splitter: Splitter, tagged: bool = True
) -> list[Lesson]:
    """One for each turn, from frames in the order of `frames_of`."""
    intents, outer, parents, inner = ({name: at for at, name in enumerate(n)} for n in labels)
    lessons: list[Lesson] = []
    # For each depth, where the frames that are still to come begin.
    firsts: list[Iterator[int]] = [cycle([0])]
    for frame in frames:
        first = next(firsts[frame.depth])
        firsts[frame.depth + 1 :] = [iter([first + start for _, start, _ in frame.spans])]
        if frame.depth == 0:
            numbers = _numbers(frame, outer) if tagged else [UNKNOWN] * len(frame.cells)
            intent = intents.get(frame.context or "", UNKNOWN)
            lessons.append(Lesson(splitter.split(frame.cells), frame.kind, intent, numbers, []))
        elif frame.context in parents:
            inside = Inside(parents[frame.context], first, _numbers(frame, inner))
            lessons[-1].insides.append(inside)
    return lessons


def _numbers(frame: Frame, names: dict[str, int]) -> list[int]:
    """The source corpus may have concepts that the target's has not."""
    known = ((names[name], first, last) for name, first, last in frame.spans if name in names)
    return to_numbers(len(frame.cells), known, len(names))


def schedule(lessons: Sequence[Lesson], epochs: int | None, seed: int) -> list[list[Lesson]]:
    """Batches that move from the source corpus to its translation. Manual turns count twice.

    A source turn teaches much the same as its translation, so a pass takes as many of the two
    together as there are of either.
    """
    random = Random(seed)
    manual, machine, source = ([each for each in lessons if each.kind == kind] for kind in Kind)
    others = max(len(machine), len(source))
    manual *= 2 if others else 1
    if epochs is None:
        pieces = sum(lesson.pieces.size for lesson in (*manual, *max(machine, source, key=len)))
        epochs = max(_EPOCHS, min(ceil(_MIN_PIECES / pieces), _MAX_EPOCHS))
    from_machine, from_source = (
        _endless(machine or source, random),
        _endless(source or machine, random),
    )
    batches = []
    for epoch in range(epochs):
        early, late = _SOURCE_SHARES
        count = round(others * (early + (late - early) * (epoch + 0.5) / epochs))
        shown = [*manual, *islice(from_source, count), *islice(from_machine, others - count)]
        batches += _batches(shown, random)
    return batches


def _endless(lessons: list[Lesson], random: Random) -> Iterator[Lesson]:
    while True:
        yield from random.sample(lessons, len(lessons))


def _batches(lessons: list[Lesson], random: Random) -> list[list[Lesson]]:
    """Shuffled batches of turns of about one length, so that little is padded."""
    shuffled = random.sample(lessons, len(lessons))
    batches: list[list[Lesson]] = []
    for start in range(0, len(shuffled), _SORTED_TOGETHER):
        batches.append([])
        for lesson in sorted(
            shuffled[start : start + _SORTED_TOGETHER], key=lambda x: x.pieces.size
        ):
            if len(batches[-1]) * lesson.pieces.size >= _BATCH_PIECES:
                batches.append([])
            batches[-1].append(lesson)
    random.shuffle(batches)
    return batches
