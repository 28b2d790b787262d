"""Turns as labelled rows of tokens: whole turns, and the insides of concepts that hold others."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from random import Random
from typing import NamedTuple

from sluport.engines.tagging.reading import Reader
from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.text.spans import token_spans
from sluport.schemas.turn import Turn, depths

# Past so many concept names, training no longer weighs each of them against every other.
MANY_NAMES = 128
# So many turns are shown without their surface features, which must help and never be needed.
_SURFACE_DROPOUT = 0.3
# A manual turn is repeated once more for so many of a machine's, with this share of new phrases.
_MACHINE_PER_REPEAT, _MOST_REPEATS, _SWAPPED = 7, 3, 0.5
# From so many to a manual one, machines' turns get new phrases, with this share of the source's.
_MACHINE_ALONE, _KEPT = 200, 0.4

Phrase = tuple[TokenFeatures, ...]


class Kind(IntEnum):
    """What wrote a text: a person, the translator, or a person in the source language."""

    MANUAL = 0
    MACHINE = 1
    SOURCE = 2


class LabelledSequence(NamedTuple):
    """Tokens, the intent or concept that they stand in, and the concepts directly within."""

    features: list[TokenFeatures]
    context: str | None
    spans: list[tuple[str, int, int]]
    kind: Kind
    depth: int


class Example(NamedTuple):
    features: list[TokenFeatures]
    context: int | None
    labels: list[int]
    kind: Kind


@dataclass(frozen=True)
class Dataset:
    names: list[str]
    contexts: list[str]
    rows: list[Example]

    def by_length(self) -> list[list[Example]]:
        groups = defaultdict(list)
        for example in self.rows:
            groups[len(example.features)].append(example)
        return list(groups.values())


def is_manual(turn: Turn) -> bool:
    return turn.origin != "machine"


def to_numbers(length: int, spans: Iterable[tuple[int, int, int]], names: int) -> list[int]:
    """The label of each token, as `forward_backward` numbers them."""
    labels = [0] * length
    for name, first, last in spans:
        labels[first:last] = [1 + name] + [1 + names + name] * (last - first - 1)
    return labels


def sequences_of(
    turns: Sequence[Turn], reader: Reader, seed: int, kind: Kind = Kind.MANUAL
) -> Iterator[LabelledSequence]:
    """Each turn's sequence, at depth 0, and then one for each of its concepts."""
    random = Random(seed)
    shared: dict[TokenFeatures, TokenFeatures] = {}
    for turn in turns:
        tokens, features = reader.read_turn(turn)
        if random.random() < _SURFACE_DROPOUT:
            features = [(word, "", "", listed) for word, _, _, listed in features]
        if random.random() < _SURFACE_DROPOUT:
            features = [(*token[:3], "") for token in features]
        features = [shared.setdefault(token, token) for token in features]
        maker = kind if is_manual(turn) else Kind.MACHINE
        sequences = [LabelledSequence(features, turn.intent, [], maker, 0)]
        enclosing = [(sequences[0], 0)]
        placed = zip(token_spans(tokens, turn.concepts), depths(turn.concepts), strict=True)
        for concept, ((first, last), depth) in zip(turn.concepts, placed, strict=True):
            if first < last:
                del enclosing[depth + 1 :]
                parent, start = enclosing[-1]
                parent.spans.append((concept.name, first - start, last - start))
                inside = features[first:last]
                sequences.append(LabelledSequence(inside, concept.name, [], maker, depth + 1))
                enclosing.append((sequences[-1], first))
        if features:
            yield from sequences


def _phrases(sequences: Iterable[LabelledSequence]) -> dict[tuple[str, str | None], list[Phrase]]:
    """The distinct ones, by their concept's name and its context."""
    found: defaultdict[tuple[str, str | None], dict[Phrase, None]] = defaultdict(dict)
    for features, context, spans, *_ in sequences:
        for name, first, last in spans:
            found[name, context][tuple(features[first:last])] = None
    return {key: list(phrases) for key, phrases in found.items()}


def _refilled(
    sequence: LabelledSequence, choose: Callable[[tuple[str, str | None]], Phrase | None]
) -> LabelledSequence:
    """With other words in each concept for whose name and context `choose` gives some."""
    features, spans, at = [], [], 0
    for name, first, last in sequence.spans:
        features += sequence.features[at:first]
        phrase = choose((name, sequence.context)) or sequence.features[first:last]
        spans.append((name, len(features), len(features) + len(phrase)))
        features += phrase
        at = last
    return sequence._replace(features=features + sequence.features[at:], spans=spans)


def _repeats(sequences: Sequence[LabelledSequence]) -> Iterator[LabelledSequence]:
    """Beside other kinds of text, manual turns come again. Where machines have written far more,
    they also come with other turns' words in their concepts, which teaches people's contexts.

    Where people have written next to nothing, machines' turns come so too, also with the source's
    own words: users keep many a name and a loan that a machine translates.
    """
    manual, machine, source = ([each for each in sequences if each.kind == kind] for kind in Kind)
    if len(manual) == len(sequences):
        return
    yield from manual
    rounds = min(len(machine) // (len(manual) or 1) // _MACHINE_PER_REPEAT, _MOST_REPEATS)
    own = _phrases(each for each in sequences if each.kind != Kind.SOURCE)
    theirs, random = _phrases(source), Random(0)

    def sometimes(key: tuple[str, str | None]) -> Phrase | None:
        phrase = random.choice(own[key])
        return phrase if random.random() < _SWAPPED else None

    def of_either(key: tuple[str, str | None]) -> Phrase:
        return random.choice((random.random() < _KEPT and theirs.get(key)) or own[key])

    yield from (_refilled(each, sometimes) for each in manual * rounds)
    if len(machine) > _MACHINE_ALONE * len(manual):
        yield from (_refilled(each, of_either) for each in [m for m in machine if m.spans][::2])


def to_dataset(sequences: Sequence[LabelledSequence], contexts: Collection[str]) -> Dataset:
    """Labels and contexts as numbers."""
    names = sorted({name for s in sequences if s.kind != Kind.SOURCE for name, _, _ in s.spans})
    name_numbers = {name: at for at, name in enumerate(names)}
    context_numbers: dict[str | None, int] = {name: at for at, name in enumerate(contexts)}
    rows = []
    for sequence in (*sequences, *_repeats(sequences)):
        if any(name not in name_numbers for name, _, _ in sequence.spans):
            continue
        spans = ((name_numbers[name], first, last) for name, first, last in sequence.spans)
        labels = to_numbers(len(sequence.features), spans, len(names))
        context = context_numbers.get(sequence.context)
        rows.append(Example(sequence.features, context, labels, sequence.kind))
    return Dataset(names, list(contexts), rows)
