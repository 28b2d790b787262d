"""Dates that count from another day than today: "from 10 May", and then "until the 15th"."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from sluport.engines.understanding.model import Model
from sluport.engines.values.atoms import key
from sluport.engines.values.methods import is_day
from sluport.schemas.turn import Concept

_DAY_ALONE, _YEARLESS = "XXXX-XX-", "XXXX-"
_YEAR, _MONTH = len("2027"), len("2027-05")
_DATED = ("date", "date_range")


def anchored(
    model: Model,
    text: str,
    concepts: tuple[Concept, ...],
    state: Mapping[str, Any] | None,
    ranges: Collection[str],
    is_answer: bool,
) -> tuple[Concept, ...]:
    """Each date in the light of the turn's date before it or, failing that, of the state's."""
    days = [at for at, each in enumerate(concepts) if each.value and is_day(each.value)]
    if len(days) < (1 if state else 2):
        return concepts
    anchor = min(_days_in(state.get("slots")), default=None) if state else None
    kept, last = list(concepts), None
    if len(days) == 2 and concepts[days[0]].name in ranges:
        kept[days[0]] = _with_later_month(model, text, *(concepts[at] for at in days))
    for at in days:
        concept = kept[at]
        if anchor and concept.value and "date" in model.values.methods[concept.name].kinds:
            gap = text[last.end if last else 0 : concept.start]
            is_changed = any(m.role in ("sorry", "not") for m in model.markers.find(gap))
            is_second = last is not None and concept.name in ranges and not is_changed
            follows = is_second or ends_range(model, text, concept)
            is_related = last is not None or is_changed or is_answer
            kept[at] = replace(
                concept, value=_value(model, text, concept, anchor, follows, is_related)
            )
        anchor, last = next(_days_in(kept[at].value), anchor), concept
    return tuple(kept)


def ends_range(model: Model, text: str, concept: Concept) -> bool:
    markers = model.markers
    return bool(
        markers.before(text, concept.start, ("until",))
        or markers.after(text, concept.end, ("until_after",))
    )


def _value(
    model: Model, text: str, concept: Concept, anchor: str, follows: bool, is_related: bool
) -> str | None:
    """`follows` if the date must come after the anchor, and `is_related` if it is about that."""
    own, symbol = concept.value or "", _read(model, text, concept)
    counted, words = _read(model, text, concept, anchor), key(text[concept.start : concept.end])
    if any(form in words for form in model.values.rules.grammar.expand("$that_day")):
        return counted if symbol.startswith("today") else own
    if own >= anchor or not counted:
        return own
    if symbol.startswith(_DAY_ALONE):
        if follows or (is_related and counted[:_MONTH] == anchor[:_MONTH]):
            return counted
        # It may be in this month, or in the anchor's.
        return own if own[:_MONTH] == anchor[:_MONTH] else None
    # "From 10 May until 3 May" is more likely a slip than a year's stay.
    is_same_year = symbol.startswith(_YEARLESS) and counted[:_YEAR] == anchor[:_YEAR]
    return counted if follows and (symbol.isalpha() or is_same_year) else own


def _with_later_month(model: Model, text: str, first: Concept, second: Concept) -> Concept:
    """The month may come last: "we arrive on the 14th, and leave on 16 February"."""
    own, later = first.value or "", second.value or ""
    is_open = _read(model, text, first).startswith(_DAY_ALONE) and own[:_MONTH] < later[:_MONTH]
    if not is_open or _read(model, text, second)[_YEAR + 1 : _MONTH] != later[_YEAR + 1 : _MONTH]:
        return first
    return replace(first, value=later[:_MONTH] + own[_MONTH:] if own[-2:] < later[-2:] else None)


def _read(model: Model, text: str, concept: Concept, day: str | None = None) -> str:
    """The concept's date if it were said on that day; with none, what its words leave open."""
    reference = datetime.fromisoformat(day) if day else None
    for phrase in model.values.phrases(text, weak=True):
        for piece in phrase.pieces or (phrase,):
            if piece.touches(concept.start, concept.end) and piece.reading.kind_for(_DATED):
                is_one = "date" in piece.reading.meanings
                return (piece.reading.value("date", reference) if is_one else None) or ""
    return model.values.rules.read(text[concept.start : concept.end], "date", reference) or ""


def _days_in(slots: Any) -> Iterator[str]:
    """The caller may have edited the state, so that any text can stand there."""
    if isinstance(slots, str) and is_day(slots):
        with suppress(ValueError):
            yield date.fromisoformat(slots).isoformat()
    elif isinstance(slots, dict | list):
        for each in slots.values() if isinstance(slots, dict) else slots:
            yield from _days_in(each)
