"""Number words: CLDR's rules for spelling numbers, read backwards as a grammar."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, groupby, pairwise, product
from typing import Any

from unicode_rbnf import engine as rbnf

from sluport.engines.values.atoms import Atom, key
from sluport.engines.values.chart import PASS_ON, Parser, Production, Seed, Symbol
from sluport.engines.values.spelling import Spelling

CATEGORIES = ("cardinal", "nth", "spelled_year")
_DIGITS = "#"
_LONGEST_WORD = 300
# What a part of a rule says about the number: all of it, its quotient, or its remainder.
_WHOLE, _QUOTIENT, _REMAINDER, _POSITIVE_REMAINDER = range(4)
# One way to write a part: its symbols, its role if it has one, and its number if it has no words.
_Way = tuple[tuple[Symbol, ...], int | None, int | None]


class Spellout:
    """Reads and writes one language's number words, in any mixture of genders and cases."""

    def __init__(self, engine: rbnf.RbnfEngine, spelling: Spelling | None = None) -> None:
        self._engine = engine
        self._silent = {
            name: number
            for name, ruleset in engine.rulesets.items()
            for number, rule in ruleset.numeric_rules.items()
            if ruleset.is_private and all(_is_silent(part) for part in rule.parts)
        }
        multipliers = {name for name, ruleset in engine.rulesets.items() if ruleset.is_private} & {
            part.ruleset_name
            for ruleset in engine.rulesets.values()
            for rule in ruleset.numeric_rules.values()
            for part in rule.parts
            if isinstance(part, rbnf.SubRulePart) and part.type is rbnf.SubType.QUOTIENT
        }
        rules: dict[str, dict[Any, Production]] = defaultdict(dict)
        for name, ruleset in engine.rulesets.items():
            head = self._category(name)
            for low, high in pairwise([*sorted(ruleset.numeric_rules), 10**21]):
                for body, shape in self._bodies(name, ruleset.numeric_rules[low], low, high):
                    words = spelling.respelt(body) if spelling else body
                    rules[head][body, shape] = Production(head, words, partial(_number, *shape))
            # A helper that only respells some cardinals also takes them as they are: CLDR has
            # "ventunmila", and people write "ventunomila" as well.
            for body, (low, *_) in list(rules[head]) if name in multipliers else ():
                if body == ("cardinal",) and low == 0:
                    rules[head][body] = Production(head, body, PASS_ON)
        self._parser = Parser(lambda head: rules[head].values(), CATEGORIES)
        self.words = frozenset(self._parser.choices)
        self._beginnings = {
            word[:length] for word in self._parser.choices for length in range(1, len(word) + 1)
        }
        self._spelt = "".join(f"{word} " for word in self._parser.choices)
        self._is_numeric = lru_cache(2**14)(self._find_numeric)
        self._numbers = lru_cache(2**12)(self._find_numbers)

    def respelt(self, spelling: Spelling) -> "Spellout":
        """One that finds its words in text of that spelling."""
        is_same = all(spelling.standard(word) == word for word in self.words)
        return self if is_same else Spellout(self._engine, spelling)

    def find(self, atoms: Sequence[Atom]) -> Iterator[tuple[int, Seed]]:
        """Each spelt number that starts and ends where an atom does, with the atom it starts at."""
        first = 0
        pieces = ["" if atom.soft else atom.text for atom in atoms]
        for is_numeric, group in groupby(pieces, self._is_numeric):
            run = tuple(group)
            for start, category, end, number in self._numbers(run) if is_numeric else ():
                yield first + start, (category, first + end, number)
            first += len(run)

    def _find_numeric(self, piece: str) -> bool:
        """Whether number words may cover it; the first and the last may reach beyond it."""
        if not piece or piece.isdecimal() or piece in self._spelt:
            return True
        if len(piece) > _LONGEST_WORD:
            return False
        reached = {0} | {n for n in range(len(piece)) if f"{piece[:n]} " in self._spelt}
        for start in range(len(piece)):
            for end in range(start + 1, len(piece) + 1) if start in reached else ():
                if piece[start:end] not in self._beginnings:
                    break
                if end == len(piece):
                    return True
                if piece[start:end] in self._parser.choices:
                    reached.add(end)
        return False

    def _find_numbers(self, pieces: tuple[str, ...]) -> list[tuple[int, str, int, int]]:
        text = "".join(pieces)
        offsets = list(accumulate(map(len, pieces), initial=0))
        starts = {offsets[index]: index for index, piece in enumerate(pieces) if piece}
        ends = {offsets[index + 1]: index + 1 for index in starts.values()}
        seeds: list[list[Seed]] = [[] for _ in text]
        reached, has_words = set(starts), False
        choices = self._parser.choices
        for start, here in enumerate(seeds):
            if start not in reached:
                continue
            if start in starts and (digits := pieces[starts[start]]).isdecimal():
                here.append((_DIGITS, start + len(digits), int(digits)))
            for end in range(start + 1, len(text) + 1):
                if (word := text[start:end]) not in self._beginnings:
                    break
                if word in choices:
                    here += [(choice, end, None) for choice in choices[word]]
                    reached.add(end)
                    has_words = has_words or end in ends
        # A prefix, as in 第3, is a word that ends where its digits begin.
        if not has_words:
            return []
        chart = self._parser.parse(seeds)
        return [
            (index, category, ends[end], number)
            for start, index in starts.items()
            for category in CATEGORIES
            for end, number in chart[start].get(category, ())
            if end in ends
        ]

    def signs(self, special: rbnf.RbnfSpecialRule) -> set[str]:
        """The words for the minus sign, or for the decimal point."""
        rules = (
            ruleset.special_rules[special]
            for ruleset in self._engine.rulesets.values()
            if special in ruleset.special_rules
        )
        parts = (part for rule in rules for part in rule.parts)
        words = (key(part.text) for part in parts if isinstance(part, rbnf.TextRulePart))
        return {word for word in words if word}

    def spellings(self, number: int, ordinal: bool = False) -> dict[str, str]:
        """The number in words, by the name of each gender and case; the plainest comes first."""
        purpose = rbnf.FormatPurpose.ORDINAL if ordinal else rbnf.FormatPurpose.CARDINAL
        try:
            spelt = self._engine.format_number(number, purpose)
        except (ValueError, rbnf.RbnfError):
            return {}
        return {spelt.text_ruleset: spelt.text, **spelt.text_by_ruleset}

    def _category(self, name: str) -> str:
        ruleset = self._engine.rulesets.get(name)
        if ruleset is None:
            # Either a pattern of digits or, for lack of any other, a rule set of the root locale.
            return name if name[:1].isalpha() else _DIGITS
        if ruleset.is_private:
            return f"%{name}"
        return "nth" if "ordinal" in name else "spelled_year" if "year" in name else "cardinal"

    def _bodies(
        self, name: str, rule: rbnf.RbnfRule, low: int, high: int
    ) -> Iterator[tuple[tuple[Symbol, ...], tuple[Any, ...]]]:
        divisor = 1
        while divisor * rule.radix <= low:
            divisor *= rule.radix
        for ways in product(*(self._ways(name, part) for part in rule.parts)):
            if body := tuple(symbol for symbols, _, _ in ways for symbol in symbols):
                roles = tuple((role, silent) for _, role, silent in ways if role is not None)
                yield body, (low, high, divisor, roles)

    def _ways(self, name: str, part: rbnf.RbnfRulePart) -> list[_Way]:
        if isinstance(part, rbnf.TextRulePart):
            return [(_words(part.text), None, None)]
        if isinstance(part, rbnf.PluralFormatPart):
            return [(_words(*re.findall(r"\{([^{}]*)\}", part.function_name)), None, None)]
        if isinstance(part, rbnf.ReplaceRulePart):
            part = rbnf.SubRulePart(rbnf.SubType.REMAINDER, ruleset_name=part.ruleset_name or "#")
            role = _WHOLE
        else:
            assert isinstance(part, rbnf.SubRulePart)
            role = _QUOTIENT if part.type is rbnf.SubType.QUOTIENT else _REMAINDER
        target = part.format_pattern or part.ruleset_name or name
        category = self._category(target)
        if role == _REMAINDER and (part.is_optional or category == "cardinal"):
            role = _POSITIVE_REMAINDER
        before, after = _words(part.text_before), _words(part.text_after)
        ways: list[_Way] = [((*before, category, *after), role, None)]
        if part.is_optional or (role == _POSITIVE_REMAINDER and target == name):
            ways.append(((), _REMAINDER, 0))
        if target in self._silent:
            ways.append(((*before, *after), role, self._silent[target]))
        return ways


