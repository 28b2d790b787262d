import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

HOTEL_PROJECT = """
[source]
language = "fr"
train = "fr.train.jsonl"
test = "fr.test.jsonl"

[target]
language = "it"
sections = "sections/*"
test = "it.test.jsonl"
"""


def pytest_configure():
    # The workers inherit it. NumPy's idle threads would spin on the other workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Else each of the many commands that the tests start compiles the source anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora that docs/benchmarks.md describes."""
    if not os.environ.get("SLUPORT_DATA"):
        pytest.skip("SLUPORT_DATA does not name the folder of public corpora")
    return Path(os.environ["SLUPORT_DATA"])


@pytest.fixture(scope="session")
def _hotel(tmp_path_factory):
    from sluport.pipelines import api
    from sluport.pipelines.demo.project import write_demo

    folder = tmp_path_factory.mktemp("hotel")
    write_demo(folder)
    train = folder / "fr.train.jsonl"
    train.write_bytes(b"".join(train.read_bytes().splitlines(keepends=True)[:200]))
    (folder / "project.toml").write_text(HOTEL_PROJECT)
    api.run(folder)
    return folder


@pytest.fixture
def ported(_hotel, tmp_path):
    """A copy of a small hotel project, after its first run."""
    return Path(shutil.copytree(_hotel, tmp_path / "ported [copy]"))


@pytest.fixture
def project(_hotel, tmp_path):
    """The same project, never run."""
    return Path(shutil.copytree(_hotel, tmp_path / "project", ignore=shutil.ignore_patterns("out")))


@pytest.fixture(scope="session")
def executable():
    """The installed command. The README runs pytest with no environment activated."""
    return Path(sys.executable).with_name("sluport")


@pytest.fixture(scope="session")
def sluport():
    """Runs the command, and checks its exit status and that it shows no traceback."""

    def run(*arguments, given="", status=0, python=()):
        main = "from sluport.cli.main import main; main()"
        command = [sys.executable, *python, "-c", main, *map(str, arguments)]
        done = subprocess.run(
            command, input=given, capture_output=True, encoding="utf-8", timeout=300, check=False
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def bilingual(tmp_path_factory):
    """The demo after its run, with French and Italian. Tests copy it before they change it."""
    from sluport.pipelines import api

    folder = tmp_path_factory.mktemp("bilingual")
    api.demo(folder)
    return folder


@pytest.fixture(params=["66142a7", "15123d8"])
def old_project(request, tmp_path):
    """A project as that commit stored it; releases/README.md says what it holds."""
    with tarfile.open(Path(__file__).parent / "releases" / "projects.tar.xz") as archive:
        members = [m for m in archive if m.name.startswith(request.param)]
        # Debian 12's Python has no filters yet.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path, members)
    return tmp_path / request.param
