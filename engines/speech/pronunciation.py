"""Words as phones of the IPA, from the espeak-ng program."""

import re
import shutil
import subprocess
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

import regex
from babel.core import get_global

from sluport.schemas.errors import UserError
from sluport.schemas.turn import base_language

Phones = tuple[str, ...]
PROGRAM = "espeak-ng"
# Stress, tone, and espeak-ng's own marks are not phones.
_MARKS = re.compile(r"""[ˈˌ\d\-.:;,"'`^?!#|‖‿\[\]]""")
# It names the language when it takes a word for a foreign one.
_SWITCH = re.compile(r"\([a-z\-]+\)")
# In characters. More is no word, and would make the program break its line.
_LONGEST = 80
# The usual voice for Chinese reads its characters' pinyin as if it were English.
_VOICES = {"zh": "cmn-latn-pinyin"}
# It writes a third tone, and no other, as this vowel.
_THIRD_TONE = re.compile(r"(?<=[^_])ɜ")
# In these scripts a spoken word is one letter, whose sound depends on its neighbours.
_SOUNDLESS = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")


def espeak(*arguments: str, text: str = "") -> bytes:
    """The program's output. The text goes to its input, where nothing is an option."""
    if not shutil.which(PROGRAM):
        raise UserError(f"{PROGRAM} is not installed", f"on Debian, apt install {PROGRAM}")
    done = subprocess.run([PROGRAM, *arguments], input=text.encode(), capture_output=True)
    if done.returncode:
        raise UserError(f"{PROGRAM} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def plain_text(text: str) -> str:
    """Without what the program would take as its own commands and phoneme codes."""
    return re.sub(r"[\[\]<>\x00-\x1f]", " ", text)


@cache
def _voices() -> frozenset[str]:
    """Each line has a voice's language in its second column, and others as "(en 3)"."""
    lines = espeak("--voices").decode().splitlines()[1:] if shutil.which(PROGRAM) else []
    others = (name for line in lines for name in re.findall(r"\(([a-z\-]+) \d+\)", line))
    return frozenset([*(line.split()[1].lower() for line in lines), *others])


def voice_of(language: str) -> str | None:
    """That of the language's own region, or else of the one where most of its speakers live."""
    base = base_language(language)
    region = get_global("likely_subtags").get(base, "").rpartition("_")[2]
    own = [language.lower().replace("_", "-")] if language != base else []
    names = [*own, _VOICES.get(base, f"{base}-{region.lower()}"), base]
    return next((name for name in names if name in _voices()), None)


def can_pronounce(language: str) -> bool:
    return voice_of(language) is not None


def require_voice(language: str) -> str:
    if (voice := voice_of(language)) is None:
        # It has no voice if it is not installed, which this tells.
        espeak("--version")
        raise UserError(f"{PROGRAM} cannot pronounce {language!r}", f"see `{PROGRAM} --voices`")
    return voice


def pronounce(words: Iterable[str], language: str, before: str = "") -> list[Phones]:
    """The phones of each spoken word: alone, or `before` another word. One that the program
    cannot read has none."""
    words = list(words)
    # Alone, an elided word such as l' would be spelt out, so it is given a vowel to lean on.
    lines = [word + _vowel(word) if word.endswith("'") else f"{word} {before}" for word in words]
    read = _read([line if len(line) <= _LONGEST else "" for line in lines], language)
    found: list[Phones] = []
    for word, line in zip(words, read, strict=True):
        is_elided = word.endswith("'")
        chunks = line.split()[: -1 if before and not is_elided else None]
        parts = _THIRD_TONE.sub("", _MARKS.sub("", _SWITCH.sub("", "_".join(chunks)))).split("_")
        phones = tuple(filter(None, parts))[: -1 if is_elided else None]
        # Of a script that it has no rules for, it reads out the letters' names in English.
        is_english = _SWITCH.search(line) or base_language(language) == "en"
        is_named = is_english and regex.search(r"[^\p{Latin}\P{L}]", word)
        found.append(() if is_named or _SOUNDLESS.search(word) else phones)
    return found


def _vowel(word: str) -> str:
    """An a in the word's own script: one of another would have the word spelt out."""
    if regex.search(r"\p{Cyrillic}", word):
        return "\N{CYRILLIC SMALL LETTER A}"
    return "\N{GREEK SMALL LETTER ALPHA}" if regex.search(r"\p{Greek}", word) else "a"


def _read(lines: Sequence[str], language: str) -> list[str]:
    voice = require_voice(language)
    if not lines:
        return []
    text = "".join(f"{plain_text(line)}\n" for line in lines)
    output = espeak("-q", "-b1", "--ipa", "--sep=_", "-v", voice, text=text)
    read = unicodedata.normalize("NFD", output.decode(errors="ignore")).split("\n")[:-1]
    if len(read) == len(lines):
        return read
    # Some line gave more lines than one, or none.
    if len(lines) == 1:
        return [" ".join(read)]
    half = len(lines) // 2
    return _read(lines[:half], language) + _read(lines[half:], language)
