import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns, write_turns

MAIN = [sys.executable, "-c", "from sluport.cli.main import main; main()"]


def answers(folder):
    texts = [turn.text for turn in read_turns(folder / "it.test.jsonl")]
    return api.load(folder / "out").tag_many(texts, confidence=True)


def corpus(outcome):
    return pq.read_table(outcome.corpus).sort_by("id").to_pylist()


def append(path, text):
    path.write_text(path.read_text() + text)


def spoil(folder):
    """Adds a section that corrects every translation so far, with its concepts misnamed."""
    turns = [t for n in (1, 2) for t in read_turns(folder / "sections" / f"{n}.jsonl")]
    wrong = [replace(t, concepts=tuple(replace(c, name="city") for c in t.concepts)) for t in turns]
    write_turns(wrong, folder / "sections" / "3.jsonl")


def test_a_run_ports_every_turn_with_its_concepts(ported):
    outcome = api.run(ported)
    source = {turn.id: turn for turn in read_turns(ported / "fr.train.jsonl")}
    rows, counts = corpus(outcome), outcome.results.counts
    assert len(rows) + counts.set_aside_turns == len(source) == 200
    assert sum(row["origin"] == "manual" for row in rows) == counts.manual_turns == 120
    for row in (row for row in rows if row["origin"] == "machine"):
        wanted = sorted((c.name, c.value or "") for c in source[row["id"]].concepts)
        assert sorted((c["name"], c["value"] or "") for c in row["concepts"]) == wanted
    conditions = pq.read_table(outcome.path("tables", "conditions.parquet")).to_pylist()
    assert [row["condition"] for row in conditions] == ["manual", "manual+automatic"]
    assert 0 < conditions[1]["cer"] < 40


def test_touching_or_moving_a_project_costs_nothing(ported, sluport):
    os.utime(ported / "sections" / "1.jsonl")
    done = sluport("run", ported, "--json", python=["-X", "importtime"])
    assert json.loads(done.stdout)["new"] is False
    assert "pydantic" in done.stderr
    assert "apache_beam" not in done.stderr


def test_a_renamed_section_retrains_nothing(ported):
    (ported / "sections" / "2.jsonl").rename(ported / "sections" / "week 2.jsonl")
    assert api.status(ported)["changes"] == [
        "sections/2.jsonl was removed",
        "sections/week 2.jsonl was added",
    ]
    current, outcome = api.status(ported)["current"], api.run(ported)
    assert outcome.made == ("sections",)
    with open(outcome.path("report.html")) as report:
        assert f"not significantly worse than run {current}, on target.test" in report.read()


def test_a_setting_redoes_only_what_depends_on_it(ported):
    append(ported / "project.toml", "[tagger]\nseed = 7\n")
    status = api.status(ported)
    assert status["changes"] == ["tagger.seed was changed"]
    assert {"stage": "tagger", "why": "tagger settings changed"} in status["stale"]
    assert set(api.run(ported).made) == {
        "tagger",
        "scores",
        "manual tagger",
        "manual scores",
        "diagnosis",
    }


@pytest.mark.parametrize("change", ["added", "edited", "removed"])
@pytest.mark.slow
def test_a_rerun_equals_a_fresh_run(ported, project, change):
    before = answers(ported)
    for folder in (ported, project):
        second = folder / "sections" / "2.jsonl"
        turns = read_turns(second)
        shouted = [replace(turn, text=turn.text + " grazie") for turn in turns]
        if change == "removed":
            second.unlink()
        else:
            write_turns(shouted, second if change == "edited" else second.with_name("3.jsonl"))
    again, fresh = api.run(ported, accept=True), api.run(project)
    assert "source.train" not in again.made
    assert corpus(again) == corpus(fresh)
    assert answers(ported) == answers(project) != before


@pytest.mark.slow
def test_two_workers_give_what_one_gave(ported, project):
    two = api.run(project, ["--direct_num_workers=2"])
    one = api.run(ported)
    assert (corpus(two), two.results) == (corpus(one), one.results)
    assert answers(project) == answers(ported)


