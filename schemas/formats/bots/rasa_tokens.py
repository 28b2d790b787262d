"""The tokens of Rasa's WhitespaceTokenizer, on whose edges an entity must begin and end."""

import re

import regex

from sluport.schemas.formats.bots.bot import Span
from sluport.schemas.turn import base_language

# Rasa refuses this tokeniser for them.
UNSPACED = ("zh", "ja", "th")
_SIGN = r"[^\w#@&]"
_NO_DIGIT = r"[^0-9\s]"
_DROPPED = regex.compile(
    "|".join(
        (
            # Signs that end a word, and those that begin one that is no number.
            rf"{_SIGN}+(?=\s|$)",
            rf"(?:\s|^){_SIGN}+(?={_NO_DIGIT})",
            # Within a word, those that no URL has, unless a digit is beside them.
            rf"(?<={_NO_DIGIT})[^\w._~:/?#\[\]()@!$&*+,;=-]+(?={_NO_DIGIT})",
        )
    )
)
_EMOJI = regex.compile("[\u200c\u200d\u24c2-\U0001f251\U0001f300-\U0001f64f\U0001f680-\U0001f6ff]+")


def whitespace_tokens(text: str, language: str, pattern: str | None = None) -> list[Span] | None:
    """A token runs from the first to the last of the pieces that a `token_pattern` finds in it.

    An entity then fits with that setting and, as far as it can, without it.
    """
    if base_language(language) in UNSPACED:
        return None
    words = [word for word in _DROPPED.sub(" ", text).split() if not _EMOJI.fullmatch(word)]
    tokens = _located(words or [text], text, 0)
    if not pattern:
        return tokens
    split = (_located(_pieces(pattern, text[a:b]), text, a) or [(a, b)] for a, b in tokens)
    return [(pieces[0][0], pieces[-1][1]) for pieces in split]


def _pieces(pattern: str, word: str) -> list[str]:
    # Rasa runs this one with `re`, whose \w has no combining marks.
    return [piece for piece in re.findall(pattern, word) if piece and isinstance(piece, str)]


def _located(words: list[str], text: str, position: int) -> list[Span]:
    spans = []
    for word in words:
        start = text.index(word, position)
        spans.append((start, position := start + len(word)))
    return spans
