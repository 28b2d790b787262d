import csv
import json

import pytest

from sluport.pipelines import api
from sluport.pipelines.project import glossaries, validation
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.project import read_project

CROSSING = {
    "id": "x",
    "text": "a b c",
    "concepts": [{"name": "p", "start": 0, "end": 3}, {"name": "q", "start": 2, "end": 5}],
}


def edit(path, change):
    path.write_text("".join(f"{line}\n" for line in change(path.read_text().splitlines())))


def untagged(lines):
    return [json.dumps(json.loads(line) | {"concepts": [], "intent": None}) for line in lines]


MISTAKES = [
    ("fr.train.jsonl", lambda lines: [*lines, *["{oops"] * 5], r"fr\.train\.jsonl:201: .*5 of 205"),
    (
        "fr.train.jsonl",
        lambda lines: [*lines, *lines[:5]],
        r"jsonl:201: duplicate id .* on line 1;",
    ),
    ("fr.train.jsonl", untagged, "no intents and no concepts"),
    ("fr.train.jsonl", lambda lines: [], "no turns|empty"),
    ("it.test.jsonl", lambda lines: [json.dumps(CROSSING), *lines[:9]], r"jsonl:1: .*cross"),
    ("sections/2.jsonl", lambda lines: [*lines, '{"id": "x", "text": "sì"}'], r":61: unknown id"),
]


@pytest.mark.parametrize(("name", "change", "message"), MISTAKES)
def test_bad_input_stops_the_run_before_any_work(project, name, change, message):
    edit(project / name, change)
    with pytest.raises(UserError, match=message):
        api.run(project)
    assert not (project / "out").exists()
    assert api.check(project)["errors"]


@pytest.mark.parametrize(("name", "change", "message"), MISTAKES)
def test_the_graph_finds_the_same_in_a_large_corpus(project, monkeypatch, name, change, message):
    monkeypatch.setattr(validation, "SMALL_BYTES", -1)
    edit(project / name, change)
    with pytest.raises(UserError, match=message):
        api.run(project)
    assert not list((project / "out").glob("stages/translator-*"))


def test_a_workers_complaint_is_told_in_one_line(project, sluport):
    edit(project / "project.toml", lambda lines: [*lines, "[frames]", 'ignore = ["citty"]'])
    done = sluport("run", project, "--direct_num_workers=2", status=2)
    assert done.stderr.splitlines()[-1].endswith("did you mean 'city'?")


@pytest.mark.slow
def test_a_few_bad_rows_are_set_aside_and_shown(project, sluport):
    edit(project / "fr.train.jsonl", lambda lines: [*lines[:3], "{oops", *lines[3:]])
    assert "1 row was rejected:\n  fr.train.jsonl:4: " in sluport("run", project).stdout
    with open(api.run(project).path("rejects.csv"), encoding="utf-8-sig") as file:
        assert [(row["path"], row["line"]) for row in csv.DictReader(file)][:1] == [
            ("fr.train.jsonl", "4")
        ]


def test_no_sections_says_how_to_get_some(project):
    for section in (project / "sections").iterdir():
        section.unlink()
    with pytest.raises(UserError, match=r"no sections.*sluport select"):
        api.run(project)


def test_a_test_set_cannot_be_a_section(project):
    edit(project / "project.toml", lambda lines: [x.replace("sections/*", "it.*") for x in lines])
    with pytest.raises(UserError, match="also training data"):
        api.run(project)


def test_a_test_set_is_known_under_another_spelling(project):
    path = project / "project.toml"
    path.write_text(path.read_text().replace("fr.test.jsonl", "sections/../fr.train.jsonl"))
    with pytest.raises(UserError, match="also training data"):
        api.run(project)


def test_too_few_translations_are_told_before_any_work(project):
    (project / "sections" / "2.jsonl").unlink()
    edit(project / "sections" / "1.jsonl", lambda lines: lines[:19])
    assert "19 of the 20" in api.check(project)["warnings"][-1]
    with pytest.raises(UserError, match="19 of the 20"):
        api.run(project)
    assert not (project / "out").exists()


def test_a_tiny_glossary_alone_is_told_by_check_and_parsed_once(project, monkeypatch):
    path = project / "project.toml"
    path.write_text(path.read_text().replace('sections = "sections/*"', 'glossary = "terms.csv"'))
    unused = "".join(f"girafe{n},giraffa\n" for n in range(30))
    (project / "terms.csv").write_text(f"source,target\nchambre,camera\n{unused}")
    reads, read = [], glossaries.read_glossary
    monkeypatch.setattr(glossaries, "read_glossary", lambda *a: reads.append(a) or read(*a))
    told = api.check(project)["warnings"][-1]
    assert "has 2 of the 20 translations" in told
    with pytest.raises(UserError) as raised:
        api.run(project)
    assert (str(raised.value), len(reads)) == (told, 1)

    said = {word for turn in read_turns(project / "fr.train.jsonl") for word in turn.text.split()}
    terms = "".join(f"{word},cosa\n" for word in sorted(said) if word.isalpha())
    (project / "terms.csv").write_text(f"source,target\n{terms}")
    assert not any("a run needs" in line for line in api.check(project)["warnings"])


def test_files_of_one_name_without_ids_may_say_the_same(project):
    for folder in ("a", "b"):
        (project / folder).mkdir()
        (project / folder / "train.txt").write_text('à <tag c="city">Rome</tag>\n' * 2)
    path = project / "project.toml"
    path.write_text(path.read_text().replace("fr.train.jsonl", "*/train.txt"))
    assert api.check(project)["counts"]["source"]["turns"] == 4


def test_test_sets_that_share_no_id_say_why_there_is_no_bleu(ported):
    edit(ported / "fr.test.jsonl", lambda lines: [x.replace('"test-', '"fr-') for x in lines])
    results = api.run(ported).results
    assert results.translation.bleu is None
    assert any("there is no BLEU" in note for note in results.notes)


def test_a_misspelt_option_is_refused(project):
    with pytest.raises(UserError, match="--acept"):
        api.run(project, ["--acept"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sections =", "section =", "did you mean 'sections'"),
        ("sections =", "[output]\nsections =", r"no key 'sections'; move it under \[target\]"),
        ("[target]", "[Target]", "did you mean 'target'"),
        ('language = "it"', "", r"`target\.language` is missing"),
        ('"it"', '"Italian"', "not a language code"),
        ('"it"', "it", "not valid TOML.*line 8"),
        ("fr.train", "fr.trian", "matches no file"),
    ],
)
def test_mistakes_in_the_project_file(project, old, new, message):
    edit(project / "project.toml", lambda lines: [line.replace(old, new) for line in lines])
    with pytest.raises(UserError, match=message):
        api.status(project)


def test_a_project_file_as_notepad_saves_it(project):
    clean, path = read_project(project), project / "project.toml"
    typed = path.read_text().replace('"it"', '"IT"').replace("sections/", "sections\\\\")
    path.write_text(typed, encoding="utf-8-sig", newline="\r\n")
    assert read_project(path) == clean
