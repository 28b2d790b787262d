"""`pytest -m flink`. The first time, it downloads Flink."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from sluport.pipelines import api
from sluport.pipelines.demo.project import write_demo

pytestmark = pytest.mark.flink


@pytest.fixture(autouse=True)
def activated(executable, monkeypatch):
    monkeypatch.setenv("PATH", str(executable.parent), prepend=os.pathsep)


@contextmanager
def run_local(deploy, project):
    """Gives the running script, and the ids of the cluster's processes; none may outlive it."""
    with subprocess.Popen(
        [deploy / "flink/run-local", project],
        stderr=subprocess.PIPE,
        text=True,
    ) as script:
        try:
            ids = re.findall(r"\S+ (\d+)[,)]", wait_for(script, "Flink is at"))
            assert len(ids) == 4
            yield script, ids
        finally:
            script.terminate()
    left = subprocess.run(
        ["ps", "-o", "stat=", "-g", ",".join(ids)], capture_output=True, text=True
    )
    assert all(state.startswith("Z") for state in left.stdout.split())


def wait_for(script, text):
    seen = ""
    for line in script.stderr:
        seen += line
        if text in line:
            return line
    pytest.fail(seen)


def test_the_demo_on_loopback_equals_the_local_run(deploy, tmp_path, made):
    local = write_demo(tmp_path / "local").parent
    on_flink = shutil.copytree(local, tmp_path / "on flink")
    with run_local(deploy, on_flink / "project.toml") as (script, ids):
        api.run(local)
        wait_for(script, "] translator")
        sockets = subprocess.check_output(["ss", "-Hltnp"], text=True).splitlines()
        ours = [line.split()[3] for line in sockets if any(f"pid={id}," in line for id in ids)]
        # Each TaskManager has six of Beam's services by now, beside its own.
        assert len(ours) > 12
        assert all(address.startswith("127.0.0.1:") for address in ours)
        rest = script.stderr.read()
        assert script.wait() == 0, rest
    assert made(on_flink) == made(local)
    # Large values went through it, and are gone.
    assert list((on_flink / "out/stages/shuffle").iterdir()) == []
    asked = ["due notti a Roma", "vorrei una camera doppia per venerdì"]
    assert api.load(on_flink).tag_many(asked) == api.load(local).tag_many(asked)


def test_flink_can_be_fetched_ahead_of_a_run(deploy):
    folder = subprocess.check_output([deploy / "flink/run-local", "--download"], text=True)
    assert list(Path(folder.strip()).glob("flink-dist*.jar"))


def test_an_interrupt_stops_the_cluster(deploy, project):
    with run_local(deploy, project) as (script, _):
        script.send_signal(signal.SIGINT)
        assert script.wait(timeout=30) == 130


def test_no_cluster_starts_for_a_mistake_or_for_nothing_new(deploy, ported):
    for project, status in ((ported, 0), (ported / "none.toml", 2)):
        command = [deploy / "flink/run-local", project]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status
        assert "run-local" not in done.stderr
