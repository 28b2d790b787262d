import os
import subprocess
import sys

# Each has two readings of the same cost.
SCRIPT = """
from sluport.engines.values.finding.finder import Finder

for language, text in [
    ("fr", "à trois heures p. m. jour suivant la vingt six mars"),
    ("ja", "午前5時から6時"),
    ("zh", "下午5:00到6:00"),
]:
    [phrase] = Finder.load(language).phrases(text)
    assert max(map(len, phrase.reading.meanings.values())) == 2
    print(phrase.reading.meanings, [(piece.start, piece.end) for piece in phrase.pieces])
"""


def test_every_process_breaks_a_tie_between_readings_in_the_same_way():
    command = [sys.executable, "-c", SCRIPT]
    environments = (os.environ | {"PYTHONHASHSEED": seed} for seed in "123")
    assert len({subprocess.check_output(command, env=each) for each in environments}) == 1
