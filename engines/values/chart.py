"""A bottom-up chart parser that keeps every reading of every span, with its cost."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

# A category's name, or a choice of words by their keys; a choice that holds "" is optional.
Symbol = str | frozenset[str]
# The meaning of a rule, from the meanings of its categories; None where it does not apply.
Action = Callable[[tuple[Any, ...]], Any]
# What starts at one position: for each symbol, the least cost of each (end, meaning).
Edges = dict[Symbol, dict[tuple[int, Any], int]]
Seed = tuple[Symbol, int, Any]

# Real phrases take hundreds of steps. One that takes this many gets no reading at all.
MAX_STEPS = 20_000
# Nor does one with this many readings of a category at one place: a rule is feeding itself.
MAX_READINGS = 100
_END = ""


class Production(NamedTuple):
    head: str
    body: tuple[Symbol, ...]
    action: Action
    cost: int = 0


class _Node:
    __slots__ = ("complete", "following")

    def __init__(self) -> None:
        self.following: dict[Symbol, _Node] = {}
        self.complete: list[Production] = []


class Parser:
    """The productions that lead to some goals, sharing their common beginnings.

    With `whole`, only a goal that runs to the end is wanted, which spares most other edges.
    """

    def __init__(
        self,
        productions_of: Callable[[str], Iterable[Production]],
        goals: Sequence[str],
        whole: bool = False,
    ) -> None:
        self.choices: dict[str, list[frozenset[str]]] = {}
        self._root = _Node()
        productions = []
        pending = list(goals)
        seen: set[Symbol] = set(pending)
        while pending:
            for production in productions_of(pending.pop()):
                productions.append(production)
                self._add(production)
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
        self.productions, self.symbols = productions, frozenset(seen)
        self.longest_word = max(map(len, self.choices), default=0)
        self._successors = _successors(productions, goals) if whole else None

    def _add(self, production: Production) -> None:
        nodes = [self._root]
        for symbol in production.body:
            reached = [
                node.following.get(symbol) or node.following.setdefault(symbol, _Node())
                for node in nodes
            ]
            nodes = reached + nodes if is_optional(symbol) else reached
        for node in nodes:
            node.complete.append(production)

    def parse(self, seeds: Sequence[Sequence[Seed]]) -> list[Edges]:
        """The edges at each position, given the words that start there. Each word costs 1."""
        chart: list[Edges] = [*({} for _ in seeds), {_END: {}}]
        first, successors = self._root.following, self._successors
        steps = 0
        # From right to left, so that all that can follow an edge is known when it is made.
        for start in reversed(range(len(seeds))):
            here = chart[start]
            found = [(symbol, end, meaning, 1) for symbol, end, meaning in seeds[start]]
            while found:
                symbol, end, meaning, cost = found.pop()
                edges = here.get(symbol)
                if edges is None:
                    here[symbol] = {(end, meaning): cost}
                elif edges.get((end, meaning), cost + 1) > cost:
                    steps += MAX_STEPS * (len(edges) > MAX_READINGS)
                    edges[end, meaning] = cost
                else:
                    continue
                if symbol not in first:
                    continue
                paths = [(first[symbol], end, () if meaning is None else (meaning,), cost)]
                while paths:
                    steps += 1
                    if steps > MAX_STEPS:
                        return [{} for _ in chart]
                    node, end, meanings, cost = paths.pop()
                    ahead = chart[end]
                    for head, _, action, extra in node.complete:
                        if successors and successors[head].isdisjoint(ahead):
                            continue
                        if (meaning := action(meanings)) is not None:
                            found.append((head, end, meaning, cost + extra))
                    following = node.following
                    if following and not following.keys().isdisjoint(ahead):
                        for symbol in ahead:
                            if symbol in following:
                                node = following[symbol]
                                for (stop, meaning), extra in ahead[symbol].items():
                                    more = meanings if meaning is None else (*meanings, meaning)
                                    paths.append((node, stop, more, cost + extra))
        return chart


def is_optional(symbol: Symbol) -> bool:
    return not isinstance(symbol, str) and "" in symbol


def _successors(productions: Iterable[Production], goals: Iterable[str]) -> dict[str, set[Symbol]]:
    """For each category, the symbols that can come right after it."""
    successors: dict[str, set[Symbol]] = defaultdict(set, {goal: {_END} for goal in goals})
    endings: dict[str, set[str]] = defaultdict(set)
    for head, body, _, _ in productions:
        ahead: list[Symbol] = []
        is_last = True
        for symbol in reversed(body):
            if isinstance(symbol, str):
                successors[symbol].update(ahead)
                if is_last:
                    endings[head].add(symbol)
            if not is_optional(symbol):
                ahead, is_last = [], False
            ahead.append(symbol)
    changed = list(successors)
    while changed:
        head = changed.pop()
        for category in endings[head]:
            if not successors[head] <= successors[category]:
                successors[category] |= successors[head]
                changed.append(category)
    return successors
