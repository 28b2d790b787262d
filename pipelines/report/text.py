"""Users' text and our own sentences, as HTML in which the former stays text."""

import re
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from markupsafe import Markup, escape

from sluport.schemas.rejects import QUOTED
from sluport.schemas.scores import Quote
from sluport.schemas.turn import Concept

_SET_OFF = re.compile(rf"(`[^`]+`|“[^”]*”|{QUOTED})")


class Span(NamedTuple):
    concept: Concept
    parts: "list[str | Span]"


def prose(sentence: str) -> Markup:
    """With `code` as such, and each quotation isolated, so that Arabic cannot reorder the rest."""

    def set_off(part: str) -> Markup:
        if part[0] == "`":
            return Markup("<code>{}</code>").format(part[1:-1])
        return Markup("{}<bdi>{}</bdi>{}").format(part[0], part[1:-1], part[-1])

    parts = enumerate(_SET_OFF.split(sentence))
    return Markup().join(set_off(part) if at % 2 else escape(part) for at, part in parts)


def spans(quote: Quote) -> list[str | Span]:
    """The text as a tree of plain strings and concepts."""
    waiting = list(reversed(quote.concepts))

    def between(start: int, end: int) -> list[str | Span]:
        parts: list[str | Span] = []
        while waiting and waiting[-1].start < end:
            concept = waiting.pop()
            parts.append(quote.text[start : concept.start])
            parts.append(Span(concept, between(concept.start, concept.end)))
            start = concept.end
        return [*parts, quote.text[start:end]]

    return between(0, len(quote.text))


def _locale(language: str) -> Locale | None:
    try:
        return Locale.parse(language.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        return None


def language_name(language: str) -> str:
    """With its region, as a project may have both Portugal's Portuguese and Brazil's."""
    locale = _locale(language)
    name = locale and (locale.get_display_name if "-" in language else locale.get_language_name)(
        "en"
    )
    return name or language


def direction(language: str) -> str:
    # By language, because an Arabic or Hebrew turn may well begin with a Latin name.
    locale = _locale(language)
    return locale.text_direction if locale else "auto"
