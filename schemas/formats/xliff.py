"""XLIFF 1.2 and 2.0, and TMX, with concepts as the inline codes that translators' tools protect."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from xml.sax.saxutils import escape as escape_xml

from sluport.schemas.errors import UserError
from sluport.schemas.formats import marks, markup
from sluport.schemas.formats.corpus import check_language
from sluport.schemas.formats.inline import CLOSING, escape, format_inline, has_tags, opening_tag
from sluport.schemas.formats.markup import Element, attributes, children, name_of
from sluport.schemas.formats.notes import intent_note, tag_note
from sluport.schemas.formats.segments import Segment, seal, unseal
from sluport.schemas.formats.spans import cannot_hold, walk
from sluport.schemas.formats.streams import writing_text
from sluport.schemas.turn import Concept, Pair, Turn, base_language

_DRAFT = "sluport-draft"
# Stands in for an id that XLIFF 2.0 does not allow; the unit's name then holds the real one.
_STAND_IN = "sluport-"
_NAME_TOKEN = re.compile(r"[A-Za-z0-9._:-]+")
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_MEMOQ, _PHRASE = "{MQXliff}", "{http://www.memsource.com/mxlf/2.0}"
# XLIFF's own states, and their qualifiers. A draft goes out as `leveraged-mt` or `initial`.
_STATES = {
    **dict.fromkeys(("translated", "reviewed", "final", "signed-off"), marks.FINISHED),
    **dict.fromkeys(("new", "needs-translation", "initial", "leveraged-mt"), marks.NOT_BEGUN),
    **dict.fromkeys(("tm-suggestion", "fuzzy-match"), marks.UNFINISHED),
    **{
        f"rejected-{why}": marks.REJECTED for why in ("grammar", "inaccurate", "length", "spelling")
    },
    "mt-suggestion": marks.MACHINE,
}
_MEMOQ_STATES = {
    **dict.fromkeys(("ManuallyConfirmed", "Reviewer1Confirmed", "Proofread"), marks.FINISHED),
    **dict.fromkeys(("PreTranslated", "AssembledFromFragments"), marks.UNFINISHED),
    "NotStarted": marks.NOT_BEGUN,
    "MachineTranslated": marks.MACHINE,
    "Rejected": marks.REJECTED,
}
_TRADOS_STATES = {
    **dict.fromkeys(("Translated", "ApprovedTranslation", "ApprovedSignOff"), marks.FINISHED),
    **dict.fromkeys(("RejectedTranslation", "RejectedSignOff"), marks.REJECTED),
}

Codes = Callable[[int, Concept], tuple[str, str]]


def _numbered(pair: Pair) -> tuple[list[int], list[int]]:
    """A code number for each concept; the target's are those of their like in the source."""
    unused = defaultdict(list)
    for number, concept in enumerate(pair.source.concepts, 1):
        unused[concept.name, concept.value].append(number)
    count = len(pair.source.concepts)
    target = [
        (unused[concept.name, concept.value] or [count + index]).pop(0)
        for index, concept in enumerate(pair.target.concepts, 1)
    ]
    return list(range(1, count + 1)), target


def _content(turn: Turn, numbers: list[int], codes: Codes) -> str:
    pieces, closings, upcoming = [], [], iter(numbers)
    for stretch, concept, opens in walk(turn.text, turn.concepts):
        pieces.append(escape_xml(escape(stretch)))
        if concept and opens:
            opening, closing = codes(next(upcoming), concept)
            pieces.append(opening)
            closings.append(closing)
        elif concept:
            pieces.append(closings.pop())
    return "".join(pieces)


def _native(concept: Concept) -> str:
    return escape_xml(opening_tag(concept.name, concept.value))


def _notes(pair: Pair, attribute: str) -> list[str]:
    """Those for the translator come first, as some tools show only one."""
    intent = intent_note(pair.source)
    notes = {
        "intent": intent and f"Intent: {intent}",
        "tags": tag_note(pair.source),
        _DRAFT: seal(format_inline(pair.target.text, pair.target.concepts)),
    }
    return [
        f'<note {attribute}="{kind}">{escape_xml(text)}</note>'
        for kind, text in notes.items()
        if text
    ]


def _codes_1(number: int, concept: Concept) -> tuple[str, str]:
    if (
        concept.value is None
        and concept.name.split() == [concept.name]
        and concept.name.isprintable()
    ):
        return f"<g{attributes({'id': str(number), 'ctype': 'x-' + concept.name})}>", "</g>"
    return (
        f'<bpt id="{number}">{_native(concept)}</bpt>',
        f'<ept id="{number}">{escape_xml(CLOSING)}</ept>',
    )


def _unit_1(pair: Pair) -> Iterator[str]:
    source_numbers, target_numbers = _numbered(pair)
    yield f'<trans-unit{attributes({"id": pair.source.id})} xml:space="preserve">'
    yield f"  <source>{_content(pair.source, source_numbers, _codes_1)}</source>"
    if pair.target.text:
        state = 'state="needs-review-translation" state-qualifier="leveraged-mt"'
        yield f"  <target {state}>{_content(pair.target, target_numbers, _codes_1)}</target>"
    else:
        yield "  <target></target>"
    yield from (f"  {note}" for note in _notes(pair, "from"))
    yield "</trans-unit>"


