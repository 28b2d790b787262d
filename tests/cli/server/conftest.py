import subprocess
import sys
from contextlib import contextmanager

import pytest


class Url(str):
    def __new__(cls, url, server):
        self = super().__new__(cls, url)
        self.server = server
        return self


@contextmanager
def _serving(*arguments):
    main = "from sluport.cli.main import main; main()"
    command = [sys.executable, "-c", main, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            assert " on http://127.0.0.1:" in said
            yield Url(said.split()[-1], server)
        finally:
            server.terminate()
        log = server.stderr.read()
        assert "Traceback" not in log
        assert "Warning" not in log


@pytest.fixture
def serving():
    """Runs `sluport serve` on a free port, and gives its URL."""
    return _serving


@pytest.fixture(scope="session")
def url(bilingual):
    with _serving(bilingual, "--allow-host", "nlu.test") as url:
        yield url
