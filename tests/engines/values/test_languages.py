"""Model-labelled phrases in `phrases/`: `kind phrase = value`, or no value where none is right."""

from datetime import datetime
from pathlib import Path

import pytest

from sluport.engines.values.finding.finder import Finder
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


@pytest.mark.parametrize(
    ("language", "turn", "found"),
    [
        ("de", "Guten Morgen, schönen Feierabend", []),
        ("de", "weck mich Montagmorgen", ["Montagmorgen"]),
        ("pt", "boa tarde, vou ter uma reunião amanhã", ["amanhã"]),
        ("ru", "добрый день, полка нужна через полчаса", ["через полчаса"]),
        ("tr", "ona saat üçte söyle", ["saat üçte"]),
        ("ja", "千葉で一緒に千円", ["千円"]),
        ("zh", "我们一起去，周一下午", ["周一下午"]),
        ("en", "add 2 cups and all 3 eggs", ["2", "3"]),
    ],
)
def test_ordinary_words_in_a_turn_are_no_part_of_a_value(language, turn, found):
    assert [turn[p.start : p.end] for p in Finder.load(language).phrases(turn)] == found
