"""Which lines of users' logs a model may learn from, and in what form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Self

from sluport.engines.corpus.sampling import BottomK, draw
from sluport.engines.text.languages import is_foreign
from sluport.engines.text.vocabulary import common_words, whole_words
from sluport.schemas.identity import wording
from sluport.schemas.settings.logs import LogSettings
from sluport.schemas.turn import Turn

# Stands in a passage where its line went on.
CUT = "<cut>"
# A sample holds so many times the lines that are wanted, as logs may mix several languages.
_HEADROOM = 4
# A longer line is a pasted document.
_MAX_CHARACTERS = 300
# Payloads and markup, control characters, and text that was decoded wrongly.
_NOISE = re.compile(r"^[/{<]|</\w|[\x00-\x1f\x7f-\x9f\ufffd]|[ÃÂ][\xa1-\xbf]|â€|(\D)\1{9}")
# Addresses, and the numbers of telephones, cards and accounts.
_PERSONAL = re.compile(r"\S@\S|://|\bwww\.|\d(?:[ .()-]{0,2}\d){6}")


def cleaned(line: str) -> str:
    return " ".join(unicodedata.normalize("NFC", line).split())


def fault_of(text: str) -> str | None:
    """Why a `cleaned` line is never stored, if it is not."""
    if len(text) > _MAX_CHARACTERS or _NOISE.search(text) or not any(map(str.isalpha, text)):
        return "noise"
    return "personal" if _PERSONAL.search(text) else None


class LogSample:
    """An accumulator: a sample of the lines of distinct wording, however often each comes."""

    def __init__(self, max_lines: int) -> None:
        self._sample = BottomK[str](_HEADROOM * max_lines)

    def add(self, turn: Turn) -> None:
        self.add_line(turn.text)

    def add_line(self, text: str, rank: int | None = None) -> None:
        rank = draw(wording(text)) if rank is None else rank
        if entry := self._sample.entries.get(rank):
            # Of several spellings the same one stays, whichever came first. Lower case sorts last.
            entry.item = max(entry.item, text)
        else:
            self._sample.add(text, rank)

    def merge(self, other: Self) -> Self:
        for rank, entry in other._sample.entries.items():
            self.add_line(entry.item, rank)
        return self

    def lines(self) -> list[str]:
        """In an order that has nothing to do with the logs' own."""
        return self._sample.items()


def screen(
    lines: Iterable[str],
    language: str,
    settings: LogSettings,
    held_out: Iterable[Turn] = (),
    labelled: Sequence[Turn] = (),
) -> tuple[list[str], Counter[str]]:
    """The distinct `lines` to learn from, and how many were left out for each reason.

    A line that is `held_out` would flatter the scores, and people have done those `labelled`.
    """
    known = {wording(turn.text): "labelled" for turn in labelled}
    known |= {wording(turn.text): "held_out" for turn in held_out}
    left_out, candidates = Counter[str](), list[str]()
    for line in lines:
        if len(candidates) == settings.max_lines:
            break
        if reason := known.get(wording(line)) or ("foreign" * is_foreign(line, language)):
            left_out[reason] += 1
        else:
            candidates.append(line)
    said = [{token.word for token in whole_words(line, language)} for line in candidates]
    support = Counter(word for words in said for word in words)
    public = {token.word for turn in labelled for token in whole_words(turn.text, language)}
    common = common_words(language)

    def is_rare(word: str) -> bool:
        if support[word] >= settings.min_lines or word in public:
            return False
        # Signs, and numbers up to 99, tell of nobody. wordfreq has "l'" as "l".
        is_slight = len(word) <= 2 and not word.isalpha()
        return not (is_slight or word.casefold().strip("'") in common) and any(
            map(str.isalnum, word)
        )

    kept = [
        line for line, words in zip(candidates, said, strict=True) if not any(map(is_rare, words))
    ]
    left_out["rare_words"] = len(candidates) - len(kept)
    return kept, left_out


def passages(
    lines: Iterable[str], split: Callable[[str], Sequence[str]], min_lines: int
) -> list[list[str]]:
    """The lines for a language model, whose n-grams would spell out each one.

    A line is cut between two words that fewer than `min_lines` lines have side by side.
    """
    sentences = [words for words in map(split, lines) if words]
    support = Counter(pair for words in sentences for pair in set(pairwise(words)))

    def pieces(words: Sequence[str]) -> Iterator[list[str]]:
        piece = [words[0]]
        for pair in pairwise(words):
            if support[pair] < min_lines:
                yield [*piece, CUT]
                piece = [CUT]
            piece.append(pair[1])
        yield piece

    # Sorted, as a model lists its words in the order in which they came.
    return sorted(piece for words in sentences for piece in pieces(words))
