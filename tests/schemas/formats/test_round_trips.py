import gzip
import json
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluport.engines.text.tokens import tokenise_turn
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import FORMATS, read_turns, write_turns
from sluport.schemas.formats.trees import to_tree
from sluport.schemas.invisible import is_blank
from sluport.schemas.turn import Concept, Turn

NAMES = {"massive": "a.jsonl", "mtop": "a.jsonl", "xsid": "a.conll", "seq": "seq.in"}
FLAT = {"massive", "conll", "xsid", "seq", "rasa"}
FULL = Turn(
    "007",
    "it-IT",
    "=due notti all'hôtel R&B",
    (Concept("nights", 1, 10, "2"), Concept("hotel", 15, 24)),
    "book",
    "d1",
    3,
    datetime(2024, 5, 31, 18, 30),
    origin="machine",
    confidence=0.5,
    unknown_words=1,
    extra={"scenario": "travel"},
)
BARE = Turn("b", "it-IT", "sì", intent="no")
UNTAGGED = Turn("c", "it-IT", 'boh <tag c="x">', tagged=False)


def path_for(folder, format):
    return folder / (NAMES.get(format) or "a" + FORMATS[format].extensions[0])


def contents(turns):
    return sorted((t.text, [(c.name, c.start, c.end) for c in t.concepts]) for t in turns)


@pytest.mark.parametrize("format", FORMATS)
def test_everything_comes_back_or_is_named_in_a_note(tmp_path, format):
    path = path_for(tmp_path, format)
    turns = [FULL, BARE, UNTAGGED]
    notes = " ".join(write_turns(turns, path, format, tokenise_turn))
    back = read_turns(path)
    assert contents(back) == contents(turns)
    named = {
        "id": "ids",
        "concepts": "values",
        "dialogue": "dialogue ids",
        "unknown_words": "confidence",
        "tagged": "not tagged",
        "extra": "other fields",
    }
    for before, after in zip(turns, back, strict=True):
        for field in Turn.__dataclass_fields__:
            if getattr(before, field) != getattr(after, field):
                assert named.get(field, field) in notes


@pytest.mark.parametrize("format", ["jsonl", "parquet", "xml", "label-studio", "csv", "xlsx"])
def test_rich_formats_lose_nothing(tmp_path, format):
    turns = [BARE, FULL, UNTAGGED, replace(FULL, id="partly", tagged=False)]
    assert write_turns(turns, path_for(tmp_path, format)) == []
    assert read_turns(path_for(tmp_path, format)) == turns


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"parquet", "xlsx"}))
def test_gzip(tmp_path, format):
    path = path_for(tmp_path, format)
    write_turns([FULL], path, format)
    write_turns([FULL], f"{path}.gz", format)
    assert gzip.decompress(path.with_name(path.name + ".gz").read_bytes()) == path.read_bytes()
    path.unlink()
    assert contents(read_turns(f"{path}.gz")) == contents([FULL])


@pytest.mark.parametrize("format", FORMATS)
def test_object_stores_and_empty_corpora(tmp_path, format):
    url = f"memory://{path_for(tmp_path, format)}"
    write_turns([FULL], url, format)
    assert contents(read_turns(url)) == contents([FULL])
    write_turns([], url, format)
    assert read_turns(url) == []


@pytest.mark.parametrize("format", FORMATS)
def test_nested_concepts_are_kept_or_the_old_file_is(tmp_path, format):
    nested = replace(BARE, text="a b", concepts=(Concept("x", 0, 3), Concept("y", 2, 3)))
    path = path_for(tmp_path, format)
    write_turns([BARE], path, format)
    before = sorted(tmp_path.iterdir())
    if format in FLAT:
        with pytest.raises(UserError, match="turn 'b', because of its nested concepts"):
            write_turns([FULL, nested], path, format)
    else:
        write_turns([nested], path, format)
    assert contents(read_turns(path)) == contents([BARE if format in FLAT else nested])
    assert sorted(tmp_path.iterdir()) == before


