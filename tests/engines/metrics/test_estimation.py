import math
import random

import pytest

from sluport.engines.metrics.concepts import COLUMNS
from sluport.engines.metrics.estimation import HeldOut, estimate_scores
from sluport.engines.metrics.forecasting import Outlook, forecast_score
from sluport.engines.metrics.learning import SLOPES, Coverage, Gap
from sluport.engines.metrics.segments import Segments
from sluport.pipelines.demo.corpus import generate
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.turn import Concept, Turn

NO_STEP = dict.fromkeys(SLOPES, 0.0)
NONE = Segments(COLUMNS)


def scored(wrong, concepts=1):
    """Turns with an intent and a concept, which are both lost or both found."""
    rows = (
        {
            "references": concepts,
            "deletions": concepts * bad,
            "intents": 1,
            "intents_right": 1 - bad,
        }
        | dict.fromkeys(("hypotheses", "correct"), concepts * (1 - bad))
        for bad in map(int, wrong)
    )
    rows = [[row.get(column, 0) for column in COLUMNS] for row in rows]
    return Segments.of(COLUMNS, map(str, range(len(rows))), rows)


def held_out(chance, turns, hard_share):
    """A fifth of the source is hard. The true error rate is 0.2 * 50 + 0.8 * 10 = 18."""

    def draw(count, share):
        return [chance.random() < (0.5 if chance.random() < share else 0.1) for _ in range(count)]

    wrong = draw(turns, hard_share)
    twins = [bad if chance.random() < 0.9 else chance.random() < 0.2 for bad in wrong]
    sample = [bad if chance.random() < 0.9 else chance.random() < 0.2 for bad in draw(2000, 0.2)]
    return HeldOut(scored(wrong), scored(twins), scored(sample))


def test_hard_turns_are_allowed_for():
    chosen = held_out(random.Random(0), 2000, hard_share=0.5)
    assert estimate_scores(chosen._replace(twins=NONE), NO_STEP)["cer"] == pytest.approx(30, abs=2)
    found = estimate_scores(chosen, NO_STEP)
    assert found["cer"] == pytest.approx(18, abs=3.5)
    assert found["intent_accuracy"] == pytest.approx(100 - found["cer"])


def test_the_interval_holds_the_truth_and_is_narrower_than_the_turns_alone_allow():
    chance = random.Random(0)
    ends = [estimate_scores(held_out(chance, 200, 0.2), NO_STEP)["cer_interval"] for _ in range(10)]
    assert sum(low < 18 < high for low, high in ends) >= 9
    binomial = 2 * 196 * math.sqrt(0.18 * 0.82 / 200)
    assert max(high - low for low, high in ends) < binomial


def test_without_twins_the_interval_is_the_binomial_one():
    found = estimate_scores(HeldOut(scored([1, 0, 0, 0] * 100), NONE, NONE), NO_STEP)
    half = 196 * math.sqrt(0.25 * 0.75 / 400)
    assert found["cer_interval"] == pytest.approx((25 - half, 25 + half), abs=0.3)
    assert "value_cer" not in found


def test_the_step_to_the_whole_model_moves_the_score_and_widens_its_interval():
    turns = HeldOut(scored([1, 0, 0, 0] * 100), NONE, NONE)
    before, after = (estimate_scores(turns, dict.fromkeys(SLOPES, s)) for s in (0, math.log(0.5)))
    assert after["cer"] == pytest.approx(12.5)
    (low, high), (old_low, old_high) = after["cer_interval"], before["cer_interval"]
    assert high - low > (old_high - old_low) / 2


def test_turns_without_an_error_promise_no_perfect_model():
    found = estimate_scores(HeldOut(*[scored([0] * 60)] * 3), NO_STEP)
    assert (found["cer"], found["cer_interval"]) == (0, (0, 5))
    assert found["intent_accuracy_interval"] == (95, 100)


def test_a_corpus_without_concepts_gets_intent_accuracy_alone():
    found = estimate_scores(HeldOut(*[scored([1, 0, 0, 0] * 20, concepts=0)] * 3), NO_STEP)
    assert (set(found), found["intent_accuracy"]) == (
        {"intent_accuracy", "intent_accuracy_interval"},
        75,
    )


def test_a_turn_does_not_cover_itself():
    first = Turn("1", "fr", "vers rome", (Concept("city", 5, 9),))
    second = Turn("2", "fr", "vers pise", (Concept("city", 5, 9),))
    coverage = Coverage([first, second])
    assert coverage.gap([]) == (1, 1)
    # Only the second turn's "vers" and its concept are known, once each.
    assert coverage.gap([first]) == (3.5 / 4, 1.5 / 2)


def test_templates_are_told_from_what_people_say(data):
    assert Coverage([pair.source for pair in generate("train", 200)]).is_repetitive
    assert not Coverage(read_turns(data / "mtop" / "en.dev.jsonl")).is_repetitive


OUTLOOK = Outlook(Gap(0.3, 0.5), Gap(0.2, 0.4), Gap(0.25, 0.45))


@pytest.mark.parametrize(("metric", "now", "sign"), [("cer", 30, -1), ("intent_accuracy", 70, 1)])
def test_a_forecast_holds_for_selected_words_and_for_any(metric, now, sign):
    found = forecast_score(metric, now, OUTLOOK, 3000)
    gain, at_random = found[f"{metric}_gain"], found[f"{metric}_gain_at_random"]
    assert gain > at_random > 0
    assert found[metric] == pytest.approx(now + sign * gain)
    low, high = found[f"{metric}_interval"]
    assert low < found[metric] < high
    assert low < now + sign * at_random < high

    unsure = forecast_score(metric, now, OUTLOOK, 3000, known_within=(now - 5, now + 5))
    assert unsure[f"{metric}_interval"][0] < found[metric] - 5 < low
    assert unsure[f"{metric}_gain_interval"] == found[f"{metric}_gain_interval"]


def test_beside_an_outside_translator_people_may_add_nothing():
    alone, aided = (forecast_score("cer", 30, OUTLOOK._replace(is_aided=a), 10**9) for a in (0, 1))
    assert aided["cer_gain"] < alone["cer_gain"]
    assert aided["cer_gain_interval"] == pytest.approx((0, alone["cer_gain"]), abs=0.01)


def test_words_that_teach_nothing_new_gain_nothing():
    found = forecast_score("cer", 30, Outlook(*[OUTLOOK.now] * 3), 3000)
    low, high = found["cer_gain_interval"]
    assert (found["cer"], found["cer_gain"]) == (30, 0)
    assert low == -high < 0
