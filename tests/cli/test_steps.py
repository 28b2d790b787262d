import json
import shutil

import pytest

from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.inline import parse_inline


def test_tag_answers_each_line_with_offsets_into_it(ported, sluport):
    lines = ["  due notti a Roma", "", "a < b & 👍\u2028c"]
    done = sluport("tag", ported / "out", given="\r\n".join(lines), python=["-X", "importtime"])
    answers = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert [answer["text"] for answer in answers] == lines
    assert list(answers[0]) == ["text", "language", "intent", "out_of_scope", "concepts"]
    nights = {"name": "nights", "start": 2, "end": 11, "text": "due notti", "value": "2"}
    assert answers[0]["concepts"][0] == nights
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("apache_beam", "numba", "pyarrow"))


def test_scoring_what_tag_printed_gives_the_runs_own_cer(ported, sluport, tmp_path):
    test, tagged = ported / "it.test.jsonl", tmp_path / "tagged.jsonl"
    texts = "\n".join(turn.text for turn in read_turns(test))
    tagged.write_text(sluport("tag", ported / "out", given=texts).stdout)
    scores = json.loads(sluport("score", test, tagged, "--json", "--trn", tmp_path / "trn").stdout)
    own = api.run(ported).results.conditions["manual+automatic"].scores
    assert (scores["cer"], scores["f1"]) == (own.cer, own.f1)
    assert len(list((tmp_path / "trn").iterdir())) >= 2


def test_translate_passes_tags_through_and_places_a_mistake(ported, sluport):
    given = 'pour <tag c="nights">deux nuits</tag>\n\n<tag c="a">oups\n'
    done = sluport("translate", "--model", ported / "out", given=given, status=2)
    translation, empty = done.stdout.splitlines()
    text, (concept,) = parse_inline(translation)
    assert (concept.name, text[concept.start : concept.end], empty) == ("nights", "due notti", "")
    assert done.stderr.startswith("sluport: standard input:3: ")


@pytest.mark.parametrize("name", ["model", "model.zip"])
def test_an_exported_model_stands_alone(ported, tmp_path, name):
    expected = api.load(ported / "out").tag("tre notti a Milano")
    for _ in range(2):
        api.export(ported, tmp_path / name)
    ported.rename(tmp_path / "gone")
    assert api.load(tmp_path / name).tag("tre notti a Milano") == expected
    assert "notti" in api.translate(tmp_path / name, ["pour deux nuits"])[0]


def test_export_keeps_clear_of_other_files(ported):
    with pytest.raises(UserError, match="something other than a model"):
        api.export(ported, ported / "sections")
    backup = shutil.make_archive(ported / "backup", "zip", ported / "sections")
    with pytest.raises(UserError, match="something other than a model"):
        api.export(ported, backup)
    with pytest.raises(UserError, match="inside what it copies"):
        api.export(ported / "sections" / "..", ported / "out" / "model")
    for _ in range(2):
        api.export(ported, ported / "model.zip")


@pytest.mark.parametrize("named", ["project.toml", "out"])
@pytest.mark.parametrize("name", ["it.test.jsonl", "out/../sections/1.jsonl"])
def test_export_never_replaces_an_input(ported, named, name):
    before = (ported / name).read_bytes()
    with pytest.raises(UserError, match="replace an input"):
        api.export(ported / named, ported / name)
    assert (ported / name).read_bytes() == before


def test_an_output_far_from_its_project_knows_its_inputs(ported, tmp_path):
    output = shutil.move(ported / "out", tmp_path / "elsewhere")
    with pytest.raises(UserError, match="replace an input"):
        api.export(output, ported / "it.test.jsonl")
    for _ in range(2):
        api.export(output, ported / "it.jsonl")


@pytest.mark.parametrize("spelling", ["sections/../it.test.jsonl", "link/it.test.jsonl"])
def test_convert_never_replaces_its_input(project, spelling):
    (project / "link").symlink_to(project)
    with pytest.raises(UserError, match="replace the input"):
        api.convert(project / "it.test.jsonl", project / spelling, format="massive")


def test_an_interval_that_begins_at_zero_is_shown(project, sluport):
    test = project / "it.test.jsonl"
    assert "0.0 to 0.0" in sluport("score", test, test).stdout


def test_a_message_cannot_steer_the_terminal(sluport):
    assert "\x1b" not in sluport("status", "\x1b[2J.toml", status=2).stderr


def test_the_exported_corpus_converts_and_trains(ported, sluport, tmp_path):
    sluport("export", ported, tmp_path / "it.jsonl")
    turns = read_turns(tmp_path / "it.jsonl")
    assert {turn.origin for turn in turns} == {"manual", "machine"}
    assert "cannot hold" in sluport("convert", tmp_path / "it.jsonl", tmp_path / "it.conll").stderr
    assert [turn.text for turn in read_turns(tmp_path / "it.conll")] == [t.text for t in turns]
    sluport("train", tmp_path / "it.jsonl", "--output", tmp_path / "model")
    assert api.load(tmp_path / "model").tag("due notti a Roma")["concepts"][0]["value"] == "2"


def test_normalise_gives_a_line_for_each_line(sluport):
    options = ["--language", "it", "--kind", "date", "--reference-time", "2013-02-12T04:30"]
    assert sluport("normalise", *options, given="domani\nboh\n\n").stdout == "2013-02-13\n\n\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "missing.toml"],
        ["tag", "missing"],
        ["translate", "--model", "missing.ini"],
        ["convert", "missing.jsonl", "new.conll"],
        ["score", "missing.jsonl", "missing.jsonl"],
        ["export", "missing", "model.zip"],
        ["rollback", "missing"],
        ["runs", "missing"],
        ["prune", "missing"],
        ["normalise", "--language", "it", "--kind", "missing"],
    ],
)
def test_a_mistake_is_one_line_that_names_it(sluport, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    (line,) = sluport(*arguments, status=2).stderr.splitlines()
    assert "missing" in line
    assert not list(tmp_path.iterdir())


def test_the_project_commands_print_tables(ported, sluport):
    assert "sections/1.jsonl" in sluport("check", ported).stdout
    assert "Nothing has changed" in sluport("status", ported).stdout
    assert "current" in sluport("runs", ported).stdout
    assert "1.000" in sluport("compare", ported, "current", "latest").stdout
    assert "Removed 0 runs" in sluport("prune", ported).stdout
