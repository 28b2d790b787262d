"""Whole runs with `machine` files, a glossary and native turns."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from sluport.pipelines import api
from sluport.pipelines.demo.corpus import generate
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import write_turns
from sluport.schemas.formats.inline import format_inline, parse_inline
from sluport.schemas.results import MANUAL, PORTED
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.turn import Concept, Turn

PROJECT = """
[source]
language = "fr"
train = "fr.jsonl"
[tagger]
network_epochs = 0
[target]
language = "it"
test = "test.jsonl"
"""
PAIRS = generate("train", 200)
NATIVE = Turn("1", "it", "portatemi un ombrello", (Concept("gadget", 13, 21),), "borrow")


def start(folder, keys):
    write_turns([pair.source for pair in PAIRS], folder / "fr.jsonl")
    write_turns([pair.target for pair in generate("test", 60)], folder / "test.jsonl")
    (folder / "project.toml").write_text(PROJECT + keys)
    return folder


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """No section. The machine's rows have no tags or ids; one is bad, and one is for no turn."""
    keys = 'machine = "mt.csv"\ntrain = "native.jsonl"\nsections = "sections/*"'
    folder = start(tmp_path_factory.mktemp("sources"), keys)
    rows = [(source.text, target.text) for source, target in PAIRS[:190]]
    rows[0] = rows[0][0], " ".join([rows[0][1]] * 4)
    write_csv(folder / "mt.csv", [("source", "target"), *rows, ("il pleut fort", "piove forte")])
    write_turns([NATIVE], folder / "native.jsonl")
    return api.run(folder)


@pytest.fixture
def folder(outcome, tmp_path):
    return Path(shutil.copytree(Path(outcome.store.root).parent, tmp_path / "copy"))


def test_a_project_runs_with_no_section_and_counts_what_became_of_each_row(outcome):
    results = outcome.results
    assert list(results.conditions) == [PORTED]
    assert results.conditions[PORTED].scores.f1 > 75
    assert (results.counts.manual_turns, results.counts.ported_turns) == (0, 200)
    (file,) = results.sources.outside
    assert (file.maker, file.rows, file.unmatched, file.length) == ("mt.csv", 191, 1, 1)
    assert file.projected > 150
    (example,) = (one for one in results.sources.examples if one.outcome == "length")
    assert (example.line, example.id) == (2, PAIRS[0].source.id)
    assert example.reason in Path(outcome.path("rejects.csv")).read_text().replace('""', '"')


def test_the_corpus_has_the_outside_translation_or_else_ours(outcome):
    ported = {turn.id: turn for turn in stored_turns(outcome.corpus)}
    assert {turn.origin for turn in ported.values()} == {"machine"}
    same = [ported[target.id].concepts == target.concepts for _, target in PAIRS[1:190]]
    assert sum(same) > 0.75 * len(same)
    for source, _ in (PAIRS[0], *PAIRS[190:]):
        names = [sorted(c.name for c in turn.concepts) for turn in (source, ported[source.id])]
        assert names[0] == names[1]
        assert len(ported[source.id].text) < 2 * len(source.text)


def test_native_turns_teach_concepts_that_the_source_lacks(outcome, sluport):
    answer = json.loads(sluport("tag", outcome.store.root, given=NATIVE.text).stdout)
    assert [concept["name"] for concept in answer["concepts"]] == ["gadget"]


def test_select_drafts_with_the_better_translator(outcome, folder):
    api.select(folder, 150, folder / "next.jsonl")
    ported = {turn.id: turn for turn in stored_turns(outcome.corpus)}
    rows = list(map(json.loads, (folder / "next.jsonl").read_text().splitlines()))
    assert rows
    assert [parse_inline(row["target"])[0] for row in rows] == [ported[r["id"]].text for r in rows]


def test_the_other_commands_need_no_section(folder, sluport):
    assert api.status(folder)["up_to_date"]
    report = api.check(folder)
    assert (report["errors"], report["sources"][0]["rows"]) == ([], 191)
    assert not any("section" in warning for warning in report["warnings"])
    assert "1 length" in sluport("run", folder).stdout


