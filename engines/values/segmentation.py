"""From every reading of every span of some words, to the phrases that they most likely are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sluport.engines.text.tokens import is_unspaced
from sluport.engines.values.actions import DOUBTFUL, UNLIKELY
from sluport.engines.values.dates import Step
from sluport.engines.values.lexicon import GOALS, NUMBER, Lexicon
from sluport.engines.values.phrases import END_KINDS, PART, Evidence, Phrase, Reading
from sluport.engines.values.quantities import MINUTE, Duration
from sluport.engines.values.rules import Rules
from sluport.engines.values.times import HALF_DAY, Moment, Stretch

_NUMBERS = frozenset({"number", "ordinal"})
_ORDER = {kind: at for at, kind in enumerate(GOALS)}
# "Mar" and "sun" are other words more often than not.
_ABBREVIATION = 3
_YEAR = len("2027")


class _Span(NamedTuple):
    """Atoms with a reading. Those that mean something run from `first` to `last`."""

    start: int
    end: int
    first: int
    last: int
    # By kind: the cost of the likeliest meanings, and those.
    readings: dict[str, tuple[int, list[Any]]]

    def meaning(self, kind: str) -> Any:
        return self.readings[kind][1][0] if kind in self.readings else None

    def is_apart(self, other: "_Span | None") -> bool:
        return other is None or self.end <= other.start or other.end <= self.start


class Words(NamedTuple):
    """The classes of a grammar's words that tell how sure a reading is."""

    articles: frozenset[str]
    # They lead any number, and not a clock time alone: "for two".
    vague_leads: frozenset[str]
    purposes: frozenset[str]
    joiners: frozenset[str]
    nights: frozenset[str]
    # They count from what follows them, if anything does: "an hour before the meeting".
    relations: frozenset[str]

    @classmethod
    def of(cls, rules: Rules) -> "Words":
        classes = "$a", "$for|$of|$the", "$for", "$and", "$night", "$before|$after"
        return cls(*map(rules.grammar.expand, classes))