def test_a_damaged_stage_is_made_again(ported):
    outcome, before = api.run(ported), answers(ported)
    shutil.rmtree(outcome.store.stage_of(outcome.run, "tagger").folder)
    assert api.status(ported)["stale"] == [{"stage": "tagger", "why": "files missing"}]
    assert api.run(ported).made == ("tagger",)
    assert answers(ported) == before


@pytest.mark.slow
def test_a_worse_run_waits_for_the_user(ported, sluport):
    before = answers(ported)
    spoil(ported)
    assert "kept but not current" in sluport("run", ported, status=3).stdout
    sluport("run", ported, status=3)
    assert answers(ported) == before
    assert [run["state"] for run in api.runs(ported)] == ["current", "held"]
    cer = api.compare(ported, "current", "latest")[0]
    assert (cer["metric"], cer["difference"] > 0, cer["p_value"] < 0.05) == ("cer", True, True)

    api.accept(ported)
    assert answers(ported) != before
    api.rollback(ported)
    # A scheduled run must not undo the user's choice.
    assert not api.run(ported).is_held
    assert answers(ported) == before

    assert api.prune(ported, keep=0)["freed_bytes"] > 0
    assert [run["state"] for run in api.runs(ported)] == ["current"]
    assert answers(ported) == before


@pytest.mark.slow
def test_a_killed_run_leaves_the_model_and_is_resumed(ported, project):
    before = answers(ported)
    for folder in (ported, project):
        (folder / "sections" / "2.jsonl").unlink()
    process = subprocess.Popen(
        [*MAIN, "run", ported, "--accept"], stderr=subprocess.PIPE, text=True
    )
    next(line for line in process.stderr if line.endswith("] translator\n"))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert answers(ported) == before
    api.prune(ported, keep=0)
    assert "translator" not in api.run(ported, accept=True).made
    api.run(project)
    assert answers(ported) == answers(project)


@pytest.mark.slow
def test_two_runs_at_once_both_end_well(ported, project):
    runs = [subprocess.Popen([*MAIN, "run", project], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert api.runs(project)[-1]["state"] == "current"
    assert answers(project) == answers(ported)


@pytest.mark.slow
def test_watch_waits_for_rest_and_outlives_a_bad_file(ported, monkeypatch):
    growing = ported / "sections" / "3.jsonl"
    lines = (ported / "sections" / "2.jsonl").read_text().splitlines(keepends=True)
    pieces = [lines[0][:9], lines[0][9:], lines[1]]
    outcomes = api.watch(ported, interval=0.01)
    assert not next(outcomes).is_new

    growing.write_text("not a section\n")
    assert "sections/3.jsonl" in str(next(outcomes))

    growing.write_text("")
    monkeypatch.setattr(time, "sleep", lambda _: pieces and append(growing, pieces.pop(0)))
    assert next(outcomes).results.sections[-1]["used"] == 2


@pytest.mark.slow
def test_a_curve_ends_at_the_run_itself(ported):
    headline = api.run(ported).results
    outcome = api.curve(ported, step=60)
    assert "tagger" not in outcome.made
    first, last = outcome.results.curve
    assert (first.turns, last.turns) == (60, 120)
    assert last.conditions["manual+automatic"] == headline.conditions["manual+automatic"].scores

    (ported / "sections" / "2.jsonl").unlink()
    alone = api.run(ported, accept=True).results
    assert first.conditions == {name: c.scores for name, c in alone.conditions.items()}
    assert (first.translation, first.perplexity) == (alone.translation, alone.perplexity)


@pytest.mark.slow
def test_tuning_needs_a_dev_set_and_is_scored_on_it(ported):
    with pytest.raises(UserError, match=r"target\.dev"):
        api.curve(ported, step=0, tune=True)
    write_turns(read_turns(ported / "it.test.jsonl")[:30], ported / "it.dev.jsonl")
    append(
        ported / "project.toml", 'dev = "it.dev.jsonl"\n[tagger]\nfeatures = ["words", "suffixes"]'
    )
    rows = api.curve(ported, step=0, ablation=True, tune=True).results.ablation
    assert [row.setting for row in rows[:2]] == ["words", "+ suffixes"]
    assert [(row.on, row.scores.turns) for row in rows] == [("dev", 30)] * 7
