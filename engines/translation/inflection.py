"""A dictionary has lemmas, and turns have inflected words. This goes from one to the other."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

from rapidfuzz.distance import Prefix

from sluport.engines.text.vocabulary import common_words
from sluport.schemas.turn import base_language


@lru_cache(maxsize=2**17)
def lemma(word: str, language: str) -> str:
    """The word itself, in a language that simplemma lacks."""
    import simplemma

    with suppress(ValueError):
        return simplemma.lemmatize(word, base_language(language)).lower()
    return word


@cache
def _forms(language: str) -> dict[str, list[str]]:
    """By lemma, its other forms among the language's common words, the commonest first."""
    forms = defaultdict(list)
    for word in filter(str.isalpha, common_words(language)):
        if (base := lemma(word, language)) != word:
            forms[base].append(word)
    return dict(forms)


def _change(word: str, base: str) -> tuple[str, str]:
    """The ending that a form drops from its lemma, and the one that it adds."""
    shared = Prefix.similarity(word, base)
    return base[shared:], word[shared:]


class Inflector:
    """Learns from linked words which endings go together, such as -s with -o becoming -i."""

    def __init__(self, links: Iterable[tuple[str, str]], languages: tuple[str, str]) -> None:
        self._source, self._target = languages
        self._seen: defaultdict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
        for source, target in links:
            ours = _change(source, lemma(source, self._source))
            self._seen[ours][_change(target, lemma(target, self._target))] += 1

    def inflected(self, target: str, like: str) -> str:
        """The form of the lemma `target` that answers to the source's word."""
        change = _change(like, lemma(like, self._source))
        forms = _forms(self._target).get(target, []) if any(change) else []
        return max(
            forms, key=lambda form: self._seen[change][_change(form, target)], default=target
        )
