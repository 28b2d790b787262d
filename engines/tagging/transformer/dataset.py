"""What the encoder is shown, and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from math import ceil
from random import Random
from typing import NamedTuple

from sluport.engines.tagging.dataset import Kind, LabelledSequence, to_numbers
from sluport.engines.tagging.transformer.network import Labels
from sluport.engines.tagging.transformer.subwords import Splitter, Subwords

# A label that teaches nothing.
UNKNOWN = -1
_BATCH_SUBWORDS = 384
_SORTED_TOGETHER = 1_024
_EPOCHS, _MIN_SUBWORDS, _MAX_EPOCHS = 4, 100_000, 100
# The source corpus's share of the turns that are not manual, at the start and at the end.
_SOURCE_SHARES = (1.0, 0.3)


class Inside(NamedTuple):
    """The labels of the words of one concept, from the turn's word `first` on."""

    parent: int
    first: int
    labels: list[int]


class EncoderExample(NamedTuple):
    subwords: Subwords
    kind: Kind
    intent: int
    labels: list[int]
    insides: list[Inside]


def examples_of(
    sequences: Iterable[LabelledSequence], labels: Labels, splitter: Splitter, tagged: bool = True
) -> list[EncoderExample]:
    """One for each turn, from sequences in the order of `sequences_of`."""
    intents, outer, parents, inner = ({name: at for at, name in enumerate(n)} for n in labels)
    examples: list[EncoderExample] = []
    # For each depth, where the sequences that are still to come begin.
    firsts: list[Iterator[int]] = [cycle([0])]
    for sequence in sequences:
        first = next(firsts[sequence.depth])
        firsts[sequence.depth + 1 :] = [iter([first + start for _, start, _ in sequence.spans])]
        if sequence.depth == 0:
            numbers = _numbers(sequence, outer) if tagged else [UNKNOWN] * len(sequence.features)
            intent = intents.get(sequence.context or "", UNKNOWN)
            subwords = splitter.split(sequence.features)
            examples.append(EncoderExample(subwords, sequence.kind, intent, numbers, []))
        elif sequence.context in parents:
            inside = Inside(parents[sequence.context], first, _numbers(sequence, inner))
            examples[-1].insides.append(inside)
    return examples


def _numbers(sequence: LabelledSequence, names: dict[str, int]) -> list[int]:
    """The source corpus may have concepts that the target's has not."""
    known = ((names[name], first, last) for name, first, last in sequence.spans if name in names)
    return to_numbers(len(sequence.features), known, len(names))


def schedule(
    examples: Sequence[EncoderExample], epochs: int | None, seed: int
) -> list[list[EncoderExample]]:
    """Batches that move from the source corpus to its translation. Manual turns count twice.

    A source turn teaches much the same as its translation, so a pass takes as many of the two
    together as there are of either. Where two translators gave each turn, that is half of theirs.
    """
    random = Random(seed)
    manual, machine, source = ([each for each in examples if each.kind == kind] for kind in Kind)
    others = max(len(machine) // 2, len(source)) if source else len(machine)
    manual *= 2 if others else 1
    if epochs is None:
        subwords = sum(each.subwords.size for each in (*manual, *max(machine, source, key=len)))
        epochs = max(_EPOCHS, min(ceil(_MIN_SUBWORDS / subwords), _MAX_EPOCHS))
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


def _endless(examples: list[EncoderExample], random: Random) -> Iterator[EncoderExample]:
    while True:
        yield from random.sample(examples, len(examples))


def _batches(examples: list[EncoderExample], random: Random) -> list[list[EncoderExample]]:
    """Shuffled batches of turns of about one length, so that little is padded."""
    shuffled = random.sample(examples, len(examples))
    batches: list[list[EncoderExample]] = []
    for start in range(0, len(shuffled), _SORTED_TOGETHER):
        batches.append([])
        together = shuffled[start : start + _SORTED_TOGETHER]
        for example in sorted(together, key=lambda each: each.subwords.size):
            if len(batches[-1]) * example.subwords.size >= _BATCH_SUBWORDS:
                batches.append([])
            batches[-1].append(example)
    random.shuffle(batches)
    return batches
