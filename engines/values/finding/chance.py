"""Readings that a phrase on its own would have, and that in running text are mostly chance."""

from collections.abc import Iterable

from sluport.engines.values.actions import UNLIKELY
from sluport.engines.values.finding.lexicon import NUMBER
from sluport.engines.values.finding.rows import Row, Span
from sluport.engines.values.quantities import MINUTE

_YEAR = len("2027")


def drop_chance_readings(row: Row) -> None:
    """Leaves such spans with fewer readings, or with none."""
    for span in row.spans:
        if _ends_by_chance(row, span) or _has_stray_article(row, span) or _takes_dash(row, span):
            span.readings.clear()
    _keep_nights_counted(row)
    _keep_days_numbered(row)
    for alike in row.alike.values():
        moments = [moment for span in alike if (moment := span.meaning("datetime"))]
        # "Domani alle sette" could run to the seventh, and "vingt et un au 25 mai" begin at 20:01.
        if any(moment.dates and moment.clock for moment in moments):
            if row.roles[alike[0].last - 1] != "month":
                _drop(alike, "date_range")
            elif any("date_range" in span.readings for span in alike):
                _drop(alike, "datetime")
        if any("date_range" in span.readings for span in alike) and _runs_over_days(row, alike[0]):
            _drop(alike, "time_range", "datetime_range")
        # "Nine to five" could be 4:51.
        odd = [m.clock.offset for m in moments if m.clock and m.clock.offset < 0]
        if odd and odd[0] % (5 * MINUTE) and any("time_range" in s.readings for s in alike):
            for span in row.spans:
                clock = getattr(span.meaning("datetime"), "clock", None)
                if clock and clock.offset == odd[0] and not span.is_apart(alike[0]):
                    _drop([span], "time", "datetime")
        # "Two nights from Friday" is a stay, and not Sunday.
        first, last = alike[0].first, alike[0].last
        if row.atoms[last - 1].text in row.words.nights and any(
            "duration" in s.readings for s in alike
        ):
            longer = [s for s in row.spans if s.first == first and s.last > last]
            _drop(longer, "date", "date_range", "datetime")


def _keep_nights_counted(row: Row) -> None:
    """The nights of "2 nights, 3 May" are no part of that day, nor "9 nights - 4 adults" hours."""
    for at in range(1, len(row.atoms)):
        if row.atoms[at].text in row.words.nights and row.roles[at - 1] == NUMBER:
            for span in row.spans:
                if span.first == at:
                    span.readings.clear()
                elif span.first < at < span.last:
                    _drop([span], "time", "datetime", "time_range", "datetime_range")


def _keep_days_numbered(row: Row) -> None:
    """Where "to" and "at" are one word, "lunedì 11 alle 10" is the 11th: no range, nor 9:49."""
    expand = row.rules.grammar.expand
    for at in range(1, len(row.atoms) - 2):
        if row.roles[at - 1 : at + 1] != ["weekday", NUMBER]:
            continue
        link = row.atoms[at + 1].text
        if link in expand("$to") and link in expand("$at") and not row.roles[at + 1]:
            for span in (span for span in row.spans if span.first <= at < span.last - 1):
                _drop([span], "time", "time_range", "datetime_range")
                cost, moments = span.readings.pop("datetime", (0, []))
                if dated := [m for m in moments if m.dates and m.clock and m.clock.offset >= 0]:
                    span.readings["datetime"] = cost, dated


def _takes_dash(row: Row, span: Span) -> bool:
    """The dash of "80-120 €" is no minus."""
    return row.atoms[span.start].text == "-" and NUMBER in row.roles[span.start - 1 : span.start]


def _ends_by_chance(row: Row, span: Span) -> bool:
    """Whether the last word is likelier to begin what follows: "on Friday one of us"."""
    last = span.end - 1
    if row.atoms[last].text in row.words.relations and row.roles[span.first] == NUMBER:
        return "datetime" in span.readings and span.meaning("datetime").after is not None
    if row.atoms[last].text in row.words.nights and row.roles[last - 1] == NUMBER:
        return "duration" not in span.readings
    if row.roles[last] != NUMBER or span.first == last:
        return False
    before = row.atoms[last - 1]
    is_paused = before.soft and before.text in ",;!?" and before.end < row.atoms[last].start
    if (is_paused and len(row.atoms[last].text) != _YEAR) or before.text in row.words.nights:
        return True
    if all(cost >= UNLIKELY for cost, _ in span.readings.values()):
        return True
    if row.atoms[last - 1].text in row.words.purposes and "datetime" in "".join(span.readings):
        return True
    if row.atoms[last].text not in row.words.articles or "number" in span.readings:
        return False
    words = [at for at in range(span.first, last) if not row.atoms[at].soft]
    if row.atoms[words[-1]].text in row.words.joiners and len(words) > 1:
        words.pop()
    number = row.text[row.atoms[words[-1]].start : row.atoms[last].end]
    return bool(row.roles[words[-1]]) and row.rules.read(number, "number") is None


def _has_stray_article(row: Row, span: Span) -> bool:
    """It is no hour in "e una alle sette", and no day in "avril un samedi"."""
    for at in range(span.first, span.last):
        if row.atoms[at].text not in row.words.articles:
            continue
        if at > span.first and row.roles[at - 1] == "month":
            return True
        # "Du vingt et un au 25 mai" has a day there.
        is_joined = (
            row.atoms[at - 1].text in row.words.joiners and "date_range" not in span.readings
        )
        is_cut = at + 1 < span.last and row.atoms[at + 1].text in row.rules.grammar.expand("$to")
        if is_cut and (at == span.start or is_joined):
            return True
    return False


def _runs_over_days(row: Row, span: Span) -> bool:
    """Where hours have a "to" of their own, as "alle" is, another leads a day: "dal 3 al 9"."""
    expand = row.rules.grammar.expand
    of_hours = expand("$to") & expand("$at")
    links = {atom.text for atom in row.atoms[span.first : span.last] if atom.text.isalpha()}
    return bool(of_hours and links & expand("$to")) and links.isdisjoint(of_hours)


def _drop(spans: Iterable[Span], *kinds: str) -> None:
    for span in spans:
        for kind in kinds:
            span.readings.pop(kind, None)
