from dataclasses import replace

import pytest

from sluport.engines.corpus.folds import fold_of, is_learnt
from sluport.schemas.turn import Turn

TURNS = [Turn(str(number), "fr", f"chambre {number}") for number in range(1000)]


def test_a_wording_keeps_its_fold_under_any_id():
    copies = (replace(turn, id="other", text=turn.text.upper() + " !") for turn in TURNS)
    assert list(map(fold_of, copies)) == list(map(fold_of, TURNS))


@pytest.mark.parametrize(
    ("source_turns", "is_manual", "share"),
    [(1000, False, 0.5), (10**6, False, 0.25), (10**6, True, 0.5)],
)
def test_a_model_learns_from_the_other_fold_alone(source_turns, is_manual, share):
    learnt = [turn for turn in TURNS if is_learnt(turn, 0, is_manual, source_turns)]
    assert set(map(fold_of, learnt)) == {1}
    assert len(learnt) / len(TURNS) == pytest.approx(share, abs=0.04)
