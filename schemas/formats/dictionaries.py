"""Term bases and dictionaries: TBX, TEI, and FreeDict as Debian installs it for dictd."""

import re
from collections.abc import Iterator
from itertools import product

from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import file_name
from sluport.schemas.formats.markup import Element, children, name_of
from sluport.schemas.formats.streams import read_document, sound_lines
from sluport.schemas.storage import files
from sluport.schemas.turn import base_language

# A source phrase and one translation of it.
Terms = Iterator[tuple[str, str]]

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_BANNED = re.compile(r"deprecated|superseded|notrecommended|obsolete|forbidden|rejected|banned")
_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
# Grammar, usage, and cross-references.
_REMARK = re.compile(r"<[^>]*>|\[[^]]*]|\([^)]*\)|\{[^}]*}")
_SENSE = re.compile(r"\s*(?:(?:[IVX]+|\d+|[a-z])\.(?:\s+|$))+")
_LANGUAGES_IN_NAME = re.compile(r"(?:freedict-)?([a-z]{3})-([a-z]{3})\.")


def is_banned(status: str) -> bool:
    """Whether a term's status says not to use it."""
    return _BANNED.search(re.sub(r"[\W_]", "", status.lower())) is not None


def _text(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())


def _terms(entry: Element, language: str) -> list[str]:
    """An entry's terms in that very locale or else in its language, the preferred one first."""
    sections = [*children(entry, "langset"), *children(entry, "langsec")]
    stated = [((s.get(_LANG) or s.get("lang") or "").lower(), s) for s in sections]
    own = [s for name, s in stated if name == language.lower()] or [
        s for name, s in stated if base_language(name) == base_language(language)
    ]
    ranked = []
    for term in (term for section in own for term in section.iter("{*}term")):
        notes = (note for note in term.getparent() if note is not term)
        status = " ".join(
            _text(note)
            for note in notes
            if re.search("status|authorization", f"{name_of(note)} {note.get('type')}".lower())
        )
        if not is_banned(status):
            ranked.append(("preferred" not in status.lower(), _text(term)))
    return [text for _, text in sorted(ranked, key=lambda one: one[0])]


def read_tbx(root: Element, languages: tuple[str, str]) -> Terms:
    """TBX of 2008, whose root is `martif`, and of 2019."""
    for entry in root.iter("{*}termEntry", "{*}conceptEntry"):
        sources, targets = (_terms(entry, language) for language in languages)
        yield from ((source, target) for source in sources for target in targets)


def read_tei(root: Element) -> Terms:
    for entry in root.iter("{*}entry"):
        for headword in entry.findall("{*}form/{*}orth"):
            for citation in entry.iter("{*}cit"):
                is_example = name_of(citation.getparent()) == "cit"
                if citation.get("type") in ("trans", "translation") and not is_example:
                    yield from ((_text(headword), _text(q)) for q in children(citation, "quote"))


def dictd_files(path: str) -> tuple[str, str] | None:
    """The index and the articles, given either."""
    match = re.fullmatch(r"(.*)\.(index|dict(?:\.dz|\.gz)?)", path)
    if not match:
        return None
    index, endings = f"{match[1]}.index", (".dict.dz", ".dict", ".dict.gz")
    articles = next(filter(files.exists, (match[1] + ending for ending in endings)), None)
    if articles is None or not files.exists(index):
        cause = "a dictd dictionary needs its .index and its .dict.dz side by side"
        raise UserError(cause, "copy both", path)
    return index, articles


def _number(digits: str) -> int:
    return sum(_DIGITS.index(digit) * 64**at for at, digit in enumerate(reversed(digits)))


def _listed(line: str) -> Iterator[str]:
    return filter(None, (" ".join(part.split()) for part in re.split("[,;]", line)))


def _translations(lines: list[str]) -> Iterator[str]:
    """They follow each sense's number, or else the headword. Other lines explain or quote."""
    senses = [line for line in lines if _SENSE.match(line)]
    is_numbered = bool(lines) and _SENSE.match(lines[0])
    for line in senses if is_numbered else lines[:1]:
        # An idiom has its pattern or its sound beside it, and is no sense of the headword.
        if not re.search(r'[:"]| /', line):
            bare = re.sub(r"\s\d+\.$", "", _REMARK.sub(" ", line).rstrip())
            while number := _SENSE.match(bare):
                bare = bare[number.end() :]
            yield from _listed(bare)


def read_dictd(index: str, articles: str) -> Terms:
    content, places = read_document(articles), set()
    for number, line in enumerate(sound_lines(index), 1):
        try:
            key, start, size = line.split("\t")[:3]
            if not key.startswith(("00database", "00-database")):
                places.add((_number(start), _number(size)))
        except ValueError:
            raise UserError("this is no dictd index", "copy it again", index, number) from None
    for first, length in sorted(places):
        head, *lines = content[first : first + length].decode(errors="replace").split("\n")
        yield from product(_listed(_REMARK.sub(" ", head.partition(" /")[0])), _translations(lines))


def is_reversed(path: str, languages: tuple[str, str]) -> bool:
    """Whether a name such as `freedict-ita-fra` says that the headwords are the target's."""
    from babel.core import get_global

    if not (match := _LANGUAGES_IN_NAME.match(file_name(path).lower())):
        return False
    aliases = get_global("language_aliases")
    named = [base_language(aliases.get(code, code)) for code in match.groups()]
    own = [base_language(aliases.get(code, code)) for code in map(base_language, languages)]
    if named not in (own, own[::-1]) and all(code in aliases for code in match.groups()):
        cause = "the dictionary is from {!r} to {!r}".format(*named)
        raise UserError(cause, "name one between {!r} and {!r}".format(*languages), path)
    return named == own[::-1] != own
