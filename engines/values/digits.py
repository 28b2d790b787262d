"""Numbers that are written in digits: 1,200.5, ١٢٬٥٠٠, 2e5."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from sluport.engines.values.atoms import Atom
from sluport.engines.values.chart import Seed
from sluport.engines.values.quantities import Number

_NUMERALS = {
    sign: re.compile(
        rf"(?P<whole>{lead}\d{{0,2}}(?P<group>[\s'’٬{other}])\d{{3}}(?:(?P=group)\d{{3}})*"
        rf"|{lead}\d?(?:[{other}]\d\d)+[{other}]\d{{3}})(?:[{sign}٫](?P<part>\d+))?(?!\d)"
        rf"|(?P<foreign>{lead}\d{{0,2}}(?:[{sign}]\d{{3}}){{2,}}(?:[{other}]\d+)?"
        rf"|{lead}\d{{0,2}}[{sign}]\d{{3}}[{other}]\d+)(?!\d)"
        rf"|(?P<plain>\d*)[{sign}.٫](?P<decimals>\d+)"
    )
    for lead in [r"(?![0٠۰０])\d"]
    for sign, other in ((".", ",，"), (",", "."))
}
# With no language to go by, 1,200 and 1.200 could each be either number.
_ANY_NUMERAL = re.compile(r"(?P<plain>\d*)[.,](?P<decimals>\d\d?|\d{4,})(?!\d)")
_EXPONENT = re.compile(r"(?:(?P<tens>[eE]| ?[x×*] ?10\^)|\^)(?P<power>[-+]?\d\d?)(?![\w.,]\d|\w)")
# Most digits are followed by nothing that could make a longer number of them.
_MORE = re.compile(r"\D[-+]?\d| ?[x×*] ?10\^")
# A value has twelve decimals at most.
_SMALLEST, _LARGEST = Fraction(1, 10**12), 10**30


def numbers_in_digits(
    text: str, atoms: Sequence[Atom], decimal_sign: str | None
) -> Iterator[tuple[int, Seed]]:
    """Each with the atom at which it starts."""
    numeral = _NUMERALS.get(decimal_sign, _NUMERALS["."]) if decimal_sign else _ANY_NUMERAL
    for start, atom in enumerate(atoms):
        number: Number = 0
        stop = atom.end
        if text[atom.start].isdecimal():
            number = int(atom.text)
            for category in ("digits", f"digits{len(atom.text)}", "numeral"):
                yield start, (category, start + 1, number)
            yield start, ("digit_string", start + 1, atom.text)
        elif atom.soft or atom.text not in ".٫," or text[atom.start - 1 : atom.start].isdecimal():
            continue
        if number and not _MORE.match(text, stop):
            continue
        if match := numeral.match(text, atom.start):
            number, stop = _number(match), match.end()
            yield start, _seed(number, stop, atoms, start)
        if number and (exponent := _EXPONENT.match(text, stop)):
            power = int(exponent["power"])
            number = (
                number * Fraction(10) ** power if exponent["tens"] else Fraction(number) ** power
            )
            if _SMALLEST <= number <= _LARGEST:
                yield start, _seed(number, exponent.end(), atoms, start)


def _number(match: re.Match[str]) -> Fraction:
    parts = match.groupdict()
    whole = parts.get("whole") or parts["plain"] or "0"
    decimals = parts.get("part") or parts["decimals"] or "0"
    if foreign := parts.get("foreign"):
        # 1.234.567 and 1.234,5 are clear even in a language that writes them the other way.
        signs = re.findall(r"\D", foreign)
        whole, _, decimals = (
            foreign.rpartition(signs[-1]) if signs[0] != signs[-1] else (foreign, "", "0")
        )
    return Fraction(int(re.sub(r"\D", "", whole) + decimals), 10 ** len(decimals))


def _seed(number: Number, stop: int, atoms: Sequence[Atom], end: int) -> Seed:
    while end < len(atoms) and atoms[end].end <= stop:
        end += 1
    return "numeral", end, int(number) if number.denominator == 1 else number
