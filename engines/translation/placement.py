"""Finds where a source's concepts stand in a translation that does not mark them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, product
from math import exp, prod

import numpy as np

from sluport.engines.ngrams.counting import Floats
from sluport.engines.text.spans import token_spans
from sluport.engines.text.tokens import Token
from sluport.engines.translation.alignment import are_cognates, both_directions
from sluport.engines.translation.association import belong_elsewhere, dice_scores
from sluport.engines.translation.edges import Edges, Mention, Span, commonness, unaligned_mention
from sluport.engines.translation.segmentation import segment, with_compounds
from sluport.schemas.turn import Concept, Pair, Turn, depths, outer_first

# Aligners that see stems of these lengths vote on each link.
_STEM_LETTERS = (3, 4, 5, 7)
# Less than this many votes leave a word partly free, and a free word that is rare leans inward:
# it is more likely the rest of a name than a function word.
_FREE_VOTES, _RARE_VOTES = 0.3, 0.5
# From this Dice score with a word outside a concept, a word's links into it count for nothing.
_SURE_DICE = 0.6
_WORD_COST = 0.1
_PRIOR_WEIGHT = 0.6
_ROUNDS = 3
_LEAST_GAIN = -1.0
# After so many of people's spans, a machine's tag may move over so many words that are so common.
_ENOUGH_SPANS, _MOVE, _SMALL = 20, 2, 0.7
_FORBIDDEN, _REQUIRED = -1e9, 1e3


@dataclass
class _Row:
    pair: Pair
    source: list[str]
    tokens: list[Token]
    # The tokens of each source concept.
    spans: list[Span]
    # For each source concept, the target tokens that it was given so far.
    placed: dict[int, Span]

    @cached_property
    def target(self) -> list[str]:
        return [token.word for token in self.tokens]

    @property
    def is_open(self) -> bool:
        return bool(self.spans) and not self.pair.target.tagged

    def labelled(self) -> list[tuple[str, str, bool]]:
        """Each concept name with each target word, and whether the word is in such a concept."""
        inside: dict[str, set[int]] = {}
        for index, span in self.placed.items():
            inside.setdefault(self.pair.source.concepts[index].name, set()).update(range(*span))
        return [
            (name, token.word, position in positions)
            for name, positions in inside.items()
            for position, token in enumerate(self.tokens)
        ]


def place_concepts(pairs: Sequence[Pair], native: Sequence[Turn] = ()) -> list[Pair]:
    """The pairs, with the missing concepts of each untagged target put in.

    People's tags teach where spans end, also those of `native` turns, which have no source. Where
    there are enough, the ends of a machine's own tags follow them too.
    """
    people = [*(target for _, target in pairs if target.origin != "machine"), *native]
    is_taught = sum(len(turn.concepts) for turn in people) >= _ENOUGH_SPANS
    if not any(s.concepts and (not t.tagged or (is_taught and _is_movable(t))) for s, t in pairs):
        return [Pair(s, replace(t, tagged=t.tagged or s.tagged)) for s, t in pairs]
    sources, targets = (_tokens([pair[side] for pair in pairs]) for side in (0, 1))
    rows = [_row(*each) for each in zip(pairs, sources, targets, strict=True)]
    shares, links = _shares(rows)
    marked = [_marked(row, share) for row, share in zip(rows, shares, strict=True)]
    for row, given in zip(rows, marked, strict=True):
        row.placed = dict(given)

    mentions = [one for each in zip(rows, shares, links, strict=True) for one in _mentions(*each)]
    starts = [0, *accumulate(len(row.spans) for row in rows)]
    known, written = _examples(rows, starts), [turn for turn in native if turn.concepts]
    written_tokens = _tokens(written)
    written_words = [[token.word for token in tokens] for tokens in written_tokens]
    common = commonness([*(row.target for row in rows), *written_words])
    for turn, tokens, words in zip(written, written_tokens, written_words, strict=True):
        for concept, span in zip(turn.concepts, token_spans(tokens, turn.concepts), strict=True):
            known[len(mentions)] = span
            mentions.append(unaligned_mention(concept.name, span, words, _joined(tokens), common))
    edges = Edges(mentions, commonness([row.source for row in rows]), common)
    nowhere = np.zeros(sum(len(one.target) for one in mentions[starts[-1] :]))
    for _ in range(_ROUNDS):
        counts = Counter(vote for row in rows for vote in row.labelled())
        elsewhere = [_elsewhere(row, counts) for row in rows]
        scores = edges.scores(np.concatenate([*map(np.ravel, elsewhere), nowhere]), known)
        for at, row in enumerate(rows):
            if row.is_open:
                gains = shares[at] - _WORD_COST + _PRIOR_WEIGHT * elsewhere[at]
                row.placed = _place(row, scores[starts[at] : starts[at + 1]], gains, marked[at])
    for at, row in enumerate(rows if is_taught else ()):
        if _is_movable(row.pair.target):
            moved = _moved(row, scores[starts[at] : starts[at + 1]], common)
            row.pair = row.pair._replace(target=replace(row.pair.target, concepts=moved))
    return [_completed(*each) for each in zip(rows, shares, marked, strict=True)]


def _tokens(turns: Sequence[Turn]) -> list[list[Token]]:
    return with_compounds(segment(turns), turns)


def _row(pair: Pair, source: list[Token], target: list[Token]) -> _Row:
    spans = token_spans(source, pair.source.concepts)
    return _Row(pair, [token.word for token in source], target, spans, {})


def _joined(tokens: Sequence[Token]) -> list[bool]:
    """An elided article is as much a word of its own as a whole one."""
    return [False, *(a.end == b.start and a.word[-1] != "'" for a, b in pairwise(tokens))]


def _mentions(row: _Row, shares: Floats, links: Floats) -> Iterator[Mention]:
    joined = _joined(row.tokens)
    for concept, span, share in zip(row.pair.source.concepts, row.spans, shares, strict=True):
        yield Mention(concept.name, row.source, span, row.target, joined, share, links)


def _examples(rows: Sequence[_Row], starts: Sequence[int]) -> dict[int, Span]:
    """By the number of its mention, each span that a person has marked."""
    return {
        start + index: span
        for row, start in zip(rows, starts, strict=False)
        for index, span in row.placed.items()
        if row.pair.target.origin != "machine" and row.pair.target.confidence is None
    }


def _shares(rows: Sequence[_Row]) -> tuple[list[Floats], list[Floats]]:
    """For each row, a score by source concept and target word: above 0 if it is aligned inside.

    Then, for each row, the votes that each target word has in all.
    """
    sources, targets = [row.source for row in rows], [row.target for row in rows]
    votes = [np.zeros((len(s), len(t))) for s, t in zip(sources, targets, strict=True)]
    for stem_letters in _STEM_LETTERS:
        for vote, both in zip(votes, both_directions(sources, targets, stem_letters), strict=True):
            for matrix in both:
                vote += matrix.to_numpy() / (2 * len(_STEM_LETTERS))

    frequency = Counter(word for target in targets for word in target)
    shares = []
    scores = dice_scores(sources, targets)
    for row, vote, target, dice in zip(rows, votes, targets, scores, strict=True):
        for i in {i for span in row.spans for i in range(*span)}:
            if len(row.source[i]) > 3 or row.source[i].isdigit():
                _link_cognates(vote, i, [are_cognates(row.source[i], word) for word in target])
        total = vote.sum(axis=0)
        inside = np.array([vote[first:last].sum(axis=0) for first, last in row.spans])
        rarity = _RARE_VOTES / np.array([frequency[word] for word in target])
        shares.append((2 * inside.reshape(-1, len(total)) - total + rarity) / (total + _FREE_VOTES))
        for share, span in zip(shares[-1], row.spans, strict=True):
            strays = belong_elsewhere(dice, range(*span), _SURE_DICE)
            if (share[~strays] > 0).any():
                share[strays] = -1
    return shares, [vote.sum(axis=0) for vote in votes]


def _link_cognates(votes: Floats, source: int, is_alike: Sequence[bool]) -> None:
    """Words that always come together, as in "train ticket", are linked in their order, whatever
    they mean. So a word gives up its other links as far as its cognate went to another word."""
    if sum(is_alike) == 1:
        own = is_alike.index(True)
        taken = min(votes[:, own].sum() - votes[source, own], 1)
        votes[source, np.logical_not(is_alike)] *= 1 - taken
    votes[source] += is_alike


def _marked(row: _Row, shares: Floats) -> dict[int, Span]:
    """The source concepts that the translator marked, each paired with its likeliest namesake."""
    source, target = row.pair
    candidates = [
        (-shares[i, slice(*span)].mean(), i, j, span)
        for j, span in enumerate(token_spans(row.tokens, target.concepts))
        for i, concept in enumerate(source.concepts)
        if concept.name == target.concepts[j].name
    ]
    marked: dict[int, Span] = {}
    taken = set()
    for _, i, j, span in sorted(candidates):
        if i not in marked and j not in taken:
            marked[i] = span
            taken.add(j)
    return marked


def _elsewhere(row: _Row, counts: Counter[tuple[str, str, bool]]) -> Floats:
    """By concept and target word, from -1 to 1: whether other rows have the word inside."""
    own = Counter(row.labelled())

    def leaning(name: str, word: str) -> float:
        inside = counts[name, word, True] - own[name, word, True]
        outside = counts[name, word, False] - own[name, word, False]
        return (inside - outside) / (inside + outside + 1)

    return np.array([[leaning(c.name, w) for w in row.target] for c in row.pair.source.concepts])


def _place(
    row: _Row, scores: Sequence[Floats], gains: Floats, marked: dict[int, Span]
) -> dict[int, Span]:
    """The best span for each concept, outer and surer ones first, nested as in the source.

    `scores` choose the span, and `gains` tell whether it is there at all.
    """
    concepts = row.pair.source.concepts
    levels = depths(concepts)
    placed = dict(marked)
    paired = list(marked.values())
    strangers = [s for s in token_spans(row.tokens, row.pair.target.concepts) if s not in paired]
    for index in sorted(range(len(concepts)), key=lambda i: (levels[i], -gains[i].max())):
        if index in marked:
            continue
        gain = np.zeros(len(row.tokens))
        for first, last in strangers:
            gain[first:last] += _FORBIDDEN
        for other, (first, last) in placed.items():
            if concepts[max(index, other)].start >= concepts[min(index, other)].end:
                gain[first:last] += _FORBIDDEN
            elif other < index:
                gain[:first] += _FORBIDDEN
                gain[last:] += _FORBIDDEN
            else:
                gain[first:last] += _REQUIRED
        inside, start, end = scores[index].T
        totals = np.cumsum(inside + gain)
        opening = start - totals + inside + gain
        last = int((np.maximum.accumulate(opening) + totals + end).argmax()) + 1
        first = int(opening[:last].argmax())
        # Below this, every word belongs to something else: the translator left the concept out.
        if (gains[index] + gain)[first:last].sum() > _LEAST_GAIN:
            placed[index] = (first, last)
    return placed


def _is_movable(target: Turn) -> bool:
    return target.origin == "machine" and target.tagged and not any(depths(target.concepts))


def _moved(row: _Row, scores: Sequence[Floats], common: dict[str, float]) -> tuple[Concept, ...]:
    """The target's concepts, each end at its best place among the small words around it."""
    concepts, words = list(row.pair.target.concepts), row.target
    spans = token_spans(row.tokens, concepts)
    is_small = [common[word] > _SMALL or not word[0].isalnum() for word in words]

    def near(edge: int, low: int, high: int) -> list[int]:
        places = range(max(edge - _MOVE, low), min(edge + _MOVE, high) + 1)
        return [at for at in places if all(is_small[min(at, edge) : max(at, edge)])]

    for index, (first, last) in sorted(row.placed.items(), key=lambda one: one[1]):
        at, (inside, start, end) = spans.index((first, last)), scores[index].T
        low = spans[at - 1][1] if at else 0
        high = spans[at + 1][0] if at + 1 < len(spans) else len(words)
        options = product(near(first, low, last - 1), near(last, first + 1, high))
        spans[at] = first, last = max(
            ((a, b) for a, b in options if a < b),
            key=lambda span: start[span[0]] + inside[slice(*span)].sum() + end[span[1] - 1],
        )
        opening, closing = row.tokens[first], row.tokens[last - 1]
        concepts[at] = replace(concepts[at], start=opening.start, end=closing.end)
    return tuple(concepts)


