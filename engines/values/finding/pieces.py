"""The pieces of a phrase that concepts may take one by one: day, clock time, part and length."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sluport.engines.values.dates import Step
from sluport.engines.values.finding.evidence import ends_of, is_part, phrase_of
from sluport.engines.values.finding.lexicon import NUMBER
from sluport.engines.values.finding.phrases import Evidence, Phrase
from sluport.engines.values.finding.rows import Row, Span
from sluport.engines.values.times import HALF_DAY, Moment, Stretch


def with_pieces(row: Row, span: Span) -> Phrase:
    if span.last - span.first == 1 or "duration" in span.readings:
        return phrase_of(row, span)
    inside = [s for s in row.inside(span) if (s.first, s.last) != (span.first, span.last)]
    if pieces := _time_pieces(row, span, inside):
        return phrase_of(row, span)._replace(pieces=pieces)
    phrase = phrase_of(row, span, inside)
    origins = ("date_range",) if phrase.ends else ("date", "time", "datetime")
    has_length = phrase.reading.kind in ("date", "date_range", "time_range", "datetime_range")
    if has_length and (pieces := _length_pieces(row, span, inside, origins)):
        return phrase._replace(pieces=pieces, ends=())
    return phrase


def labels_of(row: Row, phrases: Sequence[Phrase]) -> dict[int, str]:
    """By the offset of each word of a phrase: its piece's kind, and its own role there."""
    labels = {}
    for phrase in phrases:
        for piece in phrase.pieces or (phrase,):
            kind = piece.reading.kind
            for atom, role in zip(row.atoms, row.roles, strict=True):
                if piece.start <= atom.start < piece.end:
                    is_core = piece.core_start <= atom.start < piece.core_end
                    labels[atom.start] = f"{kind} {role or ('link' if is_core else 'lead')}"
    return labels


def _time_pieces(row: Row, span: Span, inside: Sequence[Span]) -> tuple[Phrase, ...]:
    """The day, the clock time or hours, and the part of the day. The clock time keeps what
    the others say of it: "seven" is 19:00 in "seven tonight"."""
    kind = "datetime" if "datetime" in span.readings else "datetime_range"
    meanings = span.readings[kind][1] if kind in span.readings else []
    if len(meanings) > 1:
        # The grammar does not know that "Saturday, quarter past" is no day of last quarter.
        meanings = [m for m in meanings if row.rules.value([m], kind, None)]
        meanings = meanings if row.rules.value(meanings, kind, None) else []
    said = meanings[0] if meanings else None
    moment = said.first if isinstance(said, Stretch) else said
    if moment is None or not (moment.dates or moment.part):
        return ()
    day = _longest(
        inside,
        lambda s: s.meaning("date") == moment.dates and "datetime_range" not in s.readings,
    ) if moment.dates else None  # fmt: skip
    if moment.dates and day is None:
        day = _longest(inside, lambda s: is_part(s.meaning("datetime_range")))
    inside = [s for s in inside if s.is_apart(day)]
    meant: dict[str, list[Any]] = {}
    clock = None
    if isinstance(said, Stretch) and not is_part(said):
        # In "from 3 to 5 in the afternoon", the part of the day belongs to an end.
        parts = [s for s in inside if is_part(s.meaning("datetime_range"))]
        leading = _longest(parts, lambda s: NUMBER not in row.roles[span.first : s.first])
        hours = [s for s in inside if s.is_apart(leading)] if day or leading else []
        clock = _longest(hours, lambda s: _are_hours(s.meaning("time_range"), said))
        meant = {"time_range": [Stretch(moment._replace(dates=None), said.last)]}
        if clock is None or said.last.dates:
            return _dated_ends(row, span, inside) if said.last.dates else ()
    elif moment.clock and not isinstance(said, Stretch):
        clock = _longest(inside, lambda s: _is_clock(s.meaning("time"), moment))
        meant = {"time": [Moment(clock=moment.clock)]}
        if clock is None:
            return ()
    inside = [s for s in inside if s.is_apart(clock)]
    part = _longest(inside, lambda s: is_part(s.meaning("datetime_range")))
    pieces = [phrase_of(row, each, row.inside(each)) for each in (day, part) if each]
    if clock:
        piece = phrase_of(row, clock, row.inside(clock), kind=next(iter(meant)))
        reading = piece.reading
        kept = {k: m for k, m in reading.meanings.items() if not moment.part or k in meant}
        reading = reading.meaning({**kept, **meant})
        # "For two tonight" may well be two guests.
        is_dated = day is not None and is_part(day.meaning("datetime_range"))
        if moment.part and (reading.evidence or not is_dated):
            reading.evidence, reading.is_bare = Evidence.SURE, False
        pieces.append(piece._replace(reading=reading))
    return tuple(sorted(pieces, key=lambda piece: piece.start)) if len(pieces) > 1 else ()


def _dated_ends(row: Row, span: Span, inside: Sequence[Span]) -> tuple[Phrase, ...]:
    """The pieces of both moments of "from Friday at 3 to Monday at 5"."""
    ends = (with_pieces(row, end) for end in ends_of(span, row.inside(span), "datetime"))
    pieces = [piece for end in ends for piece in end.pieces or (end,)]
    days = [at for at, piece in enumerate(pieces) if piece.reading.kind == "date"]
    if len(days) == 2:
        first, last = (pieces[at].reading for at in days)
        day = last.meanings["date"][0]
        if isinstance(day, Step) and day == Step(day.inner, 1):
            # It is the Monday after that Friday.
            meanings = {"date": [Step(day.inner, 1, first.meanings["date"][0])]}
            pieces[days[1]] = pieces[days[1]]._replace(reading=last.meaning(meanings))
    return tuple(pieces)


def _length_pieces(
    row: Row, span: Span, inside: Sequence[Span], origins: Sequence[str]
) -> tuple[Phrase, ...]:
    """A length and what it counts from: "a week from Friday", "at 2 pm for an hour"."""
    lengths = [s for s in inside if "duration" in s.readings]
    for length in sorted(lengths, key=lambda s: s.start - s.end):
        rest = (
            (length.last, span.last) if length.first == span.first else (span.first, length.first)
        )
        others = row.count[rest[1]] - row.count[rest[0]]
        origin = _longest(
            [s for s in inside if s.is_apart(length) and s.first >= rest[0] and s.last <= rest[1]],
            lambda s: not s.readings.keys().isdisjoint(origins),
        )
        if origin and row.count[origin.last] - row.count[origin.first] == others:
            whole = with_pieces(row, origin)
            pieces = [phrase_of(row, length, kind="duration"), *(whole.pieces or (whole,))]
            return tuple(sorted(pieces, key=lambda piece: piece.start))
    return ()


def _longest(spans: Iterable[Span], fits: Callable[[Span], bool]) -> Span | None:
    fitting = filter(fits, spans)
    return max(fitting, key=lambda s: (s.last - s.first, s.end - s.start), default=None)


def _is_clock(meaning: Moment | None, said: Moment) -> bool:
    """Whether it is that moment's clock time, with no day and no part of it."""
    if meaning is None or meaning.clock is None or meaning.dates or meaning.part:
        return False
    return said.clock is not None and not (meaning.clock.seconds - said.clock.seconds) % HALF_DAY


def _are_hours(meaning: Stretch | None, said: Stretch) -> bool:
    if meaning is None or meaning.first.dates or is_part(meaning):
        return False
    return _is_clock(meaning.first._replace(part=None), said.first)
