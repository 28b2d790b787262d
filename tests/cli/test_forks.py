import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sluport.schemas.cores import cores

pytestmark = pytest.mark.skipif(cores() < 2, reason="there is one core")
LINES = b"".join(b"%d notti a Roma per il signor Rossi\n" % (n % 50 + 2) for n in range(5_000))


def test_a_long_input_gets_the_answers_and_errors_of_a_short_one(ported, executable):
    done = subprocess.run(
        [executable, "tag", ported], input=LINES * 2 + b"\xff\n" + LINES[:9000], capture_output=True
    )
    answers = done.stdout.splitlines()
    assert answers[:10_000] == answers[:50] * 200
    assert json.loads(answers[9_999])["text"].startswith("51 notti")
    assert answers[10_001:10_051] == answers[:50]
    assert done.returncode == 2
    assert b"standard input:10001: the text is not UTF-8" in done.stderr


def test_workers_share_the_batches_and_end_with_a_command_that_is_killed():
    program = """
import os, time
from sluport.cli.forks import in_forks
def work(part):
    time.sleep(0.1)
    return [os.getpid()]
for pids in in_forks(work, [range(4000), range(1000), range(10)]):
    print(*pids, flush=True)
    time.sleep(60 * (len(pids) > 1))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as command:
        first, workers = (set(map(int, command.stdout.readline().split())) for _ in range(2))
        command.kill()
    assert first == {command.pid}
    assert workers
    assert command.pid not in workers

    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, workers))
