"""Outside translations, each kept, repaired or refused. Nothing in one is taken on trust."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from sluport.engines.translation.glossary import Glossary
from sluport.engines.translation.outside.checks import Checks, Fault, with_sound_tags
from sluport.engines.translation.outside.day_periods import with_day_periods
from sluport.engines.translation.outside.relatedness import Relatedness, row_of, stems
from sluport.engines.translation.outside.style import Style
from sluport.engines.translation.outside.terminology import enforce_terms
from sluport.engines.translation.placement import place_concepts
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.gc import gc_paused
from sluport.schemas.sources import OUTCOMES
from sluport.schemas.turn import Pair, Turn

Repair = Literal["kept", "projected", "retagged", "revalued", "enforced"]
# A translation, mended where a value changed, or None if it cannot be.
Mend = Callable[[Turn, Turn], Turn | None]

# Below this confidence, projected spans are more often wrong than right.
LEAST_CONFIDENCE = 0.15


class Offer(NamedTuple):
    """An outside translation of a source turn, and the file or engine that it came from."""

    pair: Pair
    maker: str
    line: int | None = None


class Verdict(NamedTuple):
    offer: Offer
    outcome: Repair | Fault
    # None where it is refused.
    turn: Turn | None = None

    def reason(self) -> str:
        source, target = (format_inline(turn.text, turn.concepts) for turn in self.offer.pair)
        fate = "repaired" if self.turn else "refused"
        why = OUTCOMES[self.outcome]
        return f"{fate} ({self.outcome}): {target[:300]!r} for {source[:300]!r}; {why}"


@gc_paused()
def review(
    offers: Sequence[Offer],
    people: Sequence[Pair],
    native: Sequence[Turn] = (),
    glossary: Glossary | None = None,
    mend: Mend = lambda _, turn: turn,
) -> list[Verdict]:
    """A verdict on each offer, in order. The offers are aligned together, so many do better.

    `people` are tagged translations and `native` turns written in the language: they decide where
    spans end and how text is written.
    """
    if not offers:
        return []
    style = Style([*(target for _, target in people), *native], [o.pair.source for o in offers])
    pairs = [Pair(s, with_sound_tags(s, style.apply(t, s))) for (s, t), *_ in offers]
    checks, languages = Checks(pairs, people), [turn.language for turn in pairs[0]]
    glossary = glossary or Glossary()
    terms, hints = glossary.holding([*people, *pairs], languages), glossary.as_pairs(*languages)
    faults = [checks.fault(pair) for pair in pairs]
    relatedness, fits = _judge_makers(offers, pairs, faults, [*people, *hints])
    sound = {at: pairs[at] for at, fault in enumerate(faults) if not fault}
    enforced = enforce_terms(sound, terms, people)
    for at, turn in enforced.items():
        if turn:
            pairs[at] = Pair(pairs[at].source, turn)
        else:
            faults[at] = "terms"

    passed = [at for at, fault in enumerate(faults) if not fault]
    for at in passed:
        source, target = pairs[at]
        if _is_mistagged(pairs[at], relatedness):
            target = replace(target, concepts=(), tagged=False)
        pairs[at] = Pair(source, replace(target, origin="machine", confidence=None))
    completed = place_concepts([*map(pairs.__getitem__, passed), *people, *hints], native)
    placed = dict(zip(passed, completed, strict=False))
    for at, pair in placed.items():
        faults[at] = None if _has_its_concepts(pair, relatedness) else "tags"

    def mended(source: Turn, turn: Turn) -> Turn | None:
        whole = (found := mend(source, turn)) and with_day_periods(source, found)
        return style.apply(whole, source) if whole and whole is not found else found

    verdicts = [
        Verdict(offer, fault) if fault else _verdict(offer, pairs[at], placed[at], fits[at], mended)
        for at, (offer, fault) in enumerate(zip(offers, faults, strict=True))
    ]
    return [
        verdict._replace(outcome="enforced") if verdict.turn and at in enforced else verdict
        for at, verdict in enumerate(verdicts)
    ]


def _judge_makers(
    offers: Sequence[Offer], pairs: Sequence[Pair], faults: list[Fault | None], sure: Sequence[Pair]
) -> tuple[Relatedness, dict[int, float]]:
    """How well each pair's words fit. `faults` gains what only a maker's rows together show."""
    rows, by_maker = [row_of(*pair) for pair in pairs], defaultdict(list)
    for at, offer in enumerate(offers):
        by_maker[offer.maker].append(at)
    for places in by_maker.values():
        foreign = {at for at in places if faults[at] in ("language", "untranslated")}
        # Short rows pass for any language.
        for at in places if 2 * len(foreign) > len(places) else ():
            faults[at] = faults[at] if at in foreign else "language"
        places[:] = [at for at in places if faults[at] not in ("language", "untranslated")]
    judged = [rows[at] for places in by_maker.values() for at in places]
    relatedness, fits = Relatedness([*judged, *(row_of(*pair) for pair in sure)]), {}
    for places in filter(None, by_maker.values()):
        scores, strays = relatedness.judge([rows[at] for at in places])
        for at, score, is_stray in zip(places, scores.tolist(), strays, strict=True):
            fits[at], faults[at] = score, "unrelated" if is_stray else faults[at]
    return relatedness, fits


def _is_mistagged(pair: Pair, relatedness: Relatedness) -> bool:
    """Whether a tag is around words that have nothing to do with its source's."""

    def said(turn: Turn, name: str) -> frozenset[str]:
        phrases = (turn.words_of(concept) for concept in turn.concepts if concept.name == name)
        return stems(" ".join(phrases), turn.language)

    names = {concept.name for concept in pair.target.concepts}
    return any(relatedness.are_strangers(*(said(turn, name) for turn in pair)) for name in names)


def _has_its_concepts(placed: Pair, relatedness: Relatedness) -> bool:
    return (
        _worded(placed.target) == _worded(placed.source)
        and (placed.target.confidence or 1.0) >= LEAST_CONFIDENCE
        and not _is_mistagged(placed, relatedness)
    )


def _worded(turn: Turn) -> list[tuple[str, bool]]:
    """Each concept, and whether it holds more than punctuation."""
    return sorted((c.name, any(map(str.isalnum, turn.words_of(c)))) for c in turn.concepts)


def _verdict(offer: Offer, given: Pair, placed: Pair, fit: float, mend: Mend) -> Verdict:
    source, target = placed
    turn = replace(
        source,
        language=target.language,
        text=target.text,
        concepts=target.concepts,
        origin="machine",
        confidence=round((target.confidence or 1.0) * (1 + fit) / 2, 4),
    )
    if (mended := mend(source, turn)) is None:
        return Verdict(offer, "values")
    if mended.text != turn.text:
        return Verdict(offer, "revalued", mended)
    names = [sorted(c.name for c in one.concepts) for one in (offer.pair.target, turn)]
    if given.target.tagged and names[0] == names[1]:
        return Verdict(offer, "kept", mended)
    return Verdict(offer, "retagged" if names[0] else "projected", mended)
