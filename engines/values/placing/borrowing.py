"""Phrases that a turn borrows from another loaded language."""

from collections.abc import Sequence

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finding.phrases import (
    NUMBERS,
    Phrase,
    by_start,
)
from sluport.engines.values.placing.scene import Scene


def phrases_in(scene: Scene, text: str) -> list[Phrase]:
    """Those of the turn's language, but for what only another's grammar reads in full."""
    own, *others = scene.finders
    phrases = own.phrases(text)
    for other in others:
        for phrase in other.phrases(text):
            met = [p for p in phrases if p.touches(phrase.core_start, phrase.core_end)]
            if _is_foreign(scene, phrase, met):
                phrases = sorted([*(p for p in phrases if p not in met), phrase], key=by_start)
    return phrases


def _is_foreign(scene: Scene, phrase: Phrase, met: Sequence[Phrase]) -> bool:
    if any(p.core_start < phrase.start or p.core_end > phrase.end for p in met):
        return False
    words = words_of(scene.text[phrase.core_start : phrase.core_end])
    if all(map(scene.finders[0].knows, words)):
        return False
    is_plain = phrase.reading.evidence and phrase.reading.kind not in NUMBERS
    return bool(is_plain) or any(each.method.kinds for each in scene.touching(phrase))
