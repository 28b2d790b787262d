"""How a language writes its words: spellings that are the same word, and words that are joined."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

from sluport.engines.values.atoms import Atom, atoms_of, plain
from sluport.engines.values.chart import Symbol

_SHORTEST_STEM = 2
# No longer word is cut, which would take long and find nothing.
_LONGEST_WORD = 100


class Spelling:
    """`variants` maps what people write to what the rules say, as in ue to u, or 點 to 点."""

    def __init__(
        self, variants: Mapping[str, str], prefixes: Iterable[str], suffixes: Iterable[str]
    ) -> None:
        self._variants = variants
        self._variant = re.compile("|".join(map(re.escape, sorted(variants, key=len)[::-1])))
        self._prefixes, self._suffixes = frozenset(prefixes), frozenset(suffixes)
        self._has_affixes = bool(self._prefixes or self._suffixes)
        self._pieces = lru_cache(2**14)(self._find_pieces)
        self.atoms = lru_cache(64)(self._find_atoms) if variants or self._has_affixes else atoms_of

    def standard(self, word: str) -> str:
        if not self._variants:
            return word
        return self._variant.sub(lambda match: self._variants[match[0]], word)

    def respelt(self, body: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
        """A rule's symbols, with its words in the standard spelling."""
        if not self._variants:
            return body
        return tuple(s if isinstance(s, str) else frozenset(map(self.standard, s)) for s in body)

    def _find_atoms(self, text: str) -> tuple[Atom, ...]:
        atoms = []
        for atom in atoms_of(text):
            if not atom.text.isalpha():
                atoms.append(atom)
                continue
            pieces = self._pieces(text[atom.start : atom.end])
            if pieces[0][0] == atom.text:
                atoms.append(atom)
                continue
            for piece, start, end in pieces:
                atoms.append(Atom(piece, atom.start + start, atom.start + end, False, start > 0))
        return tuple(atoms)

    def _find_pieces(self, written: str) -> list[tuple[str, int, int]]:
        """A word, cut wherever an affix may end or begin. Rules still match across the cuts."""
        word = self.standard(plain(written))
        cuts = [
            cut
            for cut in range(
                1, len(word) if self._has_affixes and len(word) <= _LONGEST_WORD else 0
            )
            if (word[:cut] in self._prefixes and len(word) - cut >= _SHORTEST_STEM)
            or (word[cut:] in self._suffixes and cut >= _SHORTEST_STEM)
        ]
        # Accents and variants make the written word longer or shorter than the plain one.
        ends = range(len(written) if cuts else 0)
        offsets = {len(self.standard(plain(written[:end]))): end for end in ends}
        edges = [(0, 0), *((cut, offsets[cut]) for cut in cuts if cut in offsets)]
        edges.append((len(word), len(written)))
        return [(word[first:last], start, end) for (first, start), (last, end) in pairwise(edges)]
