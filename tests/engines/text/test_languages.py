import pytest

from sluport.engines.text.languages import is_foreign
from sluport.engines.text.vocabulary import common_words, whole_words
from sluport.schemas.formats.corpus import read_turns


@pytest.mark.parametrize(
    ("text", "language", "foreign"),
    [
        ("metti una canzone di Taylor Swift", "it-IT", False),
        ("ok", "it", False),
        ("despiértame mañana a las siete por favor", "it", True),
        ("weck mich morgen um sieben Uhr", "it", True),
        ("vekk meg klokka sju i morgon", "nb", False),
        ("wake me up at seven tomorrow", "nb", True),
        ("wake me up at seven tomorrow", "tlh", False),
    ],
)
def test_a_text_is_foreign_only_on_clear_evidence(text, language, foreign):
    assert is_foreign(text, language) is foreign


def test_real_requests_are_told_apart(data):
    def share(locale):
        turns = read_turns(data / "massive" / f"{locale}.dev.jsonl")[:400]
        return sum(is_foreign(turn.text, "it") for turn in turns) / len(turns)

    assert share("it-IT") < 0.02
    assert min(share("fr-FR"), share("en-US")) > 0.96


def test_a_language_without_a_list_gets_no_neighbours_list():
    assert "ikke" in common_words("no")
    assert common_words("lb") == {}


def test_unspaced_characters_are_joined_into_words():
    found = whole_words("明日の天気 ok 鰯鱈を電話", "ja")
    assert [token.word for token in found] == ["明日", "の", "天気", "ok", "鰯鱈を", "電話"]
    assert found[2][1:] == (3, 5)
