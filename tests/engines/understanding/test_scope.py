import json
from dataclasses import replace

import pytest

from sluport.engines.understanding.closed import ClosedConcepts
from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.turn import Concept, Turn

BOOKING = {"language": "fr", "intent": "book", "slots": {"city": "Roma", "nights": "2"}}
SMALL_BOT = {
    "affirm": "yes, yeah, sure, ok, of course, that's right, correct, yes please, go ahead, 👍",
    "deny": "no, nope, no thanks, not really, never, no way, that's wrong, not now, nah, don't",
    "greet": "hi, hello, hey, good morning, good evening, hey there, hello there, hola, ciao, yo",
    "balance": "what is my balance, how much money do I have, show my account balance, "
    "check my balance please, how much is in my account, balance, what's left in my savings, "
    "tell me my current balance, do I have enough money, how much is on my card",
    "transfer": "send money to my sister, transfer 50 dollars, I want to make a transfer, "
    "move money to savings, pay my friend, wire some money, can I send cash to someone, "
    "make a payment, transfer funds between accounts, I need to send money",
    "smalltalk": "tell me a joke, sing a song, do you like music, tell me a story",
}


def assert_refused(answer, state=BOOKING):
    assert (answer["out_of_scope"], answer["intent"]) == (True, None)
    assert answer["frame"] == {"intent": None, "slots": {}}
    assert answer["state"] == state


@pytest.mark.parametrize("given", [{}, {"asked": "city"}, {"asked": "guest"}, {"language": "it"}])
@pytest.mark.parametrize(
    "text",
    [
        "Ich möchte ein Doppelzimmer in Berlin",
        "quiero reservar una habitación doble en Roma",
        "quero reservar um quarto para duas noites",
        "voldria reservar una habitació per dues nits",
        "aș dori o cameră dublă pentru două nopți",
        "wo ist der bahnhof",
        "ローマのホテルを予約したい",
    ],
)
def test_another_language_is_refused(interpreter, text, given):
    answer = interpreter.tag(text, confidence=True, state=BOOKING, **given)
    assert_refused(answer)
    assert (answer["language"], answer["concepts"], answer["intent_ranking"]) == (None, [], [])
    assert sum(answer["languages"].values()) < 0.5


@pytest.mark.parametrize("text", ["", " \t", "???", "🙂", "asdf qwer", "xkcd", "12", "deux"])
def test_noise_is_refused_and_keeps_the_dialogues_language(interpreter, text):
    assert_refused(answer := interpreter.tag(text, state=BOOKING))
    assert (answer["language"], answer["concepts"]) == ("fr", [])


def test_silence_is_in_no_language(interpreter):
    assert interpreter.tag(" ")["language"] is None


@pytest.mark.parametrize("text", ["qui a gagné le match hier soir", "chi ha scritto questo libro"])
def test_another_request_is_refused_with_its_ranking(interpreter, text):
    assert_refused(answer := interpreter.tag(text, confidence=True, state=BOOKING))
    chances = [each["confidence"] for each in answer["intent_ranking"]]
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) == pytest.approx(1, abs=1e-3)
    assert answer["language"]
    assert answer["intent_confidence"] is None


def test_the_demos_own_turns_are_understood(interpreter, bilingual):
    tests = [turn for code in ("fr", "it") for turn in read_turns(bilingual / f"{code}.test.jsonl")]
    assert sum(a["out_of_scope"] for a in interpreter.tag_many([t.text for t in tests])) <= 8
    examples = [*interpreter.context.rules.examples, "une chambre à Ouagadougou"]
    for answer in interpreter.tag_many(examples, confidence=True):
        best = {"name": answer["intent"], "confidence": answer["intent_confidence"]}
        assert answer["intent_ranking"][0] == best


@pytest.mark.parametrize("text", ["demain", "domani", "pour demain", "Demain !"])
def test_a_bare_date_joins_the_booking(interpreter, text):
    answer = interpreter.tag(text, state=BOOKING)
    assert not answer["out_of_scope"]
    assert answer["state"]["intent"] == "book"
    assert answer["state"]["slots"] == {**BOOKING["slots"], "date": "today+P1D"}


