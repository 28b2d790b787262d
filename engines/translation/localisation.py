"""Whether a translator copied a concept's words, translated them, or put something else there."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from statistics import fmean

from rapidfuzz.distance import Indel

from sluport.engines.text.accents import unaccented
from sluport.engines.translation.alignment import Aligned, are_cognates
from sluport.engines.translation.bitext import AlignedPair, Piece
from sluport.engines.translation.templates import name_of

_DIGITS = re.compile(r"\d+")
# A word's commonest translation is taken as settled once it was seen this often.
_SETTLED_COUNT = 3
# Two spellings of one name are at least this alike.
_SAME_NAME, _SAME_NAME_OTHER_INITIAL = 0.6, 0.7
_MIN_REPEATS = 4


class Lexicon:
    """How often words were linked, and the commonest partner of each."""

    def __init__(self, sentences: Iterable[Aligned]) -> None:
        self.links = Counter(
            (words.source[i], words.target[j]) for words in sentences for i, j in words.links
        )
        self.translation: dict[str, str] = {}
        self.original: dict[str, str] = {}
        for (source, target), _ in self.links.most_common():
            self.translation.setdefault(source, target)
            self.original.setdefault(target, source)

    def is_swap(self, source: str, target: str, words: Aligned) -> bool:
        """Whether two linked words each have a settled translation, which is not there."""
        expected, original = self.translation[source], self.original[target]
        usual = min(self.links[source, expected], self.links[original, target])
        return (
            usual >= max(_SETTLED_COUNT, 2 * self.links[source, target])
            and not are_cognates(source, target)
            and not any(are_cognates(expected, word) for word in words.target)
            and not any(are_cognates(original, word) for word in words.source)
        )


class Conventions:
    """Which concepts the translators of these pairs copy, translate or localise."""

    def __init__(
        self,
        pairs: Sequence[AlignedPair],
        copied: Iterable[str] = (),
        translated: Iterable[str] = (),
    ) -> None:
        self.lexicon = Lexicon(pair.words for pair in pairs)
        by_name: defaultdict[str, list[Aligned]] = defaultdict(list)
        # Source phrases whose value is a category, such as `pool`, and not the words themselves.
        self._categories: set[tuple[str, ...]] = set()
        for pair in pairs:
            for piece in pair.pieces[1:]:
                if not piece.source.children:
                    by_name[name_of(piece.source)].append(piece.words)
                    value, _ = _values(piece)
                    if value and not _are_alike(" ".join(piece.words.source), value.lower()):
                        self._categories.add((name_of(piece.source), *piece.words.source))
        self._inside = {name: Lexicon(phrases) for name, phrases in by_name.items()}
        self._by_source = {name: _translations(phrases) for name, phrases in by_name.items()}
        replaced = {name for name, phrases in by_name.items() if _is_replaced(phrases)}
        learnt = {n for n, phrases in by_name.items() if self._is_copied(n, phrases, n in replaced)}
        # Concepts whose words stay as they are.
        self.copied = learnt.union(copied).difference(translated)
        # Concepts in which a translation that looks different is probably another thing.
        self.names = (self.copied | replaced).difference(translated)
        self._outside = Counter(word for pair in pairs for word in pair.pieces[0].words.source)

    def defer_to(self, people: "Conventions") -> None:
        """Follows them in each concept of which they show a few phrases."""
        shown = {name for name, found in people._by_source.items() if len(found) >= _SETTLED_COUNT}
        self.copied = (self.copied - shown) | (people.copied & shown)
        self.names = (self.names - shown) | (people.names & shown)

    def is_localised(self, piece: Piece) -> bool:
        """Whether the target evidently names another thing: another number, day or person."""
        words, name = piece.words, name_of(piece.source)
        source, target = " ".join(words.source), " ".join(words.target)
        if piece.source.children or source == target or not name:
            return False
        meant, stated = _values(piece)
        numbers = [{n.lstrip("0") for n in _DIGITS.findall(t)} - {""} for t in (source, target)]
        if all(numbers) and numbers[0] != numbers[1]:
            return True
        if meant is not None and meant == stated:
            return False
        if name in self.names:
            # Across scripts, spelling shows nothing, but a steady translation does.
            others = self._by_source[name][source]
            is_steady = 2 * others.count(target) > max(len(others), 2)
            return not (
                _are_alike(source, target)
                or self._is_translated(name, words)
                or (is_steady and not any(map(str.isalpha, set(source) & set(target))))
            )
        inside = self._inside[name]
        linked = ((words.source[i], words.target[j]) for i, j in words.links)
        # Words that are common outside concepts, such as articles, come and go in a translation.
        return any(
            inside.is_swap(left, right, words)
            and all(
                self._outside[word] < inside.links[word, inside.translation[word]]
                for word in (left, inside.original[right])
            )
            for left, right in linked
        )

    def _is_translated(self, name: str, words: Aligned) -> bool:
        """Whether it holds a word that is translated the same way outside this concept."""
        inside = self._inside[name].links
        return any(
            self.lexicon.links[both] > inside[both]
            for both in product(words.source, words.target)
            if len(both[0]) > 3 and both[0] != both[1]
        )

    def _is_copied(self, name: str, phrases: Sequence[Aligned], is_replaced: bool) -> bool:
        """Whether more of the concept's distinct phrases were copied than were translated."""
        distinct = {(*words.source, "", *words.target): words for words in phrases}.values()
        same = [w for w in distinct if w.source == w.target and any(map(str.isalpha, w.source))]
        changed = sum(
            self._is_translated(name, words)
            or (words.source != words.target and (name, *words.source) in self._categories)
            for words in distinct
        )
        respelt = sum(_are_alike(*map(" ".join, words[:2])) for words in distinct) - len(same)
        return len(same) > changed + respelt / 3 and (is_replaced or 4 * len(same) >= len(distinct))


def _values(piece: Piece) -> list[str | None]:
    return [template.concept.value if template.concept else None for template in piece[:2]]


def _are_alike(left: str, right: str) -> bool:
    left, right = unaccented(left), unaccented(right)
    least = _SAME_NAME if left[:1] == right[:1] else _SAME_NAME_OTHER_INITIAL
    return Indel.normalized_similarity(left, right) >= least


def _translations(phrases: Sequence[Aligned], side: int = 0) -> dict[str, list[str]]:
    """For each phrase of one side, what stands for it on the other, each time."""
    found = defaultdict(list)
    for words in phrases:
        both = " ".join(words.source), " ".join(words.target)
        found[both[side]].append(both[1 - side])
    return found


def _is_replaced(phrases: Sequence[Aligned]) -> bool:
    """Whether a phrase that comes again, on either side, mostly has an unrelated counterpart."""
    agreement = [
        fmean(_are_alike(*both) for both in pairwise(found))
        for side in (0, 1)
        for found in _translations(phrases, side).values()
        if len(found) > 1
    ]
    return len(agreement) >= _MIN_REPEATS and fmean(agreement) < 0.5
