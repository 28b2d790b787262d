"""Rule files: TOML tables of patterns and what they mean, compiled to productions."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from sluport.engines.values.actions import compile_action
from sluport.engines.values.atoms import key
from sluport.engines.values.chart import Production, Symbol, is_optional
from sluport.engines.values.kinds import EMBEDDED_KINDS, KINDS
from sluport.engines.values.spelling import Spelling
from sluport.schemas.errors import UserError
from sluport.schemas.turn import base_language

VERSION = 1
LANGUAGES = Path(__file__).parent / "languages"
# Of one choice of words, and of the optional parts of one pattern.
MAX_FORMS = 20_000
MAX_OPTIONS = 8

_KEYS = {
    "version": int,
    "language": str,
    "extends": str,
    "complete": bool,
    "twelve_hours": bool,
    "tones": bool,
    "replaces": list,
    "spelling": dict,
    "words": dict,
    "rules": dict,
    "inflection": dict,
}
_CATEGORY = re.compile(r"\{([^{}]*)\}")
_TAG = re.compile(r"[A-Za-z]{2,8}([-_][A-Za-z0-9]+)*")
_CLASS = re.compile(r"\$([a-z_]+)")
# Categories that come from digits and from CLDR, and that no rule file fills.
_SEEDED = (
    *("numeral", "digits", "digits1", "digits2", "digits4", "digits8", "digit_string"),
    *("spelled_year", "cldr_part", "cldr_weekday"),
)
# Words that the program uses, and no rule need.
MARKERS = (
    *("sorry", "not", "not_after", "without", "but", "or", "dont", "dont_after", "no_denial"),
    *("until", "until_after"),
)
_OWN_WORDS = (
    "beside_name",
    "prefixes",
    "suffixes",
    "ordinary",
    "dont_ending",
    "that_day",
    "every",
    *MARKERS,
)
_BOUNDED = re.compile(r"(\w+):(\d+)-(\d*)")
_PIECE = re.compile(r"\$[a-z_]+|[()\[\]|]|\s+|[^()\[\]|\s$]+|\$")
_CLOSING = {"(": ")", "[": "]"}


def read_rule_file(text: str) -> dict[str, Any]:
    try:
        file = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"the rule file is not TOML: {error}", "put patterns in quotes") from None
    if isinstance(file.get("version"), int) and file["version"] > VERSION:
        cause = f"the rule file has version {file['version']}, and this sluport reads {VERSION}"
        raise UserError(cause, "upgrade sluport")
    for name, value in file.items():
        if name not in _KEYS:
            raise UserError(f"unknown key {name!r} in a rule file", suggest(name, _KEYS))
        if not isinstance(value, _KEYS[name]):
            raise UserError(f"{name!r} has the wrong type", f"give a {_KEYS[name].__name__}")
    for table in ("words", "inflection", "spelling"):
        for name, words in file.get(table, {}).items():
            if not isinstance(words, str):
                raise UserError(f"{table}.{name} is not text", 'write it like "one|other"')
    if not _TAG.fullmatch(language := file.get("language", "en")):
        raise UserError(f"{language!r} is no language code", 'write it like "de" or "pt-BR"')
    if not all(isinstance(name, str) for name in file.get("replaces", ())):
        raise UserError("'replaces' has something other than names", 'write it like ["month"]')
    for name, rules in file.get("rules", {}).items():
        if not isinstance(rules, dict):
            raise UserError(f"the rule {name!r} has no category", "put it under [rules.CATEGORY]")
    return file


@cache
def built_in(name: str) -> dict[str, Any]:
    """The rule file that ships for a language, which is empty for most."""
    path = LANGUAGES / f"{name}.toml"
    return read_rule_file(path.read_text("utf-8")) if name.isidentifier() and path.is_file() else {}


def built_in_files(language: str) -> list[dict[str, Any]]:
    """What all languages share, what serves where CLDR is most of what is known, and its own."""
    base, *subtags = re.split("[-_]", language.lower())
    own, regional = built_in(base), [built_in(f"{base}_{subtag}") for subtag in subtags]
    return [built_in("common"), {} if own.get("complete") else built_in("cldr"), own, *regional]


def files_for(language: str, texts: Iterable[str]) -> list[dict[str, Any]]:
    """The users' rule files that name this language, or no language."""
    base = base_language(language)
    files = map(read_rule_file, texts)
    return [file for file in files if base_language(file.get("language", base)) == base]


