import json

import pytest

from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.results import PORTED
from sluport.schemas.storage.shards import stored_turns

QUICK = """
[source]
language = "fr"
train = "fr.train.jsonl"
model = true

[target]
language = "it"
sections = "sections/*"

[tagger]
network_epochs = 0
"""


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def ids(path):
    return {row["id"] for row in rows(path)}


@pytest.mark.slow
def test_a_test_set_goes_out_without_drafts_and_is_never_offered_for_training(ported, tmp_path):
    test, again, rest = (tmp_path / f"{name}.jsonl" for name in ("test", "again", "rest"))
    sent = api.select(ported, 150, test, test=True)
    assert (sent["drafted"], {row["target"] for row in rows(test)}) == (0, {""})
    assert 120 < sent["words"] <= 150
    assert api.status(ported)["changes"] == ["a commissioned test set was added"]

    api.select(ported, 10_000, again, test=True, resend=True)
    assert ids(again) == ids(test)
    api.select(ported, 10_000, rest, resend=True)
    paid = {id for section in (ported / "sections").iterdir() for id in ids(section)}
    assert ids(test).isdisjoint(ids(rest) | paid)


def send_back(project, path, translations):
    back = [row | {"target": translations[row["id"]]} for row in rows(path)]
    (project / "sections" / path.name).write_text("\n".join(map(json.dumps, back)))


@pytest.fixture
def translations(project):
    """Of the project's only section, which is taken away. Its source has no other turns."""
    from sluport.schemas.formats.inline import format_inline

    found = {}
    for section in (project / "sections").iterdir():
        found |= {t.id: format_inline(t.text, t.concepts) for t in read_turns(section)}
        section.unlink()
    source = project / "fr.train.jsonl"
    source.write_text("\n".join(json.dumps(row) for row in rows(source) if row["id"] in found))
    (project / "project.toml").write_text(QUICK)
    return found


@pytest.mark.slow
def test_a_test_set_alone_is_nothing_to_learn_from(project, translations, tmp_path):
    assert api.select(project, 400, tmp_path / "test.jsonl", test=True)["turns"] > 20
    send_back(project, tmp_path / "test.jsonl", translations)
    with pytest.raises(UserError, match="to learn from"):
        api.run(project)


@pytest.mark.slow
def test_a_test_set_stays_out_of_all_training_and_scores_the_run(project, translations, tmp_path):
    test, section = tmp_path / "test.jsonl", tmp_path / "section.jsonl"
    api.select(project, 200, test, test=True)
    trained = api.select(project, 300, section)["turns"]
    for path in (test, section):
        send_back(project, path, translations)
    outcome = api.run(project)
    results, store = outcome.results, outcome.store
    assert results.conditions[PORTED].scores.turns == len(ids(test))
    assert results.translation.bleu > 0
    assert results.counts.manual_turns == trained

    texts = {turn.id: turn.text for turn in read_turns(project / "fr.train.jsonl")}
    rest = {id for id, text in texts.items() if text not in map(texts.get, ids(test))}
    ported = {turn.id for turn in stored_turns(outcome.corpus)}
    assert ported <= rest
    assert len(ported) + results.counts.set_aside_turns == len(rest)
    assert store.stage_of(outcome.run, "source tagger").summary()["turns"] == len(rest)
    assert store.stage_of(outcome.run, "translator").summary()["pairs"] == trained
