"""The user's terms: finding them in a source, and telling whether a translation has them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Prefix

from sluport.engines.text.accents import unaccented
from sluport.engines.text.tokens import words
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.turn import Pair

# A term's word may have another ending, of so many letters, after a stem of so many.
_ENDING, _STEM = 2, 3
# Where translations go against this share of so many terms, those are a general word list.
_DISPUTED_SHARE, _ENOUGH_TERMS = 0.25, 12


def _is_form(word: str, of: str) -> bool:
    shared = Prefix.similarity(unaccented(word), unaccented(of))
    return word == of or (shared >= max(_STEM, len(of) - _ENDING) and len(word) <= len(of) + 4)


class Terms:
    def __init__(self, entries: Iterable[Entry], languages: Sequence[str]) -> None:
        self.entries, self._language = list(entries), languages[0]
        self._targets: dict[tuple[str, ...], list[list[str]]] = {}
        for source, target in self.entries:
            self._targets.setdefault(self._key(source), []).append(words(target, languages[1]))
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
                yield (
                    place,
                    any(
                        all(any(_is_form(word, wanted) for word in target) for wanted in option)
                        for option in self._targets[tuple(source[place])]
                    ),
                )
            at = place.stop if place else at + 1

    def missing(self, source: Sequence[str], target: Sequence[str]) -> dict[range, list[str]]:
        """By their place in the source, the translations of the terms that the target lacks."""
        return {
            range(place.start, place.stop): self._targets[tuple(source[place])][0]
            for place, is_there in self._found(source, target)
            if not is_there
        }

    def are_kept(self, pair: Pair) -> bool:
        return not self.entries or not self.missing(*(words(t.text, t.language) for t in pair))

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
