"""Training turns with their numbers written the other way: words as digits, and digits as words.

Transcripts spell numbers out and typed text does not, and a tagger must read both.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from random import Random

from sluport.engines.tagging.reading import Reader
from sluport.engines.text.spans import with_words
from sluport.engines.values.finding.finder import Finder
from sluport.engines.values.finding.phrases import Phrase
from sluport.engines.values.writing import Writer
from sluport.schemas.turn import Turn

# So many turns tell which concepts hold values, as they do if this share of them holds a phrase.
_SAMPLE, _VALUED_SHARE = 2_000, 0.5
# So many of the turns with a number are shown the other way too.
_RESPELT_SHARE = 0.6
# A clock time that is typed has minutes more often than one that is said.
_NEW_MINUTES_SHARE = 0.5


def with_values(
    reader: Reader, turns: Sequence[Turn], rules: Sequence[str], seed: int
) -> tuple[Reader, list[Turn]]:
    """A reader that is shown the grammar's phrases if any concept holds them, and more turns."""
    finder = Finder.load(reader.language, rules)
    if not (names := _concepts_of_values(turns, finder)):
        return reader, []
    return replace(reader, finds_values=True, rules=list(rules)), list(
        _respelt(turns, names, finder, seed)
    )


def _concepts_of_values(turns: Sequence[Turn], finder: Finder) -> set[str]:
    """The names of the concepts that mostly hold a number, a date or the like."""
    mentions, valued = Counter[str](), Counter[str]()
    for turn in turns[:_SAMPLE]:
        phrases = (
            [p for p in finder.phrases(turn.text) if p.reading.evidence or p.start < p.core_start]
            if turn.concepts
            else []
        )
        for c in turn.concepts:
            mentions[c.name] += 1
            valued[c.name] += any(phrase.touches(c.start, c.end) for phrase in phrases)
    return {name for name, count in valued.items() if count > _VALUED_SHARE * mentions[name]}


def _respelt(
    turns: Sequence[Turn], names: Collection[str], finder: Finder, seed: int
) -> Iterator[Turn]:
    """Copies of some turns, with the numbers in the concepts of these `names` respelt."""
    random, writer = Random(seed), Writer(finder.rules)
    for turn in turns:
        concepts = [concept for concept in turn.concepts if concept.name in names]
        if not concepts or random.random() >= _RESPELT_SHARE:
            continue
        copy = turn
        pieces = [piece for p in finder.phrases(turn.text) for piece in p.pieces or (p,)]
        for piece in reversed([end for each in pieces for end in each.ends or (each,)]):
            if inside := [c for c in concepts if piece.touches(c.start, c.end)]:
                # A concept may hold only the number, as "[two] nights" does.
                start, end = (
                    max(piece.core_start, inside[-1].start),
                    min(piece.core_end, inside[-1].end),
                )
                if ways := _ways(turn.text[start:end], piece, writer, finder, random):
                    copy = with_words(copy, start, end, random.choice(ways)) or copy
        if copy is not turn:
            yield copy


def _ways(
    words: str, piece: Phrase, writer: Writer, finder: Finder, random: Random
) -> Sequence[str]:
    kind, rules = piece.reading.kind, finder.rules
    if len(words) < piece.core_end - piece.core_start and rules.read(words, "number"):
        kind = "number"
    if kind not in piece.reading.meanings and kind != "number":
        return ()
    ways = writer.respell(words, kind)
    value = rules.read(words, kind)
    if value is None or any(map(str.isdecimal, words)) or not rules.numerals(words):
        return ways
    if kind == "time" and value[0].isdecimal() and random.random() < _NEW_MINUTES_SHARE:
        return writer.write(f"{value[:2]}:{random.randrange(0, 60, 5):02}", kind)
    return [*ways, *writer.write(value, kind)] if kind in ("time", "date") else ways
