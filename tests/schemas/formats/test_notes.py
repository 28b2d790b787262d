import csv
import json
from dataclasses import replace

import openpyxl
import pytest
from lxml import etree

from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.formats.sections import SECTION_FORMATS, read_section, write_section
from sluport.schemas.turn import Pair, Turn

TAGGED = Turn(
    "1", "fr", *parse_inline('vers <tag c="city">Pise &amp; Rome</tag>'), "book\x07<trip>"
)
PLAIN = Turn("2", "fr", "merci")


def shown(path, format):
    """What each row tells its translator, by other readers than ours."""
    if format.startswith("xliff"):
        units = etree.parse(path).iter("{*}trans-unit", "{*}unit")
        return [[n.text for n in u.iter("{*}note") if "sent:" not in n.text] for u in units]
    if format == "xlsx":
        header, *cells = openpyxl.load_workbook(path).active.values
        rows = [dict(zip(header, row, strict=True)) for row in cells]
    elif format == "jsonl":
        rows = map(json.loads, path.read_text().splitlines())
    else:
        lines = path.read_text("utf-8-sig").splitlines()
        rows = csv.DictReader(lines, delimiter="," if format == "csv" else "\t")
    return [[row[key] for key in ("intent", "note") if row[key]] for row in rows]


@pytest.mark.parametrize("draft", ["", "una bozza"])
@pytest.mark.parametrize("format", SECTION_FORMATS)
def test_translators_see_the_intent_and_what_the_tags_hold(tmp_path, format, draft):
    path = tmp_path / f"a{SECTION_FORMATS[format][0]}"
    write_section(
        [Pair(t, replace(PLAIN, language="it", text=draft)) for t in (TAGGED, PLAIN)], path
    )
    (intent, note), nothing = shown(path, format)
    assert intent.endswith("book <trip>")
    assert note.endswith("city = “Pise & Rome”")
    assert nothing == []
    for row in read_section(path, "fr", "it"):
        assert [turn.text if turn else "" for turn in (row.target, row.draft)] == [draft, draft]
