"""Kills reruns of the demo at random moments, and checks the model, the files and the resumption.

Give it a folder on a small file system of its own, and it also fills that disk under a run.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from job import SLUPORT

from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns

KILLS = 20
# What a full disk has left: enough for a rerun to begin, and too little for it to end.
SPARE_BYTES = 300_000


def answers(folder: Path) -> list[dict[str, Any]]:
    texts = [turn.text for turn in read_turns(folder / "it.test.jsonl")]
    return api.load(folder / "out").tag_many(texts, confidence=True)


def own_files(folder: Path) -> dict[Path, tuple[bytes, int]]:
    paths = (p for p in folder.rglob("*") if p.is_file() and folder / "out" not in p.parents)
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def start(folder: Path, workers: int) -> subprocess.Popen[str]:
    command = [SLUPORT, "run", str(folder), "--accept", f"--direct_num_workers={workers}"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def fill_disk(filler: Path) -> None:
    with suppress(OSError), filler.open("wb") as file:
        file.write(bytes(shutil.disk_usage(filler.parent).free - SPARE_BYTES))


def measure(small_disk: Path | None = None, kills: int = KILLS) -> list[dict[str, Any]]:
    if small_disk and shutil.disk_usage(small_disk).total > 2**30:
        raise SystemExit(f"{small_disk} is on a disk of over 1 GiB, which should not be filled")
    chance, rows = random.Random(0), []
    with tempfile.TemporaryDirectory() as name:
        base, finished = Path(name, "base"), Path(name, "finished")
        api.demo(base)
        old = answers(base)
        (base / "sections" / "2.jsonl").unlink()
        shutil.copytree(base, finished)
        began = time.perf_counter()
        start(finished, 2).communicate()
        duration, new = time.perf_counter() - began, answers(finished)

        for trial in range(kills + bool(small_disk)):
            place = small_disk if small_disk and trial == kills else Path(name)
            folder = shutil.copytree(base, place / "trial")
            before, moment = own_files(folder), chance.uniform(0, duration)
            if trial == kills:
                fill_disk(folder / "out" / "filler")
            process = start(folder, 2)
            if trial < kills:
                time.sleep(moment)
                process.kill()
            said = process.communicate()[1].splitlines()
            (folder / "out" / "filler").unlink(missing_ok=True)
            loads = answers(folder) in (old, new)
            done = {line.partition("] ")[2] for line in said if "] " in line}
            made = api.run(folder, accept=True).made
            rows.append(
                {
                    "stopped": f"after {moment:.1f} s" if trial < kills else said[-1],
                    "model_loads": loads,
                    "files_untouched": own_files(folder) == before,
                    "stages_finished": len(done),
                    "resumes": done.isdisjoint(made),
                    "same_result": answers(folder) == new,
                }
            )
            shutil.rmtree(folder)
    return rows


if __name__ == "__main__":
    for result in measure(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(json.dumps(result))
