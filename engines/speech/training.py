"""A model's language models: for perplexity, and to judge and to spell transcripts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

from sluport.engines.corpus.logs import CUT
from sluport.engines.corpus.sampling import BottomKs, is_among
from sluport.engines.ngrams.kneser_ney import Trigrams, write_arpa
from sluport.engines.speech.words import WORD, ends_sentence, spoken_words
from sluport.engines.text.tokens import fold
from sluport.engines.text.tokens import words as tokens
from sluport.schemas.speech import CLASSES_ARPA, LETTERS_ARPA, LEXICON, WORDS_ARPA, Habits, Lexicon
from sluport.schemas.storage.model_files import AUTOMATIC_ARPA, MANUAL_ARPA
from sluport.schemas.turn import Turn

# Samples of these sizes stand for a larger corpus.
MAX_TURNS, MAX_SPOKEN_TURNS = 1_000_000, 200_000
_ENOUGH_FOR_HABITS = 3000
# The share of turns that makes something a habit of the corpus, and not a slip.
_COMMON = 0.02
# A handful of like turns does not make a corpus predictable: it is taken to lack so many trigrams.
_UNSEEN_TRIGRAMS, _STRETCH = 30, 5


def class_symbol(number: int) -> str:
    return f"[{number}]"


def _placeholder(name: str) -> str:
    """Stands for a concept until all are known, and can be numbered."""
    return f"[{name.encode().hex()}]"


class LanguageModelCounts:
    """An accumulator: the trigrams of a corpus of so many `turns`.

    They are of tokens, by who translated; of spoken words; and of those with concepts as classes.
    """

    def __init__(self, turns: int) -> None:
        self._turns = turns
        self._trigrams: dict[str, Trigrams] = defaultdict(Trigrams)
        self._phrases: dict[str, Counter[str]] = defaultdict(Counter)
        self._listed: dict[str, set[str]] = defaultdict(set)
        self._texts = BottomKs[str](_ENOUGH_FOR_HABITS)

    def add(self, turn: Turn) -> None:
        if not is_among(turn, MAX_TURNS, self._turns):
            return
        maker = AUTOMATIC_ARPA if turn.origin == "machine" else MANUAL_ARPA
        self._trigrams[maker].add(tokens(turn.text, turn.language))
        if not is_among(turn, MAX_SPOKEN_TURNS, self._turns):
            return
        self._texts[maker].add(turn.text)
        sentence, template, position = spoken_words(turn.text), [], 0
        # Where concepts nest, the outer ones are whole clauses, too varied to be classes.
        for concept, following in pairwise([*turn.concepts, None]):
            if concept is None or (following and following.start < concept.end):
                continue
            if phrase := spoken_words(turn.words_of(concept)):
                self._phrases[name := _placeholder(concept.name)][" ".join(phrase)] += 1
                template += [*spoken_words(turn.text[position : concept.start]), name]
                position = concept.end
        self._trigrams[WORDS_ARPA].add(sentence)
        self._trigrams[CLASSES_ARPA].add(
            template + spoken_words(turn.text[position:]) if template else sentence
        )

    def add_passages(self, passages: Iterable[Sequence[str]]) -> None:
        """Spoken words from the logs, as `corpus.logs.passages` cuts them."""
        for words in passages:
            self._trigrams[WORDS_ARPA].add(words)

    def add_lists(self, lists: Mapping[str, Sequence[str]]) -> None:
        """The phrases that each concept may have, whether or not a turn has them."""
        for name, entries in lists.items():
            spoken = (" ".join(spoken_words(entry)) for entry in entries)
            self._listed[_placeholder(name)].update(filter(None, spoken))

    def merge(self, other: Self) -> Self:
        for name, trigrams in other._trigrams.items():
            self._trigrams[name].update(trigrams)
        for name, phrases in other._phrases.items():
            self._phrases[name].update(phrases)
        self._texts.merge(other._texts)
        return self

    def write(self, folder: Path) -> None:
        symbols = {name: class_symbol(number) for number, name in enumerate(sorted(self._phrases))}
        numbered = Trigrams(
            {
                tuple(map(symbols.get, one, one)): n
                for one, n in self._trigrams[CLASSES_ARPA].items()
            }
        )
        counts = Counter[str]()
        for window, count in sorted(self._trigrams[WORDS_ARPA].items()):
            counts[window[-1]] += count
        del counts["</s>"], counts[CUT]
        for name, trigrams in {**self._trigrams, CLASSES_ARPA: numbered}.items():
            trigrams.write_arpa(folder / name)
        write_arpa(counts, folder / LETTERS_ARPA)
        # People's spelling is the one to follow, where there is any.
        texts = self._texts[MANUAL_ARPA].counts() or self._texts[AUTOMATIC_ARPA].counts()
        phrases = [_with_listed(self._phrases[name], self._listed[name]) for name in symbols]
        listed = {
            word for each in self._listed.values() for entry in each for word in entry.split()
        }
        counts.update(sorted(listed - counts.keys()))
        habits = learn_habits(list(texts.elements()))
        Lexicon(
            words=counts, phrases=phrases, habits=habits, predictability=_predictability(numbered)
        ).save(folder / LEXICON)


def _with_listed(seen: Counter[str], listed: set[str]) -> dict[str, float]:
    """Listed phrases that no turn has share as much as there are kinds that turns do have, which
    is Witten and Bell's estimate of the new. None counts for more than one that was seen."""
    new = listed - seen.keys()
    unseen = dict.fromkeys(new, min(len(seen) / max(len(new), 1), 1.0))
    return dict(sorted({**unseen, **seen}.items()))


