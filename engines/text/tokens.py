"""Moses's tokens, as offsets into a text that is never changed."""

import re
import unicodedata
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from sluport.schemas.invisible import has_invisible, visible
from sluport.schemas.turn import Turn, base_language

# Scripts written without spaces between words: each character is a token.
_UNSPACED = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)
_SAME_PUNCTUATION = str.maketrans("’ʼ‘‐‑", "'''--")


class Token(NamedTuple):
    """`word` is the form that models see: composed, lower case, with a straight apostrophe."""

    word: str
    start: int
    end: int


# Twice as quick as the class's own way, and every word of every turn is made so.
_new_token = partial(tuple.__new__, Token)


def fold(surface: str) -> str:
    """The form of a token that models see."""
    if surface.isascii():
        return surface.lower()
    composed = unicodedata.normalize("NFC", surface).replace("İ", "i")
    return composed.lower().translate(_SAME_PUNCTUATION)


def is_unspaced(character: str) -> bool:
    return _UNSPACED.match(character) is not None


def tokenise(text: str, language: str) -> list[Token]:
    """Tokens that cover every character of `text` that shows, once and in order."""
    tokens, at = [], 0
    for chunk in text.split():
        at = text.index(chunk, at)
        for word, start, end in _split(chunk, language):
            tokens.append(_new_token((word, at + start, at + end)))
        at += len(chunk)
    return tokens


def words(text: str, language: str) -> list[str]:
    """The words of `tokenise`, for callers that need no offsets."""
    return [token.word for chunk in text.split() for token in _split(chunk, language)]


def tokenise_turn(turn: Turn) -> list[Token]:
    """Tokens that also break wherever a concept begins or ends."""
    edges = sorted({edge for concept in turn.concepts for edge in (concept.start, concept.end)})
    tokens = []
    for token in tokenise(turn.text, turn.language):
        inside = [edge for edge in edges if token.start < edge < token.end]
        if inside:
            cuts = pairwise([token.start, *inside, token.end])
            tokens += [Token(fold(turn.text[start:end]), start, end) for start, end in cuts]
        else:
            tokens.append(token)
    return tokens


# Each run of non-space characters is split on its own, so that a word's tokens never depend on
# its neighbours, and sacremoses, which is slow to load and to run, sees each odd word once.
@lru_cache(maxsize=2**17)
def _split(chunk: str, language: str) -> tuple[Token, ...]:
    if chunk.isalnum() and not _UNSPACED.search(chunk):
        return (Token(fold(chunk), 0, len(chunk)),)
    if has_invisible(chunk) and (shown := visible(chunk)).text != chunk:
        tokens = tokenise(shown.text, language)
        return tuple(Token(word, *shown.span(start, end)) for word, start, end in tokens)
    graphemes = list(chunk) if chunk.isascii() else _grapheme_pattern().findall(chunk)
    offsets = list(accumulate(map(len, graphemes), initial=0))
    # One stand-in character for each grapheme: no cut can then fall inside an accent or an emoji.
    runs = re.findall("#|[^#]+", "".join(map(_stand_in, graphemes)))
    lengths = (length for run in runs for length in _token_lengths(run, language))
    cuts = [offsets[index] for index in accumulate(lengths, initial=0)]
    return tuple(Token(fold(chunk[start:end]), start, end) for start, end in pairwise(cuts))


@lru_cache(maxsize=2**16)
def _token_lengths(run: str, language: str) -> list[int]:
    if len(run) == 1 or run.isalnum():
        return [len(run)]
    moses = moses_tokeniser(base_language(language))
    pieces = moses.tokenize(run, aggressive_dash_splits=True, escape=False)
    return [1 if piece == "@-@" else len(piece) for piece in pieces]


@lru_cache(maxsize=2**14)
def _stand_in(grapheme: str) -> str:
    """`#` stands for what is always a token of its own."""
    first = fold(grapheme)[0]
    if first.isascii() and (first.isalnum() or first in ".,'`-"):
        return first
    if is_unspaced(first) or not first.isalnum():
        return "#"
    return "0" if first.isdigit() else "x"


@cache
def _grapheme_pattern() -> Any:
    import regex

    return regex.compile(r"\X")


@cache
def moses_tokeniser(language: str) -> Any:
    from sacremoses import MosesTokenizer

    return MosesTokenizer(language)
