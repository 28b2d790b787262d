"""How a corpus uses its words, in and around concepts: a language model that knows of names."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from sluport.engines.corpus.sampling import is_among
from sluport.engines.understanding.negation import Habits, NegationCounts, stem_of
from sluport.engines.understanding.words import split
from sluport.schemas.errors import UserError
from sluport.schemas.storage.store import read_record, write_record
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from sluport.engines.ngrams.scoring import NgramModel

WORDS_FILE, LETTERS_FILE = "words.json", "letters.arpa"
# A sample of this size stands for a larger corpus.
MAX_TURNS = 200_000
_MAX_WORDS, _MAX_SPELT_WORDS, _MAX_LETTERS = 50_000, 10_000, 30
_LETTER_ORDER = 5
# A machine's translations hold words of the source language that it did not know.
# The weights are whole numbers, so that sums are exact in any order.
_MACHINE_WEIGHT, _MANUAL_WEIGHT = 1, 10
_DISCOUNT = 0.8
# Distinct words for each word of a concept, above which it holds names.
_NAME_VARIETY = 0.15
# The log probability of a letter of a script that the corpus never uses, beyond any new letter's.
_OTHER_SCRIPT = -10.0


def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


class Usage(NamedTuple):
    """How often a word stood outside concepts, inside one, and just before one."""

    outside: float = 0.0
    inside: float = 0.0
    before: float = 0.0


class ProfileCounts:
    """An accumulator: how a corpus of so many `turns` uses each word.

    `rules` is the text of the users' rule files, which may have more words for "not".
    """

    def __init__(self, turns: int, rules: Sequence[str] = ()) -> None:
        self._turns, self._negations = turns, NegationCounts(rules)
        # By word, and by the place of the field of `Usage`.
        self.usage: dict[str, Counter[int]] = defaultdict(Counter)
        self.within: dict[str, Counter[str]] = defaultdict(Counter)
        self.beside: dict[str, Counter[str]] = defaultdict(Counter)
        # The word "" stands for the start of a turn, so it counts all turns.
        self.intents: dict[str, Counter[str]] = defaultdict(Counter)

    def merge(self, other: Self) -> Self:
        for table in ("usage", "within", "beside", "intents"):
            for key, counts in getattr(other, table).items():
                getattr(self, table)[key].update(counts)
        self._negations.merge(other._negations)
        return self

    def add(self, turn: Turn) -> None:
        if not is_among(turn, MAX_TURNS, self._turns):
            return
        self._negations.add(turn)
        weight = _MACHINE_WEIGHT if turn.origin == "machine" else _MANUAL_WEIGHT
        previous, was_in = "", list[str]()
        self.usage[""][0] += weight
        carriers = {""}
        for word, start, end in split(turn.text):
            is_in = [c.name for c in turn.concepts if c.start < end and start < c.end]
            self.usage[word][bool(is_in)] += weight
            for name in is_in:
                self.within[name][word] += 1
            if not is_in:
                carriers.add(word)
                for name in was_in:
                    self.beside[name][word] += 1
            elif not was_in:
                self.usage[previous][2] += weight
                for name in is_in:
                    self.beside[name][previous] += 1
            previous, was_in = word, is_in
        for word in carriers if turn.intent else ():
            self.intents[word][turn.intent or ""] += 1

    def in_names(self) -> set[str]:
        """The words of the concepts in which new words keep coming, as they do not in dates."""
        return {
            word
            for words in self.within.values()
            if len(words) > _NAME_VARIETY * words.total()
            for word in words
        }

    def telling(self) -> Iterator[str]:
        """Words that make one intent nearly certain, and not by luck."""
        shares = {name: n / self.intents[""].total() for name, n in self.intents[""].items()}
        for word, intents in self.intents.items():
            if any(
                count / intents.total() > 0.8 + 0.2 * shares[name] and shares[name] ** count < 0.05
                for name, count in intents.items()
            ):
                yield word

    def write(self, folder: Path) -> None:
        from sluport.engines.ngrams.kneser_ney import write_arpa

        usage = {
            word: Usage(*(row[at] / _MANUAL_WEIGHT for at in range(3)))
            for word, row in self.usage.items()
        }
        start = usage.pop("", Usage())
        ranked = sorted(usage, key=lambda word: (-usage[word].outside - usage[word].inside, word))
        kept = {word: usage[word] for word in ranked[:_MAX_WORDS]}
        # Names are often foreign, and a word that only a machine wrote may have been copied.
        own = (word for word in ranked if usage[word].outside >= 1 and not word.isdecimal())
        spelt = [word[:_MAX_LETTERS] for word in islice(own, _MAX_SPELT_WORDS)]
        folder.mkdir(parents=True, exist_ok=True)
        write_arpa(map(list, spelt), folder / LETTERS_FILE, _LETTER_ORDER)
        record = {
            "start": start,
            "words": kept,
            "scripts": sorted(set(map(_script, set("".join(spelt))))),
            "in_names": sorted(kept.keys() & self.in_names()),
            "telling": sorted(self.telling()),
            "within": {
                name: sorted(kept.keys() & w.keys()) for name, w in sorted(self.within.items())
            },
            "beside": {
                name: {word: count for word, count in sorted(words.items()) if word in kept}
                for name, words in sorted(self.beside.items())
            },
            "negation": self._negations.habits(self.intents)._asdict(),
        }
        write_record(str(folder / WORDS_FILE), record)


class Profile:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            record = read_record(str(folder / WORDS_FILE))
            self._words = {word: Usage(*row) for word, row in record["words"].items()}
            self._words[""] = Usage(*record["start"])
            self._scripts = frozenset(record["scripts"])
            self._in_names = frozenset(record["in_names"])
            # Words that give a turn's intent away.
            self.telling = frozenset(record["telling"])
            # By concept: its words, and how often each other word stood next to it.
            self.within = {name: frozenset(words) for name, words in record["within"].items()}
            self.beside = {name: Counter(words) for name, words in record["beside"].items()}
            # Models of 0.2.0 and earlier have none.
            self.negation = Habits(**record.get("negation", {}))
        except (OSError, KeyError, TypeError, AttributeError):
            cause = "the model's language profile is missing or damaged"
            raise UserError(cause, "run the project, or export it, again", str(folder)) from None
        rows = [usage for word, usage in self._words.items() if word]
        self._outside = _Unigrams([usage.outside for usage in rows])
        self._anywhere = _Unigrams([usage.outside + usage.inside for usage in rows])
        self._opening = (sum(usage.before for usage in rows) + 1) / (self._outside.total + 2)

    @cached_property
    def letters(self) -> "NgramModel":
        """Needed only to choose among languages."""
        from sluport.engines.ngrams.scoring import load_arpa

        return load_arpa(self._folder / LETTERS_FILE)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem_of, self._words))

    def commonest(self, count: int) -> list[str]:
        """Of the words outside concepts."""
        return nlargest(count, filter(str.isalpha, self._words), lambda w: self._words[w].outside)

    def is_plain(self, word: str) -> bool:
        """Whether it stands outside concepts more often than inside."""
        usage = self.usage(word)
        return usage.outside > usage.inside

    def usage(self, word: str) -> Usage:
        return self._words.get(word, Usage())

    def strange_letters(self, word: str) -> int:
        """How many are of a script that the corpus never uses."""
        if word.isascii() and "LATIN" in self._scripts:
            return 0
        return sum(c.isalpha() and _script(c) not in self._scripts for c in word)

    def log_probabilities(self, word: str) -> tuple[float, float, float]:
        """Of the word outside concepts, inside one, and in a name that another language quotes."""
        letters = word[:_MAX_LETTERS]
        spelling = math.log(10) * self.letters.score(letters)
        spelling += _OTHER_SCRIPT * self.strange_letters(letters)
        outside, inside, _ = self.usage(word)
        return (
            self._outside.log(outside, spelling),
            self._anywhere.log(outside + inside, spelling),
            self._anywhere.log(outside + inside * (word in self._in_names), spelling),
        )

    def opening(self, word: str) -> float:
        """The probability that a concept begins after the word; "" is the start of a turn."""
        usage = self.usage(word)
        return (usage.before + 2 * self._opening) / (usage.outside + 2)


class _Unigrams:
    """Absolute discounting, with what is taken off left to the spelling."""

    def __init__(self, counts: list[float]) -> None:
        self.total = sum(counts) + 1
        self._left = math.log((sum(map(_taken, counts)) + 1) / self.total)

    def log(self, count: float, spelling: float) -> float:
        new = self._left + spelling
        return math.log((count - _taken(count)) / self.total + math.exp(new)) if count else new


def _taken(count: float) -> float:
    return _DISCOUNT * min(count, 1)
