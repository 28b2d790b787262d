"""A phrase as runs of letters, runs of digits and single signs, with case and accents gone."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from sluport.engines.text.tokens import is_unspaced

# Accents, the soft hyphen, the vowel signs of Hebrew and Arabic, and Arabic's stretching stroke.
_MARKS = "\u0300-\u036f\xad\u0591-\u05bd\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
# Unicode counts one of the apostrophes as a letter.
_ATOM = re.compile(rf"\d+|[^\W\d_ʼ](?:[^\W\d_ʼ]|[{_MARKS}])*|\S")
_ACCENT = re.compile(f"[{_MARKS}\u061c\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Letters whose accent Unicode does not split off, and signs with several shapes.
_PLAIN = str.maketrans("łøđıς’ʼ‘`′‐‑‒–—−“”«»，、،", "lodiσ'''''------\"\"\"\",,,")
_SOFT = ".,'\"-!?;()¿¡。"
_NO_SOFT = str.maketrans("", "", _SOFT + " ")


class Atom(NamedTuple):
    """Letters, digits or a sign. A soft one may be skipped, as in "Fri., twenty-first"."""

    text: str
    start: int
    end: int
    soft: bool
    # Whether it is written in one word with the atom before it, as in "Montag|morgen".
    bound: bool = False


@lru_cache(maxsize=2**15)
def plain(text: str) -> str:
    """Lower case, without accents, and with ASCII digits."""
    if text.isascii():
        return text.lower().replace("`", "'")
    if text.isdecimal():
        return "".join(str(unicodedata.decimal(digit)) for digit in text)
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.translate(_PLAIN)).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def key(words: str) -> str:
    """The key by which words are looked up: "week-end", "week end" and "Weekend" have one key."""
    text = plain(words)
    return text.translate(_NO_SOFT) or text.strip()


# One phrase is often read as several kinds in a row.
@lru_cache(maxsize=64)
def atoms_of(phrase: str) -> tuple[Atom, ...]:
    atoms = []
    for match in _ATOM.finditer(phrase):
        run, (start, end) = match.group(), match.span()
        if run.isascii() and run.isalnum():
            atoms.append(Atom(run.lower(), start, end, False))
        elif not run.isascii() and any(map(is_unspaced, run)):
            atoms += [Atom(plain(c), at, at + 1, False) for at, c in enumerate(run, start)]
        elif text := plain(run):
            soft = text in _SOFT and _is_soft(
                text, phrase[start - 1 : start], phrase[end : end + 1]
            )
            if atoms or not soft:
                atoms.append(Atom(text, start, end, soft))
    return tuple(atoms)


@lru_cache(maxsize=2**15)
def pieces(text: str) -> tuple[str, ...]:
    """The plain atoms of a text, without its punctuation."""
    return tuple(atom.text for atom in atoms_of(text) if atom.text not in _SOFT)


def _is_soft(sign: str, before: str, after: str) -> bool:
    if sign == "-":
        return (before.isalnum() and after.isalpha()) or (before.isalpha() and after.isspace())
    return sign not in ".," or before.isalpha() or not after.isdecimal()
