import json
import random
import shutil
from dataclasses import replace

import pytest

from sluport.engines.metrics.concepts import concept_statistics
from sluport.pipelines import api
from sluport.pipelines.commands import run as running
from sluport.pipelines.stages.gate import regressions
from sluport.schemas.errors import UserError
from sluport.schemas.storage.store import Store
from sluport.schemas.turn import Concept, Turn

TURN = Turn("", "it", "due notti", (Concept("nights", 0, 9, "2"),), "book")
TURNS = [replace(TURN, id=str(number)) for number in range(200)]
FAULTS = {
    "name": {"concepts": (Concept("city", 0, 9, "2"),)},
    "value": {"concepts": (Concept("nights", 0, 9, "3"),)},
    "intent": {"intent": "cancel"},
}


def scored(**faulty):
    """The statistics of a model that has each fault on those turns."""
    answers = list(TURNS)
    for fault, numbers in faulty.items():
        for number in numbers:
            answers[number] = replace(answers[number], **FAULTS[fault])
    return concept_statistics(TURNS, answers).segments


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("name", ["CER", "CER with values"]),
        ("value", ["CER with values"]),
        ("intent", ["intent accuracy"]),
    ],
)
def test_the_gate_names_what_got_worse(fault, named):
    good, bad = scored(), scored(**{fault: range(20)})
    assert [r.partition(" is ")[0] for r in regressions(good, bad)] == [*named, "frame accuracy"]
    assert not regressions(bad, good)


def test_the_same_errors_spread_over_more_turns_spoil_more_frames():
    together = scored(value=range(30), intent=range(30))
    (worse,) = regressions(together, scored(value=range(30), intent=range(30, 60)))
    assert worse.startswith("frame accuracy is 70.0, against 85.0")


def test_equal_models_are_seldom_held():
    chance = random.Random(0)

    def model():
        return scored(**{f: [n for n in range(200) if chance.random() < 0.15] for f in FAULTS})

    assert sum(bool(regressions(model(), model())) for _ in range(40)) <= 4


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def current(project):
    return api.status(project)["current"]


def lose_tagger(outcome):
    shutil.rmtree(outcome.store.stage_of(outcome.run, "tagger").folder)


@pytest.fixture
def small(old_project):
    """The old project, whose runs are quick, with no test sets."""
    edit(old_project / "project.toml", 'test = "fr.test.jsonl"', "")
    edit(old_project / "project.toml", 'test = "it.test.jsonl"', "")
    return old_project


only_the_last_release = pytest.mark.parametrize("old_project", ["15123d8"], indirect=True)


@only_the_last_release
def test_a_model_without_intents_is_held_with_no_test_set_until_the_users_word(small, sluport):
    good = api.run(small)
    assert good.is_current
    for name in ("fr.train.jsonl", "sections/1.jsonl"):
        edit(small / name, '"intent"', '"act"')
    assert f"it gives no intents, and run {good.run.id} does" in api.run(small).run.held

    api.prune(small, keep=0)
    lose_tagger(good)
    (small / "out" / "runs" / good.run.id / "run.json").unlink()
    assert api.run(small).is_held
    told = sluport("run", small, status=3).stdout
    assert "no intents" in told
    assert "The current model is damaged" in told
    api.accept(small)
    assert api.load(small).tag("due notti")["intent"] is None


@only_the_last_release
def test_a_model_without_values_is_held_with_no_test_set(small):
    for path in (small / "fr.train.jsonl", small / "sections" / "1.jsonl"):
        edit(path, '"value"', '"meaning"')
    assert "it gives no values" in api.run(small).run.held


@only_the_last_release
def test_a_rollback_holds_until_the_inputs_change(old_project, monkeypatch, sluport):
    project, settings = old_project, old_project / "project.toml"
    chosen = api.rollback(project)
    # The rejected run is another version's, so this one makes it again.
    assert api.run(project).is_rolled_back
    assert api.curve(project, step=0).is_rolled_back
    assert "you rolled back a run with these inputs" in sluport("run", project).stdout
    assert current(project) == chosen

    api.prune(project, keep=0)
    with monkeypatch.context() as patch:
        patch.setattr(running, "prepare", None)
        assert api.run(project).declined
    with pytest.raises(UserError, match="run --accept"):
        api.accept(project)
    assert current(project) == chosen

    edit(settings, '"date"', '"price"')
    changed = api.run(project)
    assert changed.is_current
    edit(settings, '"price"', '"date"')
    rejected = api.run(project)
    assert not rejected.is_current

    # The two share their tagger, so a run that stays back mends the current one.
    lose_tagger(changed)
    assert api.run(project).made == ("tagger",)
    assert current(project) == changed.run.id
    assert api.load(project).tag("due notti")["concepts"]

    assert api.accept(project) > rejected.run.id
    assert api.run(project).is_current


@only_the_last_release
def test_a_damaged_model_is_defended_by_its_stored_scores(old_project):
    store = Store(str(old_project / "out"))
    good = store.current()
    shutil.rmtree(store.stage_of(good, "tagger").folder)
    for name in ("fr.train.jsonl", "sections/1.jsonl"):
        edit(old_project / name, '"name": "', '"name": "other_')
    edit(old_project / "project.toml", '"date"', '"other_date"')
    assert f"on target.test, beside run {good.id}, its CER is" in api.run(old_project).run.held


@pytest.mark.parametrize("old_project", ["15123d8"], indirect=True)
@pytest.mark.slow
def test_a_file_that_teaches_nothing_does_not_undo_a_rollback(old_project):
    assert api.run(old_project, accept=True).is_current
    api.rollback(old_project, api.runs(old_project)[0]["run"])
    (old_project / "week2.csv").rename(old_project / "sections" / "week2.csv")
    outcome = api.run(old_project)
    assert (outcome.is_new, outcome.is_rolled_back, outcome.is_held) == (True, True, False)
    assert api.run(old_project, accept=True).is_current


@pytest.mark.parametrize("by_default", [False, True])
def test_a_rollback_by_an_old_release_holds(old_project, monkeypatch, by_default):
    if by_default:
        release, epochs = {"66142a7": ("0.1.0", 6), "15123d8": ("0.2.0", 10)}[old_project.name]
        for path in old_project.glob("out/runs/*/run.json"):
            record = path.read_text().replace("0.2.0", release)
            path.write_text(record.replace('_epochs": 0', f'_epochs": {epochs}'))
        settings = old_project / "project.toml"
        settings.write_text(settings.read_text().replace("network_epochs = 0", ""))
    first, _ = (run["run"] for run in api.runs(old_project))
    pointer = old_project / "out" / "current.json"
    pointer.write_text(json.dumps(json.loads(pointer.read_text()) | {"run": first, "earlier": []}))
    api.prune(old_project, keep=0)
    monkeypatch.setattr(running, "prepare", None)
    assert api.run(old_project).declined
