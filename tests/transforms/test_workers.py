"""Workers that repeat their work, differ from the launcher, or cannot see its files."""

import shutil
from importlib import import_module
from pathlib import Path

import pytest

from sluport.pipelines import api
from sluport.pipelines.runners.launching import run_graph
from sluport.schemas.errors import RunError, UserError
from sluport.transforms.flow import Begin, Distribute


@pytest.mark.slow
def test_retried_bundles_write_nothing_twice(project, ported):
    def written(outcome):
        shards = {path.name: path.read_bytes() for path in Path(outcome.corpus).iterdir()}
        return shards, outcome.results

    repeated = api.run(project, ["--direct_runner_bundle_repeat=1", "--direct_num_workers=1"])
    assert written(repeated) == written(api.run(ported))
    assert len(api.runs(project)) == 1
    assert not list(project.rglob("*.partial"))


def test_a_worker_of_another_version_fails_at_once(project, tmp_path, monkeypatch):
    for layer in ("schemas", "engines", "transforms", "pipelines"):
        source = import_module(f"sluport.{layer}").__path__[0]
        shutil.copytree(source, tmp_path / "other/sluport" / layer)
    # So different that none of the graph's functions could be found there.
    for module in (tmp_path / "other/sluport/transforms").glob("*.py"):
        module.write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "other"))
    message = r"^a worker has sluport \S+, and the launcher sluport \S+; install the same .*image$"
    with pytest.raises(UserError, match=message):
        api.run(project, ["--direct_num_workers=2"])
    assert not (project / "out/stages").exists()


def test_a_worker_that_cannot_see_a_path_says_so(tmp_path):
    with pytest.raises(UserError, match=r"^\S+unseen: a worker cannot see this path; .*mount$"):
        run_graph(lambda pipeline: pipeline | Begin([str(tmp_path), f"{tmp_path}/unseen"]), [], 1)


def test_items_of_any_kind_are_dealt_out_once(outputs):
    items = [1, "two", None, (3, [4]), 1]
    found = outputs(lambda start: start | Distribute(items))
    assert sorted(map(repr, found)) == sorted(map(repr, items))


def test_a_job_server_that_is_not_there(tmp_path):
    flags = ["--runner=PortableRunner", f"--job_endpoint=unix:{tmp_path}/none"]
    flags += ["--job_server_timeout=1", "--environment_type=EXTERNAL", "--environment_config=x"]
    with pytest.raises(RunError, match="no job server answers at"):
        run_graph(lambda pipeline: pipeline | Begin(), flags, 1)


def test_an_unknown_runner_is_the_users_mistake():
    with pytest.raises(UserError, match="Unexpected pipeline runner: FlunkRunner"):
        run_graph(lambda pipeline: None, ["--runner=FlunkRunner"], 1)
