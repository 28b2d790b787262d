"""What the rest of a turn does to the value of a phrase."""

import re
from collections.abc import Sequence

from sluport.engines.values.atoms import key
from sluport.engines.values.finding.phrases import (
    NUMBERS,
    PART,
    Phrase,
    Reading,
    by_start,
)
from sluport.engines.values.kinds import RELATIVE_KINDS
from sluport.engines.values.placing.hours import runs_backwards
from sluport.engines.values.placing.scene import Scene
from sluport.engines.values.times import Moment, during

_SHORT = r"PT[1-4]H(\d+M)?"
_TYPED = re.compile(r"\d[^\w\s]\d")


def value_among(scene: Scene, unit: Phrase, units: Sequence[Phrase], kind: str) -> str | None:
    """A unit's value as a kind, among the others of its turn."""
    is_range = kind in ("time_range", "datetime_range")
    if _is_broken(scene, unit, units, kind) or (is_range and runs_backwards(unit)):
        return None
    reading = _with_part_of_day(scene, unit, units) if kind == "time" else unit.reading
    return reading.value(kind, scene.reference)


def drop_parts_of_clocks(scene: Scene, units: Sequence[Phrase]) -> None:
    """In "[at seven] on Friday [evening]", the evening is no second time."""
    clocks = {
        concept.name
        for unit in units
        if unit.reading.kind != PART and "time" in unit.reading.meanings
        for concept in scene.touching(unit)
    }
    for part in (unit for unit in units if unit.reading.kind == PART and clocks):
        for concept in scene.touching(part):
            if concept.name in clocks and "/" in (concept.value or ""):
                scene.placed.remove(concept)


def _with_part_of_day(scene: Scene, unit: Phrase, units: Sequence[Phrase]) -> Reading:
    """The half of the day may be said far from the hour: "tonight, wake me at seven"."""
    reading = unit.reading
    clock = reading.meanings["time"][0].clock
    if clock is None or not clock.is_open or len(units) == 1:
        return reading
    parts = [other for other in units if other.reading.kind == PART]
    days = [other for other in units if other.reading.kind == "date"]
    if len(parts) != 1:
        return reading
    part = parts[0]
    said = part.reading.meanings["datetime_range"][0].first
    if len(days) + (said.dates is not None) > 1:
        return reading
    beside = [other for other in units if _are_adjacent(scene, part, other)]
    if any(other.reading.kind in ("time", "time_range") for other in beside if other is not unit):
        return reading
    is_tagged = any(part.touches(p.start, p.end) and p.method.kinds for p in scene.placed)
    if not (said.dates or is_tagged or unit in beside or any(day in beside for day in days)):
        return reading
    if (clock := during(clock, said.part)) is None:
        return reading
    return reading.meaning({"time": [Moment(clock=clock)]})


def _are_adjacent(scene: Scene, one: Phrase, other: Phrase) -> bool:
    left, right = sorted((one, other), key=by_start)
    return one is not other and not scene.text[left.end : right.start].strip(" ,")


def _is_broken(scene: Scene, unit: Phrase, units: Sequence[Phrase], read_as: str) -> bool:
    """Whether it is what is left of a phrase with no value: "7:75", "31 February"."""
    kind, is_clock = unit.reading.kind, read_as == "time"
    if read_as not in RELATIVE_KINDS:
        return False
    for other in units:
        if other is not unit and not NUMBERS.isdisjoint(other.reading.meanings):
            left, right = sorted((unit, other), key=by_start)
            gap = scene.text[left.end : right.start]
            is_typed = _TYPED.fullmatch(scene.text, left.end - 1, right.start + 1) is not None
            is_month = kind == "date_range" and not unit.ends
            is_beside = gap.isspace() and (is_month or (is_clock and other is right))
            if is_typed or (is_beside and other.reading.evidence):
                return True
    if "time" in read_as and may_be_length(scene, unit.reading, unit.start, unit.end):
        return True
    return is_clock and (dangles(scene, unit.reading, unit.end) or _counts(scene, unit, units))


def may_be_length(scene: Scene, reading: Reading, start: int, end: int) -> bool:
    """Whether a small hour has no "at" to tell it from a length: "une réunion de 2h"."""
    if "duration" not in reading.meanings:
        return False
    if not re.fullmatch(_SHORT, reading.value("duration", None) or ""):
        return False
    # On its own it is an answer, and the question has said which of the two.
    return any(map(str.isalpha, scene.text[:start] + scene.text[end:]))


def _counts(scene: Scene, unit: Phrase, units: Sequence[Phrase]) -> bool:
    """Whether a number is no hour, as the turn plainly has another: "for 4 people at 5 am"."""
    if unit.reading.evidence and unit.reading.kind not in NUMBERS:
        return False
    word = scene.next_word(unit.end)
    has_noun = bool(word) and not scene.finders[0].knows(word)
    lead = key(scene.text[unit.start : unit.core_start])
    is_count = has_noun or lead in unit.reading.rules.grammar.expand("$for")
    return is_count and any(u.reading.kind == "time" and u.reading.evidence for u in units)


def dangles(scene: Scene, reading: Reading, end: int) -> bool:
    """Whether "alle sette" is followed by "meno" and something unknown."""
    return scene.next_word(end) in reading.rules.grammar.expand("$less_minutes")
