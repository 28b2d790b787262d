import csv
import json
import re
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.corpus.provenance import attribute
from sluport.engines.corpus.sections import join_sections, read_sections
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.formats.inline import format_inline, parse_inline
from sluport.schemas.formats.section_files import list_sections
from sluport.schemas.formats.sections import SECTION_FORMATS, Translation, write_section
from sluport.schemas.turn import Pair, Turn


def turn(id, line, language="fr"):
    return Turn(id, language, *parse_inline(line), "ask" if language == "fr" else None)


SOURCE = [
    turn("007", 'pour <tag c="n" value="2">deux</tag> à <tag c="city">Rome</tag>'),
    turn("12", "=oui & merci"),
    turn("a b", 'vers <tag c="city">Pise</tag>'),
]
DRAFTS = [
    'a <tag c="city">Roma</tag> per <tag c="n" value="2">due</tag> BAD',
    "=sì & grazie",
    'BAD <tag c="city">Pisa</tag>',
]
PAIRS = [Pair(one, turn(one.id, line, "it")) for one, line in zip(SOURCE, DRAFTS, strict=True)]


def take_back(folder, files=(), source=SOURCE):
    for name, content in dict(files).items():
        (folder / name).write_text(content, "utf-8")
    return join(read_sections(list_sections([str(folder)]), "fr", "it"), source)


def join(rows, source):
    names = {concept.name for one in source for concept in one.concepts}
    return join_sections(attribute(rows), iter(source), names)


def targets(sections):
    return {t.id: format_inline(t.text, t.concepts) for _, t in sections.pairs}


def search_and_replace(path, old, new):
    if path.suffix != ".xlsx":
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
        return
    workbook = openpyxl.load_workbook(path)
    for row in workbook.active:
        for cell in row:
            if old in (cell.value or ""):
                cell.value = cell.value.replace(old, new)
    workbook.save(path)


@pytest.mark.parametrize("format", SECTION_FORMATS)
def test_an_export_counts_once_it_is_worked_on(tmp_path, format):
    path = tmp_path / f"week1{SECTION_FORMATS[format][0]}"
    write_section(PAIRS, path)
    sections = take_back(tmp_path)
    assert (sections.pairs, sections.sent_out) == ([], {"007", "12", "a b"})

    search_and_replace(path, "BAD", "ok")
    sections = take_back(tmp_path)
    edited = [line.replace("BAD", "ok") for line in DRAFTS if "BAD" in line]
    assert list(targets(sections).values()) == edited
    assert {(t.tagged, t.origin, t.intent) for _, t in sections.pairs} == {(True, "manual", "ask")}
    assert (sections.rejects, sections.sent_out) == ([], {"12"})
    (file,) = sections.files
    # Two words of seven were replaced.
    assert (file.used, file.unmarked, file.drafts, file.edited, file.ter) == (2, 1, 2, 2, 28.57)


@pytest.mark.parametrize("format", SECTION_FORMATS)
def test_an_export_without_drafts_waits(tmp_path, format):
    pairs = [Pair(one, Turn(one.id, "it", "")) for one in SOURCE]
    write_section(pairs, tmp_path / f"a{SECTION_FORMATS[format][0]}")
    sections = take_back(tmp_path)
    assert (sections.pairs, sections.rejects, len(sections.sent_out)) == ([], [], 3)


def test_no_cell_is_a_formula(tmp_path):
    write_section(PAIRS, tmp_path / "a.csv")
    write_section(PAIRS, tmp_path / "a.xlsx")
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows[2][1:3] == ["'=oui & merci", "'=sì & grazie"]
    cell = openpyxl.load_workbook(tmp_path / "a.xlsx").active["C3"]
    assert (cell.value, cell.data_type, cell.number_format) == ("=sì & grazie", "s", "@")


