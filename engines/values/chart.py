"""A bottom-up chart parser that keeps every reading of every span, with its cost."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

# A category's name, or a choice of words by their keys; a choice that holds "" is optional.
Symbol = str | frozenset[str]
# The meaning of a rule, from the meanings of its categories; None where it does not apply.
Action = Callable[[tuple[Any, ...]], Any]
# What starts at one position: for each symbol, the least cost of each (end, meaning).
Edges = dict[Symbol, dict[tuple[int, Any], int]]
Seed = tuple[Symbol, int, Any]

PASS_ON: Action = itemgetter(0)

# Real phrases take hundreds of steps. One that takes this many gets no reading at all.
MAX_STEPS = 20_000
# Nor does one with this many readings of a category at one place: a rule is feeding itself.
MAX_READINGS = 100
# Bits that stand for no symbol: an end of the phrase, and any other place.
_EDGE, _ANYWHERE = 1, 2


class Production(NamedTuple):
    head: str
    body: tuple[Symbol, ...]
    action: Action
    cost: int = 0


class _Node:
    """A place in the productions. Sets of symbols are the bits of a number."""

    __slots__ = ("after", "before", "complete", "following")

    def __init__(self) -> None:
        self.following: dict[Symbol, _Node] = {}
        # The head, action and cost of those that end here; no action passes the meaning on.
        self.complete: list[tuple[_Symbol, Action | None, int]] = []
        # What may stand before any production that leads through here, and the next symbols.
        self.before = self.after = 0


class _Symbol:
    """A symbol's own bit, what may stand before and after it, and the productions that it opens."""

    __slots__ = ("after", "before", "bit", "name", "opened")

    def __init__(self, name: Symbol, bit: int) -> None:
        self.name, self.bit = name, bit
        self.before = self.after = -1
        self.opened = _Node()