@cache
def spellout_for(language: str) -> Spellout | None:
    """The number words of a language such as `fr_BE`, if CLDR has them."""
    known = rbnf.RbnfEngine.get_supported_languages()
    # Bokmål inherits all its rules from Norwegian.
    parts = ["no" if part == "nb" else part for part in language.split("_")]
    for name in ("_".join(parts[:length]) for length in range(len(parts), 0, -1)):
        if name in known:
            return Spellout(rbnf.RbnfEngine.for_language(name))
    return None


def _is_silent(part: rbnf.RbnfRulePart) -> bool:
    return isinstance(part, rbnf.TextRulePart) and not _words(part.text)


@lru_cache(maxsize=2**12)
def _words(*forms: str) -> tuple[Symbol, ...]:
    keys = frozenset(key(form).strip("-,.'") for form in forms)
    return (keys,) if any(keys) else ()


def _number(
    low: int,
    high: int,
    divisor: int,
    roles: tuple[tuple[int, int | None], ...],
    numbers: tuple[int, ...],
) -> int | None:
    """The number that a rule for `low` up to `high` would have spelt with these parts."""
    if not roles:
        return low
    given = iter(numbers)
    quotient, remainder, whole = low // divisor, 0, None
    for role, silent in roles:
        number = next(given) if silent is None else silent
        if role == _WHOLE:
            # A second part for the same number is its ending, which knows no more than a range.
            whole = number if whole is None else whole
            quotient, remainder = divmod(whole, divisor)
        elif role == _QUOTIENT:
            quotient = number
        elif number >= divisor or (role == _POSITIVE_REMAINDER and not number):
            return None
        else:
            remainder = number
    number = quotient * divisor + remainder
    return number if low <= number < high else None