def _completed(row: _Row, shares: Floats, marked: dict[int, Span]) -> Pair:
    source, target = row.pair
    if not row.is_open:
        return Pair(source, replace(target, tagged=target.tagged or source.tagged))
    # Among equal spans, the source's order says which concept encloses which.
    kept = list(zip(target.concepts, token_spans(row.tokens, target.concepts), strict=True))
    concepts: list[Concept] = []
    certainties = [0.5] * (len(source.concepts) - len(row.placed))
    for index, (first, last) in sorted(row.placed.items()):
        concept = source.concepts[index]
        if index in marked:
            at = [(c.name, span) for c, span in kept].index((concept.name, (first, last)))
            concepts.append(kept.pop(at)[0])
            continue
        agreement = -np.minimum(shares[index], 1)
        agreement[first:last] *= -1
        # A span is as sure as the most doubtful word in it or beside it.
        weakest = agreement[max(first - 1, 0) : last + 1].min()
        certainties.append(1 / (1 + exp(-0.8 - 2 * weakest)))
        start, end = row.tokens[first].start, row.tokens[last - 1].end
        concepts.append(replace(concept, start=start, end=end, confidence=certainties[-1]))
    found = outer_first([*concepts, *(concept for concept, _ in kept)])
    return Pair(
        source,
        replace(target, concepts=found, tagged=True, confidence=prod(certainties, start=1.0)),
    )
