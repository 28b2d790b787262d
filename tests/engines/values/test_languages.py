"""Model-labelled phrases in `phrases/`: `kind phrase = value`, or no value where none is right."""

from datetime import datetime
from pathlib import Path

import pytest

from sluport.engines.values.rules import Rules

NOW = datetime(2024, 6, 13, 10)  # A Thursday.
FILES = sorted((Path(__file__).parent / "phrases").glob("*.txt"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_language_s_phrases_are_right_or_absent(path):
    rules = Rules.load(path.stem)
    expected, read = {}, {}
    for line in path.read_text("utf-8").splitlines():
        case, _, value = line.rpartition(" =")
        kind, phrase = case.split(" ", 1)
        expected[case], read[case] = value.strip() or None, rules.read(phrase, kind, NOW)
    assert read == expected
