"""One run of a bot with a machine's translations, a memory and a commissioned test set."""

import csv
import json
from itertools import product

import pytest

from sluport.pipelines import api
from sluport.pipelines.stages.sources import load_glossary
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.inline import parse_inline

pytestmark = pytest.mark.slow

PROJECT = """
[source]
language = "en"
train = "nlu.yml"
[tagger]
network_epochs = 0
[target]
language = "de"
sections = "sections/*"
machine = "mt.csv"
glossary = "memory.csv"
train = "own.yml"
"""
VERBS = {"send": "schicke", "bring": "bringe", "show": "zeige", "give": "gib"}
ITEMS = {"letter": "Brief", "report": "Bericht", "key": "Schlüssel", "plan": "Plan"}
TIMES = {"now": "jetzt", "today": "heute", "later": "später", "again": "wieder"}
TURNS = list(product(VERBS, ITEMS, TIMES))
GERMAN = {
    f"{v} me the {i} {t}": f'{VERBS[v]} mir {TIMES[t]} den <tag c="item">{ITEMS[i]}</tag>'
    for v, i, t in TURNS
}


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def source_of(row):
    return parse_inline(row["source"])[0]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    examples = "".join(f"    - {v} me the [{i}](item) {t}\n" for v, i, t in TURNS)
    lookup = "- lookup: item\n  examples: |\n    - postcard\n"
    (folder / "nlu.yml").write_text(f"nlu:\n- intent: ask\n  examples: |\n{examples}{lookup}")
    (folder / "own.yml").write_text("nlu:\n- intent: greet\n  examples: |\n    - hallo\n")
    for name in ("mt.csv", "memory.csv"):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                (source, parse_inline(target)[0] if name == "memory.csv" else target)
                for source, target in [("source", "target"), *GERMAN.items()]
            )
    (folder / "project.toml").write_text(PROJECT)
    api.select(folder, 30, folder / "test.jsonl", test=True)
    api.select(folder, 40, folder / "paid.jsonl")
    sent = [*rows(folder / "paid.jsonl"), *rows(folder / "test.jsonl")[:2]]
    back = [row | {"target": GERMAN[source_of(row)]} for row in sent]
    (folder / "sections").mkdir()
    (folder / "sections" / "1.jsonl").write_text("\n".join(map(json.dumps, back)))
    return folder


@pytest.fixture(scope="module")
def outcome(project):
    return api.run(project)


def test_a_memory_teaches_no_turn_that_a_model_is_scored_on(project, outcome):
    def taught(role):
        stage = outcome.store.stage_of(outcome.run, role)
        return {entry.source for entry in load_glossary(stage).sentences}

    test, paid = ({*map(source_of, rows(project / f"{n}.jsonl"))} for n in ("test", "paid"))
    published, folds = taught("target.glossary"), [taught(f"glossary for fold {n}") for n in (1, 2)]
    assert published & paid
    assert not published & test
    assert folds[0] & folds[1] == published - paid
    assert folds[0] | folds[1] == published


def test_a_machine_s_rows_for_test_turns_are_not_called_unmatched(outcome):
    (file,) = outcome.results.sources.outside
    assert (file.rows, file.commissioned, file.unmatched) == (64, 6, 0)


def test_values_that_the_bot_s_list_lacks_count_as_read(outcome):
    values = outcome.store.stage_of(outcome.run, "values").summary()
    assert values["read"]["item"]["read"] == 100


def test_the_export_has_the_test_turns_that_were_paid_for(project, outcome):
    api.export(project, project / "de.yml")
    exported = {turn.text for turn in read_turns(project / "de.yml", "de")}
    test = [parse_inline(GERMAN[source_of(row)])[0] for row in rows(project / "test.jsonl")]
    assert exported.intersection(test) == set(test[:2])


def test_the_drafts_are_the_better_translator_s(project, outcome, monkeypatch):
    def ours(turns, *_):
        assert not turns
        return []

    monkeypatch.setattr("sluport.pipelines.project.drafts.machine_drafts", ours)
    api.select(project, 50, project / "next.jsonl")
    sent = rows(project / "next.jsonl")
    assert [row["target"] for row in sent] == [GERMAN[source_of(row)].lower() for row in sent]