@pytest.mark.parametrize(
    ("rows", "counted"),
    [
        ("uuu", "---"),
        ("eeeuuu", "+++---"),
        ("ueuue", "-+--+"),
        ("u" * 10 + "e", "-" * 10 + "+"),
        ("e_e", "+-+"),
        ("udu", "-+-"),
        ("eued", "+-++"),
        ("ccc", "---"),
        ("tct", "+++"),
    ],
)
def test_which_rows_count(tmp_path, rows, counted):
    """Unchanged, edited, emptied, marked done, copied from the source, translated afresh."""
    kinds = {
        "u": "a  draft ,,a draft",
        "e": "an edit,,a draft",
        "_": " ,,a draft",
        "d": "a draft,x,a draft",
        "c": "source,,",
        "t": "fresh,,",
    }
    lines = "".join(f"{at},source,{kinds[kind]}\n" for at, kind in enumerate(rows))
    source = [turn(str(at), "source") for at in range(len(rows))]
    found = targets(take_back(tmp_path, {"a.csv": f"id,source,target,done,draft\n{lines}"}, source))
    assert "".join("-+"[one.id in found] for one in source) == counted


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.xlf", "needs-review-translation", "signed-off"),
        ("a.xlf", "<trans-unit", '<trans-unit approved="yes"'),
        ("a.xlf2", "initial", "reviewed"),
        ("a.jsonl", '"done": ""', '"done": true'),
        ("a.csv", ",,sent:", ",x,sent:"),
    ],
)
def test_a_mark_confirms_an_unchanged_draft(tmp_path, name, old, new):
    write_section(PAIRS, tmp_path / name)
    sections = take_back(
        tmp_path, {name: (tmp_path / name).read_text("utf-8").replace(old, new, 1)}
    )
    assert (targets(sections), sections.sent_out) == ({"007": DRAFTS[0]}, {"12", "a b"})


def test_xliff_codes_keep_their_numbers_when_reordered(tmp_path):
    write_section(PAIRS, tmp_path / "a.xlf", "xliff2")
    source, target = re.findall("<(?:source|target)>.*", (tmp_path / "a.xlf").read_text("utf-8"))[
        :2
    ]
    assert re.findall(r'<pc id="(\d)"', source + target) == ["1", "2", "2", "1"]


