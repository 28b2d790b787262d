"""Runs the tutorial's commands as the page has them, and compares what they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
NUMBER = r"\d+(?:\.\d+)?"
# What these print depends on training, so its counts and scores may differ a little.
TRAINED = ("sluport run", "sluport select")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def shown_commands():
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks("console")), re.M)


def is_as_shown(printed, shown, *, roughly=False):
    """`...` stands for any text, and white space for any other."""
    printed, shown = (" ".join(text.split()) for text in (printed, shown))
    pattern = ".*?".join(re.escape(part.strip()) for part in shown.split("..."))
    if not roughly:
        return bool(re.fullmatch(pattern, printed))
    found = re.fullmatch(re.sub(r"\d+(?:\\\.\d+)?", lambda _: f"({NUMBER})", pattern), printed)
    return bool(found) and all(
        float(number) == pytest.approx(float(expected), rel=0.15, abs=6)
        for number, expected in zip(found.groups(), re.findall(NUMBER, shown), strict=True)
    )


@pytest.mark.parametrize(
    ("printed", "exactly", "roughly"),
    [
        ("start\n67 turns: CER 2.0\n", True, True),
        ("70 turns: CER 4.5", False, True),
        ("67 turns: CER 20.0", False, False),
        ("67 rows: CER 2.0", False, False),
        ("67 turns: CER 2.0, and a warning", False, False),
    ],
)
def test_other_output_is_noticed(printed, exactly, roughly):
    shown = "...\n67 turns: CER 2.0\n"
    assert is_as_shown(printed, shown) == exactly
    assert is_as_shown(printed, shown, roughly=True) == roughly


def test_the_tutorial_installs_as_the_readme_does():
    (install,) = blocks("sh")
    assert f"{install.splitlines()[0]} && " in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.slow
def test_each_command_prints_what_the_tutorial_shows(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = shown_commands()
    assert commands[-2][0].startswith("sluport export")
    script = "".join(f"{{ {command}; }} 2>&1\nprintf '\\0'\n" for command, _ in commands)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # On one core a run starts one worker, and so loads its libraries once.
    one_core = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]
    done = subprocess.run(
        [*one_core, "bash", "-e", "-o", "pipefail", "-c", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    outputs = done.stdout.split("\0")[:-1]
    for (command, shown), printed in zip(commands, outputs, strict=True):
        assert is_as_shown(printed, shown, roughly=command.startswith(TRAINED)), (command, printed)
