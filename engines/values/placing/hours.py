"""Two hours that the grammar reads as a range, and that in a turn are seldom one."""

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finding.phrases import Phrase
from sluport.engines.values.placing.scene import Scene
from sluport.engines.values.quantities import HOUR

# "8 to 6" is a day's work where clocks count twelve hours. Anything longer is likelier a move.
_WORKING_DAY, _EVENING = 10 * HOUR, 20


def runs_backwards(unit: Phrase) -> bool:
    """Whether its end is in the evening only so as to follow its start: "move it from 9 to 8"."""
    meanings = unit.reading.meanings
    stretches = meanings.get("time_range") or meanings.get("datetime_range")
    if not stretches:
        return False
    start, end = stretches[0]
    first, last = start.clock, end.clock
    if not (first and last and last.certain) or last.by_24 or end.part or end.dates:
        return False
    twelve_hours = unit.reading.rules.grammar.twelve_hours
    if not first.is_open:
        return bool(first.by_24 and last.hour >= _EVENING and not twelve_hours)
    length: int = last.seconds - first.seconds
    return length > _WORKING_DAY if twelve_hours else length >= _WORKING_DAY


def begins_with_count(scene: Scene, unit: Phrase) -> bool:
    """Whether nothing opens the range, and its "to" is an "at" too: "siamo in 3 alle 8"."""
    first, expand = unit.ends[0], unit.reading.rules.grammar.expand
    link = scene.next_word(first.last)
    is_lead = link in expand("$to") and link in expand("$at")
    before = words_of(scene.text[: first.first])[-1:]
    is_opened = not expand("$from|$between|$at").isdisjoint(before)
    return is_lead and first.reading.is_bare and not is_opened
