"""A language's commonest words, by wordfreq, and the words of a text as such a list has them."""

from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import groupby

from sluport.engines.text.tokens import Token, is_unspaced, tokenise
from sluport.schemas.turn import base_language

_SIZE = 30_000
_LONGEST_UNSPACED = 8
_LISTS = {"no": "nb", "tl": "fil", "iw": "he", "bs": "sh", "hr": "sh", "sr": "sh"}


@cache
def common_words(language: str) -> dict[str, int]:
    """The rank of each, from the commonest. There are none for a language that wordfreq lacks."""
    import wordfreq

    # wordfreq would answer with the list of a language that it thinks is near.
    name = _LISTS.get(base := base_language(language), base)
    if name not in wordfreq.available_languages("small"):
        return {}
    return {word: rank for rank, word in enumerate(wordfreq.top_n_list(name, _SIZE))}


def whole_words(text: str, language: str) -> list[Token]:
    """As `tokenise`, but characters of scripts without spaces are joined into words."""
    common, found = common_words(language), list[Token]()
    for unspaced, run in groupby(tokenise(text, language), lambda t: is_unspaced(t.word[0])):
        tokens = list(run)
        found += _joined(tokens, common) if unspaced else tokens
    return found


def _joined(characters: Sequence[Token], common: Container[str]) -> Iterator[Token]:
    """The longest common words. What lies between two of them, such as a name, is one word."""

    def word(first: int, last: int) -> Token:
        spelt = "".join(token.word for token in characters[first:last])
        return Token(spelt, characters[first].start, characters[last - 1].end)

    at = given = 0
    while at < len(characters):
        ends = range(min(at + _LONGEST_UNSPACED, len(characters)), at + 1, -1)
        if end := next((end for end in ends if word(at, end).word in common), None):
            if given < at:
                yield word(given, at)
            yield word(at, end)
            given = end
        at = end or at + 1
    if given < at:
        yield word(given, at)
