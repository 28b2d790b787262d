"""What a project's glossaries say of the words of its source corpus."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Self
from zlib import crc32

from sluport.engines.text.tokens import is_unspaced, words
from sluport.engines.translation.inflection import lemma
from sluport.engines.translation.terms import Terms
from sluport.schemas.formats.glossary import MAX_TERM_WORDS, Entry
from sluport.schemas.identity import wording
from sluport.schemas.scores import Versioned
from sluport.schemas.turn import Pair, Turn

# A file with more short entries than this is a dictionary, which knows nothing of the domain.
MAX_TERMS = 3_000
# Of a memory, so many sentences teach, of at most so many words.
MAX_SENTENCES, _SENTENCE_WORDS = 10_000, 30
# A sentence is wanted until each of its source's words has been shown so often.
_SHOWINGS = 12
_SENSES, _FEW_SENTENCES, _CHARACTERS = 4, 100, 500
_BIGRAM_BUCKETS = 2**22
# A corpus with less than this share of them among its tokens has none, and nor should a memory.
_FINAL_MARKS, _BARE = ".!?。！？", 0.03


class Glossary(Versioned):
    version: int = 1
    # The user's own terms, which hold.
    terms: list[Entry] = []  # noqa: RUF012
    # Every file's translations of the corpus's words, in the forms that it has, the best first.
    senses: list[Entry] = []  # noqa: RUF012
    # Translation memories' sentences.
    sentences: list[Entry] = []  # noqa: RUF012

    def as_pairs(self, source: str, target: str) -> list[Pair]:
        return pairs_of([*self.senses, *self.sentences], source, target)

    def without(self, wordings: Iterable[str]) -> Self:
        """An agency's memory has all that it translated, also the turns that are held out."""
        held_out = frozenset(wordings)
        kept = [entry for entry in self.sentences if wording(entry.source) not in held_out]
        return self.model_copy(update={"sentences": kept})

    def holding(self, pairs: Sequence[Pair], languages: Sequence[str]) -> Terms:
        """The terms that translations must have, in the light of these."""
        return Terms(Terms(self.terms, languages).holding(pairs), languages)


def pairs_of(entries: Iterable[Entry], *languages: str) -> list[Pair]:
    return [
        Pair(*(Turn(f"entry {at}", *side) for side in zip(languages, entry, strict=True)))
        for at, entry in enumerate(entries)
    ]


def _buckets(tokens: Sequence[str]) -> list[int]:
    return [crc32(ascii(both).encode()) % _BIGRAM_BUCKETS for both in pairwise(tokens)]


class Vocabulary:
    """An accumulator: how often a corpus has each word, and which words may follow each other."""

    def __init__(self) -> None:
        self.words, self._bigrams = Counter[str](), set[int]()

    def add(self, turn: Turn) -> None:
        tokens = words(turn.text, turn.language)
        self.words.update(tokens)
        self._bigrams.update(_buckets(tokens))

    def merge(self, other: Self) -> Self:
        self.words.update(other.words)
        self._bigrams |= other._bigrams
        return self

    def may_hold(self, phrase: Sequence[str]) -> bool:
        is_known = bool(phrase) and all(word in self.words for word in phrase)
        return is_known and self._bigrams.issuperset(_buckets(phrase))


def _is_short(entry: Entry) -> bool:
    source = entry.source
    length = len(source) / 2 if is_unspaced(source[-1]) else len(source.split())
    return length <= MAX_TERM_WORDS and source[-1] not in _FINAL_MARKS


def _senses(
    entries: Sequence[Entry], vocabulary: Vocabulary, languages: tuple[str, str]
) -> list[Entry]:
    """A dictionary has only a word's lemma."""
    found: defaultdict[str, dict[str, None]] = defaultdict(dict)
    # "Marche" the region must not come before "marche".
    for source, target in sorted(entries, key=lambda entry: not entry.source.islower()):
        found[source.lower().replace("’", "'")][target] = None
    chosen = []
    for source in found:
        is_word = source.isalnum() and not is_unspaced(source[0])
        if not is_word and len(tokens := words(source, languages[0])) > 1:
            chosen += [Entry(source, t) for t in found[source] if vocabulary.may_hold(tokens)][:1]
    for word in sorted(vocabulary.words):
        targets = found.get(word, {}) | found.get(lemma(word, languages[0]), {})
        chosen += [Entry(word, target) for target in list(targets)[:_SENSES]]
    return chosen


def _sentences(entries: Sequence[Entry], counts: Counter[str], language: str) -> list[Entry]:
    """Those with the most of the corpus's words, as long as they show one that is still wanted."""
    is_bare = sum(counts[mark] for mark in _FINAL_MARKS) < _BARE * counts.total()
    ranked = []
    for entry in entries:
        entry = Entry(*(side.rstrip(f"{_FINAL_MARKS} ") for side in entry)) if is_bare else entry
        if all(entry) and len(tokens := words(entry.source, language)) <= _SENTENCE_WORDS:
            known = {word for word in tokens if word in counts}
            ranked.append((-len(known) / (len(tokens) + 2), entry, known))
    shown, chosen = Counter[str](), []
    for _, entry, known in sorted(ranked, key=lambda one: one[:2]):
        if any(shown[word] < min(_SHOWINGS, 2 + counts[word]) for word in known):
            shown.update(known)
            chosen.append(entry)
    return chosen[:MAX_SENTENCES]


def relevant(
    files: Iterable[Collection[Entry]], vocabulary: Vocabulary, languages: tuple[str, str]
) -> Glossary:
    """The entries of these files that bear on the corpus. Their size is bounded by its words."""
    terms, senses, sentences = list[Entry](), list[Entry](), list[Entry]()
    for entries in files:
        usable = [e for e in entries if all(0 < len(side.strip()) <= _CHARACTERS for side in e)]
        short, long = [e for e in usable if _is_short(e)], [e for e in usable if not _is_short(e)]
        if len(long) > max(len(short), _FEW_SENTENCES):
            sentences += usable
        elif len(short) > MAX_TERMS:
            senses += short
        else:
            terms += (e for e in short if vocabulary.may_hold(words(e.source, languages[0])))
            senses[:0] = short
            sentences += long
    return Glossary(
        terms=terms,
        senses=_senses(senses, vocabulary, languages),
        sentences=_sentences(sentences, vocabulary.words, languages[0]),
    )
