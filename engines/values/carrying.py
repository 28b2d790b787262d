"""Values that are a source's words, and that its translation keeps whatever it says."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.resources import Resources
from sluport.schemas.turn import Turn

# By concept, then by its words in lower case: their value.
WordValues = Mapping[str, Mapping[str, str]]
_DIGITS = re.compile(r"\d+")


def with_values(turn: Turn, values: WordValues) -> Turn:
    """The source turn, in which a concept of `values` that had no value has its words'."""
    concepts = tuple(
        replace(c, value=values[c.name].get(turn.words_of(c).lower(), turn.words_of(c)))
        if c.value is None and c.name in values
        else c
        for c in turn.concepts
    )
    return replace(turn, concepts=concepts)


def keep_values(
    source: Turn, ported: Turn, kept: Mapping[str, Collection[str]], target: Normaliser
) -> Turn:
    """The translation, in which a concept that lost one of the `kept` values has it again.

    "Sparkonto" among "PayPal" and "Visa" looks like another name, and is the "savings account".
    Only other digits, or another entry of the concept's list, show that it is something else.
    """
    concepts = list(ported.concepts)
    for at, concept in enumerate(concepts):
        if concept.value is None and concept.name in kept:
            name, words = concept.name, ported.words_of(concept)
            originals = {c.value: source.words_of(c) for c in source.concepts if c.name == name}
            lost = Counter(c.value for c in source.concepts if c.name == name)
            lost -= Counter(c.value for c in concepts if c.name == name)
            value = target.listed(name, words)
            if value is None and len(lost) == 1 and (meant := next(iter(lost))) in kept[name]:
                numbers = _DIGITS.findall(originals[meant]), _DIGITS.findall(words)
                value = meant if numbers[0] == numbers[1] or not all(numbers) else None
            concepts[at] = replace(concept, value=value)
    return replace(ported, concepts=tuple(concepts))


def without_false_friends(
    resources: Resources, said: Mapping[str, Iterable[tuple[str, str]]]
) -> Resources:
    """A bot's lists are in the source's language, where a word such as "Chef" has another value.

    `said` has, by concept, the phrases that people wrote in the new language, with their values.
    """
    lists = dict(resources.lists)
    for name in lists.keys() & resources.kept.keys() & said.keys():
        meanings: dict[str, set[str]] = {}
        for phrase, value in said[name]:
            meanings.setdefault(phrase.lower(), set()).add(value)
        lists[name] = {
            value: [one for one in phrases if value in meanings.get(one.lower(), (value,))]
            for value, phrases in lists[name].items()
            if value in meanings.get(value.lower(), (value,))
        }
    return replace(resources, lists=lists)
