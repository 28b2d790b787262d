"""Alexa's samples, such as `fly to {city}`: filled as turns, and restored from translations."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

from sluport.schemas.formats.bots.system_types import draw, steady_choice
from sluport.schemas.formats.spans import walk
from sluport.schemas.turn import Concept, Turn, depths

PLACEHOLDER = re.compile(r"\{(?:[^{}|]*\|)?\s*([^{}|]+?)\s*\}")
# Of each type, so many phrases get a turn. The rest of a long list is a gazetteer only.
MAX_FILLED = 100


def fills(
    samples: Sequence[str],
    slots: Sequence[Mapping[str, str | None]],
    phrases: Mapping[str, Sequence[str]],
) -> list[list[dict[str, str]]]:
    """For each sample, its fillings by slot: one, and more until every phrase of a type is used.

    `slots` has each sample's types, with None for an unknown slot. A choice follows from the sample
    and the phrase alone, so that an edit to the model leaves most turns as they were translated.
    """
    few = {type: sorted(own, key=draw)[:MAX_FILLED] for type, own in phrases.items()}
    filled: list[list[dict[str, str]]] = [[] for _ in samples]
    places: dict[str, dict[str, tuple[int, str]]] = {}
    used = set()
    for index, (sample, own) in enumerate(zip(samples, slots, strict=True)):
        types = {name: type for name, type in own.items() if type is not None}
        if len(types) == len(own):
            first = {name: steady_choice(few[type], sample, name) for name, type in types.items()}
            filled[index].append(first)
            for name, type in types.items():
                places.setdefault(type, {}).setdefault(f"{sample} {name}", (index, name))
                used.add((type, first[name]))
    for type, where in places.items():
        for phrase in few[type]:
            if (type, phrase) not in used:
                index, name = where[steady_choice(where, phrase)]
                filled[index].append(filled[index][0] | {name: phrase})
    return filled


def fill(
    sample: str, phrases: Mapping[str, str], values: Mapping[str, str | None]
) -> tuple[str, list[Concept]]:
    text, position, concepts = "", 0, []
    for match in PLACEHOLDER.finditer(sample := sample.strip()):
        text += sample[position : match.start()]
        name, start, position = match[1], len(text), match.end()
        text += phrases[name]
        concepts.append(Concept(name, start, len(text), values[name]))
    return text + sample[position:], concepts


def _spoken(text: str, spell: Callable[[str], str]) -> str:
    """Alexa takes letters, spaces, underscores, and periods, apostrophes and hyphens in words."""
    text = spell(text).replace("’", "'")
    kept = (c if c in "._'-" or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    words = []
    for word in "".join(kept).split():
        is_abbreviation = re.fullmatch(r"(?:[^\W\d]\.)+", word)
        words.append(word if is_abbreviation else word.strip(".-").lstrip("'"))
    return " ".join(filter(None, words))


def restore(turn: Turn, source: str, spell: Callable[[str], str]) -> str | None:
    """The translation of a filled sample as a sample; None if Alexa would not take it as one."""
    wanted = sorted(PLACEHOLDER.findall(source))
    if sorted(concept.name for concept in turn.concepts) != wanted or any(depths(turn.concepts)):
        return None
    outside, parts = [], []
    for stretch, concept, opens in walk(turn.text, turn.concepts):
        if concept and not opens:
            parts.append(f"{{{concept.name}}}")
        else:
            outside.append(_spoken(stretch, spell))
            parts.append(outside[-1])
    # A search query needs its carrier phrase, and any other slot would match too much without it.
    lost_its_words = PLACEHOLDER.sub("", source).strip() and not any(outside)
    if lost_its_words or any(character.isdigit() for character in "".join(outside)):
        return None
    return " ".join(filter(None, parts))