def _with_their_bases(files: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for file in files:
        if "extends" in file:
            yield from _with_their_bases([built_in(file["extends"])])
        yield file


def suggest(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, known := list(known), n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"use one of {', '.join(known)}"


class Grammar:
    """Several rule files as one: their words and their rules add up. Compiled when asked for."""

    def __init__(self, files: Iterable[dict[str, Any]]) -> None:
        self.words: dict[str, list[str]] = {}
        self.rules: dict[str, dict[str, Any]] = {}
        self.inflection: list[tuple[str, str]] = []
        self.twelve_hours: bool | None = None
        self.tones = False
        # The categories to which CLDR adds nothing.
        self.replaced: set[str] = set()
        self._spelling: list[tuple[str, str]] = []
        self._forms: dict[str, frozenset[str]] = {}
        for file in _with_their_bases(files):
            self.twelve_hours = file.get("twelve_hours", self.twelve_hours)
            self.tones = file.get("tones", self.tones)
            self._spelling += file.get("spelling", {}).items()
            for category in file.get("replaces", ()):
                self.replaced.add(category)
                self.rules[category] = {}
            self.inflection += file.get("inflection", {}).items()
            for name, words in file.get("words", {}).items():
                self.words.setdefault(name, []).append(words)
            for category, rules in file.get("rules", {}).items():
                self.rules.setdefault(category, {}).update(rules)

    def spelling(self) -> Spelling:
        variants = {
            variant: key(standard)
            for standard, choice in self._spelling
            for variant in self.expand(choice) - {""}
        }
        return Spelling(variants, self.expand("$prefixes"), self.expand("$suffixes"))

    def productions(self, category: str) -> Iterator[Production]:
        if bounded := _BOUNDED.fullmatch(category):
            bounds = int(bounded[2]), int(bounded[3] or 10**30)
            yield Production(category, (bounded[1],), partial(_if_between, *bounds))
        for pattern, meaning in self.rules.get(category, {}).items():
            if production := self.compile(category, pattern, meaning):
                yield production

    def compile(self, category: str, pattern: str, meaning: Any) -> Production | None:
        """A pattern's symbols, or None if the language lacks words for some part of it."""
        if meaning == "nothing":
            return None
        body: list[Symbol] = []
        try:
            for index, piece in enumerate(_CATEGORY.split(pattern)):
                body += [piece] if index % 2 else self._choices(piece)
            if sum(map(is_optional, body)) > MAX_OPTIONS:
                raise UserError(f"over {MAX_OPTIONS} parts are optional", "split the rule")
            action, cost = compile_action(str(meaning), pattern.count("{"))
        except UserError as error:
            raise UserError(f"in the rule {pattern!r}, {error.cause}", error.cure) from None
        return Production(category, tuple(body), action, cost) if all(body) else None

    def _choices(self, text: str) -> list[frozenset[str]]:
        """One choice for each group that stands alone, and for each run of plain words."""
        groups, depth = [""], 0
        for piece in _PIECE.findall(text):
            depth += (piece in "([") - (piece in ")]")
            if piece == "|" and not depth:
                return [self.expand(text)]
            if piece.isspace() and not depth:
                groups.append("")
            else:
                groups[-1] += piece
        merged: list[str] = []
        for group in filter(None, groups):
            if merged and merged[-1][-1].isalpha() and "$" not in merged[-1] and group[0].isalpha():
                merged[-1] += f" {group}"
            else:
                merged.append(group)
        return [choice for group in merged if (choice := self.expand(group)) != {""}]

    def expand(self, text: str) -> frozenset[str]:
        """The keys of all the forms of a choice of words."""
        if text not in self._forms:
            # While it is being worked out, a class of words that names itself adds nothing.
            self._forms[text] = frozenset()
            try:
                forms = self._alternatives(iter(_PIECE.findall(text)), closing=None)
            except RecursionError:
                raise UserError("the brackets nest too deeply", "flatten them") from None
            self._forms[text] = frozenset(map(key, forms))
        return self._forms[text]

    def spelt(self, name: str) -> set[str]:
        """The forms of a class of words as they are written, with their spaces."""
        choices = (iter(_PIECE.findall(choice)) for choice in self.words.get(name, ()))
        return {form.strip() for each in choices for form in self._alternatives(each, None)} - {""}

    def _alternatives(self, pieces: Iterator[str], closing: str | None) -> set[str]:
        done: set[str] = set()
        forms = {""}
        for piece in pieces:
            if piece == closing:
                return done | forms
            if piece == "|":
                done |= forms
                forms = {""}
                continue
            if piece in (")", "]") or "{" in piece or "}" in piece:
                break
            endings: set[str]
            if piece in _CLOSING:
                endings = self._alternatives(pieces, _CLOSING[piece])
                endings |= {""} if piece == "[" else set()
            elif piece[0] == "$" and piece[1:]:
                endings = set().union(*map(self.expand, self.words.get(piece[1:], ())))
            else:
                endings = {piece.strip() or " "}
            if len(forms) * len(endings) > MAX_FORMS:
                raise UserError(f"one word has over {MAX_FORMS:,} forms", "split the rule")
            forms = {form + ending for form in forms for ending in endings}
        else:
            if closing is None:
                return done | forms
        raise UserError("the brackets do not pair up", "close each one; a {category} is in none")


def check_rule_file(text: str, earlier: Iterable[str] = ()) -> None:
    """Raises `UserError` if a user's file, on top of the earlier ones, cannot work."""
    file = read_rule_file(text)
    # A file that names no language may draw on any.
    names = [path.stem for path in sorted(LANGUAGES.glob("*.toml"))]
    if "extends" in file and file["extends"] not in names:
        raise UserError(
            f"there is no rule file for {file['extends']!r}", suggest(file["extends"], names)
        )
    if "language" in file:
        names = ["common", "cldr", base_language(file["language"])]
    files = [*map(built_in, names), *map(read_rule_file, earlier), file]
    grammar = Grammar(each | {"replaces": [], "extends": ""} for each in _with_their_bases(files))
    tables = ("words", "inflection", "spelling")
    choices = [choice for table in tables for choice in file.get(table, {}).values()]
    rules = file.get("rules", {})
    for choice in choices:
        grammar.expand(choice)
    for category, table in rules.items():
        for pattern, meaning in table.items():
            grammar.compile(category, pattern, meaning)
    patterns = " ".join(pattern for table in grammar.rules.values() for pattern in table)
    own = " ".join([*choices, *(pattern for table in rules.values() for pattern in table)])
    common = " ".join(
        pattern for table in built_in("common")["rules"].values() for pattern in table
    )
    for name in [*_CATEGORY.findall(own), *file.get("replaces", ())]:
        known = [*grammar.rules, *_SEEDED]
        if (bounded[1] if (bounded := _BOUNDED.fullmatch(name)) else name) not in known:
            raise UserError(f"there is no category {{{name}}}", suggest(name, known))
    for name in _CLASS.findall(own):
        if name not in (known := [*grammar.words, *dict.fromkeys(_CLASS.findall(common))]):
            raise UserError(f"there are no words ${name}", suggest(name, known))
    # What nothing refers to is most likely a slip of the pen, and would silently do nothing.
    used = [*KINDS, *dict.fromkeys(re.findall(r"\{(\w+)", patterns))]
    for name in rules:
        if name not in used or name in EMBEDDED_KINDS:
            raise UserError(
                f"no rule uses the category {name!r}", suggest(name, used[len(KINDS) :])
            )
    words = " ".join(choice for choices in grammar.words.values() for choice in choices)
    used = [*dict.fromkeys(_CLASS.findall(f"{patterns} {words} {own}")), *_OWN_WORDS]
    for name in file.get("words", {}):
        if name not in used:
            raise UserError(f"no rule uses the words {name!r}", suggest(name, used))


def _if_between(low: int, high: int, meanings: tuple[Any, ...]) -> int | None:
    number = meanings[0]
    return number if isinstance(number, int) and low <= number <= high else None