def test_thanks_beside_an_answer_do_not_close_the_dialogue(interpreter):
    answer = interpreter.tag("demain, merci", state=BOOKING, asked="date")
    assert answer["state"]["slots"] == {**BOOKING["slots"], "date": "today+P1D"}


def test_only_a_sure_turn_clears_the_state(interpreter, monkeypatch):
    text, tagger = "très bien, merci et au revoir", interpreter.models["fr"].tagger
    assert interpreter.tag(text, state=BOOKING)["state"]["slots"] == {}
    doubtful = tagger.tag([text])[0]._replace(intent_confidence=0.6)
    monkeypatch.setattr(tagger, "tag", lambda *_: [doubtful])
    assert_refused(interpreter.tag(text, state=BOOKING))
    assert interpreter.tag(text, state={})["intent"] == "close"


@pytest.mark.parametrize(
    "text",
    [
        *("ok", "OK", "pardon ?", "annulla", "Annulla", "hein", "aspetta un attimo", "Ripeti"),
        *("je ne sais pas", "non capisco", "Keine Ahnung", "stop", "une seconde", "Zuccari ?"),
        *("mangiare", "Domanda successiva", "asdfgh", "xxx", "123", "わかりません"),
    ],
)
def test_a_non_answer_is_no_name(interpreter, text):
    answer = interpreter.tag(text, state=BOOKING, asked="guest")
    assert "guest" not in answer["state"]["slots"]
    assert "guest" not in [concept["name"] for concept in answer["concepts"]]


@pytest.mark.parametrize(
    "name",
    [
        *("Martin", "smith", "Bianchi", "mario rossi", "giulia bianchi", "Krzysztof Nowak"),
        *("Wolfgang Schmidt", "Jan van der Berg", "NGUYEN"),
    ],
)
@pytest.mark.parametrize("said", ["{}", "{}, merci"])
def test_a_name_of_any_language_is_one(interpreter, name, said):
    answer = interpreter.tag(said.format(name), state=BOOKING, asked="guest")
    assert answer["state"]["slots"] == {**BOOKING["slots"], "guest": name}


@pytest.mark.parametrize(
    ("text", "found", "words"),
    [
        ("magari una camera doppia", [], "camera doppia"),
        ("magari una camera doppia", [Concept("room_type", 11, 17)], "camera doppia"),
        ("magari una camera dopia", [Concept("room_type", 11, 23)], "camera dopia"),
    ],
)
def test_a_closed_concept_is_looked_up(interpreter, text, found, words):
    [read] = ClosedConcepts(interpreter.models["it"]).completed(text, found, ["room_type"], ())
    assert (read.name, text[read.start : read.end], read.value) == ("room_type", words, "double")


def test_a_closed_concept_does_not_take_anothers_words(interpreter):
    found = (Concept("guest", 0, 13),)
    closed = ClosedConcepts(interpreter.models["it"])
    assert closed.completed("Camera Doppia, grazie", found, ["room_type"], ()) == found


@pytest.fixture(scope="module")
def small_bot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    said = [(text, intent) for intent, texts in SMALL_BOT.items() for text in texts.split(", ")]
    turns = [Turn(str(at), "en", text, (), intent) for at, (text, intent) in enumerate(said)]
    write_turns(turns, folder / "en.jsonl")
    summary = api.train(folder / "en.jsonl", folder / "model", "en")
    assert 0.09 <= summary["scope_threshold"] < 0.11
    return folder


def test_a_small_bot_takes_its_own_turns_and_no_others(small_bot):
    expected = {
        "yes": "affirm",
        "Yes!": "affirm",
        "👍": "affirm",
        "no": "deny",
        "hola": "greet",
        "whats my account balance": "balance",
        "please send some money to Anna": "transfer",
        **dict.fromkeys(
            ["who won the world cup", "book flights", "banana", "wie viel Geld habe ich"]
        ),
    }
    answers = api.load(small_bot / "model").tag_many(expected)
    assert {answer["text"]: answer["intent"] for answer in answers} == expected
    assert all(answer["out_of_scope"] == (answer["intent"] is None) for answer in answers)


