"""The user's terms: finding them in a source, and telling whether a translation has them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Prefix

from sluport.engines.text.accents import unaccented
from sluport.engines.text.tokens import tokenise, words
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.turn import Concept, Pair

# A term's word may have another ending, of so many letters, after a stem of so many.
_ENDING, _STEM = 2, 3
# Where translations go against this share of so many terms, those are a general word list.
_DISPUTED_SHARE, _ENOUGH_TERMS = 0.25, 12


def _is_form(word: str, of: str) -> bool:
    shared = Prefix.similarity(unaccented(word), unaccented(of))
    return word == of or (shared >= max(_STEM, len(of) - _ENDING) and len(word) <= len(of) + 4)


def _has(target: Sequence[str], term: Sequence[str]) -> bool:
    """Whether the term's words stand in order, with at most one other between two of them."""
    starts: Iterable[int] = range(len(target))
    for wanted in term:
        found = [at for at in starts if at < len(target) and _is_form(target[at], wanted)]
        if not found:
            return False
        starts = {at + step for at in found for step in (1, 2)}
    return True


class Terms:
    def __init__(self, entries: Iterable[Entry], languages: Sequence[str]) -> None:
        self.entries, self._language = list(entries), languages[0]
        self._targets: dict[tuple[str, ...], list[list[str]]] = {}
        self._preferred: dict[tuple[str, ...], str] = {}
        for source, target in self.entries:
            self._targets.setdefault(self._key(source), []).append(words(target, languages[1]))
            self._preferred.setdefault(self._key(source), target)
        self._lengths = sorted(set(map(len, self._targets)), reverse=True)

    def _key(self, source: str) -> tuple[str, ...]:
        return tuple(words(source, self._language))

    def __contains__(self, phrase: Sequence[str]) -> bool:
        return tuple(phrase) in self._targets

    def _found(self, source: Sequence[str], target: Sequence[str]) -> Iterator[tuple[slice, bool]]:
        """The longest terms from left to right, and whether the translation has each."""
        at = 0
        while self._lengths and at < len(source):
            places = (slice(at, min(at + length, len(source))) for length in self._lengths)
            place = next((one for one in places if source[one] in self), None)
            if place:
                yield place, any(_has(target, term) for term in self._targets[tuple(source[place])])
            at = place.stop if place else at + 1

    def missing(self, source: Sequence[str], target: Sequence[str]) -> dict[range, list[str]]:
        """By their place in the source, the translations of the terms that the target lacks."""
        return {
            range(place.start, place.stop): self._targets[tuple(source[place])][0]
            for place, is_there in self._found(source, target)
            if not is_there
        }

    def lacking(self, pair: Pair) -> list[Concept]:
        """The source's terms that the target lacks, each named by its preferred translation."""
        if not self.entries:
            return []
        source, target = pair
        tokens = tokenise(source.text, source.language)
        said = tuple(token.word for token in tokens)
        return [
            Concept(self._preferred[said[place]], tokens[place][0].start, tokens[place][-1].end)
            for place, is_there in self._found(said, words(target.text, target.language))
            if not is_there
        ]

    def holding(self, pairs: Iterable[Pair]) -> list[Entry]:
        """All, unless the translations show a general word list: then those not disputed."""
        votes = Counter[tuple[str, ...]]()
        for pair in pairs if self.entries else ():
            source, target = (words(turn.text, turn.language) for turn in pair)
            for place, is_there in self._found(source, target):
                votes[tuple(source[place])] += 1 if is_there else -3
        disputed = {key for key, vote in votes.items() if vote < 0}
        if len(disputed) < max(_DISPUTED_SHARE * len(votes), _ENOUGH_TERMS):
            return self.entries
        return [entry for entry in self.entries if self._key(entry.source) not in disputed]
