"""How the tagger reads a text: as words, with their capitals and punctuation as surface features.

Transcripts have neither and typed text has both. A model trained on one must work on the other,
so it meets the same words either way, and a feature that it never saw changes nothing.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from sluport.engines.tagging.token_features import TokenFeatures
from sluport.engines.text.tokens import Token, fold, tokenise, tokenise_turn
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from sluport.engines.values.finding.finder import Finder
    from sluport.engines.values.lists import ListMatcher

_MARKS = frozenset('.,;:!?¡¿…"«»“”„、。，．！？：；「」،؛؟।')
# A mark that begins a concept this often is read as a word.
_OPENING_SHARE = 0.1
_MIN_AFFIX_COUNT, _MIN_AFFIX_SHARE = 3, 0.3
_MAX_AFFIXES = 100
# "2nuits" is two words; "7h30", "3pm" and "2ème" are one.
_NUMBER_AND_NOUN = re.compile(r"(\d{1,4})([^\W\d_]{4,})")


@dataclass(frozen=True)
class Reader:
    language: str
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)
    opening_marks: Sequence[str] = ()
    # Words whose following mark belongs to their concept, as in "p.m.", with that mark.
    abbreviations: Mapping[str, str] = field(default_factory=dict)
    # What is written onto a concept without being part of it, as Korean particles are.
    prefixes: Sequence[str] = ()
    suffixes: Sequence[str] = ()
    # Whether it is shown the values that the grammar finds, and the users' rule files for that.
    finds_values: bool = False
    rules: Sequence[str] = ()

    def read(self, text: str) -> tuple[list[Token], list[TokenFeatures]]:
        return self._features(text, self._split(text, tokenise(text, self.language)))

    def read_turn(self, turn: Turn) -> tuple[list[Token], list[TokenFeatures]]:
        """As `read`, but tokens also break at each concept's edges."""
        return self._features(turn.text, self._split(turn.text, tokenise_turn(turn)))

    def end_of(self, token: Token, text: str) -> int:
        """Where a concept ends if this is its last word."""
        mark = self.abbreviations.get(token.word)
        return token.end + len(mark) if mark and text.startswith(mark, token.end) else token.end

    def _features(self, text: str, tokens: list[Token]) -> tuple[list[Token], list[TokenFeatures]]:
        hidden = self._hidden
        has_capitals = not (text.islower() or text.isupper())
        found = self._finder.find(text) if self.finds_values else ()
        labels = {at + start: name for at, each in found for start, name in each.labels.items()}
        if not (has_capitals or self.lists) and hidden.isdisjoint(text):
            # A transcript, as most turns are.
            return tokens, [(word, "", "", labels.get(start, "")) for word, start, _ in tokens]
        kept: list[Token] = []
        features = []
        mark = ""
        for token in tokens:
            word, start, end = token
            if word[0] in hidden and hidden.issuperset(word):
                mark = word if kept else ""
                continue
            capitals = _capitals(text[start:end], not kept) if has_capitals else ""
            kept.append(token)
            features.append((word, capitals, mark, labels.get(start, "")))
            mark = ""
        if not kept:
            return tokens, [(token.word, "", "", "") for token in tokens]
        if self.lists:
            listed = self._matcher.find([token.word for token in kept])
            # The longest entry is written last, and stays.
            for first, last, name in sorted(listed, key=lambda match: match[1] - match[0]):
                for at in range(first, last):
                    features[at] = (*features[at][:3], ("B-" if at == first else "I-") + name)
        return kept, features

    def _split(self, text: str, tokens: list[Token]) -> list[Token]:
        if self.finds_values and _NUMBER_AND_NOUN.search(text):
            tokens = [piece for token in tokens for piece in _without_number(text, token)]
        if not (self.prefixes or self.suffixes):
            return tokens
        return [piece for token in tokens for piece in self._without_affixes(text, token)]

    def _without_affixes(self, text: str, token: Token) -> Iterator[Token]:
        surface = text[token.start : token.end].lower()
        prefix = next((len(p) for p in self.prefixes if surface[:-1].startswith(p)), 0)
        suffix = next((len(s) for s in self.suffixes if surface[prefix + 1 :].endswith(s)), 0)
        for start, end in pairwise(
            (token.start, token.start + prefix, token.end - suffix, token.end)
        ):
            if start < end:
                yield Token(fold(text[start:end]), start, end)

    @cached_property
    def _hidden(self) -> frozenset[str]:
        return _MARKS.difference(self.opening_marks)

    @cached_property
    def _finder(self) -> "Finder":
        from sluport.engines.values.finding.finder import Finder

        return Finder.load(self.language, self.rules)

    @cached_property
    def _matcher(self) -> "ListMatcher":
        from sluport.engines.values.lists import ListMatcher

        entries = ((phrase, name) for name, phrases in self.lists.items() for phrase in phrases)
        return ListMatcher(entries, self.language)


def _without_number(text: str, token: Token) -> Sequence[Token]:
    if not (match := _NUMBER_AND_NOUN.fullmatch(text, token.start, token.end)):
        return (token,)
    return [Token(fold(match[half]), *match.span(half)) for half in (1, 2)]


def _capitals(surface: str, is_first: bool) -> str:
    if len(surface) > 1 and surface.isupper():
        return "all"
    return "first" if surface[0].isupper() and not is_first else ""


def learn_reader(turns: Sequence[Turn], lists: Mapping[str, Sequence[str]]) -> Reader:
    """A reader that follows the corpus in what it counts as part of a concept."""
    words: Counter[str] = Counter()
    openings: Counter[str] = Counter()
    prefixes: Counter[str] = Counter()
    suffixes: Counter[str] = Counter()
    # For the last word of a concept and the mark after it: times inside, less times outside.
    closings: Counter[tuple[str, str]] = Counter()
    for turn in turns:
        text = turn.text
        tokens = tokenise(text, turn.language)
        words.update(token.word for token in tokens)
        starts, ends = {c.start for c in turn.concepts}, {c.end for c in turn.concepts}
        openings.update(text[start] for start in starts)
        lone_edges = sorted(starts ^ ends)
        for word, start, end in tokens if starts else ():
            for at in lone_edges:
                if start < at < end and at in starts:
                    prefixes[text[start:at].lower()] += 1
                elif start < at < end:
                    suffixes[text[at:end].lower()] += 1
            if text[end : end + 1] in _MARKS:
                closings[word, text[end]] += (end + 1 in ends) - (end in ends)
    return Reader(
        language=turns[0].language,
        lists={name: sorted(lists[name]) for name in sorted(lists) if lists[name]},
        opening_marks=sorted(m for m in _MARKS if openings[m] > _OPENING_SHARE * words[m]),
        abbreviations={word: mark for (word, mark), votes in closings.items() if votes > 0},
        prefixes=_usual(prefixes, lambda a: (n for w, n in words.items() if w[:-1].startswith(a))),
        suffixes=_usual(suffixes, lambda a: (n for w, n in words.items() if w[1:].endswith(a))),
    )


def _usual(cut: Counter[str], bearers: Callable[[str], Iterable[int]]) -> list[str]:
    """The affixes that are cut off a good share of the words that bear them, longest first."""
    usual = (
        affix
        for affix, count in cut.most_common(_MAX_AFFIXES)
        if count >= _MIN_AFFIX_COUNT and count >= _MIN_AFFIX_SHARE * sum(bearers(affix))
    )
    return sorted(usual, key=lambda affix: (-len(affix), affix))