@pytest.mark.parametrize("intents", [["balance"], ["balance", "transfer"]])
def test_few_intents_do_not_take_everything(small_bot, tmp_path, intents):
    turns = [turn for turn in read_turns(small_bot / "en.jsonl") if turn.intent in intents]
    write_turns(turns, tmp_path / "en.jsonl")
    api.train(tmp_path / "en.jsonl", tmp_path / "model", "en")
    answers = api.load(tmp_path / "model").tag_many(["show my balance", "who is the president"])
    assert [answer["intent"] for answer in answers] == ["balance", None]


def test_the_user_overrules_the_threshold(small_bot, tmp_path, sluport):
    project = (
        'source = {language = "en", train = "en"}\ntarget = {language = "it", sections = "it"}\n'
    )
    rules = "[frames.scope]\nthreshold = 0.6\nintents = ['smalltalk']"
    (tmp_path / "project.toml").write_text(project + rules)
    api.train(small_bot / "en.jsonl", model := tmp_path / "model", "en", project=tmp_path)
    texts = ["yes", "please send some cash to Anna", "tell me a joke", "wie viel Geld habe ich"]
    assert [a["out_of_scope"] for a in api.load(model).tag_many(texts)] == [False, True, True, True]
    printed = sluport("tag", model, "--scope-threshold", 0, given="\n".join(texts)).stdout
    answers = map(json.loads, printed.splitlines())
    assert [answer["out_of_scope"] for answer in answers][:3] == [False, False, True]
    assert api.load(small_bot / "model", scope_threshold=0).tag(texts[3])["language"] == "en"
    with pytest.raises(UserError, match="from 0 to 1"):
        api.load(model, scope_threshold=2)


def test_a_language_that_the_identifier_does_not_recognise_is_not_foreign(small_bot, tmp_path):
    turns = [replace(turn, language="hi") for turn in read_turns(small_bot / "en.jsonl")]
    write_turns(turns, tmp_path / "hi.jsonl")
    api.train(tmp_path / "hi.jsonl", tmp_path / "model", "hi")
    answer = api.load(tmp_path / "model").tag("kindly wire funds towards Birmingham")
    assert answer["language"] == "hi"


def test_an_old_model_refuses_other_languages_and_noise(old_project):
    texts = ["vorrei una camera", "Ich möchte ein Doppelzimmer in Berlin", "asdfgh", ""]
    answers = api.load(old_project / "model.zip").tag_many(texts, confidence=True)
    assert [answer["out_of_scope"] for answer in answers] == [False, True, True, True]
    assert answers[0]["scope_score"] is None


@pytest.mark.slow
def test_clinc_is_told_from_what_is_out_of_scope(data, tmp_path):
    api.train(data / "clinc/train.jsonl", tmp_path / "model", "en")
    model, dev = api.load(tmp_path / "model"), read_turns(data / "clinc/dev.jsonl", "en")
    right = [a.intent == b.intent for a, b in zip(dev, model.tag_turns(dev), strict=True)]
    outside = model.tag_many((data / "clinc/out_of_scope.dev.txt").read_text().splitlines())
    assert sum(right) >= 0.915 * len(dev)
    assert sum(answer["out_of_scope"] for answer in outside) >= 0.72 * len(outside)


def test_a_plain_value_halves_the_fitted_threshold_but_overwrites_nothing(interpreter, monkeypatch):
    tagger = interpreter.models["fr"].tagger

    def answer(text, share, **known):
        [tagging] = type(tagger).tag(tagger, [text], True)
        low = tagging._replace(scope_score=share * tagging.scope_threshold, out_of_scope=True)
        monkeypatch.setattr(tagger, "tag", lambda *_: [low])
        return interpreter.tag(text, language="fr", **known)

    text = "je voudrais réserver une chambre le 3 mai"
    assert answer(text, 0.6, state={})["state"]["slots"] == {"date": "XXXX-05-03"}
    assert answer(text, 0.4)["out_of_scope"]
    assert answer(text, 0.6, state={"slots": {"date": "2027-01-09"}})["out_of_scope"]
    assert answer("je voudrais réserver une chambre", 0.6)["out_of_scope"]
    assert answer("je voudrais réserver un kayak le 3 mai", 0.6)["out_of_scope"]