def _predictability(trigrams: Trigrams) -> float:
    """The chance that a few words in a row, with concepts as classes, hold no trigram that the
    rest of the corpus lacks."""
    repeated = sum(count for count in trigrams.values() if count > 1)
    return round(float((repeated / (trigrams.total() + _UNSEEN_TRIGRAMS)) ** _STRETCH), 3)


def learn_habits(texts: Sequence[str]) -> Habits:
    forms: Counter[str] = Counter()
    joints: Counter[tuple[str, str, str]] = Counter()
    inner: Counter[str] = Counter()
    final: Counter[str] = Counter()
    capitals = first_capitals = digits = closed = 0
    for text in texts:
        pieces = WORD.split(text.strip())
        words, gaps = pieces[1::2], pieces[::2]
        if not words:
            continue
        # A capital that opens a sentence says nothing about the word.
        forms.update(
            w for w, gap in zip(words[1:], gaps[1:], strict=False) if not ends_sentence(gap)
        )
        joints.update((a, b, gap) for (a, b), gap in zip(pairwise(words), gaps[1:], strict=False))
        inner.update({mark for gap in gaps[:-1] if gap != " " for mark in gap.strip()})
        final.update(set(gaps[-1]))
        capitals += text != text.lower()
        first_capitals += words[0][0].isupper()
        digits += any(word[0].isdecimal() for word in words)
        closed += bool(gaps[-1])
    common = _COMMON * len(texts)
    usual_forms = {fold(form): form for form, _ in reversed(forms.most_common())}
    usual_joints = {fold(f"{a} {b}"): gap for (a, b, gap), _ in reversed(joints.most_common())}
    return Habits(
        forms={word: form for word, form in usual_forms.items() if form != word},
        has_capitals=capitals > common,
        starts_with_capital=2 * first_capitals > len(texts),
        has_digits=digits > common,
        inner_marks="".join(sorted(mark for mark, count in inner.items() if count > common)),
        final_marks="".join(sorted(final)) if 2 * closed > len(texts) else "",
        hyphenated=sorted(pair for pair, gap in usual_joints.items() if gap == "-"),
    )
