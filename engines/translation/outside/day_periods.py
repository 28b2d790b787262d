"""Puts back the half of the day, where a translator has made "seven o'clock" of "seven p.m."."""

from datetime import time
from functools import lru_cache

from babel.dates import get_period_id

from sluport.engines.text.spans import with_words
from sluport.engines.values.cldr import Cldr
from sluport.engines.values.rules import Rules
from sluport.schemas.turn import Turn


def with_day_periods(source: Turn, target: Turn) -> Turn:
    """Each clock time says morning or evening if its source does, in CLDR's words for that.

    Its value would else be in doubt, and the tagger would never see such words inside a time.
    """
    for original in source.concepts:
        said = source.words_of(original)
        for concept in (one for one in target.concepts if one.name == original.name):
            phrase = target.words_of(concept)
            period, whole = _completed(said, phrase, source.language, target.language)
            # It may stand just outside the concept, or be another concept's.
            if whole and period.split()[-1].rpartition("’")[2] not in target.text:
                target = with_words(target, concept.start, concept.end, whole) or target
                break
    return target


@lru_cache(2**14)
def _completed(said: str, phrase: str, source: str, target: str) -> tuple[str, str]:
    """The period's name and the phrase with it, if that settles which of two times it means."""
    rules, meant = Rules.load(target), Rules.load(source).readings(said, "time")
    is_in_doubt = len(meant) == 1 and meant < rules.readings(phrase, "time")
    if not is_in_doubt or not (locale := Cldr(target).locale):
        return "", ""
    # The wide names are given only where they differ.
    names = {**locale.day_periods["format"]["abbreviated"], **locale.day_periods["format"]["wide"]}
    period = names.get(get_period_id(time.fromisoformat(min(meant)), locale=locale), "")
    pattern = locale.datetime_skeletons["Bh"].pattern
    gap = " " * pattern[1].isspace()
    whole = f"{period}{gap}{phrase}" if pattern[0] == "B" else f"{phrase} {period}"
    return (period, whole) if rules.readings(whole, "time") == meant else ("", "")
