"""What a corpus makes of the phrases that the grammar finds in it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from sluport.engines.values.finding.finder import Finder
from sluport.engines.values.kinds import RELATIVE_KINDS
from sluport.engines.values.methods import Methods
from sluport.engines.values.resources import Resources
from sluport.schemas.turn import Turn

# A concept claims a kind of phrase when the corpus gives it this share of them, and this many.
MIN_CLAIM, _FEWEST = 0.6, 5
# A concept is partial when this share of its mentions lies within a date or a time.
_PARTIAL_SHARE, _PARTIAL_NAME_SHARE = 0.5, 0.15
# A bare number says too little of what it counts.
_UNCLAIMED = ("number", "ordinal")


def with_conventions(methods: Methods, turns: Iterable[Turn], resources: Resources) -> Methods:
    """The methods, with the kinds of phrase that each concept `claims`, and if it is `partial`."""
    found = Counter[str]()
    tagged: dict[str, Counter[str]] = defaultdict(Counter)
    # By concept: its mentions that are less than a date or a time, and all the others.
    parts, mentions = Counter[str](), Counter[str]()
    for turn in turns:
        mentions.update(concept.name for concept in turn.concepts)
        for phrase in Finder.load(turn.language, resources.rules).joined.phrases(turn.text):
            for piece in (
                (phrase, *phrase.pieces)
                if phrase.reading.kind.startswith("datetime")
                else phrase.pieces or (phrase,)
            ):
                kind, evidence = piece.reading.kind, piece.reading.evidence
                met = [c for c in turn.concepts if piece.touches(c.start, c.end)]
                if evidence and kind in RELATIVE_KINDS:
                    parts.update(
                        c.name
                        for c in met
                        if not any(end.touches(c.start, c.end) for end in piece.ends)
                        and piece.start <= c.start
                        and c.end <= piece.end
                        and (
                            piece.first < c.start or c.end < piece.last or not methods[c.name].kinds
                        )
                    )
                names = {c.name for c in met if methods[c.name].kinds}
                # A phrase within a name, as in "Last Christmas", is no evidence either way.
                if evidence and kind not in _UNCLAIMED and (names or not met):
                    found[kind] += 1
                    for name in names if len(names) == 1 else ():
                        tagged[name][kind] += 1
    learnt = {}
    for name, method in methods.concepts.items():
        least = _PARTIAL_SHARE if method.kinds else _PARTIAL_NAME_SHARE
        partial = parts[name] >= max(_FEWEST, least * mentions[name])
        shares = {
            kind: round(count / found[kind], 2)
            for kind, count in sorted(tagged[name].items())
            if count >= max(_FEWEST, MIN_CLAIM * found[kind]) and not partial
        }
        learnt[name] = replace(method, claims=shares, partial=partial)
    return Methods(learnt)
