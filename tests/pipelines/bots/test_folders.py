import shutil

import pytest

from sluport.pipelines import api
from sluport.pipelines.project.inputs import find_inputs
from sluport.pipelines.project.validation import CheckedCorpus
from sluport.schemas.errors import UserError
from sluport.schemas.project import read_project


def test_an_earlier_copy_is_brought_up_to_date_but_its_edits_are_safe(rasa, tmp_path):
    out = tmp_path / "copy"
    (rasa / "actions/actions.py").chmod(0o755)
    api.convert(rasa, out)
    assert (out / "actions/actions.py").stat().st_mode & 0o111
    (rasa / "data/stories.yml").unlink()
    (out / "notes.txt").write_text("mine")
    api.convert(rasa, out)
    assert not (out / "data/stories.yml").exists()
    assert (out / "notes.txt").exists()
    (out / "domain.yml").write_text("translated by hand")
    with pytest.raises(
        UserError, match=r"domain\.yml: the file exists, and is not as sluport wrote"
    ):
        api.convert(rasa, out)
    api.convert(rasa, out, force=True)
    assert (out / "domain.yml").read_bytes() == (rasa / "domain.yml").read_bytes()


@pytest.mark.parametrize("place", ["", "..", "data/de", "data/talk/nlu.yml", "domain.yml"])
def test_not_even_force_writes_over_the_source(rasa, place):
    with pytest.raises(UserError, match=r"replace the input|train the source on it"):
        api.convert(rasa, rasa / place, force=True)


def test_a_folder_of_other_things_is_refused(rasa, folder):
    with pytest.raises(UserError, match="not empty"):
        api.convert(rasa, folder("other", {"letter.txt": "dear"}))


def test_a_copy_inside_the_bot_and_a_link_back_up_are_not_copied(rasa):
    (rasa / "actions/again").symlink_to(rasa)
    for _ in range(2):
        api.convert(rasa, rasa / "copy")
    assert len(list((rasa / "copy").rglob("config.yml"))) == 1


def test_an_object_store_serves_as_a_disk_does(rasa, tmp_path):
    api.convert(rasa, f"memory://{tmp_path}/bot")
    api.convert(f"memory://{tmp_path}/bot", tmp_path / "back")
    assert (tmp_path / "back/config.yml").read_bytes() == (rasa / "config.yml").read_bytes()
    api.convert(f"memory://{tmp_path}/bot/data/talk/nlu.yml", tmp_path / "one.jsonl")
    assert len((tmp_path / "one.jsonl").read_text().splitlines()) == 3


@pytest.mark.parametrize(("place", "train"), [("de", "../bot"), ("bot", "."), ("bot/de", "../")])
def test_moving_a_bot_with_its_project_changes_no_input_and_no_id(
    rasa, tmp_path, tmp_path_factory, place, train
):
    (rasa / "data/again.yml").write_text("nlu:\n- intent: hi\n  examples: |\n    - hi\n    - Hi!\n")
    (tmp_path / place).mkdir(exist_ok=True)
    (tmp_path / place / "project.toml").write_text(
        f'[source]\nlanguage = "en"\ntrain = "{train}"\n[target]\nlanguage = "de"\nsections = "s/*"'
    )
    moved = shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved"), dirs_exist_ok=True)
    here, there = (find_inputs(read_project(top / place)) for top in (tmp_path, moved))
    assert here.fingerprint == there.fingerprint
    ids = [turn.id for turn in CheckedCorpus(here.corpora["source.train"])]
    assert ids[1] == f"{ids[0]}@{train.rstrip('/')}/data/again.yml:5"