class Parser:
    """The productions that lead to some goals, sharing their common beginnings.

    With `whole`, only a goal that spans all the words is wanted, which spares most other edges.
    """

    def __init__(
        self,
        productions_of: Callable[[str], Iterable[Production]],
        goals: Sequence[str],
        whole: bool = False,
    ) -> None:
        self.choices: dict[str, list[frozenset[str]]] = {}
        self.productions: list[Production] = []
        pending = list(goals)
        seen: set[Symbol] = set(pending)
        while pending:
            for production in productions_of(pending.pop()):
                self.productions.append(production)
                for symbol in production.body:
                    if symbol in seen:
                        continue
                    seen.add(symbol)
                    if isinstance(symbol, str):
                        pending.append(symbol)
                    else:
                        for word in symbol:
                            self.choices.setdefault(word, []).append(symbol)
        self.choices.pop("", None)
        self.symbols = frozenset(seen)
        self._words = sorted(self.choices)
        self._symbols = {name: _Symbol(name, 4 << index) for index, name in enumerate(seen)}
        if whole:
            before, after = (self._neighbours(goals, side) for side in (-1, 1))
            for name, known in self._symbols.items():
                known.before, known.after = before[name], after[name]
        root = _Node()
        root.following = {name: known.opened for name, known in self._symbols.items()}
        for production in self.productions:
            self._add(production, root)

    def _add(self, production: Production, root: _Node) -> None:
        head, nodes = self._symbols[production.head], [root]
        for symbol in production.body:
            reached, bit = [], self._symbols[symbol].bit
            for node in nodes:
                node.after |= bit
                child = node.following.get(symbol) or node.following.setdefault(symbol, _Node())
                child.before |= head.before
                reached.append(child)
            nodes = reached + nodes if is_optional(symbol) else reached
        action = None if production.action is PASS_ON else production.action
        for node in nodes:
            node.complete.append((head, action, production.cost))

    def _neighbours(self, goals: Iterable[str], side: int) -> dict[Symbol, int]:
        """For each symbol, those that can stand right before it (-1) or right after it (1)."""
        bodies = [(head, body[::-side]) for head, body, _, _ in self.productions]
        # What a symbol shows to its neighbour. To the right, a chart already has whole categories.
        faces = {name: known.bit for name, known in self._symbols.items()}
        if side < 0:
            _spread(faces, [(s, head) for head, body in bodies for s in _openers(body[::-1])])
        neighbours: dict[Symbol, int] = defaultdict(int, dict.fromkeys(goals, _EDGE))
        for _, body in bodies:
            beside = 0
            for symbol in body:
                neighbours[symbol] |= beside
                beside = faces[symbol] | (beside if is_optional(symbol) else 0)
        _spread(neighbours, [(head, s) for head, body in bodies for s in _openers(body)])
        return neighbours

    def begins_a_word(self, text: str) -> bool:
        """Whether one of the words starts with this text, and goes on."""
        index = bisect_right(self._words, text)
        return index < len(self._words) and self._words[index].startswith(text)

    def parse(self, seeds: Sequence[Sequence[Seed]]) -> list[Edges]:
        """The edges at each position, given the words that start there. Each word costs 1."""
        chart: list[Edges] = [{} for _ in range(len(seeds) + 1)]
        symbols = self._symbols
        # The symbols that end at each position, and those that start there.
        ending = [_EDGE, *[_ANYWHERE] * len(seeds)]
        starting = ending[::-1]
        for words in seeds:
            for symbol, end, _ in words:
                if end < len(seeds) and symbol in symbols:
                    ending[end] |= symbols[symbol].bit
        steps = 0
        paths: list[tuple[_Node, int, tuple[Any, ...], int]] = []
        found: list[tuple[_Symbol, int, Any, int]] = []
        # From right to left, so that all that can follow an edge is known when it is made.
        for start in reversed(range(len(seeds))):
            here, behind = chart[start], ending[start]
            for symbol, end, meaning in seeds[start]:
                head = symbols.get(symbol)
                if head and head.after & starting[end] and head.before & behind:
                    found.append((head, end, meaning, 1))
            while found or paths:
                if paths:
                    node, end, meanings, cost = paths.pop()
                else:
                    head, end, meaning, cost = found.pop()
                    edges = here.get(head.name)
                    if edges is None:
                        here[head.name] = {(end, meaning): cost}
                        starting[start] |= head.bit
                    elif edges.get((end, meaning), cost + 1) > cost:
                        steps += MAX_STEPS * (len(edges) > MAX_READINGS)
                        edges[end, meaning] = cost
                    else:
                        continue
                    node, meanings = head.opened, () if meaning is None else (meaning,)
                steps += 1
                if steps > MAX_STEPS:
                    return [{} for _ in chart]
                ahead = starting[end]
                for head, action, extra in node.complete:
                    if head.after & ahead and head.before & behind:
                        meaning = action(meanings) if action else meanings[0]
                        if meaning is not None:
                            found.append((head, end, meaning, cost + extra))
                if node.after & ahead:
                    following, column = node.following, chart[end]
                    # In the rules' order. A set's would break ties differently in each process.
                    for symbol in filter(column.__contains__, following):
                        if (node := following[symbol]).before & behind:
                            for (stop, meaning), extra in column[symbol].items():
                                more = meanings if meaning is None else (*meanings, meaning)
                                paths.append((node, stop, more, cost + extra))
        return chart


def is_optional(symbol: Symbol) -> bool:
    return not isinstance(symbol, str) and "" in symbol


def _openers(body: Iterable[Symbol]) -> Iterator[Symbol]:
    """The symbols that may come first."""
    for symbol in body:
        yield symbol
        if not is_optional(symbol):
            return


def _spread(sets: dict[Symbol, int], links: Iterable[tuple[Symbol, Symbol]]) -> None:
    """Adds the set of each link's source to that of its target, until nothing changes."""
    targets = defaultdict(list)
    for source, target in dict.fromkeys(links):
        targets[source].append(target)
    changed = list(targets)
    while changed:
        source = changed.pop()
        for target in targets.get(source, ()):
            if sets[source] & ~sets[target]:
                sets[target] |= sets[source]
                changed.append(target)