def _codes_2(number: int, _: Concept) -> tuple[str, str]:
    return f'<pc id="{number}" dataRefStart="d{number}" dataRefEnd="d0">', "</pc>"


def _unit_2(index: int, pair: Pair) -> Iterator[str]:
    source, target = pair
    source_numbers, target_numbers = _numbered(pair)
    is_token = _NAME_TOKEN.fullmatch(source.id) and not source.id.startswith(_STAND_IN)
    names = {"id": source.id} if is_token else {"id": f"{_STAND_IN}{index}", "name": source.id}
    yield f'<unit{attributes(names)} xml:space="preserve">'
    if notes := _notes(pair, "category"):
        yield f"  <notes>{''.join(notes)}</notes>"
    codes = dict(
        zip(source_numbers + target_numbers, source.concepts + target.concepts, strict=True)
    )
    if codes:
        data = "".join(f'<data id="d{number}">{_native(c)}</data>' for number, c in codes.items())
        yield f'  <originalData><data id="d0">{escape_xml(CLOSING)}</data>{data}</originalData>'
    yield '  <segment state="initial">' if target.text else "  <segment>"
    yield f"    <source>{_content(source, source_numbers, _codes_2)}</source>"
    yield f"    <target>{_content(target, target_numbers, _codes_2)}</target>"
    yield "  </segment>"
    yield "</unit>"


def write(pairs: Sequence[Pair], path: str, version: int) -> None:
    if not pairs:
        raise UserError("there are no turns to write", "XLIFF needs at least one", path)
    source, target = (turn.language.replace("_", "-") for turn in pairs[0])
    if version == 1:
        languages = attributes({"source-language": source, "target-language": target})
        opening = '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n'
        opening += f'<file original="sluport" datatype="plaintext"{languages}>\n<body>\n'
        closing = "</body>\n</file>\n</xliff>\n"
    else:
        languages = attributes({"srcLang": source, "trgLang": target})
        opening = (
            f'<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0"{languages}>\n'
        )
        opening += '<file id="sluport">\n'
        closing = "</file>\n</xliff>\n"
    with writing_text(path) as file:
        file.write(markup.DECLARATION + opening)
        for index, pair in enumerate(pairs, 1):
            if markup.FORBIDDEN.search(pair.source.id):
                raise cannot_hold(pair.source, "a control character in its id").at(path)
            unit = _unit_1(pair) if version == 1 else _unit_2(index, pair)
            file.writelines(f"  {line}\n" for line in unit)
        file.write(closing)


def _inline(element: Element | None, data: dict[str, str], tags: dict[str, str]) -> str:
    """Content with its codes as tags. `tags` learns the source's, for bare codes in the target."""
    if element is None:
        return ""
    line: str = element.text or ""
    for child in element:
        name = name_of(child)
        if name in ("g", "pc", "bpt", "bx", "sc", "ph", "it", "x"):
            key = child.get("id") or child.get("x") or child.get("i") or ""
            kind = child.get("ctype") or ""
            native = data.get(child.get("dataRefStart") or child.get("dataRef"), "")
            native = native if name in ("g", "pc") else native or child.text or ""
            if not has_tags(native):
                named = kind.startswith("x-") and name in ("g", "bpt", "bx")
                native = opening_tag(kind[2:]) if named else tags.get(key, "")
            tags.setdefault(key, native)
            if name in ("g", "pc"):
                line += (native or "<tag>") + _inline(child, data, tags) + CLOSING
            else:
                line += native or ("<tag>" if name in ("bpt", "bx", "sc") else "")
        elif name in ("ept", "ex", "ec"):
            line += CLOSING
        elif name == "tag":
            line += opening_tag(child.get("c", ""), child.get("value"))
            line += _inline(child, data, tags) + CLOSING
        elif child.get("mtype") != "x-sdl-deleted" and child.get(f"{_MEMOQ}tctype") != "del":
            line += _inline(child, data, tags)
        line += child.tail or ""
    return line


def _child(element: Element, name: str) -> Element | None:
    return next(iter(children(element, name)), None)


def _draft_of(unit: Element) -> str | None:
    notes = (note for note in unit.iter("{*}note") if _DRAFT in note.values())
    return unseal(next((note.text for note in notes), None))


def _agreed(found: Iterable[str | None]) -> str | None:
    """The mark of a turn that a tool has cut into segments, from theirs."""
    distinct = set(found)
    if len(distinct) > 1:
        return marks.REJECTED if marks.REJECTED in distinct else marks.UNFINISHED
    return next(iter(distinct), None)


def _trados_mark(segment: Element) -> str | None:
    if mark := _TRADOS_STATES.get(segment.get("conf")):
        return mark
    # Typing makes a segment's origin `interactive`; any other is the tool's own filling.
    origin = segment.get("origin", "interactive")
    if origin != "interactive":
        return marks.MACHINE if origin.endswith("mt") else marks.UNFINISHED
    return None if segment.get("conf") == "Draft" else marks.NOT_BEGUN


