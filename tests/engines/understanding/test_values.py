"""Values as the demo's caller receives them."""

import json
from datetime import datetime
from random import Random

import pytest

from sluport.pipelines import api
from sluport.schemas.turn import Turn

NOW = datetime(2027, 1, 2, 9, 30)
MAY = {"from": "2027-05-03", "to": "2027-05-09"}
INVISIBLE = "\u200b\u200c\u200d\u200e\u200f\u202b\u2060\u2068\ufeff\xad\ufe0f\x00"


@pytest.mark.parametrize(
    ("text", "slots"),
    [
        ("vingt et une nuits à Nice", {"city": "Nice", "nights": "21"}),
        ("du 3 au 9 mai", {"date": MAY}),
        ("14 notti dal 3/5 al 9/5", {"date": MAY, "nights": "14"}),
        ("arrivo alle sette meno un quarto di sera", {"arrival_time": "18:45"}),
        ("vorrei prenotare a Roma per après-demain", {"city": "Roma", "date": "2027-01-04"}),
        ("vorrei prenotare a Roma il 31 febbraio", {"city": "Roma"}),
    ],
)
def test_slots_hold_whole_values_or_nothing(interpreter, text, slots):
    assert interpreter.tag(text, NOW, frame=True)["frame"]["slots"] == slots


def test_turns_with_invisible_characters_are_scored_as_they_are_answered(interpreter):
    texts = ["vent\u200buno notti a R\u200foma", "una camera s\u200benza parcheggio"]
    tagged = interpreter.tag_turns([Turn("1", "it", text, time=NOW) for text in texts])
    for turn, answer in zip(tagged, interpreter.tag_many(texts, NOW), strict=True):
        spans = [(c["name"], c["start"], c["end"], c["value"]) for c in answer["concepts"]]
        assert [(c.name, c.start, c.end, c.value) for c in turn.concepts] == spans
        assert (turn.text, turn.intent) == (answer["text"], answer["intent"])


def test_invisible_characters_change_no_answer(interpreter):
    random, clean = Random(0), "due notti a Roma dal 3/5"
    texts = ["due\u200bnotti a\u200bRoma dal 3/5"]
    for _ in range(40):
        characters = list(clean)
        for at in random.sample(range(len(clean) + 1), 2):
            characters.insert(at, random.choice(INVISIBLE))
        texts.append("".join(characters))
    expected = interpreter.tag(clean, NOW, confidence=True, frame=True)
    answers = interpreter.tag_many(texts, NOW, confidence=True, frame=True)
    assert answers[0] == interpreter.tag(texts[0], NOW, confidence=True, frame=True)
    for text, answer in zip(texts, answers, strict=True):
        assert answer | {"concepts": []} == expected | {"text": text, "concepts": []}
        for concept, plain in zip(answer["concepts"], expected["concepts"], strict=True):
            words = text[concept["start"] : concept["end"]]
            assert words == concept["text"]
            assert [*filter(str.isalnum, words)] == [*filter(str.isalnum, plain["text"])]


def test_a_translation_keeps_its_time(bilingual):
    [line] = api.translate(bilingual, ['j\'arrive à <tag c="time">19 h 15</tag>'])
    assert '<tag c="time">19:15</tag>' in line


def test_a_run_says_how_many_mentions_are_read_in_the_target_language(bilingual):
    [path] = (bilingual / "out" / "runs").glob("*/metrics.json")
    results = json.loads(path.read_text())
    rows = {row["concept"]: row for row in results["value_methods"]}
    assert (rows["date"]["read"], rows["nights"]["read"]) == (100, 100)
    assert rows["date"]["mentions"] >= 20
    assert any("target language (it): " in note for note in results["notes"])
