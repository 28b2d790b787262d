"""Whether words that no corpus shows can be a name, or are only what people say instead of one."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from sluport.engines.text.accents import unaccented
from sluport.engines.text.tokens import is_unspaced
from sluport.engines.understanding.profile import Profile
from sluport.engines.understanding.words import small_talk, split
from sluport.schemas.turn import Concept, base_language

_KEYBOARD = (
    *("qwertyuiop", "asdfghjkl", "zxcvbnm", "azertyuiop", "qsdfghjklm", "wxcvbn", "qwertzuiop"),
    *("yxcvbnm", "йцукенгшщз", "фывапролдж", "abcdefgh"),
)
# Keys that lie side by side, a letter or a syllable over and over, or Latin letters with no vowel.
_MASHED = re.compile(
    "|".join(row[at : at + 5] for row in _KEYBOARD for at in range(len(row) - 4))
    + "|^(?:asdf?|qwer?|zxcv?|qsdf?)$"
    + r"|([^\W\d]{1,3})\1\1|^[b-df-hj-np-tv-xz]{4,}$|[bdfghjkmpqtvwx]{5}"
)
# So many of a concept's words show whether it holds proper names.
_SAMPLED_WORDS = 60


def is_mashed(word: str) -> bool:
    return _MASHED.search(unaccented(word)) is not None


@cache
def _dictionary(language: str) -> Mapping[str, str]:
    """The lemma of each form of a word. It is empty for a language that simplemma lacks."""
    from simplemma.strategies import StreamDictionaryFactory

    try:
        return StreamDictionaryFactory().get_dictionary(language)
    except ValueError:
        return {}


class Names:
    """What a model's language and corpus say of the words of a reply."""

    def __init__(self, language: str, profile: Profile) -> None:
        self._profile, self._own = profile, _dictionary(base_language(language))
        self._holds_proper_names = cache(self._sample)

    def can_be(self, concept: Concept, text: str, languages: Sequence[str] = ()) -> bool:
        """Whether the concept's words, said on their own, can be a new name of that concept.

        They may be ordinary words of any of the `languages` too.
        """
        phrase, own = text[concept.start : concept.end], self._profile.within.get(concept.name, ())
        tokens = split(phrase)
        new = [token for token in tokens if token.word not in own]
        if not new:
            return bool(tokens)
        if text[concept.end :].lstrip().startswith(("?", "？", "؟")):
            return False
        # Codes are no words, and only a concept that has some takes digits.
        if any(token.word.isdecimal() for token in tokens):
            return any(word.isdecimal() for word in own)
        talk = small_talk(tokens)
        if len(talk) == len(tokens) or any(is_mashed(token.word) for token in new):
            return False
        # A title or a message may be made of any words.
        if not self._holds_proper_names(concept.name):
            return True
        dictionaries = [self._own, *(_dictionary(base_language(code)) for code in languages)]
        ordinary = {token: found for token in new if (found := _lemmas(token.word, dictionaries))}
        is_title = not phrase.isupper() and all(phrase[token.start].isupper() for token in tokens)
        if is_title:
            requests = [token for token in ordinary if any(map(self._is_plain, ordinary[token]))]
            return len(talk.union(requests)) <= len(tokens) / 2
        if len(talk.intersection(new)) > is_unspaced(phrase[0]):
            return False
        # Many a surname is also a word, and so are the particles inside a name.
        at_edges = [token for token in ordinary if token in (tokens[0], tokens[-1])]
        return len(at_edges) <= len(tokens) - len(ordinary) > 0

    def _is_plain(self, lemma: str) -> bool:
        return self._profile.is_plain(lemma) or bool(small_talk(split(lemma)))

    def _sample(self, concept: str) -> bool:
        words = sorted(self._profile.within.get(concept, ()))
        sample = words[:: len(words) // _SAMPLED_WORDS + 1]
        return sum(bool(_lemmas(word, [self._own])) for word in sample) <= len(sample) / 2


def _lemmas(word: str, dictionaries: Sequence[Mapping[str, str]]) -> list[str]:
    """Of an ordinary word: there are none for one that a dictionary also has as a name."""
    if any(each.get(word.title(), word).istitle() for each in dictionaries):
        return []
    return [each[word] for each in dictionaries if word in each]