PISA = 'verso <tag c="city">Pisa</tag>'
FOREIGN = {
    "codes.xlf": '<xliff version="1.2"><file><body><trans-unit id="a b"><source>vers <g id="1" '
    'ctype="x-city">Pise</g></source><target>\n <mrk mtype="seg">verso <g id="1">Pisa</g></mrk>\n'
    '</target><alt-trans><target>no</target></alt-trans></trans-unit><trans-unit id="12"><source/>'
    '<target state="new">=oui</target></trans-unit></body></file></xliff>',
    "cut.xlf": '<xliff version="2.0"><file><unit id="u1"><originalData><data id="d">'
    '&lt;tag c="city"&gt;</data></originalData><segment><source>vers</source><target order="3">'
    '<sc id="1" dataRef="d"/>Pisa<ec startRef="1"/></target></segment>'
    "<ignorable><source> </source></ignorable>"
    '<segment><source>Pise</source><target order="1">verso</target></segment>'
    "</unit></file></xliff>",
    "memory.tmx": '<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body><tu tuid="12"><tuv xml:lang="IT-it">'
    '<seg>verso <bpt i="1">&lt;tag c="city"&gt;</bpt>Pisa<ept i="1">&lt;/tag&gt;</ept></seg></tuv>'
    '<tuv xml:lang="fr-FR"><seg>vers Pise</seg></tuv></tu></body></tmx>',
    "names.csv": f"Week 1\n\nFrançais;Italian;Notes\nVers  Pise;{PISA};fine\n",
    "codes.csv": f"it-IT,Source text (fr)\n{PISA},vers Pise\n",
    "added.csv": f"id,text,translation\na b,vers Pise,{PISA}\n",
    "stopped.csv": f"id,source,target\na b,Vers Pise !,{PISA}\n",
    "alone.tsv": f"id\ttext\na b\t{PISA}\n",
    "typed.jsonl": json.dumps({"id": "a b", "text": PISA, "source": "agency"}),
    "xsid.conll": "# id = 1\n# text-fr = vers Pise\nverso\tO\nPisa\tB-city\n",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_files_from_other_tools(tmp_path, name):
    sections = take_back(tmp_path, {name: FOREIGN[name]})
    assert (targets(sections), sections.rejects) == ({"a b": PISA}, [])


@pytest.mark.parametrize(
    "names", [("w.fr", "w.it"), ("w_fr-FR.txt", "w_it-IT.txt"), ("c.fr-it.fr", "c.fr-it.it")]
)
def test_line_aligned_files(tmp_path, names):
    lines = ("=oui & merci\nvers Pise\n\n", f"\n{PISA}")
    sections = take_back(tmp_path, zip(names, lines, strict=True))
    assert (targets(sections), sections.sent_out) == ({"a b": PISA}, {"12"})
    assert sections.places == {"a b": (str(tmp_path / names[1]), 2)}
    with pytest.raises(UserError, match=f"1 lines, and {names[0]} has 3"):
        take_back(tmp_path, {names[1]: PISA})


@pytest.mark.parametrize("name", ["a.parquet", "a.yml", "a.json", "a.xml", "a.xlsx", "s/seq.in"])
def test_a_corpus_is_a_section(tmp_path, name):
    write_turns([turn("a b", PISA, "it"), turn("007", "senza", "it")], tmp_path / name)
    sections = take_back(tmp_path)
    assert targets(sections) == {"007": "senza", "a b": PISA}
    # Only where tags are typed into the text can their absence be an oversight.
    assert sections.pairs[0].target.tagged is (name not in ("a.xml", "a.xlsx"))


def test_targets_that_need_their_tags_projected(tmp_path):
    def tagged(first, third=PISA):
        sections = take_back(tmp_path, {"a.tsv": f"id\ttarget\n007\t{first}\n12\tsì\na b\t{third}"})
        return targets(sections)["007"], [target.tagged for _, target in sections.pairs]

    two = '<tag c="n">due</tag>'
    assert tagged(f"{two} a Roma") == (f"{two} a Roma", [True, True, True])
    assert tagged("due a Roma") == ("due a Roma", [False, True, True])
    assert tagged("due a Roma", "a Pisa") == ("due a Roma", [False, False, False])
    assert tagged(f'{two} a <tag c="city">Roma') == (f"{two} a Roma", [False, True, True])
    mended = f'{two} a <tag c="city">Roma</tag>'
    assert tagged(mended.replace("city", "città")) == (mended, [True, True, True])


def test_a_row_whose_source_has_no_concept_is_not_counted_as_projected(tmp_path):
    rows = {"a.tsv": "id\ttarget\n12\tsì", "b.tsv": "id\ttarget\na b\ta Pisa"}
    assert [file.to_project for file in take_back(tmp_path, rows).files] == [0, 1]


def test_ids_that_a_spreadsheet_has_changed(tmp_path):
    ids = ["007", "12", "1234", "05", "005", "3232333635383732"]
    source = [turn(id, f"texte {id}") for id in ids]
    rows = "7;;a\n12,0;;b\n1.234;;c\n5;;d\n5;texte 005;e\n3,23233E+15;texte 3232333635383732;f\n"
    sections = take_back(tmp_path, {"a.csv": "id;source;target\n" + rows}, source)
    assert targets(sections) == {"007": "a", "12": "b", "1234": "c", "005": "e", ids[-1]: "f"}
    assert [(r.line, r.reason[:29]) for r in sections.rejects] == [
        (5, "id '5' may be '005' or '05'; ")
    ]


def test_every_row_is_accounted_for(tmp_path):
    rows = "99,,a\n12,,b\n12,,c\n007,tout autre chose,d\n,inconnu,e\n,,f\na b,,#REF!\n007,,\n"
    sections = take_back(tmp_path, {"a.csv": "id,source,target\n" + rows})
    assert targets(sections) == {"12": "c"}
    reasons = ["unknown id", "duplicate id", "neither", "#REF!"]
    assert [reject.line for reject in sections.rejects] == [2, 3, 7, 8]
    assert all(why in one.reason for why, one in zip(reasons, sections.rejects, strict=True))
    assert [stale.notice().reason for stale in sections.stale] == [
        "stale: it translates 'tout autre chose', and turn '007' now says 'pour deux à Rome'",
        "stale: it translates 'inconnu' that the source no longer has",
    ]
    (file,) = sections.files
    assert (file.rows, file.used, file.waiting, file.stale, file.rejected) == (8, 1, 1, 2, 4)


def test_a_file_of_another_project_is_rejected_and_not_stale(tmp_path):
    sections = take_back(tmp_path, {"a.csv": "source,target\nle chat,il gatto\n"})
    assert (sections.stale, sections.rejects[0].reason[:19]) == ([], "no source turn says")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [("week9", "week10"), ("Week2", "week03"), ("w1", "w1-fixed"), ("w1", "w1 (2)"), ("w", "w.v2")],
)
def test_the_later_name_wins(tmp_path, earlier, later):
    files = {f"{later}.csv": "id,target\n12,new", f"{earlier}.tsv": "id\ttarget\n12\told"}
    sections = take_back(tmp_path, files)
    assert targets(sections) == {"12": "new"}
    assert [file.superseded for file in sections.files] == [1, 0]


