"""What a turn takes back: "at 7, sorry, at 8" says one time, and "don't cancel" no request."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from sluport.engines.understanding.model import Model
from sluport.engines.understanding.negation import bans, denied, stem_of
from sluport.engines.understanding.words import DASHES, PAUSE, has_pause, small_talk, split
from sluport.schemas.turn import Concept

_COUNTS = frozenset({"count", "number"})
_DENIALS = ("not", "without", "not_after")


class Corrections:
    def __init__(self, model: Model) -> None:
        self._model, self._values, self._markers = model, model.values, model.markers
        methods = model.values.methods.concepts.values()
        self._has_counts = any(_COUNTS.intersection(method.kinds) for method in methods)

    def without_bans(self, text: str, intent: str) -> str | None:
        """The text with blanks for the clauses that forbid what the intent asks, if any does."""
        rest = text
        for start, end, stems, is_wish in bans(text, self._markers):
            profile = self._model.profile
            asking, banned, _ = profile.negation
            usual = banned.get(intent, ())
            # A new verb is one more way to ask if nothing else does, but not for an intent of
            # complaints.
            is_new = bool(asking) and not usual and profile.stems.isdisjoint(stems)
            is_new = is_new and not self._markers.rest(f"{text[:start]} {text[end:]}", "sorry")
            asks = is_new or any(stem in asking.get(intent, ()) for stem in stems)
            is_usual = bool(usual) if is_wish else any(stem in usual for stem in stems)
            if asks and not is_usual:
                rest = rest[:start] + " " * (end - start) + rest[end:]
        return None if rest == text else rest

    def applied(
        self, text: str, intent: str | None, concepts: tuple[Concept, ...], time: datetime | None
    ) -> tuple[Concept, ...]:
        """The concepts, less what was taken back. One of a kind only loses its value. Any other
        goes, as its words would stand in for that."""
        methods = self._values.methods
        if len(concepts) > 1 and self._has_counts:
            concepts = self._without_choices(text, concepts)
        if not self._markers.find(text):
            return concepts
        kept, gone, at = list(concepts), self._denied(text, intent, concepts), 0
        while at < len(kept):
            first = kept[at]
            start = kept[at - 1].end if at else 0
            if second := self._rival(text, kept, at, time):
                before, gap = text[start : first.start], text[first.end : second.start]
                if self._is_correction(text, first, second) or self._is_turned(before, gap):
                    gone.append(first)
                    # In "at 7, no, at 8" and its like, the "no" denies nothing.
                    gone = [each for each in gone if each.start != second.start]
                    value = None if _leans(second, first) else second.value
                    kept[at + 1 : at + 2] = [replace(second, value=value)]
                elif self._markers.is_all(gap, "not") and methods[first.name].kinds:
                    kept[at + 1 : at + 2] = [replace(second, value=None)]
            at += 1

        def is_gone(concept: Concept) -> bool:
            return any(g.start <= concept.start and concept.end <= g.end for g in gone)

        return tuple(
            replace(each, value=None) if is_gone(each) else each
            for each in kept
            if methods[each.name].kinds or not is_gone(each)
        )

    def is_denial(self, text: str, concepts: Sequence[Concept]) -> bool:
        """Whether the turn is concepts and negations, and no more: "not Paris but Lyon"."""
        for each in concepts:
            text = text[: each.start] + " " * (each.end - each.start) + text[each.end :]
        return not self._markers.rest(text, *_DENIALS, "sorry", "but", "or", "dont")

    def _denied(self, text: str, intent: str | None, concepts: Sequence[Concept]) -> list[Concept]:
        bare = {self._without_negation(text, each): each for each in concepts}
        if not (found := denied(text, list(bare), self._markers)):
            return []
        usual = self._model.profile.negation.denied.get(intent or "", ())
        # A ban that still stands is the request itself: "ne me réveille pas demain".
        stems = {stem_of(token.word) for c in found for token in split(text[c.start : c.end])}
        banned = [ban for ban in bans(text, self._markers) if stems.isdisjoint(ban.stems)]
        return [
            bare[each]
            for each, role in found.items()
            if each.name not in usual
            and not (
                self._values.methods[each.name].kinds
                # "No tomorrow" is a correction with its comma left out.
                and (role == "without" or any(b.start <= each.start < b.end for b in banned))
            )
        ]

    def _without_negation(self, text: str, concept: Concept) -> Concept:
        """The tagger may have taken the "not" into the concept."""
        for role, start, end in self._markers.find(text):
            if role in _DENIALS and start == concept.start and end < concept.end:
                own = self._model.profile.within.get(concept.name, ())
                words = [token.word for token in split(text[end : concept.end])]
                is_known = bool(words) and all(word in own for word in words)
                if is_known and not any(token.word in own for token in split(text[start:end])):
                    return replace(concept, start=end)
        return concept

    def _without_choices(self, text: str, concepts: tuple[Concept, ...]) -> tuple[Concept, ...]:
        kept = list(concepts)
        for at, (first, second) in enumerate(pairwise(concepts)):
            if self._are_one_count(text, first, second):
                kept[at : at + 2] = [replace(first, value=None), replace(second, value=None)]
        return tuple(kept)

    def _are_one_count(self, text: str, first: Concept, second: Concept) -> bool:
        """Whether two concepts share out "two or three nights", which has no one value."""
        methods = self._values.methods
        if first.name == second.name or any(
            _COUNTS.isdisjoint(methods[each.name].kinds) for each in (first, second)
        ):
            return False
        gap = text[first.end : second.start].strip()
        read = [self._values.rules.read(text[c.start : c.end], "number") for c in (first, second)]
        # "Three, perhaps four".
        tokens, ends = split(gap), not split(text[second.end :])
        is_guess = ends and all(read) and len(small_talk(tokens, fillers_only=True)) == len(tokens)
        return bool(read[0]) and (gap in DASHES or self._markers.is_all(gap, "or") or is_guess)

    def _rival(
        self, text: str, concepts: Sequence[Concept], at: int, time: datetime | None
    ) -> Concept | None:
        """The next concept if it has the same name, or else a number that ends its clause."""
        first = concepts[at]
        following = concepts[at + 1] if at + 1 < len(concepts) else None
        if following and following.start < first.end:
            return None
        if following and following.name == first.name:
            return following
        for token in split(text) if self._values.methods[first.name].kinds else ():
            if token.start >= first.end and self._markers.rest(
                text[first.end : token.end], "sorry", "not", "but"
            ):
                words = PAUSE.split(text[token.start :], 1)[0].rstrip()
                end = token.start + len(words)
                is_free = not following or (following.start, following.end) == (token.start, end)
                if is_free and self._values.rules.read(words, "number") is not None:
                    return self._values.fill(text, [Concept(first.name, token.start, end)], time)[0]
                # A marker of several words is whole only at its last.
                if not any(m.start <= token.start < m.end for m in self._markers.find(text)):
                    break
        return None

    def _is_correction(self, text: str, first: Concept, second: Concept) -> bool:
        """A "no" that may also deny what follows corrects only with a pause after it."""
        if not self._markers.is_all(text[first.end : second.start], "sorry"):
            return False
        denials = ("not",) if self._values.methods[first.name].kinds else ("not", "without")
        return not self._markers.before(text, second.start, denials)

    def _is_turned(self, before: str, gap: str) -> bool:
        """As in "not [3] but [4]" and "not [tomorrow], [Monday]"."""
        markers = self._markers
        is_turned = markers.is_all(gap, "but") or (has_pause(gap) and not markers.rest(gap))
        return is_turned and markers.before(before, len(before), ("not",)) is not None


def _leans(second: Concept, first: Concept) -> bool:
    """Whether the first's half of the day may still hold: "at 7 pm, no, at 8"."""
    is_clock = all((each.value or "")[2:3] == ":" for each in (first, second))
    return is_clock and (second.value or "") < "12" and (first.value or "") >= "13"
