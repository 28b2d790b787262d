"""A span as a phrase: its likeliest kind, its core, and how plainly it is a value."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sluport.engines.text.tokens import is_unspaced
from sluport.engines.values.actions import UNLIKELY
from sluport.engines.values.finding.lexicon import GOALS, NUMBER
from sluport.engines.values.finding.phrases import (
    END_KINDS,
    NUMBERS,
    PART,
    Evidence,
    Phrase,
    Reading,
)
from sluport.engines.values.finding.rows import Row, Span
from sluport.engines.values.quantities import Duration
from sluport.engines.values.times import Stretch

_ORDER = {kind: at for at, kind in enumerate(GOALS)}
# "Mar" and "sun" are other words more often than not.
_ABBREVIATION = 3
_UNITS = frozenset({"unit", "cycle", "measure", "length"})


def phrase_of(row: Row, span: Span, inside: Sequence[Span] = (), kind: str = "") -> Phrase:
    readings = span.readings
    if not kind:
        kind = min(readings, key=lambda kind: (readings[kind][0] >= UNLIKELY, _ORDER[kind]))
    meanings = {each: found for each, (_, found) in readings.items()}
    alike = row.alike[span.first, span.last]
    core = span
    for other in alike:
        if span.start <= other.start and other.end <= span.end and not _cuts_word(row, other):
            is_same = kind in other.readings and other.readings[kind][1] == meanings[kind]
            if is_same and other.end - other.start < core.end - core.start:
                core = other
    evidence = _evidence(row, span, core, kind)
    is_bare = all(
        row.roles[at] == NUMBER or not (row.roles[at] or _is_sign(row, at))
        for at in range(core.start, core.end)
    )
    has_number = NUMBER in row.roles[core.start : core.end]
    ends: tuple[Phrase, ...] = ()
    if is_part(span.meaning("datetime_range")):
        kind = PART
    elif end_kind := END_KINDS.get(kind):
        ends = tuple(phrase_of(row, end, kind=end_kind) for end in ends_of(span, inside, end_kind))
    return Phrase(
        *row.offsets(span.start, span.end),
        *row.offsets(core.start, core.end),
        *row.offsets(span.first, span.last),
        Reading(row.rules, kind, meanings, evidence, has_number, is_bare),
        ends=ends,
    )


def _evidence(row: Row, span: Span, core: Span, kind: str) -> Evidence:
    atoms = row.atoms
    roles = [role for role in row.roles[core.start : core.end] if role]
    hard = [atom.text for atom in atoms[core.start : core.end] if not atom.soft]
    if kind in NUMBERS:
        return Evidence.WEAK if "".join(hard) in row.words.articles else Evidence.LIKELY
    if span.readings[kind][0] >= UNLIKELY and (len(hard) == 1 or NUMBER not in roles):
        return Evidence.WEAK
    # "Która godzina" asks for no hour, and "północ" is also the north.
    is_unit = kind == "duration" and _UNITS.issuperset(roles) and len(roles) == 1
    if (is_unit or roles == ["noon"]) and span.start == span.first:
        return Evidence.WEAK
    if is_unit:
        return Evidence.LIKELY if span.start < core.start else Evidence.WEAK
    # "Now" is both a date and a time, and mostly neither.
    if getattr(span.meaning("datetime"), "after", None) == Duration():
        return Evidence.WEAK
    if roles.count(NUMBER) < len(roles):
        word = "".join(hard)
        if len(hard) > 1 and not row.lexicon.is_word(word):
            return Evidence.SURE
        is_long = len(word) > _ABBREVIATION or (len(word) > 1 and is_unspaced(word))
        return Evidence.LIKELY if is_long and "month" not in roles else Evidence.WEAK
    lead = "".join(atom.text for atom in atoms[span.start : core.first] if not atom.soft)
    if len(hard) > 1:
        is_number = any("number" in other.readings for other in row.alike[core[2:4]])
        is_typed = any(not word.isalnum() for word in hard)
        if (lead and (kind != "date" or not is_number or is_typed)) or (is_typed and not is_number):
            is_fraction = is_number and lead in row.words.vague_leads and kind != "date"
            return Evidence.WEAK if is_fraction else Evidence.SURE
    is_led = bool(lead) and lead not in row.words.vague_leads
    return Evidence.LIKELY if is_led and kind == "time" else Evidence.WEAK


def _is_sign(row: Row, at: int) -> bool:
    """A hyphen between words is part of their spelling."""
    atom = row.atoms[at]
    return not (atom.soft or atom.text.isalpha())


def _cuts_word(row: Row, span: Span) -> bool:
    """As the "8" of "8th" would."""
    end = row.atoms[span.end - 1].end
    joint = row.text[end - 1 : end + 1]
    return len(joint) > 1 and joint.isalnum() and not any(map(is_unspaced, joint))


def ends_of(span: Span, inside: Iterable[Span], kind: str) -> tuple[Span, ...]:
    """The two spans of a kind that leave least between them."""
    fitting = [
        s for s in inside if kind in s.readings and s.last - s.first < span.last - span.first
    ]
    lefts = [s for s in fitting if s.first == span.first]
    rights = [s for s in fitting if s.last == span.last]
    pairs: Iterator[tuple[Span, ...]] = (
        (left, right) for left in lefts for right in rights if left.end < right.start
    )
    return min(pairs, key=lambda p: (p[1].first - p[0].last, p[1].start - p[0].end), default=())


def is_part(meaning: Any) -> bool:
    """Whether it is all of a part of the day."""
    if not isinstance(meaning, Stretch) or not (part := meaning.first.part):
        return False
    ends = meaning.first.clock, meaning.last.clock
    return [clock and (clock.hour, clock.offset) for clock in ends] == [
        (part.start, 0),
        (part.end, 0),
    ]
