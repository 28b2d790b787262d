"""What the CRF, the network and the intent classifier all know of a token."""

import unicodedata
from collections.abc import Iterable
from zlib import crc32

from sluport.engines.tagging.weights import ABSENT
from sluport.engines.text.accents import unaccented

CACHED_WORDS = 2**16

# A word, and its surface features: capitals, the marks before it, its place in a list or a value.
TokenFeatures = tuple[str, str, str, str]


def key_of(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass")) + 1 if text else ABSENT


def shape_of(word: str) -> str:
    """`digit`, `mixed`, `symbol` or a script, such as KATAKANA; nothing for Latin letters."""
    if word.isdigit():
        return "digit"
    if any(map(str.isdigit, word)):
        return "mixed"
    if not word[0].isalpha():
        return "symbol" if word.strip() else ""
    script = unicodedata.name(word[0], "LATIN").replace("-", " ").split()[0]
    return "" if script == "LATIN" else script


def letter_runs(word: str, lengths: Iterable[int]) -> list[str]:
    marked = f"<{unaccented(word)}>"
    return [marked[at : at + n] for n in lengths for at in range(len(marked) - n + 1)]