def _mark_1(unit: Element, target: Element | None) -> str | None:
    """A tool's own status comes before XLIFF's, which it may leave as it was."""
    if segments := unit.findall("{*}seg-defs/{*}seg"):
        return _agreed(map(_trados_mark, segments))
    if status := unit.get(f"{_MEMOQ}status"):
        return _MEMOQ_STATES.get(status)
    if unit.get("approved") == "yes" or unit.get(f"{_PHRASE}confirmed", "0") != "0":
        return marks.FINISHED
    if target is None:
        return None
    state, qualifier = (_STATES.get(target.get(key)) for key in ("state", "state-qualifier"))
    is_ours = any(file.get("original") == "sluport" for file in unit.iterancestors("{*}file"))
    if target.get("state-qualifier") == "leveraged-mt" and not is_ours and not _draft_of(unit):
        qualifier = marks.MACHINE
    return state if state == marks.FINISHED and qualifier != marks.REJECTED else qualifier or state


def _filled_segments(element: Element | None) -> dict[str, bool]:
    found = () if element is None else element.iter("{*}mrk")
    segments = (one for one in found if one.get("mtype") == "seg")
    return {one.get("mid"): bool(_inline(one, {}, {}).strip()) for one in segments}


def _segment_1(unit: Element) -> Segment:
    tags: dict[str, str] = {}
    source, target = _inline(_child(unit, "source"), {}, tags), _child(unit, "target")
    wanted, given = _filled_segments(_child(unit, "seg-source")), _filled_segments(target)
    # A tool may have cut the turn into sentences; half of them are not its translation.
    is_whole = not given or all(given.get(mid) for mid, has_text in wanted.items() if has_text)
    translation = _inline(target, {}, tags) if is_whole else ""
    mark = _mark_1(unit, target)
    return Segment(unit.sourceline, unit.get("id"), source, translation, _draft_of(unit), mark)


def _segment_2(unit: Element) -> Segment:
    data = {one.get("id"): one.text or "" for one in unit.iter("{*}data")}
    tags: dict[str, str] = {}
    parts = [part for part in unit if name_of(part) in ("segment", "ignorable")]
    sources = [_inline(_child(part, "source"), data, tags) for part in parts]
    targets = []
    for index, (part, source) in enumerate(zip(parts, sources, strict=True), 1):
        target = _child(part, "target")
        text = _inline(target, data, tags) or (source if name_of(part) == "ignorable" else "")
        order = "" if target is None else target.get("order", "")
        targets.append((int(order) if order.isdecimal() else index, text))
    is_whole = all(
        text or not source.strip() for (_, text), source in zip(targets, sources, strict=True)
    )
    id = unit.get("name") if unit.get("id", "").startswith(_STAND_IN) else unit.get("id")
    mark = _agreed(_STATES.get(segment.get("state")) for segment in children(unit, "segment"))
    translation = "".join(text for _, text in sorted(targets)) if is_whole else ""
    return Segment(unit.sourceline, id, "".join(sources), translation, _draft_of(unit), mark)


def _variant(unit: Element, language: str) -> Element | None:
    """The segment in that very locale, or else in another of the same language."""
    stated = {(v.get(_LANG) or v.get("lang") or "").lower(): v for v in children(unit, "tuv")}
    alike = (v for name, v in stated.items() if base_language(name) == base_language(language))
    variant = stated.get(language.lower(), next(alike, None))
    return None if variant is None else _child(variant, "seg")


def _read_tmx(root: Element, path: str, languages: tuple[str, str]) -> list[Segment]:
    segments = []
    for unit in root.iter("{*}tu"):
        tags: dict[str, str] = {}
        source, target = (_inline(_variant(unit, language), {}, tags) for language in languages)
        # This author is how translation memories mark what a machine wrote.
        mark = marks.MACHINE if unit.get("changeid", unit.get("creationid")) == "MT!" else None
        segments.append(Segment(unit.sourceline, unit.get("tuid"), source, target, None, mark))
    if segments and not any(segment.source and segment.target for segment in segments):
        cause = "no unit has both {!r} and {!r}".format(*languages)
        raise UserError(cause, "export the memory of this project's languages", path)
    return segments


def read(path: str, source_language: str, target_language: str) -> list[Segment]:
    root = markup.parse(path)
    if name_of(root) == "tmx":
        return _read_tmx(root, path, (source_language, target_language))
    if name_of(root) != "xliff":
        raise UserError("this is neither XLIFF nor TMX", "check the file's extension", path)
    for element in (root, *children(root, "file")):
        for keys, language in (
            (("srcLang", "source-language"), source_language),
            (("trgLang", "target-language"), target_language),
        ):
            stated = element.get(keys[0]) or element.get(keys[1])
            check_language(stated, language, path, element.sourceline)
    segments = []
    for unit in root.iter("{*}trans-unit", "{*}unit"):
        try:
            segments.append(_segment_2(unit) if name_of(unit) == "unit" else _segment_1(unit))
        except UserError as error:
            raise error.at(path, unit.sourceline) from None
    return segments
