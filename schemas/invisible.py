"""Characters that show nothing: direction marks, soft hyphens, zero-width spaces and controls."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

ZERO_WIDTH_SPACE = "\u200b"
_NEVER_SPELLING = (
    "\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0\ufff9-\ufffb"
)
# Joiners, variation selectors and tags are spelling after Arabic, Indic scripts and emoji.
_JOINERS = "\u200c\u200d\ufe00-\ufe0f\U000e0000-\U000e01ef"
_JOINED = "\u0620-\u065f\u066e-\u06ef\u0700-\u0dff\u1000-\u109f\u1780-\u18af\u2190-\u2bff"
_JOINED += "\U0001f000-\U0001faff"
_ANY = re.compile(f"[{_NEVER_SPELLING}{_JOINERS}]")
_RUN = re.compile(f"(?<![{_JOINED}{_JOINERS}])[{_NEVER_SPELLING}{_JOINERS}]+|[{_NEVER_SPELLING}]+")
_WORD_OF_PIECES = re.compile(rf"\w+(?:{ZERO_WIDTH_SPACE}\w+)+")


class Visible(NamedTuple):
    """A text as it shows, and where each of its characters stood."""

    text: str
    places: Sequence[int]

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Offsets into `text`, as offsets into the text that it was made from."""
        return self.places[start], self.places[end - 1] + 1


def has_invisible(text: str) -> bool:
    return not (text.isascii() and text.isprintable()) and _ANY.search(text) is not None


def is_blank(text: str) -> bool:
    """Whether nothing of it shows."""
    return not (visible(text).text if has_invisible(text) else text).strip()


def visible(text: str, is_word: Callable[[str], bool] | None = None) -> Visible:
    """A zero-width space between letters is a space; given `is_word`, only where words meet."""
    places: list[int] = []
    shown, position = "", 0
    for run in _RUN.finditer(text):
        start, end = run.span()
        is_break = ZERO_WIDTH_SPACE in run[0]
        shown += text[position:start] + ZERO_WIDTH_SPACE * is_break
        places += range(position, start + is_break)
        position = end
    shown += text[position:]
    places += range(position, len(text))
    breaks = {
        word.start() + at
        for word in _WORD_OF_PIECES.finditer(shown)
        for at in _breaks(word[0], is_word)
    }
    kept = [at for at, each in enumerate(shown) if each != ZERO_WIDTH_SPACE or at in breaks]
    return Visible(
        "".join(" " if at in breaks else shown[at] for at in kept), [places[at] for at in kept]
    )


def _breaks(run: str, is_word: Callable[[str], bool] | None) -> list[int]:
    """The zero-width spaces of a run of letters that part two words."""
    pieces = run.split(ZERO_WIDTH_SPACE)
    places = [at for at, each in enumerate(run) if each == ZERO_WIDTH_SPACE]
    if is_word is None or (all(map(is_word, pieces)) and not is_word("".join(pieces))):
        return places
    return [at for at in places if run[at - 1].islower() and run[at + 1].isupper()]
