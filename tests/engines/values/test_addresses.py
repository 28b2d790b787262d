import time

import pytest

from sluport.engines.values.addresses import Addresses
from sluport.pipelines import api
from sluport.schemas.turn import Concept

ADDRESSES = Addresses({"mail": ["email"], "site": ["url"], "when": ["date"]})


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("c'est jean.dupont+a@société.fr.", ["jean.dupont+a@société.fr"]),
        ("<a@b.co>, c_d@e.co.uk?", ["a@b.co", "c_d@e.co.uk"]),
        ("alors...a@b.co", ["a@b.co"]),
        ("我的邮箱是li@qq.com谢谢", ["li@qq.com"]),
        ("voir (https://a.fr:80/x.pdf?to=a@b.co), merci", ["https://a.fr:80/x.pdf?to=a@b.co"]),
        ("WWW.a.fr. Et a@www.b.fr", ["WWW.a.fr", "a@www.b.fr"]),
        ("@jean, rdv @ 5.30, a@b, ok.bye", []),
    ],
)
def test_an_address_is_whole_and_its_own_value(text, found):
    concepts = ADDRESSES.added(text, ())
    assert [c.value for c in concepts] == [text[c.start : c.end] for c in concepts] == found


def test_a_part_of_an_address_is_no_concept_and_a_concept_around_one_stays():
    text, name = "Bo bo7@b.co", Concept("name", 0, 2)
    assert ADDRESSES.added(text, (name, Concept("number", 5, 6, "7"))) == (
        name,
        Concept("mail", 3, 11, "bo7@b.co"),
    )
    assert ADDRESSES.added(text, around := (Concept("message", 0, 11),)) == around


@pytest.mark.parametrize("piece", ["a", "a.", "a-", "a@", "www.", "http://a.b/..."])
def test_a_long_text_is_searched_quickly(piece):
    start = time.process_time()
    ADDRESSES.added(piece * 20_000, ())
    assert time.process_time() - start < 2


def test_an_address_fills_its_slot_alone_in_a_request_and_as_an_answer(tmp_path):
    lines = [
        *(f"- intent: inform\n  examples: |\n    - {name}@rasa.com" for name in ("ann", "bo")),
        "- intent: open\n  examples: |\n    - open a ticket for me\n    - open a ticket",
        "- intent: greet\n  examples: |\n    - hello\n    - good morning",
    ]
    (bot := tmp_path / "bot/data").mkdir(parents=True)
    (bot / "nlu.yml").write_text("nlu:\n" + "\n".join(lines))
    (bot.parent / "config.yml").write_text(
        "language: en\npipeline:\n- name: DucklingEntityExtractor\n  dimensions: [email, number]"
    )
    api.train([bot.parent], tmp_path / "model")
    model, address = api.load(tmp_path / "model"), "jean.dupont7@societe.fr"
    for text, asked in [
        (address, None),
        (f"open a ticket for {address}", None),
        (f"{address} please", "email"),
    ]:
        answer = model.tag(text, frame=True, asked=asked)
        assert (answer["out_of_scope"], answer["frame"]["slots"]) == (False, {"email": address})
