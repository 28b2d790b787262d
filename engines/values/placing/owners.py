"""The phrases, or pieces of them, that get one value each, and the concepts on them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finding.phrases import NUMBERS, PART, POINTS, Evidence, Phrase
from sluport.engines.values.methods import Method
from sluport.engines.values.placing.scene import Placed, Scene, reads

# Words that a tagger may take in at a concept's edge, and that change no value.
_IDLE = "$the|$of|$on|$at|$for|$and|$from|$to|$about|$exactly"


def units_of(scene: Scene, phrase: Phrase) -> Sequence[Phrase]:
    """The phrase, or else its pieces if concepts take them one by one."""
    if not phrase.pieces:
        return (phrase,)
    reading, touching = phrase.reading, scene.touching(phrase)
    lengths = [piece for piece in phrase.pieces if piece.reading.kind == "duration"]
    if any(each.covers(phrase) and _takes_whole(scene, each.method, phrase) for each in touching):
        return (phrase,)
    if lengths and reading.kind in ("date", "datetime"):
        # "Three days after Easter" is one day, unless the tagger sets the length apart.
        length = lengths[0]
        is_unit = not length.reading.evidence and length.start == length.first
        is_apart = is_unit or len({each.name for each in touching}) > 1
        return phrase.pieces if is_apart else (phrase,)
    names = {each.name for each in touching if each.method.kinds}
    names = names or {(scene.claimant(phrase) or ("",))[0]}
    wanted = scene.methods[names.pop()].kinds if len(names) == 1 else ()
    return (phrase,) if "datetime" in (reading.kind_for(wanted) or "") else phrase.pieces


def _takes_whole(scene: Scene, method: Method, phrase: Phrase) -> bool:
    """A `time` reads "today at seven", but would lose the day."""
    kind = phrase.reading.kind_for(method.kinds)
    is_day_lost = kind == "time" and any(p.reading.kind == "date" for p in phrase.pieces)
    return kind is not None and not (is_day_lost and scene.methods.claimant("date"))


def owners_of(
    scene: Scene, phrases: Sequence[Phrase], units: Sequence[Phrase]
) -> dict[int, list[Placed]]:
    """By each unit's start, the concepts on it. One that spans several is cut up."""
    owners: dict[int, list[Placed]] = {}
    for concept in list(scene.placed):
        touched = [unit for unit in units if unit.touches(concept.start, concept.end)]
        if concept.holds or not touched:
            continue
        if (
            concept.method.kinds
            and not concept.counts
            and not _fit(scene, concept, touched, phrases)
        ):
            concept.holds = True
            if any(unit.first < concept.start or concept.end < unit.last for unit in touched):
                concept.settle(None)
            for unit in touched:
                owners.setdefault(unit.start, []).append(concept)
            continue
        for part, unit in _cut(scene, concept, touched):
            owners.setdefault(unit.start, []).append(part)
    return owners


def _fit(scene: Scene, concept: Placed, units: Sequence[Phrase], phrases: Sequence[Phrase]) -> bool:
    """Takes stray words off a concept's edges. False if it holds any that may bear on its
    value, as "every Friday" and "before 7:30" do."""
    grammar = units[0].reading.rules.grammar
    last = words_of(scene.text[concept.start : concept.end])[-1:]
    is_length = any(unit.reading.kind == "duration" for unit in units)
    # "[An hour before] the meeting" does not count from now.
    if is_length and scene.next_word(concept.end) and grammar.expand("$before|$after") & {*last}:
        concept.settle(None)
        return False
    # Cutting it up must leave values, and is no way to read "twelve noon".
    for left, right in pairwise(units):
        if (
            left.reading.kind == right.reading.kind
            and not scene.text[left.end : right.start].strip()
        ):
            return False
    if len(units) > 1 and not all(u.reading.evidence or reads(concept.method, u) for u in units):
        return False
    wholes = [p for p in phrases if p.start < concept.end and concept.start < p.end]
    edges = [concept.start, *(at for p in wholes for at in (p.start, p.end)), concept.end]
    gaps = [scene.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    # "31 February" is a number and a month, and "Monday and Friday" two days.
    is_clock = {p.reading.kind for p in wholes} == {"time", PART} and len(wholes) == 2
    if (
        len(wholes) > 1
        and not is_clock
        and not (
            all(map(str.strip, gaps[1:-1]))
            and all(p.reading.evidence and p.reading.kind not in NUMBERS for p in wholes)
        )
    ):
        return False
    others = [word for gap in gaps for word in words_of(gap) if word not in grammar.expand(_IDLE)]
    if not others:
        return True
    if (
        grammar.expand("$a").issuperset(others)
        and gaps[-1].strip()
        and scene.next_word(concept.end)
    ):
        # "Alle [6 e una] alle 7" sets two alarms.
        concept.end = wholes[-1].core_end
        return True
    is_whole = all(u.reading.has_number and u.reading.evidence is Evidence.SURE for u in units)
    if not is_whole or len(wholes) > 1 or any(map(scene.finders[0].knows, others)):
        return False
    if not grammar.expand("$every").isdisjoint(others):
        return False
    if wholes[0].reading.kind not in (*POINTS, "datetime"):
        return False
    concept.start = wholes[0].core_start if gaps[0].strip() else concept.start
    concept.end = wholes[0].core_end if gaps[-1].strip() else concept.end
    return True


def _cut(scene: Scene, concept: Placed, units: Sequence[Phrase]) -> Iterator[tuple[Placed, Phrase]]:
    """The concept on each unit. A clock time keeps its part of the day."""
    if len(units) == 1:
        yield concept, units[0]
        return
    scene.placed.remove(concept)
    groups = [[units[0]]]
    for left, right in pairwise(units):
        kinds = {left.reading.kind, right.reading.kind}
        is_one = PART in kinds and not kinds.isdisjoint(("time", "time_range"))
        if is_one and len(groups[-1]) == 1:
            groups[-1].append(right)
        else:
            groups.append([right])
    for group in groups:
        start = concept.start if group is groups[0] else group[0].core_start
        end = concept.end if group is groups[-1] else group[-1].core_end
        part = Placed(concept.name, start, end, concept.method, concept.confidence)
        part.origins = concept.origins
        scene.placed.append(part)
        yield part, min(group, key=lambda unit: unit.reading.kind == PART)