class Segmentation:
    """The `phrases` of a run of known words, and a label for each atom within them."""

    def __init__(self, text: str, rules: Rules, lexicon: Lexicon, words: Words) -> None:
        self._text, self._rules, self._lexicon, self._words = text, rules, lexicon, words
        self._atoms = atoms = rules.atoms(text)
        self._roles = lexicon.roles(atoms)
        self._meant = [at for at, role in enumerate(self._roles) if role]
        # For each atom, how many before it mean something.
        self._count = [0]
        for role in self._roles:
            self._count.append(self._count[-1] + bool(role))
        self._spans = self._read(lexicon)
        # By the atoms that mean something: spans that differ in their linking words alone.
        self._alike: dict[tuple[int, int], list[_Span]] = {}
        for span in self._spans:
            self._alike.setdefault((span.first, span.last), []).append(span)
        self._drop_chance_readings()
        self.phrases = tuple(self._whole(span) for span in self._cover())

    def labels(self) -> dict[int, str]:
        """By the offset of each word of a phrase: its piece's kind, and its own role there."""
        labels = {}
        for phrase in self.phrases:
            for piece in phrase.pieces or (phrase,):
                kind = piece.reading.kind
                for atom, role in zip(self._atoms, self._roles, strict=True):
                    if piece.start <= atom.start < piece.end:
                        is_core = piece.core_start <= atom.start < piece.core_end
                        labels[atom.start] = f"{kind} {role or ('link' if is_core else 'lead')}"
        return labels

    def numerals(self) -> list[tuple[int, int]]:
        """The offsets of each number of several words, as long as it can be."""
        found: list[tuple[int, int]] = []
        for span in sorted(self._spans, key=lambda span: (span.start, -span.end)):
            is_bare = (span.start, span.end) == (span.first, span.last)
            if is_bare and span.end - span.start > 1 and not _NUMBERS.isdisjoint(span.readings):
                start, end = self._offsets(span.start, span.end)
                if not found or found[-1][1] <= start:
                    found.append((start, end))
        return found

    def _read(self, lexicon: Lexicon) -> list[_Span]:
        atoms, count, meant = self._atoms, self._count, self._meant
        chart = lexicon.parser.parse(self._rules.seeds(self._text, atoms, lexicon.parser))
        spans: dict[tuple[int, int], _Span] = {}
        for start, edges in enumerate(chart):
            for kind in GOALS:
                for (end, meaning), cost in edges[kind].items() if kind in edges else ():
                    while end > start + 1 and atoms[end - 1].soft:
                        end -= 1
                    if count[end] - count[start] <= (cost >= DOUBTFUL):
                        continue
                    if cost >= DOUBTFUL and self._has_roman_month(start, end):
                        continue
                    cost %= DOUBTFUL
                    if (span := spans.get((start, end))) is None:
                        first, last = meant[count[start]], meant[count[end] - 1] + 1
                        span = spans[start, end] = _Span(start, end, first, last, {})
                    known = span.readings.get(kind)
                    if known is None or cost < known[0]:
                        span.readings[kind] = cost, [meaning]
                    elif cost == known[0] and meaning not in known[1]:
                        known[1].append(meaning)
        return [span for span in spans.values() if not self._ends_by_chance(span)]

    def _has_roman_month(self, start: int, end: int) -> bool:
        """In "on the 3rd I leave", it is none."""
        months = (self._atoms[at].text for at in range(start, end) if self._roles[at] == "month")
        return any(not month.strip("ivx") for month in months)

    def _ends_by_chance(self, span: _Span) -> bool:
        """Whether the last word is likelier to begin what follows: "on Friday one of us"."""
        last = span.end - 1
        if self._atoms[last].text in self._words.relations and self._roles[span.first] == NUMBER:
            return "datetime" in span.readings and span.meaning("datetime").after is not None
        if self._atoms[last].text in self._words.nights and self._roles[last - 1] == NUMBER:
            # "Nine nights" are not nine at night.
            _drop([span], "time", "datetime", "datetime_range", "time_range")
            return "duration" not in span.readings
        if self._roles[last] != NUMBER or span.first == last:
            return False
        before = self._atoms[last - 1]
        is_paused = before.soft and before.text in ",;!?" and before.end < self._atoms[last].start
        if (
            is_paused and len(self._atoms[last].text) != _YEAR
        ) or before.text in self._words.nights:
            return True
        if all(cost >= UNLIKELY for cost, _ in span.readings.values()):
            return True
        if self._atoms[last - 1].text in self._words.purposes and "datetime" in "".join(
            span.readings
        ):
            return True
        if self._atoms[last].text not in self._words.articles or "number" in span.readings:
            return False
        words = [at for at in range(span.first, last) if not self._atoms[at].soft]
        if self._atoms[words[-1]].text in self._words.joiners and len(words) > 1:
            words.pop()
        number = self._text[self._atoms[words[-1]].start : self._atoms[last].end]
        return bool(self._roles[words[-1]]) and self._rules.read(number, "number") is None

    def _drop_chance_readings(self) -> None:
        for alike in self._alike.values():
            moments = [moment for span in alike if (moment := span.meaning("datetime"))]
            # "Domani alle sette" could run from tomorrow to the seventh.
            if any(moment.dates and moment.clock for moment in moments):
                _drop(alike, "date_range")
            # "Nine to five" could be 4:51.
            odd = [m.clock.offset for m in moments if m.clock and m.clock.offset < 0]
            if odd and odd[0] % (5 * MINUTE) and any("time_range" in s.readings for s in alike):
                for span in self._spans:
                    clock = getattr(span.meaning("datetime"), "clock", None)
                    if clock and clock.offset == odd[0] and not span.is_apart(alike[0]):
                        _drop([span], "time", "datetime")
            # "Two nights from Friday" is a stay, and not Sunday.
            first, last = alike[0].first, alike[0].last
            if self._atoms[last - 1].text in self._words.nights and "duration" in alike[0].readings:
                longer = [s for s in self._spans if s.first == first and s.last > last]
                _drop(longer, "date", "date_range", "datetime")

    def _cover(self) -> list[_Span]:
        """The spans that take in most meaning: as few as will do, as long and as likely."""
        best: list[tuple[tuple[int, int, int, int], list[_Span]]] = [((0, 0, 0, 0), [])]
        ending: dict[int, list[_Span]] = {}
        for span in self._spans:
            is_in_word = span.end < len(self._atoms) and self._atoms[span.end].bound
            if span.readings and not (is_in_word or self._atoms[span.start].bound):
                ending.setdefault(span.end, []).append(span)
        for end in range(1, len(self._atoms) + 1):
            choice = best[-1]
            for span in ending.get(end, ()):
                (meant, fewer, atoms, cheaper), chosen = best[span.start]
                meant += self._count[end] - self._count[span.start]
                cost = min([cost for cost, _ in span.readings.values()])
                merit = meant, fewer - 1, atoms + end - span.start, cheaper - cost
                if merit > choice[0]:
                    choice = merit, [*chosen, span]
            best.append(choice)
        return best[-1][1]

    def _whole(self, span: _Span) -> Phrase:
        if span.last - span.first == 1 or "duration" in span.readings:
            return self._phrase(span)
        inside = [s for s in self._spans if span.start <= s.start and s.end <= span.end]
        inside = [s for s in inside if (s.first, s.last) != (span.first, span.last)]
        if pieces := self._time_pieces(span, inside):
            return self._phrase(span)._replace(pieces=pieces)
        phrase = self._phrase(span, inside)
        origins = ("date_range",) if phrase.ends else ("date", "time", "datetime")
        has_length = phrase.reading.kind in ("date", "date_range", "time_range", "datetime_range")
        if has_length and (pieces := self._length_pieces(span, inside, origins)):
            return phrase._replace(pieces=pieces, ends=())
        return phrase

    def _time_pieces(self, span: _Span, inside: Sequence[_Span]) -> tuple[Phrase, ...]:
        """The day, the clock time or hours, and the part of the day. The clock time keeps what
        the others say of it: "seven" is 19:00 in "seven tonight"."""
        kind = "datetime" if "datetime" in span.readings else "datetime_range"
        meanings = span.readings[kind][1] if kind in span.readings else []
        if len(meanings) > 1:
            # The grammar does not know that "Saturday, quarter past" is no day of last quarter.
            meanings = [m for m in meanings if self._rules.value([m], kind, None)]
            meanings = meanings if self._rules.value(meanings, kind, None) else []
        said = meanings[0] if meanings else None
        moment = said.first if isinstance(said, Stretch) else said
        if moment is None or not (moment.dates or moment.part):
            return ()
        day = _longest(
            inside,
            lambda s: s.meaning("date") == moment.dates and "datetime_range" not in s.readings,
        ) if moment.dates else None  # fmt: skip
        if moment.dates and day is None:
            day = _longest(inside, lambda s: _is_part(s.meaning("datetime_range")))
        inside = [s for s in inside if s.is_apart(day)]
        meant: dict[str, list[Any]] = {}
        clock = None
        if isinstance(said, Stretch) and not _is_part(said):
            # In "from 3 to 5 in the afternoon", the part of the day belongs to an end.
            parts = [s for s in inside if _is_part(s.meaning("datetime_range"))]
            leading = _longest(parts, lambda s: NUMBER not in self._roles[span.first : s.first])
            hours = [s for s in inside if s.is_apart(leading)] if day or leading else []
            clock = _longest(hours, lambda s: _are_hours(s.meaning("time_range"), said))
            meant = {"time_range": [Stretch(moment._replace(dates=None), said.last)]}
            if clock is None or said.last.dates:
                return self._dated_ends(span, inside) if said.last.dates else ()
        elif moment.clock and not isinstance(said, Stretch):
            clock = _longest(inside, lambda s: _is_clock(s.meaning("time"), moment))
            meant = {"time": [Moment(clock=moment.clock)]}
            if clock is None:
                return ()
        inside = [s for s in inside if s.is_apart(clock)]
        part = _longest(inside, lambda s: _is_part(s.meaning("datetime_range")))
        pieces = [self._phrase(each, self._inside(each)) for each in (day, part) if each]
        if clock:
            piece = self._phrase(clock, self._inside(clock), kind=next(iter(meant)))
            reading = piece.reading
            kept = {k: m for k, m in reading.meanings.items() if not moment.part or k in meant}
            reading = reading.meaning({**kept, **meant})
            # "For two tonight" may well be two guests.
            is_dated = day is not None and _is_part(day.meaning("datetime_range"))
            if moment.part and (reading.evidence or not is_dated):
                reading.evidence, reading.is_bare = Evidence.SURE, False
            pieces.append(piece._replace(reading=reading))
        return tuple(sorted(pieces, key=lambda piece: piece.start)) if len(pieces) > 1 else ()

    def _dated_ends(self, span: _Span, inside: Sequence[_Span]) -> tuple[Phrase, ...]:
        """The pieces of both moments of "from Friday at 3 to Monday at 5"."""
        ends = map(self._whole, _ends(span, self._inside(span), "datetime"))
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
        self, span: _Span, inside: Sequence[_Span], origins: Sequence[str]
    ) -> tuple[Phrase, ...]:
        """A length and what it counts from: "a week from Friday", "at 2 pm for an hour"."""
        lengths = [s for s in inside if "duration" in s.readings]
        for length in sorted(lengths, key=lambda s: s.start - s.end):
            rest = (
                (length.last, span.last)
                if length.first == span.first
                else (span.first, length.first)
            )
            others = self._count[rest[1]] - self._count[rest[0]]
            origin = _longest(
                [
                    s
                    for s in inside
                    if s.is_apart(length) and s.first >= rest[0] and s.last <= rest[1]
                ],
                lambda s: not s.readings.keys().isdisjoint(origins),
            )
            if origin and self._count[origin.last] - self._count[origin.first] == others:
                whole = self._whole(origin)
                pieces = [self._phrase(length, kind="duration"), *(whole.pieces or (whole,))]
                return tuple(sorted(pieces, key=lambda piece: piece.start))
        return ()

    def _inside(self, span: _Span) -> list[_Span]:
        return [s for s in self._spans if span.start <= s.start and s.end <= span.end]

    def _phrase(self, span: _Span, inside: Sequence[_Span] = (), kind: str = "") -> Phrase:
        readings = span.readings
        if not kind:
            kind = min(readings, key=lambda kind: (readings[kind][0] >= UNLIKELY, _ORDER[kind]))
        meanings = {each: found for each, (_, found) in readings.items()}
        alike = self._alike[span.first, span.last]
        core = span
        for other in alike:
            if span.start <= other.start and other.end <= span.end and not self._cuts_word(other):
                is_same = kind in other.readings and other.readings[kind][1] == meanings[kind]
                if is_same and other.end - other.start < core.end - core.start:
                    core = other
        evidence = self._evidence(span, core, kind)
        is_bare = all(
            self._roles[at] == NUMBER or not (self._roles[at] or self._is_sign(at))
            for at in range(core.start, core.end)
        )
        has_number = NUMBER in self._roles[core.start : core.end]
        ends: tuple[Phrase, ...] = ()
        if _is_part(span.meaning("datetime_range")):
            kind = PART
        elif end_kind := END_KINDS.get(kind):
            ends = tuple(self._phrase(end, kind=end_kind) for end in _ends(span, inside, end_kind))
        return Phrase(
            *self._offsets(span.start, span.end),
            *self._offsets(core.start, core.end),
            *self._offsets(span.first, span.last),
            Reading(self._rules, kind, meanings, evidence, has_number, is_bare),
            ends=ends,
        )

    def _is_sign(self, at: int) -> bool:
        """A hyphen between words is part of their spelling."""
        atom = self._atoms[at]
        return not (atom.soft or atom.text.isalpha())

    def _cuts_word(self, span: _Span) -> bool:
        """As the "8" of "8th" would."""
        end = self._atoms[span.end - 1].end
        joint = self._text[end - 1 : end + 1]
        return len(joint) > 1 and joint.isalnum() and not any(map(is_unspaced, joint))

    def _evidence(self, span: _Span, core: _Span, kind: str) -> Evidence:
        atoms = self._atoms
        roles = [role for role in self._roles[core.start : core.end] if role]
        hard = [atom.text for atom in atoms[core.start : core.end] if not atom.soft]
        if kind in _NUMBERS:
            return Evidence.WEAK if "".join(hard) in self._words.articles else Evidence.LIKELY
        if span.readings[kind][0] >= UNLIKELY and len(hard) == 1:
            return Evidence.WEAK
        # "Now" is both a date and a time, and mostly neither.
        if getattr(span.meaning("datetime"), "after", None) == Duration():
            return Evidence.WEAK
        if roles.count(NUMBER) < len(roles):
            word = "".join(hard)
            if len(hard) > 1 and not self._lexicon.is_word(word):
                return Evidence.SURE
            is_long = len(word) > _ABBREVIATION or (len(word) > 1 and is_unspaced(word))
            return Evidence.LIKELY if is_long and "month" not in roles else Evidence.WEAK
        lead = "".join(atom.text for atom in atoms[span.start : core.first] if not atom.soft)
        if len(hard) > 1:
            is_number = any("number" in other.readings for other in self._alike[core[2:4]])
            is_typed = any(not word.isalnum() for word in hard)
            if (lead and (kind != "date" or not is_number or is_typed)) or (
                is_typed and not is_number
            ):
                is_fraction = is_number and lead in self._words.vague_leads and kind != "date"
                return Evidence.WEAK if is_fraction else Evidence.SURE
        is_led = bool(lead) and lead not in self._words.vague_leads
        return Evidence.LIKELY if is_led and kind == "time" else Evidence.WEAK

    def _offsets(self, start: int, end: int) -> tuple[int, int]:
        return self._atoms[start].start, self._atoms[end - 1].end


