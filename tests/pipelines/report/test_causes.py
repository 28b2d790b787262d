"""Faults planted in the demo's corpus, each on a concept of its own, and their cures."""

import csv
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from openpyxl import load_workbook
from typer.testing import CliRunner

from sluport.cli.main import app
from sluport.engines.text.spans import with_words
from sluport.pipelines import api
from sluport.pipelines.demo.corpus import generate
from sluport.pipelines.report.cures import command
from sluport.pipelines.report.render import render_report
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import write_turns
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.project import Project, Settings
from sluport.schemas.results import Results

PROJECT = """
[source]
language = "fr"
train = "fr.jsonl"
test = "fr.test.jsonl"

[tagger]
network_epochs = 0

[target]
language = "it"
sections = "sections/*"
machine = "deepl.jsonl"
test = "it.test.jsonl"
"""
# The concept that each fault is planted on.
PLANTED = {
    "labels": {"nights"},
    "untranslated": {"amenity"},
    "mistranslated": {"room_type"},
    "value": {"date"},
}
# The test turns are more of the same, so that little but the faults is left to cause errors.
TRAIN, TEST = (generate("train", 480)[part] for part in (slice(320), slice(320, None)))
RULES = """
language = "it"
[rules.month]
aprilo = "on(month=4)"
"""


def reworded(turn, old, new):
    at = turn.text.find(old)
    return turn if at < 0 else with_words(turn, at, at + len(old), new)


def plant(folder):
    chance = random.Random(0)

    def mislabelled(pair):
        name = chance.choice(["nights", "stay"])
        return [
            replace(
                turn,
                concepts=tuple(
                    replace(c, name=name) if c.name == "nights" else c for c in turn.concepts
                ),
            )
            for turn in pair
        ]

    pairs = list(map(mislabelled, TRAIN))
    given = [turn for source, turn in pairs if "déjeuner" not in source.text]
    people = [turn for turn in given if "singol" not in turn.text][:10]
    machine = [reworded(reworded(t, "singola", "facile"), "singole", "facili") for t in given]
    write_turns([source for source, _ in pairs], folder / "fr.jsonl")
    write_turns(people, folder / "sections" / "1.jsonl")
    write_turns([turn for turn in machine if turn not in people], folder / "deepl.jsonl")
    write_turns([source for source, _ in TEST], folder / "fr.test.jsonl")
    write_turns([reworded(t, "aprile", "aprilo") for _, t in TEST], folder / "it.test.jsonl")
    (folder / "project.toml").write_text(PROJECT)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    plant(folder := tmp_path_factory.mktemp("planted"))
    return folder, api.run(folder, ["--direct_num_workers=1"]).languages


@pytest.fixture
def typed(monkeypatch):
    """Runs a command as it is typed in a folder; only one with a pipe needs a shell."""

    def run(line, folder):
        monkeypatch.chdir(folder)
        if not line.startswith("sluport "):
            path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
            return subprocess.check_output(
                ["sh", "-c", line], env={**os.environ, "PATH": path}, text=True
            )
        done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return run


def harmed(diagnosis):
    return {c.name: {name for name, _ in c.labels} for c in diagnosis.causes if c.name in PLANTED}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.slow
def test_each_fault_is_found_on_its_concept_alone(planted):
    diagnosis = planted[1]["it"].results.diagnosis
    assert harmed(diagnosis) == PLANTED
    rows = {row.name: row for row in diagnosis.concepts}
    for cause, (concept,) in PLANTED.items():
        assert rows[concept].causes[cause] >= 0.6 * rows[concept].errors
    assert [(mixup.kind, mixup.other) for mixup in rows["nights"].mixups] == [("confused", "stay")]
    first = {cause.name: cause.worklist[0] for cause in diagnosis.causes if cause.worklist}
    assert first["untranslated"]["source"] == "déjeuner"
    assert (first["mistranslated"]["translator"], first["value"]["found"]) == ("deepl.jsonl", "")


@pytest.mark.slow
def test_each_command_starts_a_cure_that_works(planted, typed, tmp_path):
    folder, before = shutil.copytree(planted[0], tmp_path / "a bot"), planted[1]["it"].results
    for cause in before.diagnosis.causes:
        for line in cause.commands:
            # No rule reads the phrase yet.
            assert (typed(line, folder) == "\n") == line.startswith("printf")

    assert all('c="stay"' in r["text"] + r["other_text"] for r in rows_of(folder / "it-labels.csv"))
    write_turns([source for source, _ in TRAIN], folder / "fr.jsonl")

    words = folder / "it-untranslated.csv"
    words.write_text(words.read_text().replace("\ndéjeuner,,", "\npetit déjeuner,colazione,"))

    workbook, right = load_workbook(folder / "it-mistranslated.xlsx"), {t.id: t for _, t in TRAIN}
    heads, *rows = workbook.active.iter_rows()
    at = {cell.value: index for index, cell in enumerate(heads)}
    for row in rows:
        turn = right[row[at["id"]].value]
        assert "singol" in turn.text
        row[at["target"]].value, row[at["done"]].value = (
            format_inline(turn.text, turn.concepts),
            "x",
        )
    workbook.save(folder / "sections" / "2.xlsx")

    assert all("aprilo" in r["words"] for r in rows_of(folder / "it-value.csv"))
    (folder / "rules.toml").write_text(RULES)
    more = 'glossary = "it-untranslated.csv"\n[values]\nrules = "rules.toml"\n'
    (folder / "project.toml").write_text(PROJECT + more)

    after = api.run(folder, ["--direct_num_workers=1"], accept=True).results.diagnosis
    assert harmed(after) == {}
    assert after.errors < before.diagnosis.errors / 3


