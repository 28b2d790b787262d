"""Several target languages in one project. The second is the demo's Italian, with other vowels."""

import json
import shutil
from dataclasses import replace

import pytest

from sluport.engines.understanding.utterance import Utterance
from sluport.pipelines import api
from sluport.pipelines.commands.run import LanguagesError
from sluport.pipelines.project import validation
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns, write_turns

SECOND = """
[[target]]
language = "eo"
sections = "eo/*"
test = "eo.test.jsonl"
"""


def respelt(turn):
    return replace(turn, language="eo", text=turn.text.translate(str.maketrans("aeio", "eiou")))


def add_second(folder):
    turns = read_turns(folder / "sections" / "1.jsonl")
    write_turns(map(respelt, turns), folder / "eo" / "1.jsonl")
    write_turns(map(respelt, read_turns(folder / "it.test.jsonl")), folder / "eo.test.jsonl")
    path = folder / "project.toml"
    path.write_text(path.read_text().replace("[target]", "[[target]]") + SECOND)


def answers(model, folder, language):
    texts = [turn.text for turn in read_turns(folder / f"{language}.test.jsonl")]
    found = api.load(model).tag_many([Utterance(text, language) for text in texts], confidence=True)
    return [answer | {"languages": None} for answer in found]


@pytest.fixture(scope="module")
def joined_later(_hotel, tmp_path_factory):
    folder = shutil.copytree(_hotel, tmp_path_factory.mktemp("both") / "project")
    add_second(folder)
    return folder, api.run(folder)


@pytest.fixture
def both(joined_later, tmp_path):
    """The hotel project, which had run before it gained its second target."""
    return shutil.copytree(joined_later[0], tmp_path / "both")


def test_a_new_target_retrains_nothing_of_the_first(joined_later, ported):
    folder, outcome = joined_later
    first, second = outcome.languages.values()
    assert (first.is_new, second.is_new, second.is_current) == (False, True, True)
    assert {"source.train", "value methods"}.isdisjoint(second.made)
    assert list(api.load(folder).models) == list(api.load(folder / "out").models) == ["it", "eo"]
    assert answers(folder, folder, "it") == answers(ported, folder, "it")


@pytest.mark.slow
def test_each_language_of_one_graph_has_the_answers_of_its_own_project(
    project, joined_later, ported
):
    add_second(project)
    told = []
    outcomes = api.run(project, progress=told.append).languages
    assert sum(line.endswith("source.train") for line in told) == 1
    assert outcomes["it"].run.id == outcomes["eo"].run.id
    assert answers(project, project, "it") == answers(ported, project, "it")
    assert answers(project, project, "eo") == answers(joined_later[0], project, "eo")
    report = (project / outcomes["it"].path("report.html")).read_text()
    assert report.index("All languages") < report.index("Esperanto") < report.index('id="headline"')


@pytest.mark.parametrize("found_by", ["the launcher", "the graph"])
def test_one_languages_bad_file_does_not_stop_the_other(both, monkeypatch, found_by):
    if found_by == "the graph":
        monkeypatch.setattr(validation, "SMALL_BYTES", -1)
    (both / "eo" / "2.jsonl").write_text('{"id": "x", "text": "jes"}\n')
    (both / "sections" / "2.jsonl").rename(both / "sections" / "3.jsonl")
    with pytest.raises(LanguagesError, match=r"^eo: eo/2.jsonl:1: unknown id") as caught:
        api.run(both)
    (italian,) = caught.value.outcomes.values()
    assert (italian.is_new, italian.is_current) == (True, True)
    assert list(api.load(both).models) == ["it", "eo"]


@pytest.mark.slow
def test_each_language_is_gated_rolled_back_and_pruned_alone(both):
    before = {language: answers(both, both, language) for language in ("it", "eo")}
    turns = read_turns(both / "eo" / "1.jsonl")
    wrong = [replace(t, concepts=tuple(replace(c, name="city") for c in t.concepts)) for t in turns]
    write_turns(wrong, both / "eo" / "2.jsonl")
    italian, esperanto = api.run(both).languages.values()
    assert (italian.is_new, italian.is_current, esperanto.is_held) == (False, True, True)
    with pytest.raises(UserError, match="give --language"):
        api.accept(both)
    api.accept(both, language="eo")
    assert answers(both, both, "eo") != before["eo"]
    api.rollback(both / "out", language="eo")
    assert api.prune(both, keep=0, language="eo")["removed_runs"] == [esperanto.run.id]
    assert [(row["language"], row["state"]) for row in api.runs(both)] == [
        ("it", "current"),
        ("eo", "current"),
    ]
    assert {language: answers(both, both, language) for language in before} == before