def _drop(spans: Iterable[_Span], *kinds: str) -> None:
    for span in spans:
        for kind in kinds:
            span.readings.pop(kind, None)


def _longest(spans: Iterable[_Span], fits: Callable[[_Span], bool]) -> _Span | None:
    fitting = filter(fits, spans)
    return max(fitting, key=lambda s: (s.last - s.first, s.end - s.start), default=None)


def _ends(span: _Span, inside: Iterable[_Span], kind: str) -> tuple[_Span, ...]:
    """The two spans of a kind that leave least between them."""
    fitting = [
        s for s in inside if kind in s.readings and s.last - s.first < span.last - span.first
    ]
    lefts = [s for s in fitting if s.first == span.first]
    rights = [s for s in fitting if s.last == span.last]
    pairs: Iterator[tuple[_Span, ...]] = (
        (left, right) for left in lefts for right in rights if left.end < right.start
    )
    return min(pairs, key=lambda p: (p[1].first - p[0].last, p[1].start - p[0].end), default=())


def _is_part(meaning: Any) -> bool:
    """Whether it is all of a part of the day."""
    if not isinstance(meaning, Stretch) or not (part := meaning.first.part):
        return False
    ends = meaning.first.clock, meaning.last.clock
    return [clock and (clock.hour, clock.offset) for clock in ends] == [
        (part.start, 0),
        (part.end, 0),
    ]


def _is_clock(meaning: Moment | None, said: Moment) -> bool:
    """Whether it is that moment's clock time, with no day and no part of it."""
    if meaning is None or meaning.clock is None or meaning.dates or meaning.part:
        return False
    return said.clock is not None and not (meaning.clock.seconds - said.clock.seconds) % HALF_DAY


def _are_hours(meaning: Stretch | None, said: Stretch) -> bool:
    if meaning is None or meaning.first.dates or _is_part(meaning):
        return False
    return _is_clock(meaning.first._replace(part=None), said.first)
