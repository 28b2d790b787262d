"""A tagger's concepts, fitted to the phrases that the grammar found in the same turn.

The tagger says which concept some words are, and the grammar how far they run. A value is read
from the whole phrase that a concept lies in, or is absent.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sluport.engines.values.finding.finder import Found
from sluport.engines.values.finding.phrases import NUMBERS, PART
from sluport.engines.values.placing.amounts import share_currencies
from sluport.engines.values.placing.boundaries import free_phrases
from sluport.engines.values.placing.neighbours import dangles, drop_parts_of_clocks, may_be_length
from sluport.engines.values.placing.owners import owners_of, units_of
from sluport.engines.values.placing.scene import Placed, Scene
from sluport.engines.values.placing.settling import settle


def place(scene: Scene) -> list[Placed]:
    """The concepts, widened, joined, renamed or added to, in `outer_first` order."""
    given = scene.placed
    parents = [each for each, following in pairwise(given) if following.start < each.end]
    scene.placed = [each for each in given if each not in parents]
    phrases = free_phrases(scene)
    units = [unit for phrase in phrases for unit in units_of(scene, phrase)]
    owners = owners_of(scene, phrases, units)
    for unit in units:
        settle(scene, unit, owners, units)
    drop_parts_of_clocks(scene, units)
    share_currencies(scene, units)
    if parents:
        scene.placed = [*parents, *_within(scene, parents)]
    return sorted(scene.placed, key=lambda each: (each.start, -each.end))


def agree(scene: Scene, found: Sequence[tuple[int, Found]]) -> bool:
    """Settles the concepts if they are the phrases just as they stand, as they mostly are.

    It gives what `place` would, in a third of the time.
    """
    units = [(offset, each) for offset, (phrases, _, _) in found for each in phrases]
    has_part = any(unit.reading.kind == PART for _, unit in units)
    values = []
    for offset, (start, end, core_start, core_end, first, last, reading, pieces, ends) in units:
        left, right = offset + core_start, offset + core_end
        met = [each for each in scene.placed if each.start < right and left < each.end]
        is_number = not NUMBERS.isdisjoint(reading.meanings)
        if pieces or ends or len(met) > 1 or (is_number and len(units) > len(found)):
            return False
        is_idle = not reading.evidence or (reading.kind in NUMBERS and not scene.methods.asked)
        if not met or not met[0].method.kinds:
            if not is_idle or (met and (met[0].start > left or met[0].end < right)):
                return False
            continue
        [concept] = met
        method = concept.method
        kind = reading.kind_for(method.kinds)
        is_vague = not reading.evidence or reading.kind in NUMBERS
        if (
            kind is None
            or not start <= concept.start - offset <= first
            or not last <= concept.end - offset <= end
            or (kind == "time" and (has_part or dangles(scene, reading, offset + end)))
            or ("time" in kind and may_be_length(scene, reading, offset + start, offset + end))
            or (kind == "time" and is_vague and len(units) > 1)
            or method.partial
            or concept.counts
            or scene.listed(concept.name, scene.text[concept.start : concept.end])
        ):
            return False
        values.append((concept, reading.value(kind, scene.reference)))
    for concept, value in values:
        concept.settle(value)
    return True


def _within(scene: Scene, parents: Sequence[Placed]) -> Iterator[Placed]:
    """No concept grows out of those that enclose it, or over one."""
    concepts = scene.concepts
    for each in scene.placed:
        met = (p for p in parents if p.start < each.end and each.start < p.end)
        if all(p.start <= each.start and each.end <= p.end for p in met):
            yield each
            continue
        for at in each.origins:
            name, start, end = concepts[at].name, concepts[at].start, concepts[at].end
            value = each.value if name == each.name else None
            method, confidence = scene.methods[name], concepts[at].confidence
            yield Placed(name, start, end, method, confidence, value, each.settled, (at,))
