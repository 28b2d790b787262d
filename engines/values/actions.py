"""The right-hand side of a rule: a small expression, which is interpreted and never run."""

import ast
import operator
import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache, partial
from inspect import signature
from typing import Any

from sluport.engines.values import date_functions, dates, quantities, times
from sluport.engines.values.chart import PASS_ON, Action
from sluport.schemas.errors import UserError

# More than any phrase has words, so that an unlikely reading loses to every other.
UNLIKELY = 100
# A doubtful reading holds only for a phrase that is known to be a value: "all" as a currency.
DOUBTFUL = 10_000
# The meaning of a phrase that must have no value, whatever else it may be read as.
UNCLEAR = object()
_COSTS = {"unlikely": UNLIKELY, "doubtful": DOUBTFUL}
_LARGEST = 10**30
_REMEMBERED = 256

FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__.lower(): function
    for module, names in (
        (quantities, "plus adjoining times tens mixed ratio decimal join money with_cents"),
        (quantities, "unit lasting longer trailing back"),
        (date_functions, "on both short_year compact_date recurring in_year relative"),
        (date_functions, "shift away beside upcoming around coming from_today between"),
        (date_functions, "easter within"),
        (dates, "Cycle Step Apart Current Holding"),
        (times, "hour by_24 compact past meridiem Part at later until lasts all_of from_now"),
        (times, "instant undated day_of hours_of"),
    )
    for function in (getattr(module, name) for name in names.split())
}
_CONSTANTS = {
    "today": dates.TODAY,
    "now": quantities.Duration(),
    "true": True,
    "unclear": UNCLEAR,
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
}
# What a function raises when it is handed something that it has no meaning for.
MISFITS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@cache
def compile_action(source: str, categories: int) -> tuple[Action, int]:
    """The action, for a pattern with that many categories, and its cost."""
    if source == "$1" and categories:
        return PASS_ON, 0
    if inner := re.fullmatch(r"(unlikely|doubtful)\((.*)\)", source):
        action, cost = compile_action(inner[2], categories)
        return action, cost + _COSTS[inner[1]]
    try:
        evaluate = _compile(ast.parse(source.replace("$", "_"), mode="eval").body, categories)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UserError(f"{source!r} is not an expression", "write it like on(day=$1)") from None

    def guarded(meanings: tuple[Any, ...]) -> Any:
        try:
            return evaluate(meanings)
        except MISFITS:
            return None

    return guarded, 0


def _compile(node: ast.expr, categories: int) -> Action:
    match node:
        case ast.Constant(value=float(number)):
            exact = Fraction(str(number))
            return lambda _: exact
        case ast.Constant(value=int(value) | str(value)):
            return lambda _: value
        case ast.Name(id=name) if name in _CONSTANTS:
            return lambda _: _CONSTANTS[name]
        case ast.Name(id=name) if re.fullmatch(r"_\d+", name):
            if not 1 <= int(name[1:]) <= categories:
                cause = f"${name[1:]} stands for nothing"
                raise UserError(cause, f"the pattern has {categories} categories in braces")
            return operator.itemgetter(int(name[1:]) - 1)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return _compile(ast.BinOp(ast.Constant(0), ast.Sub(), operand), categories)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            first, second = _compile(left, categories), _compile(right, categories)
            calculate = _OPERATORS[type(op)]
            return lambda meanings: _calculate(calculate, first(meanings), second(meanings))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=keywords):
            return _compile_call(name, args, keywords, categories)
    raise SyntaxError


def _compile_call(
    name: str, args: list[ast.expr], keywords: list[ast.keyword], categories: int
) -> Action:
    if name not in FUNCTIONS:
        raise UserError(f"there is no function {name!r}", f"use one of {', '.join(FUNCTIONS)}")
    function = FUNCTIONS[name]
    positional = [_compile(arg, categories) for arg in args]
    named = {str(keyword.arg): _compile(keyword.value, categories) for keyword in keywords}
    try:
        _signature(function).bind(*positional, **named)
    except TypeError as error:
        takes = ", ".join(_signature(function).parameters)
        raise UserError(f"{name}: {error}", f"it takes {takes}") from None

    def call(meanings: tuple[Any, ...]) -> Any:
        values = [argument(meanings) for argument in positional]
        if None in values:
            return None
        return function(*values, **{word: argument(meanings) for word, argument in named.items()})

    names = {
        node.id
        for arg in (*args, *keywords)
        for node in ast.walk(arg)
        if isinstance(node, ast.Name)
    }
    if not any(name[0] == "_" for name in names):
        constant = cache(partial(call, ()))
        return lambda _: constant()
    # Most rules just pass their categories on, in order.
    in_order = [f"_{number + 1}" for number in range(categories)]
    if not named and [getattr(arg, "id", None) for arg in args] == in_order:
        return lambda meanings: function(*meanings)
    if categories == 1:
        # The same few small numbers come again and again.
        of_number = lru_cache(_REMEMBERED)(call)
        return lambda meanings: (of_number if type(meanings[0]) is int else call)(meanings)
    return call


_signature = cache(signature)


def _calculate(calculate: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    # Only numbers have denominators, and a rule that feeds itself must not grow without end.
    if max(abs(first.numerator), first.denominator, abs(second.numerator), second.denominator) > (
        _LARGEST
    ):
        raise OverflowError
    number = calculate(first, second)
    return int(number) if number.denominator == 1 else number
