"""A bot that has intents and no concepts."""

import csv
import json

import pytest

from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns


def drop_concepts(project):
    for path in project.rglob("*.jsonl"):
        if "out" not in path.relative_to(project).parts:
            rows = [{"id": t.id, "text": t.text, "intent": t.intent} for t in read_turns(path)]
            path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def test_a_model_of_intents_alone(project, tmp_path):
    drop_concepts(project)
    assert api.train(project / "fr.train.jsonl", tmp_path / "model", "fr")["concepts"] == 0
    test = read_turns(project / "fr.test.jsonl")
    answers = api.load(tmp_path / "model").tag_many([turn.text for turn in test], frame=True)
    assert not any(answer["concepts"] for answer in answers)
    assert sum(a["intent"] == t.intent for a, t in zip(answers, test, strict=True)) > len(test) / 2


@pytest.mark.slow
def test_every_command_takes_it(project, tmp_path, sluport):
    drop_concepts(project)
    assert not api.check(project)["errors"]
    outcome = api.curve(project, step=100, ablation=True)
    scores = outcome.results.conditions["manual+automatic"].scores
    assert scores.cer is None
    assert scores.intent_accuracy > 50
    with open(outcome.path("report.html"), encoding="utf-8") as report:
        assert f"The intent is right in {scores.intent_accuracy:.1f}%" in report.read()
    assert " sub " not in sluport("run", project).stdout

    api.select(project, 50, request := tmp_path / "next.csv")
    assert all(row["target"] for row in csv.DictReader(request.open(encoding="utf-8-sig")))
    api.export(project, tmp_path / "it.yml")
    assert len(read_turns(tmp_path / "it.yml")) > 150
    test = project / "it.test.jsonl"
    assert api.score(test, test)["intent_accuracy"] == 100
    assert {row["metric"] for row in api.compare(project, "current")} >= {"intent_accuracy"}


@pytest.mark.slow
def test_a_source_that_lost_its_concepts_is_held_back(ported):
    drop_concepts(ported)
    assert "it gives no concepts" in api.run(ported).run.held