PIECES = [
    *"aé語'\",;=-#[](){}<>&|\\:O",
    *("👩‍🔬", "e\u0301", "B-x", "&amp;", "</tag>", "[IN:"),
    *(" ", "  ", "\t", "\n", "\r", "\u00a0", "\u2028", "\ufeff", "\x01", " : ", '<tag c="a">'),
]


@st.composite
def awkward_turns(draw):
    pieces = draw(st.lists(st.sampled_from(PIECES), max_size=6))
    pieces.insert(draw(st.integers(0, len(pieces))), "w")
    text = "".join(pieces)
    cuts = sorted(draw(st.sets(st.integers(0, len(text)), max_size=4)))
    spans = [(a, b) for a, b in pairwise(cuts) if text[a:b] == text[a:b].strip()]
    spans = [(a, b) for a, b in spans if not is_blank(text[a:b])]
    return Turn("1", "fr", text, tuple(Concept("x", *span) for span in spans), "i")


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=40)
@given(turn=awkward_turns())
def test_any_text_comes_back_exactly_or_is_refused(tmp_path_factory, format, turn):
    path = path_for(tmp_path_factory.getbasetemp() / "awkward", format)
    try:
        write_turns([turn], path, format)
    except UserError:
        has_mark = "\ufeff" in turn.text and FORMATS[format].has_tokens
        assert has_mark or format in ("massive", "rasa", "top", "xml")
    else:
        assert contents(read_turns(path, format=format)) == contents([turn])


@pytest.fixture(scope="module")
def massive_slice(data):
    turns = []
    for path in sorted(data.glob("massive/*.dev.jsonl")):
        locale = read_turns(path)
        chosen = locale[:60] + [turn for turn in locale[60:] if "&" in turn.text]
        turns += [replace(turn, id=turn.language + turn.id) for turn in chosen]
    return turns


@pytest.mark.parametrize("format", FORMATS)
def test_massive_round_trips(tmp_path, massive_slice, format):
    write_turns(massive_slice, path_for(tmp_path, format), format)
    assert contents(read_turns(path_for(tmp_path, format))) == contents(massive_slice)


def test_massive_is_written_as_amazon_writes_it(tmp_path, data):
    original = data / "massive/fr-FR.dev.jsonl"
    assert write_turns(read_turns(original), tmp_path / "a.jsonl", "massive") == []
    assert (tmp_path / "a.jsonl").read_bytes() == original.read_bytes()


def test_mtop_trees_come_back(data):
    path = data / "mtop/en.dev.jsonl"
    trees = [json.loads(line)["tree"] for line in path.read_text("utf-8").splitlines()]
    assert [to_tree(turn) for turn in read_turns(path)] == trees
    assert len(read_turns(data / "mtop/fr.dev.jsonl")) == 859


@pytest.mark.parametrize("language", ["en", "it"])
def test_xsid_keeps_its_text_and_its_labelled_words(data, language):
    path = data / f"xsid/{language}.valid.conll"
    blocks = path.read_text("utf-8").strip().split("\n\n")
    for turn, block in zip(read_turns(path), blocks, strict=True):
        assert f"# text = {turn.text}" in block
        assert f"# intent = {turn.intent}\n" in block
        rows = [line.split("\t") for line in block.splitlines() if not line.startswith("#")]
        labelled = "".join(row[1] for row in rows if row[3] != "O")
        assert "".join(map(turn.words_of, turn.concepts)).replace(" ", "") == labelled
        assert [c.name for c in turn.concepts] == [row[3][2:] for row in rows if row[3][0] == "B"]


def test_jsonl_loads_no_heavy_library(tmp_path):
    write_turns([FULL], tmp_path / "a.jsonl")
    script = (
        "import sys; from sluport.schemas.formats import corpus, section_files, sections;"
        "corpus.read_turns(sys.argv[1]); section_files.list_sections(sys.argv[1:]);"
        "print({'openpyxl', 'pyarrow', 'lxml', 'yaml', 'numpy', 'babel'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "a.jsonl"]
    assert subprocess.check_output(command, text=True) == "set()\n"
