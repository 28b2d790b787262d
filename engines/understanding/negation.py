"""What a turn does not want: a value ("without parking"), or a request ("don't cancel").

Some bots ask for just that, as one with an intent for "I don't like jazz" does. So the corpus is
counted, and what it often has under a negation keeps its meaning there.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from sluport.engines.text.accents import unaccented
from sluport.engines.text.tokens import Token, is_unspaced
from sluport.engines.understanding.markers import Marker, Markers
from sluport.engines.understanding.words import PAUSE, split
from sluport.engines.values.atoms import key
from sluport.schemas.turn import Concept, Turn

_STEM, _SHORTEST_VERB, _UNSPACED_VERB, _OBJECT_WORDS = 4, 3, 3, 4
_BANNING = ("dont", "dont_after", "without")
# What is negated in this share of its uses is meant so, as is a verb that is banned twice.
_USUAL = 0.1
# A word asks for an intent if it makes that so many times likelier, or nearly certain.
_LIFT, _CERTAIN = 2, 0.8


class Ban(NamedTuple):
    """A clause that forbids something, and the stems of the words that may be its verb."""

    start: int
    end: int
    stems: list[str]
    # As "I don't need the alarm" is, which has no verb to go by: its stems are of its object.
    is_wish: bool


class Habits(NamedTuple):
    """By intent: the stems that ask for it, those that do so under a ban, and the concepts that
    it has under a negation."""

    asking: Mapping[str, Sequence[str]] = {}
    banned: Mapping[str, Sequence[str]] = {}
    denied: Mapping[str, Sequence[str]] = {}


def stem_of(word: str) -> str:
    return unaccented(word)[:_STEM]


def bans(text: str, markers: Markers) -> Iterator[Ban]:
    """A question bans nothing: "don't you have a pool?"."""
    found, endings = markers.find(text), markers.endings
    if not (endings or any(marker.role in _BANNING for marker in found)):
        return
    cuts = sorted(
        [m.span() for m in PAUSE.finditer(text)] + [m[1:] for m in found if m.role == "but"]
    )
    for (_, start), (end, stop) in pairwise([(0, 0), *cuts, (len(text), len(text))]):
        within = [marker for marker in found if start <= marker.start and marker.end <= end]
        if text[end:stop] not in ("?", "？", "؟") and (within or endings):
            verbs, is_wish = _verbs(text, start, end, within, markers)
            words = (t.word for t in verbs if len(t.word) >= _SHORTEST_VERB or is_unspaced(t.word))
            if stems := list(map(stem_of, words)):
                yield Ban(start, stop, stems, is_wish)


def _verbs(
    text: str, start: int, end: int, within: Sequence[Marker], markers: Markers
) -> tuple[list[Token], bool]:
    def words(first: int, last: int) -> list[Token]:
        return split(text[first:last])

    if any(marker.role == "no_denial" for marker in within):
        return [], False
    for marker in within:
        before, after = words(start, marker.start), words(marker.end, end)
        size = _UNSPACED_VERB if is_unspaced(text[marker.start]) else 1
        is_wish = marker.role == "without" and len(words(marker.start, marker.end)) > size
        opens = marker.role == "dont" or is_wish
        if opens and not markers.rest(text[start : marker.start], "sorry"):
            return after[: _OBJECT_WORDS if is_wish else size], is_wish
        if marker.role == "dont_after" and len(rest := markers.rest(text[marker.end : end])) <= 1:
            # "Bitte nicht stornieren", and "storniere das nicht".
            return after[:1] if rest else before[-size:] + before[: size == 1], False
    last = words(start, end)[-1:] if markers.endings else []
    return [token for token in last if key(token.word).endswith(markers.endings)], False


def denied(text: str, concepts: Sequence[Concept], markers: Markers) -> dict[Concept, str]:
    """The concepts that a negation stands by, with its role: "not Paris", "no pool or spa".

    A negation that is a concept of its own, or a part of one, is the corpus's to deal with.
    """
    found: dict[Concept, str] = {}
    for at, concept in enumerate(concepts):
        marker = markers.before(text, concept.start, ("not", "without"))
        marker = marker or markers.after(text, concept.end, ("not_after",))
        if marker and not any(c.start < marker.end and marker.start < c.end for c in concepts):
            found[concept] = marker.role
        elif at and (last := concepts[at - 1]) in found and last.name == concept.name:
            is_listed = markers.is_list(text[last.end : concept.start])
            found |= {concept: found[last]} if is_listed else {}
    return found


class NegationCounts:
    """An accumulator: what the turns of each intent have under a negation."""

    def __init__(self, rules: Sequence[str]) -> None:
        self._rules = tuple(rules)
        self._banned, self._denied, self._mentions = (Counter[tuple[str, str]]() for _ in range(3))

    def add(self, turn: Turn) -> None:
        markers, intent = Markers.load(turn.language, self._rules), turn.intent or ""
        self._mentions.update((intent, concept.name) for concept in turn.concepts)
        self._banned.update({(intent, s) for ban in bans(turn.text, markers) for s in ban.stems})
        if markers.find(turn.text):
            self._denied.update((intent, c.name) for c in denied(turn.text, turn.concepts, markers))

    def merge(self, other: Self) -> Self:
        self._banned += other._banned
        self._denied += other._denied
        self._mentions += other._mentions
        return self

    def habits(self, intents: Mapping[str, Counter[str]]) -> Habits:
        """`intents` counts those of each word's turns; the word "" is in all."""
        stems = defaultdict[str, Counter[str]](Counter)
        for word, counts in intents.items():
            stems[stem_of(word)].update(counts)
        turns = stems.pop("", Counter())
        asking, banned, denying = (defaultdict[str, list[str]](list) for _ in range(3))
        for stem, counts in sorted(stems.items()):
            for intent, count in sorted(counts.items()):
                needed = min(_LIFT * turns[intent] / turns.total(), _CERTAIN)
                if count > 1 and count >= needed * counts.total():
                    asking[intent].append(stem)
        for (intent, stem), count in sorted(self._banned.items()):
            if count > 1 or count >= _USUAL * stems[stem][intent]:
                banned[intent].append(stem)
        for (intent, name), count in sorted(self._denied.items()):
            if count >= _USUAL * self._mentions[intent, name]:
                denying[intent].append(name)
        return Habits(*(dict(sorted(each.items())) for each in (asking, banned, denying)))