@pytest.mark.slow
def test_marked_rows_of_a_section_are_a_machine_s_and_people_outrank_them(tmp_path):
    folder = start(tmp_path, 'sections = "sections/*"')
    (folder / "sections").mkdir()
    rows = [(s.id, t.text, "machine") for s, t in PAIRS]
    write_csv(folder / "sections/deepl.csv", [("id", "target", "origin"), *rows])
    people = [replace(target, text=target.text + " grazie") for _, target in PAIRS[:50]]
    write_turns(people, folder / "sections/agency.jsonl")
    outcome = api.run(folder)
    assert list(outcome.results.conditions) == [MANUAL, PORTED]
    (file,) = outcome.results.sources.outside
    assert (file.maker, file.rows, file.compared) == ("sections/deepl.csv", 200, 12)
    ported = [turn for turn in stored_turns(outcome.corpus) if turn.origin == "manual"]
    assert sorted(turn.text for turn in ported) == sorted(turn.text for turn in people)
    assert sum(1 for _ in stored_turns(outcome.corpus)) == 200


@pytest.mark.slow
def test_a_run_goes_on_when_all_of_people_s_rows_are_stale(folder):
    (folder / "sections").mkdir(exist_ok=True)
    rows = [(s.id, f"autrefois, {s.text}", t.text) for s, t in PAIRS[:30]]
    write_csv(folder / "sections/old.csv", [("id", "source", "target"), *rows])
    outcome = api.run(folder)
    assert (outcome.results.counts.stale_turns, outcome.is_current) == (30, True)
    assert list(outcome.results.conditions) == [PORTED]


@pytest.mark.slow
def test_a_memory_of_other_sentences_and_a_term_are_enough(tmp_path):
    folder = start(tmp_path, 'glossary = ["memory.csv", "terms.csv"]')
    own = {source.text for source, _ in PAIRS}
    others = [(s.text, t.text) for s, t in generate("train", 500) if s.text not in own]
    write_csv(folder / "memory.csv", [("fr", "it"), *others])
    write_csv(folder / "terms.csv", [("piscine", "vasca termale")])
    outcome = api.run(folder)
    assert outcome.results.conditions[PORTED].scores.f1 > 60
    ported = {t.id: format_inline(t.text, t.concepts) for t in stored_turns(outcome.corpus)}
    with_term = [ported[source.id] for source, _ in PAIRS if "piscine" in source.text]
    assert with_term
    assert all("vasca termale</tag>" in line for line in with_term)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "has no source of translations"),
        ('machine = "deepl/*"', "`target.machine` names 'deepl/\\*', which matches no file"),
        ('machine = "test.jsonl"', "also training data"),
        ('glossary = "one-column.csv"', "no entry"),
    ],
)
def test_a_source_that_cannot_serve_is_refused_before_any_work(tmp_path, keys, message):
    (start(tmp_path, keys) / "one-column.csv").write_text("piscine\n")
    with pytest.raises(UserError, match=message):
        api.run(tmp_path)
    assert not (tmp_path / "out" / "stages").exists()


@pytest.mark.parametrize(
    ("rows", "second", "is_refused"),
    [
        ([("source", "target"), ("piscine", "piscina")], "de", True),
        ([("source", "target"), ("piscine", "piscina")], "it-CH", False),
        ([("fr", "it", "de"), ("piscine", "piscina", "Schwimmbad")], "de", False),
        ([("source", "target"), ("Ibis", "Ibis")], "de", False),
    ],
)
def test_one_language_s_terms_are_not_forced_on_another(tmp_path, rows, second, is_refused):
    write_csv(start(tmp_path, "") / "terms.csv", rows)
    tables = (f'[[target]]\nlanguage = "{one}"\nglossary = "terms.csv"\n' for one in ("it", second))
    (tmp_path / "project.toml").write_text(PROJECT.partition("[target]")[0] + "".join(tables))
    errors = api.check(tmp_path)["errors"]
    assert ["reads the same translations" in error for error in errors] == [True] * 2 * is_refused
