import json
import random
import shutil
from dataclasses import replace

import pytest

from sluport.engines.corpus.folds import fold_of
from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.metrics.segments import in_common
from sluport.pipelines import api
from sluport.pipelines.demo.corpus import generate
from sluport.pipelines.stages.gate import estimated_regressions
from sluport.pipelines.stages.sections import read_pairs
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.outlook import describe
from sluport.schemas.results import PORTED, Estimate
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.turn import Turn

UNTESTED = """
[source]
language = "fr"
train = "fr.train.jsonl"

[target]
language = "it"
sections = "sections/*"

[tagger]
network_epochs = 0
"""


@pytest.fixture(scope="module")
def _untested(_hotel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("untested") / "project"
    shutil.copytree(_hotel, folder)
    (folder / "project.toml").write_text(UNTESTED)
    api.run(folder, accept=True)
    return folder


@pytest.fixture
def untested(_untested, tmp_path):
    return shutil.copytree(_untested, tmp_path / "untested")


def test_a_run_with_a_test_set_forecasts_from_it_and_trains_no_folds(ported):
    outcome = api.run(ported)
    results = outcome.results
    assert results.estimate is None
    assert not [role for role in outcome.run.stages if "fold" in role]
    now, forecast = results.conditions[PORTED].scores.cer, results.forecast
    assert forecast.cer + forecast.cer_gain == pytest.approx(now)
    # All that is left of this small source.
    assert 0 < forecast.words < 1000


@pytest.mark.slow
def test_the_estimate_holds_the_test_score_and_is_shown_everywhere(untested, sluport):
    outcome = api.run(untested)
    # The demo's own test set has templates that its source lacks.
    test = [pair.target for pair in generate("train", 600)[200:]]
    truth = concept_statistics(test, api.load(untested).tag_turns(test)).scores()
    estimate = json.loads(sluport("run", untested, "--json").stdout)["estimate"]
    assert estimate["turns"] == 120
    for metric in ("cer", "f1"):
        low, high = estimate[f"{metric}_interval"]
        assert low <= getattr(truth, metric) <= high < low + 25

    assert api.status(untested)["estimate"] == estimate
    assert api.runs(untested)[-1].items() >= {"cer": estimate["cer"], "estimated": True}.items()
    with open(outcome.path("report.html")) as report:
        assert f"<b>{estimate['cer']:.1f}%</b>" in report.read()
    for text in (sluport("run", untested).stdout, sluport("status", untested).stdout):
        assert f"CER {estimate['cer']:.1f} (" in text
        assert f"should gain {outcome.results.forecast.cer_gain:.1f} points" in text


def test_nothing_of_a_held_out_turn_reaches_its_model_but_all_reach_the_published_one(untested):
    outcome = api.run(untested)
    source = {turn.id: turn for turn in read_turns(untested / "fr.train.jsonl")}

    def stage(role):
        return outcome.store.stage_of(outcome.run, role)

    translated = []
    for fold in (0, 1):
        pairs = read_pairs(stage(f"manual turns for fold {fold + 1}"))
        assert stage(f"translator for fold {fold + 1}").summary()["pairs"] == len(pairs)
        translated += pairs
        for role in ("source", "ported corpus"):
            turns = stored_turns(stage(f"{role} for fold {fold + 1}").folder)
            assert {fold_of(source[turn.id]) for turn in turns} == {1 - fold}
    assert len(translated) == stage("translator").summary()["pairs"] == 120
    assert sum(turn.origin == "manual" for turn in stored_turns(outcome.corpus)) == 120


@pytest.mark.slow
def test_a_worse_model_is_held_with_no_test_set(untested):
    good = api.status(untested)["current"]
    (untested / "project.toml").write_text(UNTESTED + 'features = ["capitalisation"]')
    outcome = api.run(untested)
    assert f"on held-out turns, beside run {good}, its CER is" in outcome.run.held
    assert api.status(untested)["current"] == good
    with open(outcome.path("report.html")) as report:
        assert f"stays in use: {outcome.run.held}." in report.read()


@pytest.mark.slow
def test_too_few_turns_give_no_number_and_do_not_replace_many(untested):
    first, second = sorted((untested / "sections").iterdir())
    write_turns(read_turns(first)[:30], first)
    second.unlink()
    outcome = api.run(untested)
    assert "it has 30 turns by people" in outcome.run.held
    results = outcome.results
    assert (results.estimate.cer, results.forecast.cer) == (None, None)
    assert all(
        "needs 50 turns by people, and there are 30" in line
        for line in describe(results.estimate, results.forecast)
    )


@pytest.mark.slow
def test_a_fold_that_is_too_small_to_learn_from_does_not_stop_the_run(untested):
    pairs = generate("train", 120)
    by_fold = [[pair.target for pair in pairs if fold_of(pair.source) == fold] for fold in (0, 1)]
    shutil.rmtree(untested / "sections")
    write_turns(by_fold[0][:45] + by_fold[1][:10], untested / "sections" / "1.jsonl")
    outcome = api.run(untested, accept=True)
    assert outcome.is_current
    assert outcome.results.estimate.why_not == "half of the turns are too few to learn from"
    assert api.status(untested)["up_to_date"]


@pytest.mark.slow
def test_native_turns_are_held_out_beside_an_outside_translator(untested):
    pairs = generate("train", 280)
    shutil.rmtree(untested / "sections")
    write_turns([pair.target for pair in pairs[:200]], untested / "machine.jsonl")
    write_turns([pair.target for pair in pairs[200:]], untested / "native.jsonl")
    keys = 'machine = "machine.jsonl"\ntrain = "native.jsonl"'
    (untested / "project.toml").write_text(UNTESTED.replace('sections = "sections/*"', keys))
    outcome = api.run(untested, accept=True)
    estimate = outcome.results.estimate
    assert estimate.turns == 80
    assert 0 < estimate.cer < 20
    assert outcome.results.forecast.cer < estimate.cer

    taught = outcome.store.stage_of(outcome.run, "training corpus for fold 1").folder
    held_out = {p.target.text for p in pairs[200:] if fold_of(p.target) == 0}
    held_out |= {p.target.text for p in pairs[:200] if fold_of(p.source) == 0}
    outside = {pair.target.text for pair in pairs} & {turn.text for turn in stored_turns(taught)}
    assert len(outside) > 100
    # Our translator may hit on a held-out turn's words by itself.
    assert len(outside & held_out) < 3


def test_turns_are_paired_by_what_they_say_and_not_by_id():
    turns = [Turn(str(number), "it", f"camera {number}", intent="book") for number in range(9)]
    moved = [replace(turn, id=f"new {random.Random(turn.id).random()}") for turn in turns[3:]]
    moved[0] = replace(moved[0], intent="cancel")
    before, after = in_common(*(concept_statistics(one, one).segments for one in (turns, moved)))
    assert len(before) == 5
    assert before == after


@pytest.mark.parametrize(("cer", "is_worse"), [(10, False), (24, False), (28, True)])
def test_estimates_from_other_turns_must_differ_by_more_than_chance(cer, is_worse):
    current, new = (Estimate(turns=99, cer=c, cer_interval=(c - 4, c + 4)) for c in (20, cer))
    assert estimated_regressions(current, new) == ["estimated CER is 28.0, against 20.0"] * is_worse
