"""The ways in which each word of a language is said."""

from collections.abc import Iterable

from sluport.engines.speech.pronunciation import Phones, pronounce

# A word's end changes with the sound that follows: "les amis", "the end". These need not be words.
_BEFORE_VOWEL, _BEFORE_CONSONANT = "ami", "tami"
# By word. One that cannot be pronounced is absent.
Pronunciations = dict[str, list[Phones]]


def pronunciations(
    words: Iterable[str], pairs: Iterable[tuple[str, str]], language: str
) -> Pronunciations:
    """`pairs` are the words that are known to follow one another."""
    alone = dict(zip(words := sorted(set(words)), pronounce(words, language), strict=True))
    ways = {word: [phones] for word, phones in alone.items() if phones}
    for carrier in (_BEFORE_CONSONANT, _BEFORE_VOWEL):
        for word, phones in zip(ways, pronounce(ways, language, carrier), strict=True):
            ways[word].append(phones)
    elided = sorted({(a, b) for a, b in pairs if a.endswith("'") and a in ways and b in ways})
    # Some words are said otherwise across an apostrophe, as the t of "don't" is.
    for (first, second), both in zip(
        elided, pronounce(map("".join, elided), language), strict=True
    ):
        if len(both) > 1 and len(both) < len(alone[first]) + len(alone[second]):
            cut = min(len(alone[first]), len(both) - 1)
            ways[first].append(both[:cut])
            ways[second].append(both[cut:])
    return {word: list(dict.fromkeys(filter(None, found))) for word, found in ways.items()}
