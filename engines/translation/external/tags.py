"""Concepts as XML tags that an engine can carry: `wake me at <c1>five</c1>`.

Tags have numbers, so that a concept's name and value neither leave the machine nor get translated,
and so that renaming a concept does not outdate what was bought.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from xml.sax.saxutils import escape

from sluport.schemas.errors import UserError
from sluport.schemas.formats.spans import trimmed, walk
from sluport.schemas.identity import wording
from sluport.schemas.invisible import is_blank
from sluport.schemas.limits import MAX_TEXT_CHARACTERS
from sluport.schemas.storage.purchases import Bought
from sluport.schemas.turn import Concept, Turn, check_turn, outer_first

# Any of ours, even as an engine may mangle it.
_TAG = re.compile(r"<\s*(/?)\s*c\s?(\d{1,4})\s*(/?)\s*>", re.IGNORECASE)
_REFERENCE = re.compile(r"&#?\w+;")
# What would end a line, or cannot stand in XML or UTF-8.
_UNSENDABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def one_line(text: str) -> str:
    return _UNSENDABLE.sub(" ", text)


def with_tags(turn: Turn, like: Turn | None = None) -> str:
    """A translation's concepts take the numbers of their namesakes in `like`, its source."""
    free = dict(enumerate((like or turn).concepts, 1))
    numbered = []
    for concept in turn.concepts:
        if number := next((n for n, other in free.items() if other.name == concept.name), 0):
            numbered.append(replace(concept, name=f"c{number}"))
            del free[number]
    return "".join(
        escape(stretch) + (f"<{'' if opens else '/'}{concept.name}>" if concept else "")
        for stretch, concept, opens in walk(one_line(turn.text), numbered)
    )


def read_tags(line: str) -> tuple[str, dict[int, tuple[int, int]] | None]:
    """The text, and the span of each number if every tag opens and closes once, and none cross."""
    text, position, is_sound = "", 0, True
    unclosed: list[tuple[int, int]] = []
    spans: dict[int, tuple[int, int]] = {}
    for tag in (*_TAG.finditer(line), None):
        stretch = line[position : tag.start() if tag else None]
        stretch = one_line(_REFERENCE.sub(lambda found: html.unescape(found[0]), stretch))
        # Spaces on both sides of a tag are one space.
        text += stretch.lstrip(" ") if text[-1:] in ("", " ") else stretch
        if tag:
            position, number = tag.end(), int(tag[2])
            if not tag[1] and not tag[3]:
                unclosed.append((number, len(text)))
            elif tag[1] and unclosed and unclosed[-1][0] == number and number not in spans:
                spans[number] = unclosed.pop()[1], len(text)
            else:
                is_sound = False
    text = text.rstrip(" ")
    spans = {number: (start, min(end, len(text))) for number, (start, end) in spans.items()}
    return text, spans if is_sound and not unclosed else None


def _layout(text: str, spans: Sequence[tuple[int, int]]) -> list[tuple[str, str]]:
    return [(wording(text[:start]), wording(text[start:end])) for start, end in spans]


def translation_of(turn: Turn, bought: Bought, language: str) -> Turn | None:
    """None if the engine gave nothing. The concepts need the spans that they had when sent."""
    answer = bought.translation or ""
    text, spans = read_tags(answer) if bought.tags else (one_line(answer).strip(), {})
    if is_blank(text) or len(text) > MAX_TEXT_CHARACTERS:
        return None
    plain = replace(turn, language=language, text=text, concepts=(), origin="machine", tagged=False)
    sent_text, sent = read_tags(bought.source) if bought.tags else ("", {})
    if spans is None or sent is None or spans.keys() != sent.keys():
        return plain
    now = _layout(one_line(turn.text), [(c.start, c.end) for c in turn.concepts])
    if now != _layout(sent_text, [span for _, span in sorted(sent.items())]):
        return plain
    concepts = outer_first(
        trimmed(text, Concept(concept.name, *spans[number], concept.value))
        for number, concept in enumerate(turn.concepts, 1)
    )
    try:
        check_turn(tagged := replace(plain, concepts=concepts, tagged=turn.tagged))
    except UserError:
        return plain
    return tagged
