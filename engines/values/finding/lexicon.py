"""The words of a grammar, by which the few parts of a turn that are worth parsing are found."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Generic, TypeVar

from sluport.engines.values.atoms import Atom
from sluport.engines.values.chart import Production, Symbol, is_optional
from sluport.engines.values.kinds import EMBEDDED_KINDS, KINDS
from sluport.engines.values.rules import Rules

Key = TypeVar("Key")
Item = TypeVar("Item")

GOALS = tuple(kind for kind in KINDS if kind not in EMBEDDED_KINDS)
# The role of a number, in words or digits. Any other word that means something has its category's.
NUMBER = "number"
_NUMBER_CATEGORIES = frozenset({"digits", "cardinal", "nth", "scale", "bundle", "vague"})
_DAYS = frozenset({"month", "weekday", "date_word", "holiday"})
# A chunk is what stands between spaces. It may mean something, only link others, or be unknown.
_MEANING, _LINKING, _UNKNOWN = "M", "l", "."
_ISLAND = re.compile("l*M[Ml]*")
# A shorter word is part of too many names to show that one is there.
_TELLING_LETTERS = 4
# The "s" of "s'il" is no second.
_ELIDED = re.compile(r"[^\W\d]['’][^\W\d]")
_CACHED = 2**16


class Cache(dict[Key, Item], Generic[Key, Item]):
    """A function's results, as quick to look up as any dict. It empties itself when it is full."""

    def __init__(self, function: Callable[[Key], Item]) -> None:
        super().__init__()
        self._function = function

    def __missing__(self, key: Key) -> Item:
        if len(self) >= _CACHED:
            self.clear()
        self[key] = item = self._function(key)
        return item


