"""Which gives way where a phrase runs through a name or a count: the concept, or the phrase."""

from collections.abc import Sequence

from sluport.engines.values.atoms import pieces as words_of
from sluport.engines.values.finding.phrases import (
    NUMBERS,
    POINTS,
    Evidence,
    Phrase,
)
from sluport.engines.values.placing.borrowing import phrases_in
from sluport.engines.values.placing.scene import Placed, Scene

# A count may be a part of these.
_QUANTITIES = NUMBERS | {"money", "duration"}
# No grammar knows this letter, so that no phrase runs through it.
_MASK = "\ua66e"


def free_phrases(scene: Scene) -> list[Phrase]:
    """The turn's phrases, of which none runs through a concept that holds."""
    _widen_counts(scene)
    text = scene.text
    if not _hold(scene, phrases := phrases_in(scene, text)):
        return phrases
    for each in scene.placed:
        if each.holds:
            text = text[: each.start] + _MASK * (each.end - each.start) + text[each.end :]
    return phrases_in(scene, text)


def _widen_counts(scene: Scene) -> None:
    """A count takes in all of a number that it cuts: "vingt et [une nuits]"."""
    if not any(each.counts for each in scene.placed):
        return
    for offset, found in scene.finders[0].find(scene.text):
        for first, last in found.numerals:
            start, end = offset + first, offset + last
            cut = [p for p in scene.placed if p.start < end and start < p.end]
            counts = [each for each in cut if each.counts]
            if counts and all(p.counts or (start <= p.start and p.end <= end) for p in cut):
                # The last has the noun.
                kept = counts[-1]
                kept.start, kept.end = min(start, cut[0].start), max(end, kept.end)
                scene.absorb(kept, [each for each in cut if each is not kept])


def _hold(scene: Scene, phrases: Sequence[Phrase]) -> bool:
    """Marks the concepts that no phrase may swallow, and says if one of them cuts a phrase."""
    for phrase in phrases:
        touching = scene.touching(phrase)
        held = [each for each in touching if _stands(scene, each, phrase, touching)]
        for each in held:
            each.holds = True
        # Either a name or the phrase is wrong about a word, and there is no telling which.
        names = [each for each in held if not each.method.kinds and not each.method.partial]
        for piece in (phrase.pieces or (phrase,)) if names else ():
            is_cut = any(piece.touches(n.start, n.end) for n in names)
            for each in scene.touching(piece) if is_cut and piece.reading.evidence else ():
                each.holds = True
                each.settle(None)
    held = [each for each in scene.placed if each.holds]
    return any(p.touches(h.start, h.end) and not h.covers(p) for h in held for p in phrases)


def _stands(scene: Scene, concept: Placed, phrase: Phrase, touching: Sequence[Placed]) -> bool:
    method = concept.method
    if method.partial or scene.listed(concept.name, scene.text[concept.start : concept.end]):
        return True
    if method.kinds and not concept.counts:
        return False
    pieces = [p for p in phrase.pieces or (phrase,) if p.touches(concept.start, concept.end)]
    if not pieces:
        # It is the "at" of "tomorrow at 3pm".
        return phrase.reading.evidence is not Evidence.SURE
    if len(pieces) != 1 or concept.start < pieces[0].start or concept.end > pieces[0].end:
        return True
    piece, reading = pieces[0], pieces[0].reading
    rivals = [p for p in touching if p is not concept and p.method.kinds and not p.counts]
    rivals = [p for p in rivals if piece.touches(p.start, p.end)]
    claimant = scene.claimant(piece)
    is_asked = claimant is not None and scene.methods[claimant[0]].asked
    # A tagger that was never shown such a phrase takes it for any name.
    if is_asked and not method.kinds and reading.evidence and reading.kind not in NUMBERS:
        return False
    if not (claimant or rivals):
        return True
    if not concept.counts and concept.start <= piece.first and piece.last <= concept.end:
        # "Next Friday" may be a film. "7:30", "3 May" and "at seven" are hardly ever names.
        is_led = reading.kind == "time" and scene.lead(piece) > 1
        is_value = reading.has_number and reading.kind in POINTS and bool(reading.evidence)
        return not (is_value and (is_led or not reading.is_bare))
    if reading.evidence is not Evidence.SURE:
        return True
    if not concept.counts:
        return False
    if not _QUANTITIES.isdisjoint(reading.meanings):
        return True
    # "For [four] at [seven pm]" is no range, as nothing opens one.
    leads = concept.start <= piece.core_start and not _is_opened(scene, piece)
    gaps = (scene.text[concept.end : rival.start] for rival in rivals)
    # "3-9 May" needs nothing to open it.
    return leads and any(gap.strip() and gap not in ("-", "–") for gap in gaps)


def _is_opened(scene: Scene, phrase: Phrase) -> bool:
    lead = words_of(scene.text[phrase.start : phrase.core_start])
    openers = phrase.reading.rules.grammar.expand("$from|$between")
    return bool(phrase.ends) and any("".join(lead[:n]) in openers for n in range(1, 5))
