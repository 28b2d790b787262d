"""Each stored file is spoilt in each way. Commands tell it plainly, and their cures work."""

import re
import signal
import subprocess
import sys
import zipfile

import pytest

from sluport.pipelines import api
from sluport.pipelines.runners import launching
from sluport.pipelines.stages import publishing
from sluport.schemas.errors import UserError
from sluport.schemas.storage.model_files import find_models
from sluport.schemas.storage.store import Store, read_record, write_record

HARMS = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda c: c[: len(c) // 3] + bytes(len(c) // 3) + c[len(c) // 3 * 2 :],
    "of another shape": lambda content: b'{"format":1}',
    "a list": lambda content: b"[1]",
    "deleted": None,
}
TEXT = "due notti a Roma"


def spoil(path, harm):
    if HARMS[harm]:
        path.write_bytes(HARMS[harm](path.read_bytes()))
    else:
        path.unlink()


def stored(project, role, name):
    store = Store(str(project / "out"))
    return project / "out" / store.stage_of(store.current(), role).relative / name


def complaints(project, tmp_path):
    """Tries each command that reads the output. Any error but `UserError` fails the test."""
    commands = [
        api.status,
        api.runs,
        lambda p: api.compare(p, "current", "latest"),
        lambda p: api.load(p).tag(TEXT),
        lambda p: api.export(p, tmp_path / "copy"),
        lambda p: api.export(p, tmp_path / "it.jsonl"),
        api.accept,
        api.prune,
    ]
    told = []
    for command in commands:
        try:
            command(project)
        except UserError as error:
            told.append(str(error))
    return told


@pytest.mark.parametrize(
    "harm", [h if h == "cut short" else pytest.param(h, marks=pytest.mark.slow) for h in HARMS]
)
@pytest.mark.parametrize(
    "name",
    [
        "current.json",
        *(f"runs/*/{n}" for n in ("run.json", "plan.json", "metrics.json", "rejects.csv")),
    ],
)
def test_run_mends_a_damaged_record(ported, tmp_path, monkeypatch, name, harm):
    # No stage is to be made, so the graph would only publish.
    monkeypatch.setattr(launching, "launch", lambda job, plans, *_: publishing.publish(plans, {}))
    before = api.run(ported).results
    spoil(next((ported / "out").glob(name)), harm)
    assert all(re.search("`sluport runs?`", told) for told in complaints(ported, tmp_path))
    outcome = api.run(ported)
    assert (outcome.is_current, outcome.made, outcome.results) == (True, (), before)
    assert not complaints(ported, tmp_path)


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("tagger", "weights.npz"),
        ("values", "_stage.json"),
        ("ported corpus", "manual.parquet"),
        ("scores", "segments.json"),
    ],
)
def test_a_damaged_stage_is_told_and_due(ported, tmp_path, role, name, harm):
    spoil(path := stored(ported, role, name), harm)
    told = complaints(ported, tmp_path)
    assert {one.partition(": ")[0] for one in told} == {str(path)}
    assert all(one.endswith("`sluport run` makes it again") for one in told)
    assert [stale["stage"] for stale in api.status(ported)["stale"]] == [role]
    assert (tmp_path / "copy").exists() == (role not in ("tagger", "values"))


def test_run_redoes_stages_that_kept_their_size(ported, tmp_path):
    before = api.load(ported).tag(TEXT)
    spoil(stored(ported, "manual tagger", "weights.npz"), "zeroed")
    spoil(stored(ported, "values", "values.json"), "zeroed")
    spoil(stored(ported, "source.train", "part-00000.parquet"), "zeroed")
    (stored(ported, "ported corpus", "desktop.ini")).write_text("[.ShellClassInfo]")
    assert set(api.run(ported).made) == {"manual tagger", "values", "source.train"}
    assert not complaints(ported, tmp_path)
    assert api.load(tmp_path / "copy").tag(TEXT) == before


def test_a_damaged_model_of_an_old_release_is_not_exported(old_project):
    spoil(stored(old_project, "tagger", "weights.npz"), "zeroed")
    with pytest.raises(UserError, match=r"weights\.npz: the file is damaged"):
        api.export(old_project, old_project / "new.zip")
    assert not (old_project / "new.zip").exists()
    api.rollback(old_project)
    api.export(old_project, old_project / "new.zip")


def test_a_lost_pointer_is_put_back_to_the_users_choice(old_project):
    chosen = api.rollback(old_project)
    api.prune(old_project, keep=0)
    spoil(old_project / "out" / "current.json", "emptied")
    assert api.run(old_project).run.id == api.status(old_project)["current"] == chosen


@pytest.mark.parametrize("harm", list(HARMS)[:-1])
@pytest.mark.parametrize("name", ["m.zip", "m/model.json", "m/*/0-values/values.json"])
def test_a_damaged_export_is_told_and_replaced(ported, tmp_path, name, harm):
    api.export(ported, model := tmp_path / name.partition("/")[0])
    spoil(next(tmp_path.glob(name)), harm)
    with pytest.raises(UserError, match=f"^{model}.*damaged.*--force"):
        api.load(model)
    api.export(ported, model, force=True)
    assert api.load(model).tag(TEXT)["concepts"]


def test_any_byte_of_a_zips_directory_may_be_wrong(old_project):
    path = old_project / "model.zip"
    content, failures = path.read_bytes(), 0
    with zipfile.ZipFile(path) as archive:
        start = archive.start_dir
    for at in (*range(start, start + 56), *range(len(content) - 22, len(content))):
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :])
        try:
            find_models(path)
        except UserError:
            failures += 1
    assert failures > 20


def test_each_record_has_a_version_of_its_own(tmp_path):
    write_record(path := str(tmp_path / "record.json"), {"a": 1}, version=3)
    assert read_record(path, version=3) == {"a": 1}
    with pytest.raises(UserError, match=r"format 3, .* up to 1; upgrade"):
        read_record(path)


@pytest.mark.parametrize("command", [["serve", "--port=0"], ["tag"]])
def test_sigterm_leaves_no_unpacked_model(ported, tmp_path, monkeypatch, command):
    api.export(ported, tmp_path / "model.zip")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    main = [sys.executable, "-c", "from sluport.cli.main import main; main()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*main, *command, tmp_path / "model.zip"], bufsize=0, **pipes) as process:
        process.stdin.write(b"ciao\n")
        assert re.search(b"serving|ciao", process.stdout.readline())
        assert list(scratch.iterdir())
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert not list(scratch.iterdir())
