"""`sluport serve` under wrk, on loopback, at 8 connections: alone, bilingual, across swaps, and
with two workers.

The requests are MASSIVE's test turns, in turn. wrk shares the machine with the service.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from corpora import massive
from languages import LOCALES, model
from tables import markdown

from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns

SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@contextmanager
def serving(models: list[Path], workers: int) -> Iterator[str]:
    command = [Path(sys.executable).with_name("sluport"), "serve", *models, "--port", "0"]
    command += ["--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            if "http://" not in said:
                raise SystemExit(said)
            yield said.split()[-1]
        finally:
            server.terminate()


def version(url: str) -> str:
    with build_opener(ProxyHandler({})).open(f"{url}/health", timeout=30) as response:
        return json.load(response)["version"]


def load(url: str, folder: Path, seconds: int, swap: tuple[Path, Path] | None) -> dict[str, Any]:
    """`swap` is a model, and the path at which it is published again and again meanwhile."""
    options = ["-t1", "-c8", f"-d{seconds}s", "-s", folder / "wrk.lua"]
    command = ["wrk", *options, f"{url}/parse", "--", folder / "bodies"]
    versions = [version(url)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        while swap and wrk.poll() is None:
            api.export(*swap)
            while version(url) == versions[-1] and wrk.poll() is None:
                time.sleep(0.25)
            versions.append(version(url))
        count, micros, median, p99, errors = map(float, wrk.communicate()[0].split()[-5:])
    return {
        "requests_a_second": round(1e6 * count / micros),
        "median_ms": median / 1000,
        "p99_ms": p99 / 1000,
        "errors": int(errors),
        "swaps": len(set(versions)) - 1,
    }


def measure(models: Path | None = None, seconds: int = 10) -> list[dict[str, Any]]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "wrk.lua").write_text(SCRIPT)
        italian, french = (model(code, models or folder) for code in ("it", "fr"))
        api.export(italian, live := folder / "live")
        for languages, swap, workers in (
            (["it"], None, 1),
            (["it"], None, 2),
            (["it", "fr"], None, 1),
            (["it"], (italian, live), 1),
        ):
            tests = (read_turns(massive(LOCALES[code], "test")) for code in languages)
            turns = (turn for parallel in zip(*tests, strict=True) for turn in parallel)
            bodies = (json.dumps({"text": turn.text}) + "\n" for turn in turns)
            (folder / "bodies").write_text("".join(bodies))
            with serving([live, french][: len(languages)], workers) as url:
                figures = load(url, folder, seconds, swap)
            rows.append({"languages": " ".join(languages), "workers": workers, **figures})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="a folder in which to keep the models")
    parser.add_argument("--seconds", type=int, default=10, help="of each run")
    print(markdown(measure(**vars(parser.parse_args()))))
