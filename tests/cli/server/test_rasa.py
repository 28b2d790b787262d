"""Answers in Rasa's shapes. The payloads' answers are those of Rasa 3.6."""

import pytest

from sluport.cli.server import rasa


def answer(ranking, concepts=(), out_of_scope=False):
    found = rasa.result(
        {
            "text": "to Rome",
            "language": "en",
            "out_of_scope": out_of_scope,
            "intent_ranking": [{"name": name, "confidence": p} for name, p in ranking.items()],
            "concepts": [
                {"name": n, "start": 3, "end": 7, "text": "Rome", "value": None, "confidence": 0.9}
                for n in concepts
            ],
        }
    )
    assert rasa.RasaResult.model_validate(found).model_dump(exclude_unset=True) == found
    return found


@pytest.mark.parametrize(
    ("text", "intent", "confidence", "entities"),
    [
        ("/affirm", "affirm", 1, []),
        (" /faq/price@0.5 ", "faq/price", 0.5, []),
        ("/affirm@7", "affirm", 1, []),
        ("/affirm@1.2.3", "affirm", 0, []),
        ('/go{"to": ["Rome", 2], "x": null}', "go", 1, [("to", "Rome"), ("to", 2), ("x", None)]),
        ("/go{to: Rome}", "go", 1, []),
    ],
)
def test_a_payload_is_its_own_answer(text, intent, confidence, entities):
    found = rasa.payload(text)
    assert found["intent_ranking"] == [found["intent"]]
    assert found["intent"] == {"name": intent, "confidence": confidence}
    assert [(each["entity"], each["value"]) for each in found["entities"]] == entities
    assert all((each["start"], each["end"]) == (3, len(text)) for each in found["entities"])


@pytest.mark.parametrize("value", ["NaN", "1e999", "[" * 2400 + "]" * 2400])
def test_a_payloads_entities_can_always_be_written_as_json(value):
    assert rasa.payload(f'/go{{"n": {value}}}')["entities"] == []


@pytest.mark.parametrize("text", ["affirm", "/", "/ two nights in Rome", "yes /affirm"])
def test_other_texts_are_no_payload(text):
    assert rasa.payload(text) is None


def test_roles_and_groups_are_keys_of_their_own():
    found = answer({"go": 1}, ["city", "city@to", "city#2", "city@to#2"])["entities"]
    parts = [(each["entity"], each.get("role"), each.get("group")) for each in found]
    assert parts == [
        ("city", None, None),
        ("city", "to", None),
        ("city", None, "2"),
        ("city", "to", "2"),
    ]
    assert found[1]["confidence_role"] == 0.9


def test_the_fallback_heads_the_ranking():
    found = answer({"go": 0.3, "stay": 0.2}, out_of_scope=True)
    assert found["intent"]["name"] == "nlu_fallback"
    assert [each["name"] for each in found["intent_ranking"]] == ["nlu_fallback", "go", "stay"]


def test_a_retrieval_intent_names_its_response():
    found = answer({"faq/price": 0.6, "go": 0.2, "faq/name": 0.2})
    assert found["intent_ranking"] == [
        {"name": "faq", "confidence": 0.8},
        {"name": "go", "confidence": 0.2},
    ]
    assert found["response_selector"]["faq"]["response"] == {
        "intent_response_key": "faq/price",
        "utter_action": "utter_faq/price",
        "confidence": pytest.approx(0.75),
    }