@pytest.mark.slow
def test_the_demo_is_blamed_for_no_labels_that_it_gets_right(bilingual):
    diagnosis = api.run(bilingual).results.diagnosis
    assert diagnosis.errors == sum(cause.errors for cause in diagnosis.causes) > 20
    assert {"labels", "tags", "other_fold"}.isdisjoint(cause.name for cause in diagnosis.causes)


def test_the_errors_are_those_that_the_scores_count(ported):
    results = api.run(ported).results
    diagnosis, scores = results.diagnosis, results.ported_scores()
    wrong = sum(row.errors for row in diagnosis.intents)
    assert 100 * (1 - wrong / scores.turns) == pytest.approx(scores.intent_accuracy)
    mentions = {row.name: row.references for row in scores.per_concept}
    assert all(row.mentions == mentions[row.name] for row in diagnosis.concepts)
    assert sum(row.errors for row in diagnosis.concepts) >= sum(dict(scores.value_edits).values())


@pytest.mark.slow
def test_with_no_test_set_every_command_runs_for_its_own_language(troubled, typed, tmp_path):
    folder, diagnosis = (
        shutil.copytree(troubled[0], tmp_path / "p"),
        troubled[1]["he"].results.diagnosis,
    )
    assert (diagnosis.basis, diagnosis.turns_with_source) == ("held_out", diagnosis.turns)
    assert diagnosis.turns == troubled[1]["he"].results.estimate.turns
    lines = [line for cause in diagnosis.causes for line in cause.commands if line[0] == "s"]
    assert len(lines) > 1
    for line in lines:
        typed(line, folder)
        assert (folder / shlex.split(line)[-1]).stat().st_size
    with pytest.raises(UserError, match="it takes a test set, or 50 turns by people"):
        api.diagnose(folder, language="it")


def test_json_has_the_diagnosis_and_a_worklist_replaces_no_work(ported, typed):
    whole = json.loads(typed("sluport diagnose --json", ported))
    brief = json.loads(typed("sluport run --json", ported))
    assert whole["run"] == brief["run"]
    for key in ("concepts", "intents", "causes"):
        assert [r["errors"] for r in whole[key]] == [r["errors"] for r in brief["diagnosis"][key]]
        assert all(row["examples"] for row in whole[key])
    assert whole["causes"][0]["commands"][0] in typed("sluport diagnose", ported)

    cause = next(cause["name"] for cause in whole["causes"] if cause["worklist"])
    api.diagnose(ported, cause, path := ported / "list.csv")
    path.write_text(path.read_text() + "mine")
    for given, refusal in [
        ((cause, path), "not as sluport wrote it"),
        ((cause, ported / "list.xlsx"), "written as CSV"),
        (("labels", ported / "other.csv"), "nothing to correct"),
        (("typos",), "there is no cause 'typos'"),
        ((None, path), "give --cause"),
    ]:
        with pytest.raises(UserError, match=refusal):
            api.diagnose(ported, *given)
    with pytest.raises(UserError, match="a test set is a random sample"):
        api.select(ported, 50, ported / "test.csv", test=True, containing=["nuits"])


def test_a_printed_cure_runs_in_the_folder_where_diagnose_was_typed(ported, typed):
    found = json.loads(typed(f"sluport diagnose {shlex.quote(ported.name)} --json", ported.parent))
    line = next(c["commands"][0] for c in found["causes"] if c["worklist"] and c["commands"])
    typed(line, ported.parent)
    assert (ported.parent / shlex.split(line)[-1]).stat().st_size


def test_an_earlier_releases_results_still_open_and_render(old_project):
    (path, *_) = (old_project / "out" / "runs").glob("*/metrics.json")
    results = Results.load(path)
    assert f"{results.ported_scores().cer:.1f}%" in render_report(results)
    with pytest.raises(UserError, match="an earlier release made it"):
        api.diagnose(old_project)


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("/bots/-my bot.toml", "./-my bot.toml"),
        ("memory://me:secret@bots/project.toml?key=secret", "memory://bots/project.toml"),
    ],
)
def test_a_command_names_the_project_as_one_word_and_without_secrets(path, named):
    settings = Settings.model_validate(tomllib.loads(PROJECT))
    line = command(Project(path, settings, (settings,)), "select", "--containing=$(l'eau)")
    assert shlex.split(line) == ["sluport", "select", named, "--containing=$(l'eau)"]