def test_each_language_has_its_own_turns_out(both, tmp_path):
    assert api.select(both, 50, tmp_path / "it.csv", language="it")["still_out"] == 0
    assert api.select(both, 50, tmp_path / "eo.csv", language="EO")["still_out"] == 0
    assert api.select(both, 50, tmp_path / "eo2.csv", language="eo")["still_out"] > 0
    with pytest.raises(UserError, match="choose from it, eo"):
        api.select(both, 50, tmp_path / "de.csv", language="de")


def test_an_export_has_every_language_or_the_one_named(both, tmp_path):
    api.export(both, tmp_path / "all.zip")
    api.export(both, tmp_path / "eo", language="eo")
    api.export(both, tmp_path / "eo.jsonl", language="eo")
    assert list(api.load(tmp_path / "all.zip").models) == ["it", "eo"]
    assert list(api.load(tmp_path / "eo").models) == ["eo"]
    assert {turn.language for turn in read_turns(tmp_path / "eo.jsonl")} == {"eo"}
    assert "nutto" in api.translate(tmp_path / "all.zip", ["deux nuits"], language="eo")[0]


def test_the_commands_open_with_all_languages(both, sluport):
    (both / "eo" / "2.jsonl").write_text("{oops\n")
    done = sluport("run", both, status=2)
    rows = [line.split()[:2] for line in done.stdout.splitlines()[:3]]
    assert rows == [["language", "run"], ["it", "current"], ["eo", "stopped"]]
    assert done.stderr.startswith("sluport: eo: eo/2.jsonl:1: ")
    checked = json.loads(sluport("check", both, "--json", status=2).stdout)
    assert [len(one["errors"]) for one in checked["targets"].values()] == [0, 1]
    assert json.loads(sluport("run", both, "--json", "--language", "it").stdout)["current"]


def test_two_targets_share_only_a_file_with_a_column_for_each(both):
    path = both / "project.toml"
    path.write_text(path.read_text().replace('"eo/*"', '["eo/*", "sections/*.csv"]'))
    (both / "sections" / "3.csv").write_text("id,Italian,Esperanto\ntrain-150,ciao,saluton\n")
    assert api.check(both)["errors"] == []
    (both / "sections" / "3.csv").write_text("id,target\ntrain-150,ciao\n")
    assert "also a section of the target 'eo'" in api.check(both)["errors"][0]


def test_a_language_may_be_a_target_once(both):
    path = both / "project.toml"
    path.write_text(path.read_text() + SECOND)
    with pytest.raises(UserError, match="two targets have the language 'eo'"):
        api.status(both)


def test_init_takes_several_targets(project, tmp_path, sluport):
    options = ["--train", project / "fr.train.jsonl", "--target", "it", "--target", "pt-br"]
    assert "--language it" in sluport("init", tmp_path / "new", *options).stderr
    api.select(tmp_path / "new", 30, tmp_path / "new/sections/pt-BR/1.csv", language="pt")
    sent = {name: one["sent_out"] for name, one in api.check(tmp_path / "new")["targets"].items()}
    assert sent["it"] == 0 < sent["pt-BR"]


def test_a_pattern_leaves_a_subfolder_to_the_target_that_names_it(both):
    (both / "eo").rename(both / "sections" / "eo")
    path = both / "project.toml"
    path.write_text(path.read_text().replace('"eo/*"', '"sections/eo/*"'))
    targets = api.check(both)["targets"]
    assert [one["counts"]["sections"]["turns"] for one in targets.values()] == [120, 60]


def test_one_languages_file_is_not_taken_for_anothers(both):
    api.select(both, 100, path := both / "week.jsonl", language="eo")
    with pytest.raises(UserError, match="give --force"):
        api.select(both, 100, path, language="it")
    (both / "sections" / "9.jsonl").write_text(path.read_text().replace('"done": ""', '"done": 1'))
    assert "sections/9.jsonl: these turns were sent out for 'eo'" in api.check(both)["errors"][0]


def test_an_old_record_with_no_run_is_the_first_targets(old_project, tmp_path):
    shutil.rmtree(old_project / "out" / "runs")
    (old_project / "out" / "current.json").unlink()
    path = old_project / "project.toml"
    second = '[[target]]\nlanguage = "de"\nsections = "de/*"'
    path.write_text(path.read_text().replace("[target]", "[[target]]") + f"\n{second}")
    german, italian = (
        api.select(old_project, 30, tmp_path / f"{n}.csv", language=n) for n in ("de", "it")
    )
    assert german["still_out"] == 0 < italian["still_out"]