class Lexicon:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.parser = rules.parser(GOALS, whole=False, searching=True)
        self._productions = self.parser.productions
        # Every phrase holds a number, or a word of a rule that has words alone.
        self._roles: dict[str, str] = {}
        for head, body, *_ in sorted(self._productions, key=lambda p: (len(p.body), p.head)):
            choices = [s for s in body if not isinstance(s, str)]
            needed = [choice for choice in choices if not is_optional(choice)]
            if needed and all(needed) and len(choices) == len(body):
                if any(choice <= self._roles.keys() for choice in needed):
                    continue
                role = NUMBER if head in _NUMBER_CATEGORIES else head
                for word in max(reversed(needed), key=lambda choice: min(map(len, choice))):
                    self._roles.setdefault(word, role)
        self._number_words = tuple(rules.number_words)
        self._words = frozenset(self.parser.choices).union(self._number_words)
        self._all = " ".join(word for word in self._words if self._roles.get(word) != "currency")
        self._meant = " ".join(w for w, role in self._roles.items() if role != "currency")
        expand = rules.grammar.expand
        self._range_openers = expand("$from|$between") - expand("$of")
        self._leads = expand("$the|$of|$on|$for|$at") - expand("$from|$between|$in|$this|$a")
        self._clock_leads = expand("$at") - expand("$of|$the")
        self._atoms = Cache(rules.atoms)
        self._shapes = Cache(self._find_shape)
        self._is_number = Cache(self._find_is_number)
        self._begins_word = Cache[str, bool](lambda letters: f" {letters}" in self._listed)

    def is_word(self, key: str) -> bool:
        return key in self._words

    def knows(self, word: str) -> bool:
        return word in self._words or self._is_number[word] or not word.isalnum()

    def islands(self, text: str) -> list[tuple[int, str]]:
        """Each row of chunks that may hold a phrase, with its offset. Most turns have none."""
        chunks = text.split(" ")
        shapes = "".join(map(self._shapes.__getitem__, chunks))
        if _MEANING not in shapes:
            return []
        spans = map(re.Match.span, _ISLAND.finditer(shapes))
        return [(sum(map(len, chunks[:i])) + i, " ".join(chunks[i:j])) for i, j in spans]

    def runs(self, island: str, joined: bool) -> Iterator[tuple[int, int]]:
        """The offsets of each row of whole words, from one that can open a phrase to one that can
        close it. Unless they are `joined`, a day and the clock time after it are two rows."""
        atoms, offset = [], 0
        for chunk in island.split(" "):
            atoms += [(atom, offset) for atom in self._atoms[chunk] if not atom.soft]
            offset += len(chunk) + 1
        texts = [atom.text for atom, _ in atoms]
        for first, last in self._rows(texts, joined):
            atom, offset = atoms[last - 1]
            if _ELIDED.match(island, offset + atom.start) and last - first > 1:
                last -= 1
            # Whether a piece of a word counts is the parser's to say.
            while first and atoms[first][0].bound:
                first -= 1
            while last < len(atoms) and atoms[last][0].bound:
                last += 1
            (left, start), (right, end) = atoms[first], atoms[last - 1]
            yield start + left.start, end + right.end

    def _rows(self, texts: Sequence[str], joined: bool) -> Iterator[tuple[int, int]]:
        """The fewer the distinct rows, the less is parsed: what changes no reading is left out."""
        openers, closers = self._edge_words
        words = [self._words_at(texts, at) for at in range(len(texts))]
        first, last, reach, role, is_range = -1, 0, 0, "", False
        for at, here in enumerate(words):
            is_cut = role in _DAYS and at == last == reach and not (joined or is_range)
            if at > reach or (is_cut and self._opens_clock(words[at:])):
                if role:
                    yield first, last
                first, role, is_range = -1, "", False
            for end, word, own in here:
                if first < 0 and (own or word in openers):
                    first = at
                if first >= 0:
                    if own in _DAYS and not role and self._leads.issuperset(texts[first:at]):
                        first = at if reach <= at else first
                    reach, role = max(reach, end), own or role
                    is_range = is_range or word in self._range_openers
                    if own or word in closers:
                        last = max(last, end)
        if role:
            yield first, last

    def _opens_clock(self, words: Sequence[Sequence[tuple[int, str, str]]]) -> bool:
        roles = (role for here in words for _, _, role in here if role)
        is_lead = any(word in self._clock_leads for _, word, _ in words[0])
        return is_lead and next(roles, "") not in _DAYS

    def roles(self, atoms: Sequence[Atom]) -> list[str]:
        """What each atom means, or nothing. The longest word decides."""
        hard = [at for at, atom in enumerate(atoms) if not atom.soft]
        texts = [atoms[at].text for at in hard]
        roles = [""] * len(atoms)
        for start, at in enumerate(hard):
            if not roles[at]:
                meant = [(end, role) for end, _, role in self._words_at(texts, start) if role]
                for each in hard[start : meant[-1][0]] if meant else ():
                    roles[each] = meant[-1][1]
        return roles

    def _words_at(self, texts: Sequence[str], start: int) -> list[tuple[int, str, str]]:
        """The end, key and role of each word that begins at an atom, from the shortest."""
        word = texts[start]
        found = []
        if self._is_number[word]:
            found.append((start + 1, word, NUMBER))
        elif word in self._words or not word[0].isalnum():
            found.append((start + 1, word, self._roles.get(word, "")))
        for end in range(start + 1, len(texts)):
            if not self._begins_word[word]:
                break
            word += texts[end]
            if word in self._words:
                found.append((end + 1, word, self._roles.get(word, "")))
        return found

    def _find_shape(self, chunk: str) -> str:
        texts = [atom.text for atom in self._atoms[chunk] if not atom.soft]
        for text in texts:
            is_piece = len(text) >= _TELLING_LETTERS or len(texts) > 1
            if text in self._roles or self._is_number[text] or (is_piece and text in self._meant):
                return _MEANING
        is_known = not texts or texts[0] in self._all or texts[-1] in self._all
        return _LINKING if is_known else _UNKNOWN

    def _find_is_number(self, word: str) -> bool:
        if not word.startswith(self._number_words):
            return word.isdecimal()
        atoms = self._rules.atoms(word)
        seeds = self._rules.seeds(word, atoms, self.parser)[0]
        return any(symbol in ("cardinal", "nth") and end == len(atoms) for symbol, end, _ in seeds)

    @cached_property
    def _listed(self) -> str:
        return " " + " ".join(self._words)

    @cached_property
    def _edge_words(self) -> tuple[frozenset[str], frozenset[str]]:
        """The words that can open a phrase, and those that can close one."""
        bodies: dict[Symbol, list[Production]] = {}
        for production in self._productions:
            bodies.setdefault(production.head, []).append(production)
        numbers = frozenset(self._number_words)
        # "A couple of" means no more than "a couple".
        expand = self._rules.grammar.expand
        loose = expand("$of|$and") - expand("$ordinal_ending")
        return _outermost(bodies, iter) | numbers, (_outermost(bodies, reversed) | numbers) - loose


def _outermost(
    productions: dict[Symbol, list[Production]],
    order: Callable[[tuple[Symbol, ...]], Iterable[Symbol]],
) -> frozenset[str]:
    seen: set[Symbol] = set(GOALS)
    pending = list(seen)
    while pending:
        for production in productions.get(pending.pop(), ()):
            for symbol in order(production.body):
                if symbol not in seen:
                    seen.add(symbol)
                    pending.append(symbol)
                if not is_optional(symbol):
                    break
    return frozenset().union(*(symbol for symbol in seen if not isinstance(symbol, str)))
