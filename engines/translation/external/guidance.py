"""What an engine is shown beside the turns: people's translations, and the glossary's terms."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import regex

from sluport.engines.translation.external.tags import one_line
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.identity import wording
from sluport.schemas.turn import Pair, Turn

# In scripts that have no spaces, a term may begin at any character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
# A longer entry of the glossary is a sentence of a translation memory, and serves as an example.
_TERM_WORDS = 6
# Examples are paid for too.
_EXAMPLE_CHARACTERS = 400


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


class Guidance:
    def __init__(self, manual: Sequence[Pair] = (), glossary: Iterable[Entry] = ()) -> None:
        self._terms: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        sentences = list(manual)
        for entry in glossary:
            if len(words := _words(entry.source)) <= _TERM_WORDS:
                self._terms[words].append(entry)
            else:
                sentences.append(Pair(*(Turn("", "", text, tagged=False) for text in entry)))
        self._examples = [
            pair
            for pair in sentences
            if len(pair.source.text) + len(pair.target.text) <= _EXAMPLE_CHARACTERS
        ]

    def terms(self, texts: Iterable[str]) -> dict[str, list[str]]:
        """Each term that occurs in these texts, the longest first, with its translations."""
        found = {
            words[start : start + length]
            for words in map(_words, texts)
            for start in range(len(words))
            for length in range(1, _TERM_WORDS + 1)
            if words[start : start + length] in self._terms
        }
        longest_first = sorted(found, key=lambda words: (-len(words), words))
        return {
            one_line(entries[0].source).strip(): [
                *dict.fromkeys(one_line(entry.target).strip() for entry in entries)
            ]
            for entries in map(self._terms.__getitem__, longest_first)
        }

    @cached_property
    def _index(self) -> tuple[Any, Any, list[str]]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        sources = [pair.source.text for pair in self._examples]
        vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True)
        return vectoriser, vectoriser.fit_transform(sources).T.tocsr(), [*map(wording, sources)]

    def nearest(self, texts: Sequence[str], each: int) -> list[Pair]:
        """The examples most like each text.

        None translates one of the texts, or the engine could not be judged against people.
        """
        if not self._examples or not each:
            return []
        vectoriser, examples, wordings = self._index
        asked, chosen = set(map(wording, texts)), dict[str, Pair]()
        others = [words not in asked for words in wordings]
        for likeness in (vectoriser.transform(texts) @ examples).toarray() * others:
            for at in (-likeness).argsort(kind="stable")[:each]:
                if likeness[at]:
                    chosen.setdefault(wordings[at], self._examples[at])
        return list(chosen.values())
