"""Giving a unit to one concept, or the ends of a range to two, with their values."""

from collections.abc import Sequence

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finding.phrases import (
    END_KINDS,
    NUMBERS,
    PART,
    Evidence,
    Phrase,
)
from sluport.engines.values.placing.hours import begins_with_count, runs_backwards
from sluport.engines.values.placing.neighbours import value_among
from sluport.engines.values.placing.scene import Placed, Scene, reads


def settle(
    scene: Scene, unit: Phrase, owners: dict[int, list[Placed]], units: Sequence[Phrase]
) -> None:
    concepts = [each for each in owners.get(unit.start, ()) if each in scene.placed]
    if any(each.holds for each in concepts):
        for each in concepts:
            if not each.holds:
                each.settle(None)
        return
    if not concepts and any(unit.touches(each.start, each.end) for each in scene.placed):
        return
    readers = [each for each in concepts if reads(each.method, unit)]
    if unit.ends and scene.claimant(unit):
        # A `time` may read "next week", but "3 to 9 May" is for the concept that reads days.
        readers = [each for each in readers if _takes_ends(scene, unit, [each])] or (
            [] if scene.methods.claimant(unit.ends[0].reading.kind) else readers
        )
    if not readers and _are_components(scene, unit, concepts):
        return
    if not readers and (claimant := scene.claimant(unit)) and _is_plain(scene, unit, concepts):
        name, share = claimant
        start = min([unit.core_start, *(each.start for each in concepts)])
        end = max([unit.core_end, *(each.end for each in concepts)])
        readers = [Placed(name, start, end, scene.methods[name], share)]
        scene.placed += readers
        concepts += readers
    if not readers:
        for each in concepts:
            if not each.covers(unit):
                each.settle(None)
        return
    is_whole = all(sum(end.touches(r.start, r.end) for end in unit.ends) != 1 for r in readers)
    owner = max(readers, key=lambda each: each.end - each.start)
    kind = unit.reading.kind_for(owner.method.kinds)
    if kind is None or (unit.ends and not is_whole and _takes_ends(scene, unit, readers)):
        _settle_ends(scene, unit, concepts, readers, owner)
        return
    _take(scene, owner, unit, concepts, kind)
    owner.settle(value_among(scene, unit, units, kind))


def _takes_ends(scene: Scene, unit: Phrase, readers: Sequence[Placed]) -> bool:
    """Whether the phrase is a range to these concepts, and they read its ends."""
    kind = unit.ends[0].reading.kind
    return all(kind in each.method.kinds for each in readers)


def _are_components(scene: Scene, unit: Phrase, concepts: Sequence[Placed]) -> bool:
    """Whether their own words give their values: a timer's in "in [ten minutes]", and an
    arrival's in "the weekend of [the 5th]"."""
    own = ("duration", END_KINDS.get(unit.reading.kind))
    return bool(concepts) and all(c.method.kinds and c.method.kinds[0] in own for c in concepts)


def _is_plain(scene: Scene, unit: Phrase, concepts: Sequence[Placed]) -> bool:
    """Whether the words are a value, though the tagger does not say so."""
    evidence = unit.reading.evidence
    before = words_of(scene.text[: unit.core_start])[-1:]
    if not unit.reading.rules.grammar.expand("$every").isdisjoint(before):
        return False
    if unit.reading.is_bare and unit.reading.kind not in NUMBERS:
        # "From zero to five" may be of anything.
        if unit.ends and not concepts:
            return False
        # "À deux lits" and "from two to four guests" are no times, as "alle sette" is.
        is_vague = unit.ends or (scene.lead(unit) == 1 and evidence is not Evidence.SURE)
        word = scene.next_word(unit.end)
        if is_vague and word and not scene.finders[0].knows(word):
            return False
    if unit.reading.kind == PART and not concepts:
        # "Good morning", "per night"; but "tonight".
        return unit.reading.meanings["datetime_range"][0].first.dates is not None
    return evidence is not Evidence.WEAK


def _take(scene: Scene, owner: Placed, unit: Phrase, concepts: Sequence[Placed], kind: str) -> None:
    """Widens the concept over the phrase, unless it lacks only such words as "next", which
    corpora tag or leave out as they please."""
    others = [each for each in concepts if each is not owner]
    if not others:
        if owner.start <= unit.first and unit.last <= owner.end:
            return
        alone = unit.reading.rules.read(scene.text[owner.start : owner.end], kind)
        if alone is not None and alone == unit.reading.value(kind, None):
            return
    owner.start = min([owner.start, unit.core_start, *(each.start for each in others)])
    owner.end = max([owner.end, unit.core_end, *(each.end for each in others)])
    scene.absorb(owner, others)


def _settle_ends(
    scene: Scene, unit: Phrase, concepts: Sequence[Placed], readers: Sequence[Placed], owner: Placed
) -> None:
    """A concept for each end of a range, which takes what it leaves unsaid from the other."""
    kind = unit.ends[0].reading.kind
    both = _ends_of(unit.reading.value(f"{kind}_range", scene.reference))
    if kind == "time" and begins_with_count(scene, unit):
        both = None, unit.ends[1].reading.value(kind, scene.reference)
    elif kind == "time" and runs_backwards(unit):
        both = [end.reading.value(kind, scene.reference) for end in unit.ends]
    for each in concepts:
        scene.placed.remove(each)
    claimant = scene.claimant(unit)
    for end, value in zip(unit.ends, both, strict=True):
        own = [each for each in readers if end.touches(each.start, each.end)]
        if not own and not (claimant and claimant[0] == owner.name):
            continue
        like = own[0] if own else owner
        placed = Placed(like.name, end.core_start, end.core_end, like.method, like.confidence)
        placed.origins = tuple(at for each in own for at in each.origins)
        if len(own) == 1 and sum(e.touches(like.start, like.end) for e in unit.ends) == 1:
            placed.start, placed.end = min(placed.start, like.start), max(placed.end, like.end)
        placed.settle(value if like.method.joins else end.reading.value(kind, scene.reference))
        scene.placed.append(placed)


def _ends_of(value: str | None) -> Sequence[str | None]:
    if value is None or value.count("/") != 1:
        return None, None
    first, last = value.split("/")
    # With no reference time, "3 to 9 May" leaves its first month unsaid.
    if first.startswith("XXXX-XX-") and len(first) == len(last) and first[-2:] <= last[-2:]:
        return last[:-2] + first[-2:], last
    return first, last
