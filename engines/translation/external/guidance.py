"""What an engine is shown beside the turns: people's translations, and the glossary's entries."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from sluport.engines.corpus.folds import fold_of
from sluport.engines.text.tokens import words
from sluport.engines.translation.external.tags import one_line
from sluport.engines.translation.glossary import Glossary, pairs_of
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.identity import wording
from sluport.schemas.turn import Pair, Turn

# Examples are paid for too.
_EXAMPLE_CHARACTERS = 400


class _Phrases:
    def __init__(self, entries: Iterable[Entry], language: str) -> None:
        self._language = language
        self._entries: dict[tuple[str, ...], list[Entry]] = {}
        for entry in entries:
            self._entries.setdefault(tuple(words(entry.source, language)), []).append(entry)
        self._lengths = set(map(len, self._entries)) - {0}

    def among(self, texts: Iterable[str]) -> dict[str, list[str]]:
        """Each phrase that occurs in these texts, the longest first, with its translations."""
        found = self._entries.keys() & {
            tuple(tokens[start : start + length])
            for tokens in (words(text, self._language) for text in texts if self._lengths)
            for start in range(len(tokens))
            for length in self._lengths
        }
        longest_first = sorted(found, key=lambda tokens: (-len(" ".join(tokens)), tokens))
        return {
            one_line(entries[0].source).strip(): [
                *dict.fromkeys(one_line(entry.target).strip() for entry in entries)
            ]
            for entries in map(self._entries.__getitem__, longest_first)
        }


class Guidance:
    """Nothing is prepared until an engine asks for it."""

    def __init__(
        self,
        languages: tuple[str, str],
        manual: Sequence[Pair] = (),
        glossary: Glossary | None = None,
    ) -> None:
        self._languages, self._glossary = languages, glossary or Glossary()
        self._manual = sorted(manual, key=lambda pair: pair.source.id)

    @cached_property
    def terms(self) -> _Phrases:
        """The user's own, which a translation must have."""
        holding = self._glossary.holding(self._manual, self._languages)
        return _Phrases(holding.entries, self._languages[0])

    @cached_property
    def dictionary(self) -> _Phrases:
        return _Phrases(self._glossary.senses, self._languages[0])

    @cached_property
    def _examples(self) -> list[Pair]:
        pairs = (*self._manual, *pairs_of(self._glossary.sentences, *self._languages))
        return [p for p in pairs if len(p.source.text) + len(p.target.text) <= _EXAMPLE_CHARACTERS]

    def group_of(self, turn: Turn) -> int:
        """Turns of one group may share a request, and so its examples."""
        return fold_of(turn) if self._examples else 0

    @cached_property
    def _index(self) -> tuple[Any, Any, list[tuple[str, int]]]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        sources = [pair.source.text for pair in self._examples]
        vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True)
        keys = [(wording(source.text), fold_of(source)) for source, _ in self._examples]
        return vectoriser, vectoriser.fit_transform(sources).T.tocsr(), keys

    def nearest(self, texts: Sequence[str], each: int) -> list[Pair]:
        """The examples most like each text.

        None translates one of the texts, or the engine could not be judged against people. All are
        of the texts' fold, or the estimate's model would learn the wording of held-out turns.
        """
        if not each or not self._examples:
            return []
        vectoriser, examples, keys = self._index
        asked, chosen = set(map(wording, texts)), dict[str, Pair]()
        folds = {fold_of(Turn("", self._languages[0], text)) for text in texts}
        others = [text not in asked and folds == {fold} for text, fold in keys]
        for likeness in (vectoriser.transform(texts) @ examples).toarray() * others:
            for at in (-likeness).argsort(kind="stable")[:each]:
                if likeness[at]:
                    chosen.setdefault(keys[at][0], self._examples[at])
        return list(chosen.values())
