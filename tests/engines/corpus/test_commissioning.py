from sluport.engines.corpus.commissioning import draw_test_turns
from sluport.schemas.identity import wording
from sluport.schemas.turn import Concept, Turn

# Half have a concept, and each wording occurs twice.
TURNS = [
    Turn(str(n), "fr", f"mot {n % 1000}", (Concept("n", 0, 3),) * (n % 2), "ask")
    for n in range(2000)
]


def test_the_draw_is_of_distinct_turns_in_any_order_of_the_source():
    drawn = draw_test_turns(TURNS, (), 401)
    assert len({turn.text for turn in drawn}) == len(drawn) == 200
    assert draw_test_turns(TURNS[::-1], (), 401) == drawn


def test_the_draw_is_like_the_corpus_though_the_richer_turns_are_taken():
    taken = {wording(turn.text) for turn in TURNS[1:700:2]}
    drawn = draw_test_turns(TURNS, taken, 400)
    assert taken.isdisjoint(wording(turn.text) for turn in drawn)
    # Of the free turns, 23% have a concept.
    assert 0.42 < sum(len(turn.concepts) for turn in drawn) / len(drawn) < 0.58