def test_a_draft_left_standing_never_undoes_a_correction(tmp_path):
    later = "id,target,draft\n12,machine,machine\n007,mine,machine\n"
    sections = take_back(tmp_path, {"1.csv": "id,target\n12,human", "2.csv": later})
    assert targets(sections) == {"007": "mine", "12": "human"}


@given(st.permutations([turn(id, "oui") for id in ("3", "10", "2", "40")]), st.randoms())
def test_repeated_texts_join_alike_in_any_order(source, random):
    rows = [Translation("a", n, None, turn("", "Oui"), turn("", f"sì {n}", "it")) for n in (1, 2)]
    random.shuffle(rows)
    assert targets(join(rows, source)) == {"2": "sì 1", "3": "sì 2"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.it", "verso Pisa", "nothing tells which source turns"),
        ("a.jsonl", '{"id": "12", "text": "oui", "language": "fr"}', "'fr', where 'it'"),
        ("a.xlf", '<xliff srcLang="fr" trgLang="de"/>', "'de', where 'it'"),
        ("a.tmx", FOREIGN["memory.tmx"].replace("IT-it", "de"), "no unit has both"),
        ("a.csv", "id,source,German\n12,oui,ja", "no header row"),
    ],
)
def test_a_file_that_cannot_be_a_section(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=cause):
        take_back(tmp_path, {name: content})


def test_what_is_listed(tmp_path):
    folder = tmp_path / "sections"
    sections = ["old/a.csv", "week2.xlsx", "week10 [b].csv"]
    litter = ["~$week2.xlsx", ".~lock.a.csv#", ".git/a.csv", "a.csv~", "a.csv.part", "Thumbs.db"]
    for name in [*sections, *litter, "README.txt", "__MACOSX/a.csv"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    expected = [str(folder / name) for name in sections]
    for patterns in ([folder], [folder / "*"], [folder / "**"], [*expected[::-1], folder / "w*"]):
        assert list_sections([str(pattern) for pattern in patterns]) == expected
    assert list_sections([str(tmp_path / "none/*"), str(tmp_path / "none")]) == []


def test_sections_in_an_object_store(tmp_path):
    write_turns([turn("a b", PISA, "it")], f"memory://{tmp_path}/a.jsonl.gz")
    paths = list_sections([f"memory://{tmp_path}/*"])
    assert targets(join(read_sections(paths, "fr", "it"), SOURCE)) == {"a b": PISA}


def test_massive_joins_by_text_as_it_does_by_id(tmp_path, data):
    french, italian = (
        read_turns(data / f"massive/{name}.dev.jsonl") for name in ("fr-FR", "it-IT")
    )
    write_turns([replace(one, concepts=()) for one in french[:500]], tmp_path / "w.fr", "inline")
    write_turns(italian[:500], tmp_path / "w.it", "inline")
    sections = take_back(tmp_path, source=french)
    found = sorted((source.text, target.text) for source, target in sections.pairs)
    assert found == sorted((a.text, b.text) for a, b in zip(french[:500], italian, strict=False))
