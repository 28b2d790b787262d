import io
import json
import tarfile

import pytest
from openpyxl import load_workbook

from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.inline import parse_inline


def ids(path):
    return [json.loads(line)["id"] for line in path.read_text().splitlines()]


def test_select_never_offers_a_turn_twice(ported, tmp_path):
    source = {turn.id: turn.text for turn in read_turns(ported / "fr.train.jsonl")}
    translated = {id for section in (ported / "sections").iterdir() for id in ids(section)}
    first, second, again = (tmp_path / f"{name}.jsonl" for name in "abc")
    chosen = api.select(ported, 100, first)
    assert 90 < chosen["words"] == sum(len(source[id].split()) for id in ids(first)) <= 100
    assert chosen["drafted"] == chosen["turns"]
    assert api.select(ported, 100, second)["still_out"] == chosen["turns"]
    everything = [*translated, *ids(first), *ids(second)]
    assert len(set(everything)) == len(everything)
    api.select(ported, 100, again, resend=True)
    assert ids(again) == ids(first)


def test_select_works_before_any_section_and_spares_work(project, tmp_path):
    for section in (project / "sections").iterdir():
        section.unlink()
    output = tmp_path / "first.csv"
    assert api.select(project, 200, output)["drafted"] == 0
    output.write_text("a week's work")
    with pytest.raises(UserError, match="translator's work"):
        api.select(project, 200, output)
    assert output.read_text() == "a week's work"


@pytest.mark.slow
def test_an_export_counts_only_once_it_is_worked_on(ported):
    path = ported / "sections" / "3.xlsx"
    turns = api.select(ported, 100, path)["turns"]
    assert api.run(ported).made == ("sections",)

    book = load_workbook(path)
    for row in book.active.iter_rows(min_row=2):
        row[2].value += " per favore"
    book.save(path)
    results = api.run(ported, accept=True).results
    assert results.counts.manual_turns == 120 + turns
    assert 0 < results.sections[-1]["ter"] < 50


@pytest.mark.parametrize("name", ["ported.jsonl", "ported.csv", "ported.xlsx", "ported.yml"])
def test_the_ported_corpus_does_not_pass_for_a_section(ported, tmp_path, name):
    api.export(ported, tmp_path / name)
    (tmp_path / name).rename(ported / "sections" / name)
    report = api.check(ported)
    assert (report["counts"]["sections"]["turns"], report["errors"]) == (120, [])
    assert report["files"][-1]["machine"] == report["files"][-1]["rows"] - 120 > 70


def test_init_needs_two_languages(project, tmp_path):
    with pytest.raises(UserError, match="in fr already"):
        api.init(tmp_path / "new", project / "fr.train.jsonl", "fr")


@pytest.mark.slow
def test_init_refers_to_a_corpus_and_needs_no_test_set(project, tmp_path):
    sections = sorted((project / "sections").iterdir())
    path = api.init(tmp_path / "new", project / "fr.train.jsonl", "it", sections=sections)
    results = api.run(path).results
    assert (results.counts.manual_turns, results.conditions) == (120, {})
    with pytest.raises(UserError, match="already"):
        api.init(tmp_path / "new", project / "fr.train.jsonl", "it")


def test_init_makes_the_standard_benchmark_of_massives_archive(data, tmp_path):
    archive = tmp_path / "massive.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for locale in ("fr-FR", "it-IT"):
            parts = (data / "massive").glob(f"{locale}.*.jsonl")
            content = b"\n".join(sorted(x for p in parts for x in p.read_bytes().splitlines()))
            member = tarfile.TarInfo(f"1.1/data/{locale}.jsonl")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    folder = api.init_massive(tmp_path / "new", "fr", "it", archive).parent
    assert ids(folder / "sections" / "1.jsonl") == ids(data / "massive/it-IT.train.jsonl")[:1656]
    assert api.check(folder)["errors"] == []
    with pytest.raises(UserError, match="choose from fr-FR, it-IT"):
        api.init_massive(tmp_path / "other", "fr", "de", archive)


@pytest.mark.parametrize("name", ["it.jsonl", "it.csv", "it.conll"])
def test_exported_turns_stand_beside_their_source(ported, tmp_path, name):
    source = {turn.id: turn for turn in read_turns(ported / "fr.train.jsonl")}
    api.export(ported, tmp_path / name)
    exported = read_turns(tmp_path / name)
    assert {turn.origin for turn in exported} == {"manual", "machine"}
    for turn in exported:
        text, concepts = parse_inline(turn.extra["source_text"])
        assert text == source[turn.id].text
        assert concepts == (source[turn.id].concepts if name == "it.csv" else ())
