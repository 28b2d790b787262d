import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.text.spans import token_spans
from sluport.engines.text.tokens import tokenise, tokenise_turn, words
from sluport.schemas.arrow import to_batch, to_turns
from sluport.schemas.bio import from_labels
from sluport.schemas.invisible import visible
from sluport.schemas.turn import Concept, Turn

AWKWARD = st.text(st.sampled_from("aé'’-.,@<>&|[] \t1\u0301\u200d👍今\x01İß")) | st.text()


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("fr", "L'hôtel d’Évian, peux-tu?", "l' hôtel d' évian , peux - tu ?"),
        ("it", "all'una citta\u0300", "all' una città"),
        ("en-US", "John's 5,300.50", "john 's 5,300.50"),
        ("fr", "a<b> & c|[d]", "a < b > & c | [ d ]"),
        ("ja", "今日はOK", "今 日 は ok"),
        ("hi", "किताब पढ़ो।", "किताब पढ़ो ।"),
        ("it", "\u200fa Ro\xadma\u200b(EUR) \u2069", "a roma ( eur )"),
        ("fa", "می\u200cخواهم\u200f", "می\u200cخواهم"),
        ("it", "ok👨‍👩‍👧!", "ok 👨‍👩‍👧 !"),
    ],
)
def test_words(language, text, expected):
    assert words(text, language) == expected.split()


@given(AWKWARD, st.sampled_from(["fr", "en", "pl", "ja", "zz"]))
def test_tokens_cover_the_text_once(text, language):
    tokens = tokenise(text, language)
    covered = (visible(text[t.start : t.end]).text for t in tokens)
    assert "".join(covered) == "".join(visible(text).text.split())
    assert all(t.word for t in tokens)
    assert [t.word for t in tokens] == words(text, language)


def test_a_concept_that_ends_inside_a_word_has_tokens_of_its_own():
    turn = Turn("1", "de", "im Hotelzimmer heute", (Concept("a", 3, 8), Concept("b", 15, 20)))
    tokens = tokenise_turn(turn)
    assert [token.word for token in tokens] == ["im", "hotel", "zimmer", "heute"]
    assert token_spans(tokens, turn.concepts) == [(1, 2), (3, 4)]


def test_a_stray_inside_label_begins_a_concept():
    labels = ["I-a", "I-a", "I-b", "O", "I-b", "B-b"]
    assert from_labels(labels) == [("a", 0, 2), ("b", 2, 3), ("b", 4, 5), ("b", 5, 6)]


def test_turns_round_trip_through_arrow():
    turns = [
        Turn("1", "fr", "deux nuits", (Concept("n", 0, 4, "2"),), "book", extra={"k": [1]}),
        Turn("2", "it", "sì", origin="machine", confidence=0.3, tagged=False),
    ]
    assert to_turns(to_batch(turns)) == turns
