"""A tagger's concepts, set against the phrases that the grammar found in the same turn.

The tagger says which concept some words are, and the grammar how far they run. A value is read
from the whole phrase that a concept lies in, or is absent.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finder import Finder, Found
from sluport.engines.values.kinds import EMBEDDED_KINDS, RELATIVE_KINDS
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.phrases import END_KINDS, PART, Evidence, Phrase, Reading
from sluport.engines.values.times import Moment, during
from sluport.schemas.turn import Concept

_NUMBERS = frozenset({"number", "ordinal"})
_COUNTS = _NUMBERS.union(EMBEDDED_KINDS)
# A count may be a part of these.
_QUANTITIES = _NUMBERS | {"money", "duration"}
_POINTS = ("date", "time")
_LONGEST_WORD = 40
# No grammar knows this sign, so that no phrase runs through it.
_MASK = "\ua66e"
# Words that a tagger may take in at a concept's edge, and that change no value.
_IDLE = "$the|$of|$on|$at|$for|$and|$from|$to|$about|$exactly"


@dataclass(slots=True, eq=False)
class Placed:
    """A concept on its way to a value. Until it is `settled`, its own words alone give one."""

    name: str
    start: int
    end: int
    method: Method
    confidence: float | None = None
    value: str | None = None
    settled: bool = False
    # The tagger's concepts that it stands for, by their index.
    origins: tuple[int, ...] = ()
    # Whether it stays as it was tagged, whatever phrase it lies in.
    holds: bool = False

    def settle(self, value: str | None) -> None:
        self.value, self.settled = value, True

    def covers(self, phrase: Phrase) -> bool:
        return self.start <= phrase.core_start and phrase.core_end <= self.end

    @property
    def counts(self) -> bool:
        return bool(self.method.kinds) and _COUNTS.issuperset(self.method.kinds)


class Placing:
    """One turn. `listed` gives the value that a concept's list has for some words."""

    def __init__(
        self,
        text: str,
        methods: Methods,
        reference: datetime | None,
        finders: Sequence[Finder],
        listed: Callable[[str, str], str | None],
        concepts: Sequence[Concept],
    ) -> None:
        self._text, self._methods, self._reference = text, methods, reference
        self._finders, self._listed = finders, listed
        self._concepts = concepts
        self.placed = [
            Placed(c.name, c.start, c.end, methods[c.name], c.confidence, None, False, (at,))
            for at, c in enumerate(concepts)
        ]

    def agree(self, found: Sequence[tuple[int, Found]]) -> bool:
        """Settles the concepts if they are the phrases just as they stand, as they mostly are.

        It gives what `place` would, in a third of the time.
        """
        units = [(offset, each) for offset, (phrases, _, _) in found for each in phrases]
        has_part = any(unit.reading.kind == PART for _, unit in units)
        values = []
        for offset, (start, end, core_start, core_end, first, last, reading, pieces, ends) in units:
            left, right = offset + core_start, offset + core_end
            met = [each for each in self.placed if each.start < right and left < each.end]
            is_number = not _NUMBERS.isdisjoint(reading.meanings)
            if pieces or ends or len(met) > 1 or (is_number and len(units) > len(found)):
                return False
            is_idle = not reading.evidence or (reading.kind in _NUMBERS and not self._methods.asked)
            if not met or not met[0].method.kinds:
                if not is_idle or (met and (met[0].start > left or met[0].end < right)):
                    return False
                continue
            [concept] = met
            method = concept.method
            kind = reading.kind_for(method.kinds)
            if (
                kind is None
                or not start <= concept.start - offset <= first
                or not last <= concept.end - offset <= end
                or (kind == "time" and (has_part or self._dangles(reading, offset + end)))
                or method.partial
                or concept.counts
                or self._listed(concept.name, self._text[concept.start : concept.end])
            ):
                return False
            values.append((concept, reading.value(kind, self._reference)))
        for concept, value in values:
            concept.settle(value)
        return True

    def place(self) -> list[Placed]:
        """The concepts, widened, joined, renamed or added to, in `outer_first` order."""
        given = self.placed
        parents = [each for each, following in pairwise(given) if following.start < each.end]
        self.placed = [each for each in given if each not in parents]
        self._widen_counts()
        phrases = self._phrases(self._text)
        if self._hold(phrases):
            masked = self._text
            for each in self.placed:
                if each.holds:
                    masked = (
                        masked[: each.start] + _MASK * (each.end - each.start) + masked[each.end :]
                    )
            phrases = self._phrases(masked)
        units = [unit for phrase in phrases for unit in self._units(phrase)]
        owners = self._owners(phrases, units)
        for unit in units:
            self._settle(unit, owners, units)
        if parents:
            self.placed = [*parents, *self._within(parents, self._concepts)]
        return sorted(self.placed, key=lambda each: (each.start, -each.end))

    def _within(self, parents: Sequence[Placed], concepts: Sequence[Concept]) -> Iterator[Placed]:
        """No concept grows out of those that enclose it, or over one."""
        for each in self.placed:
            met = (p for p in parents if p.start < each.end and each.start < p.end)
            if all(p.start <= each.start and each.end <= p.end for p in met):
                yield each
                continue
            for at in each.origins:
                name, start, end = concepts[at].name, concepts[at].start, concepts[at].end
                value = each.value if name == each.name else None
                method, confidence = self._methods[name], concepts[at].confidence
                yield Placed(name, start, end, method, confidence, value, each.settled, (at,))

    def _phrases(self, text: str) -> list[Phrase]:
        """Those of the turn's language, but for what only another's grammar reads in full."""
        own, *others = self._finders
        phrases = own.phrases(text)
        for other in others:
            for phrase in other.phrases(text):
                met = [p for p in phrases if p.touches(phrase.core_start, phrase.core_end)]
                if self._is_foreign(phrase, met):
                    phrases = sorted([*(p for p in phrases if p not in met), phrase], key=_start)
        return phrases

    def _is_foreign(self, phrase: Phrase, met: Sequence[Phrase]) -> bool:
        if any(p.core_start < phrase.start or p.core_end > phrase.end for p in met):
            return False
        words = words_of(self._text[phrase.core_start : phrase.core_end])
        if all(map(self._finders[0].knows, words)):
            return False
        is_plain = phrase.reading.evidence and phrase.reading.kind not in _NUMBERS
        return bool(is_plain) or any(each.method.kinds for each in self._touching(phrase))

    def _touching(self, phrase: Phrase) -> list[Placed]:
        start, end = phrase.core_start, phrase.core_end
        return [p for p in self.placed if p.start < end and start < p.end and not p.holds]

    def _widen_counts(self) -> None:
        """A count takes in all of a number that it cuts: "vingt et [une nuits]"."""
        if not any(each.counts for each in self.placed):
            return
        for offset, found in self._finders[0].find(self._text):
            for first, last in found.numerals:
                start, end = offset + first, offset + last
                cut = [p for p in self.placed if p.start < end and start < p.end]
                if cut and all(each.counts for each in cut):
                    # The last has the noun.
                    kept = cut[-1]
                    kept.start, kept.end = min(start, cut[0].start), max(end, kept.end)
                    self._absorb(kept, cut[:-1])

    def _absorb(self, kept: Placed, others: Sequence[Placed]) -> None:
        for other in others:
            kept.origins += other.origins
            self.placed.remove(other)

    def _hold(self, phrases: Sequence[Phrase]) -> bool:
        """Marks the concepts that no phrase may swallow, and says if one of them cuts a phrase."""
        for phrase in phrases:
            touching = self._touching(phrase)
            held = [each for each in touching if self._stands(each, phrase, touching)]
            for each in held:
                each.holds = True
            # Either a name or the phrase is wrong about a word, and there is no telling which.
            names = [each for each in held if not each.method.kinds and not each.method.partial]
            for piece in (phrase.pieces or (phrase,)) if names else ():
                is_cut = any(piece.touches(n.start, n.end) for n in names)
                for each in self._touching(piece) if is_cut and piece.reading.evidence else ():
                    each.holds = True
                    each.settle(None)
        held = [each for each in self.placed if each.holds]
        return any(p.touches(h.start, h.end) and not h.covers(p) for h in held for p in phrases)

    def _stands(self, concept: Placed, phrase: Phrase, touching: Sequence[Placed]) -> bool:
        method = concept.method
        if method.partial or self._listed(concept.name, self._text[concept.start : concept.end]):
            return True
        if method.kinds and not concept.counts:
            return False
        pieces = [p for p in phrase.pieces or (phrase,) if p.touches(concept.start, concept.end)]
        if len(pieces) != 1 or concept.start < pieces[0].start or concept.end > pieces[0].end:
            return True
        piece, reading = pieces[0], pieces[0].reading
        rivals = [p for p in touching if p is not concept and p.method.kinds and not p.counts]
        rivals = [p for p in rivals if piece.touches(p.start, p.end)]
        claimant = self._claimant(piece)
        is_asked = claimant is not None and self._methods[claimant[0]].asked
        # A tagger that was never shown such a phrase takes it for any name.
        if is_asked and not method.kinds and reading.evidence is Evidence.SURE:
            return False
        if not (claimant or rivals):
            return True
        if not concept.counts and concept.start <= piece.first and piece.last <= concept.end:
            # "Next Friday" may be a film. "7:30", "3 May" and "at seven" are hardly ever names.
            is_led = reading.kind == "time" and self._lead(piece) > 1
            is_value = reading.has_number and reading.kind in _POINTS and bool(reading.evidence)
            return not (is_value and (is_led or not reading.is_bare))
        if reading.evidence is not Evidence.SURE:
            return True
        if not concept.counts:
            return False
        if not _QUANTITIES.isdisjoint(reading.meanings):
            return True
        # "For [four] at [seven pm]" is no range, as nothing opens one.
        leads = concept.start <= piece.core_start and not self._is_opened(piece)
        return leads and any(self._text[concept.end : rival.start].strip() for rival in rivals)

    def _is_opened(self, phrase: Phrase) -> bool:
        lead = words_of(self._text[phrase.start : phrase.core_start])
        openers = phrase.reading.rules.grammar.expand("$from|$between")
        return bool(phrase.ends) and any("".join(lead[:n]) in openers for n in range(1, 5))

    def _units(self, phrase: Phrase) -> Sequence[Phrase]:
        """The phrase, or else its pieces if concepts take them one by one."""
        if not phrase.pieces:
            return (phrase,)
        reading, touching = phrase.reading, self._touching(phrase)
        lengths = [piece for piece in phrase.pieces if piece.reading.kind == "duration"]
        if any(each.covers(phrase) and self._takes_whole(each.method, phrase) for each in touching):
            return (phrase,)
        if lengths and reading.kind in ("date", "datetime"):
            # "Three days after Easter" is one day, unless the tagger sets the length apart.
            return phrase.pieces if len({each.name for each in touching}) > 1 else (phrase,)
        names = {each.name for each in touching} or {(self._claimant(phrase) or ("",))[0]}
        wanted = self._methods[names.pop()].kinds if len(names) == 1 else ()
        return (phrase,) if "datetime" in (reading.kind_for(wanted) or "") else phrase.pieces

    def _takes_whole(self, method: Method, phrase: Phrase) -> bool:
        """A `time` reads "today at seven", but would lose the day."""
        kind = phrase.reading.kind_for(method.kinds)
        is_day_lost = kind == "time" and any(p.reading.kind == "date" for p in phrase.pieces)
        return kind is not None and not (is_day_lost and self._methods.claimant("date"))

    def _owners(
        self, phrases: Sequence[Phrase], units: Sequence[Phrase]
    ) -> dict[int, list[Placed]]:
        """By each unit's start, the concepts on it. One that spans several is cut up."""
        owners: dict[int, list[Placed]] = {}
        for concept in list(self.placed):
            touched = [unit for unit in units if unit.touches(concept.start, concept.end)]
            if concept.holds or not touched:
                continue
            if (
                concept.method.kinds
                and not concept.counts
                and not self._fit(concept, touched, phrases)
            ):
                concept.holds = True
                for unit in touched:
                    owners.setdefault(unit.start, []).append(concept)
                continue
            for part, unit in self._cut(concept, touched):
                owners.setdefault(unit.start, []).append(part)
        return owners

    def _fit(self, concept: Placed, units: Sequence[Phrase], phrases: Sequence[Phrase]) -> bool:
        """Takes stray words off a concept's edges. False if it holds any that may bear on its
        value, as "every Friday" and "before 7:30" do."""
        grammar = units[0].reading.rules.grammar
        last = words_of(self._text[concept.start : concept.end])[-1:]
        is_length = any(unit.reading.kind == "duration" for unit in units)
        # "[An hour before] the meeting" does not count from now.
        if (
            is_length
            and self._next_word(concept.end)
            and grammar.expand("$before|$after") & {*last}
        ):
            concept.settle(None)
            return False
        wholes = [p for p in phrases if p.start < concept.end and concept.start < p.end]
        edges = [concept.start, *(at for p in wholes for at in (p.start, p.end)), concept.end]
        gaps = [self._text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        # "31 February" is a number and a month, and "Monday and Friday" two days.
        if len(wholes) > 1 and not (
            all(map(str.strip, gaps[1:-1]))
            and all(p.reading.evidence and p.reading.kind not in _NUMBERS for p in wholes)
        ):
            return False
        others = [
            word for gap in gaps for word in words_of(gap) if word not in grammar.expand(_IDLE)
        ]
        if not others:
            return True
        is_whole = all(u.reading.has_number and u.reading.evidence is Evidence.SURE for u in units)
        if not is_whole or len(wholes) > 1 or any(map(self._finders[0].knows, others)):
            return False
        if wholes[0].reading.kind not in (*_POINTS, "datetime"):
            return False
        concept.start = wholes[0].core_start if gaps[0].strip() else concept.start
        concept.end = wholes[0].core_end if gaps[-1].strip() else concept.end
        return True

    def _next_word(self, end: int) -> str:
        """The plain word that follows an offset, unless a mark comes first."""
        rest = self._text[end : end + _LONGEST_WORD].split(None, 1)
        return words_of(rest[0])[0] if rest and rest[0][0].isalpha() else ""

    def _lead(self, phrase: Phrase) -> int:
        """The length of the words before the core."""
        return len(self._text[phrase.start : phrase.core_start].strip())

    def _cut(self, concept: Placed, units: Sequence[Phrase]) -> Iterator[tuple[Placed, Phrase]]:
        """The concept on each unit. A clock time keeps its part of the day."""
        if len(units) == 1:
            yield concept, units[0]
            return
        self.placed.remove(concept)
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
            self.placed.append(part)
            yield part, min(group, key=lambda unit: unit.reading.kind == PART)

    def _settle(
        self, unit: Phrase, owners: dict[int, list[Placed]], units: Sequence[Phrase]
    ) -> None:
        concepts = [each for each in owners.get(unit.start, ()) if each in self.placed]
        if any(each.holds for each in concepts):
            for each in concepts:
                if not each.holds:
                    each.settle(None)
            return
        if not concepts and any(unit.touches(each.start, each.end) for each in self.placed):
            return
        readers = [each for each in concepts if _reads(each.method, unit)]
        if not readers and self._are_components(unit, concepts):
            return
        if not readers and (claimant := self._claimant(unit)) and self._is_plain(unit, concepts):
            name, share = claimant
            start = min([unit.core_start, *(each.start for each in concepts)])
            end = max([unit.core_end, *(each.end for each in concepts)])
            readers = [Placed(name, start, end, self._methods[name], share)]
            self.placed += readers
            concepts += readers
        if not readers:
            for each in concepts:
                if not each.covers(unit):
                    each.settle(None)
            return
        is_whole = all(sum(end.touches(r.start, r.end) for end in unit.ends) != 1 for r in readers)
        owner = max(readers, key=lambda each: each.end - each.start)
        kind = unit.reading.kind_for(owner.method.kinds)
        if kind is None or (unit.ends and not is_whole and self._takes_ends(unit, readers)):
            self._settle_ends(unit, concepts, readers, owner)
            return
        self._take(owner, unit, concepts)
        reading = self._with_part_of_day(unit, units) if kind == "time" else unit.reading
        owner.settle(
            None if self._is_broken(unit, units, kind) else reading.value(kind, self._reference)
        )

    def _takes_ends(self, unit: Phrase, readers: Sequence[Placed]) -> bool:
        """Whether the phrase is a range to these concepts, and they read its ends."""
        kind = unit.ends[0].reading.kind
        return all(kind in each.method.kinds for each in readers)

    def _are_components(self, unit: Phrase, concepts: Sequence[Placed]) -> bool:
        """Whether their own words give their values: a timer's in "in [ten minutes]", and an
        arrival's in "the weekend of [the 5th]"."""
        own = ("duration", END_KINDS.get(unit.reading.kind))
        return bool(concepts) and all(c.method.kinds and c.method.kinds[0] in own for c in concepts)

    def _claimant(self, unit: Phrase) -> tuple[str, float] | None:
        """The concept that the corpus, or the project, gives such phrases to."""
        methods, reading = self._methods, unit.reading
        found = methods.claimant(reading.kind)
        if found is None and unit.ends:
            found = methods.claimant(unit.ends[0].reading.kind)
        if found and _reads(methods[found[0]], unit):
            return found
        return next(((name, 1.0) for name in methods.asked if _is_asked(methods[name], unit)), None)

    def _is_plain(self, unit: Phrase, concepts: Sequence[Placed]) -> bool:
        """Whether the words are a value, though the tagger does not say so."""
        evidence = unit.reading.evidence
        if unit.reading.is_bare and unit.reading.kind not in _NUMBERS:
            # "À deux lits" and "from two to four guests" are no times, as "alle sette" is.
            is_vague = unit.ends or (self._lead(unit) == 1 and evidence is not Evidence.SURE)
            word = self._next_word(unit.end)
            if is_vague and word and not self._finders[0].knows(word):
                return False
        if unit.reading.kind == PART and not concepts:
            # "Good morning", "per night"; but "tonight".
            return unit.reading.meanings["datetime_range"][0].first.dates is not None
        return evidence is not Evidence.WEAK

    def _take(self, owner: Placed, unit: Phrase, concepts: Sequence[Placed]) -> None:
        """Widens the concept over the phrase, unless it lacks only such words as "next", which
        corpora tag or leave out as they please."""
        others = [each for each in concepts if each is not owner]
        if not others and owner.start <= unit.first and unit.last <= owner.end:
            return
        owner.start = min([owner.start, unit.core_start, *(each.start for each in others)])
        owner.end = max([owner.end, unit.core_end, *(each.end for each in others)])
        self._absorb(owner, others)

    def _settle_ends(
        self, unit: Phrase, concepts: Sequence[Placed], readers: Sequence[Placed], owner: Placed
    ) -> None:
        """A concept for each end of a range, which takes what it leaves unsaid from the other."""
        kind = unit.ends[0].reading.kind
        both = _ends_of(unit.reading.value(f"{kind}_range", self._reference))
        for each in concepts:
            self.placed.remove(each)
        claimant = self._claimant(unit)
        for end, value in zip(unit.ends, both, strict=True):
            own = [each for each in readers if end.touches(each.start, each.end)]
            if not own and not (claimant and claimant[0] == owner.name):
                continue
            like = own[0] if own else owner
            placed = Placed(like.name, end.core_start, end.core_end, like.method, like.confidence)
            placed.origins = tuple(at for each in own for at in each.origins)
            if len(own) == 1 and sum(e.touches(like.start, like.end) for e in unit.ends) == 1:
                placed.start, placed.end = min(placed.start, like.start), max(placed.end, like.end)
            placed.settle(value if like.method.joins else end.reading.value(kind, self._reference))
            self.placed.append(placed)

    def _with_part_of_day(self, unit: Phrase, units: Sequence[Phrase]) -> Reading:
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
        beside = [other for other in units if self._are_adjacent(part, other)]
        if any(
            other.reading.kind in ("time", "time_range") for other in beside if other is not unit
        ):
            return reading
        is_tagged = any(part.touches(p.start, p.end) and p.method.kinds for p in self.placed)
        if not (said.dates or is_tagged or unit in beside or any(day in beside for day in days)):
            return reading
        if (clock := during(clock, said.part)) is None:
            return reading
        return reading.meaning({"time": [Moment(clock=clock)]})

    def _are_adjacent(self, one: Phrase, other: Phrase) -> bool:
        left, right = sorted((one, other), key=_start)
        return one is not other and not self._text[left.end : right.start].strip(" ,")

    def _is_broken(self, unit: Phrase, units: Sequence[Phrase], read_as: str) -> bool:
        """Whether it is what is left of a phrase with no value: "7:75", "31 February"."""
        kind, is_clock = unit.reading.kind, read_as == "time"
        if read_as not in RELATIVE_KINDS:
            return False
        for other in units:
            if other is not unit and not _NUMBERS.isdisjoint(other.reading.meanings):
                left, right = sorted((unit, other), key=_start)
                gap = self._text[left.end : right.start]
                is_typed = len(gap) <= 1 and not gap.isspace()
                is_month = kind == "date_range" and not unit.ends
                is_beside = gap.isspace() and (is_month or (is_clock and other is right))
                if is_typed or (is_beside and other.reading.evidence):
                    return True
        return is_clock and self._dangles(unit.reading, unit.end)

    def _dangles(self, reading: Reading, end: int) -> bool:
        """Whether "alle sette" is followed by "meno" and something unknown."""
        return self._next_word(end) in reading.rules.grammar.expand("$less_minutes")


def _start(phrase: Phrase) -> int:
    return phrase.start


def _reads(method: Method, unit: Phrase) -> bool:
    """Whether a concept reads the phrase, or at least its ends."""
    if unit.reading.kind_for(method.kinds):
        return True
    return bool(unit.ends) and unit.ends[0].reading.kind in method.kinds


def _is_asked(method: Method, unit: Phrase) -> bool:
    """A number may be a day or an hour too, but is found as a number alone."""
    if unit.reading.kind in _NUMBERS:
        return unit.reading.kind in method.kinds
    return _reads(method, unit)


def _ends_of(value: str | None) -> Sequence[str | None]:
    if value is None or value.count("/") != 1:
        return None, None
    first, last = value.split("/")
    # With no reference time, "3 to 9 May" leaves its first month unsaid.
    if first.startswith("XXXX-XX-") and len(first) == len(last) and first[-2:] <= last[-2:]:
        return last[:-2] + first[-2:], last
    return first, last
