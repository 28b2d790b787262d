"""The words of a turn, cut alike in every language, and those that are only small talk."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from itertools import groupby, product
from pathlib import Path

from sluport.engines.text.accents import unaccented
from sluport.engines.text.tokens import Token, fold, is_unspaced

_SMALL_TALK = Path(__file__).with_name("small_talk.toml")
_LONGEST_PHRASE = 10
# Between two numbers, they leave the count open.
DASHES = frozenset("-–+")
# The point in "2.30" is none.
PAUSE = re.compile(r"[,;.!?…、。，！？،؟](?!\d)")
# Languages are compared on the same words, so no language's own tokeniser can be used.
_WORD = re.compile(
    r"\d+|[^\s\d\x00-@\[-`{-\xbf\u2000-\u206f\u3001\u3002\u3008-\u301f،؛؟।！，．：；？\ufeff]+['’]?"
)


def split(text: str) -> list[Token]:
    """Words and numbers, without punctuation."""
    tokens = []
    for match in _WORD.finditer(text):
        run, (start, end) = match.group(), match.span()
        if run.isascii() or not any(map(is_unspaced, run)):
            tokens.append(Token(fold(run), start, end))
            continue
        for unspaced, letters in groupby(run, is_unspaced):
            for piece in letters if unspaced else ["".join(letters)]:
                tokens.append(Token(fold(piece), start, start + len(piece)))
                start += len(piece)
    return tokens


def has_pause(text: str) -> bool:
    return PAUSE.search(text) is not None


@cache
def _phrases() -> dict[tuple[str, ...], bool]:
    """Small talk in every language, and whether each phrase is a filler."""
    languages = tomllib.loads(_SMALL_TALK.read_text(encoding="utf-8")).values()
    return {
        tuple(unaccented(token.word) for token in split(phrase)): kind == "fillers"
        for kind, language in product(("others", "fillers"), languages)
        for phrase in language[kind].split(",")
    }


def small_talk(tokens: Sequence[Token], fillers_only: bool = False) -> set[Token]:
    """The tokens that lie in a phrase such as "thank you" or "never mind"."""
    words, phrases = [unaccented(token.word) for token in tokens], _phrases()
    return {
        token
        for first in range(len(words))
        for last in range(first + 1, min(first + _LONGEST_PHRASE, len(words)) + 1)
        if (is_filler := phrases.get(tuple(words[first:last]))) is not None
        and (is_filler or not fillers_only)
        for token in tokens[first:last]
    }
