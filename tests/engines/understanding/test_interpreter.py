import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.corpus.sampling import filled
from sluport.engines.understanding.answers import Reply
from sluport.engines.understanding.languages import LanguageChooser
from sluport.engines.understanding.profile import Profile, ProfileCounts
from sluport.engines.understanding.utterance import Utterance
from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.formats.trees import from_tree, to_tree
from sluport.schemas.turn import Concept, Turn


def test_french_and_italian_give_one_frame(interpreter):
    state = {}
    for language, text in [("fr", "deux nuits à Rome"), ("it", "due notti a Roma")] * 2:
        answer = interpreter.tag(text, state=state)
        assert answer["language"] == language
        assert answer["frame"] == {"intent": "book", "slots": {"city": "Roma", "nights": "2"}}
        assert answer["formal"] == 'book(city="Roma", nights=2)'
        state = answer["state"]


def test_the_demos_test_turns_get_their_language(interpreter, bilingual):
    turns = [turn for code in ("fr", "it") for turn in read_turns(bilingual / f"{code}.test.jsonl")]
    answers = interpreter.tag_many([turn.text for turn in turns], confidence=True)
    assert sum(a["language"] != t.language for a, t in zip(answers, turns, strict=True)) <= 2
    assert answers[::7] == [interpreter.tag(turn.text, confidence=True) for turn in turns[::7]]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("cerco un albergo a Aix-les-Bains sur le Lac", "it"),
        ("vorrei una camera al Grand Hôtel de la Gare", "it"),
        ("je cherche l'Albergo della Stazione Centrale", "fr"),
        ("je voudrais une chambre à san giovanni in persiceto", "fr"),
    ],
)
def test_a_foreign_name_does_not_sway_the_language(interpreter, text, language):
    assert interpreter.tag(text)["language"] == language


@pytest.mark.parametrize("last", ["fr", "it"])
@pytest.mark.parametrize("text", ["2", "Bilbao", "Bordeaux", "👍", ""])
def test_a_turn_of_no_language_keeps_the_last(interpreter, text, last):
    assert interpreter.tag(text, state={"language": last})["language"] == last


def test_the_caller_may_give_the_language_or_a_prior(interpreter):
    assert interpreter.tag("due notti", language="FR_fr")["language"] == "fr"
    answer = interpreter.tag("12", prior={"fr": 3, "it": 1, "de": 5}, confidence=True)
    assert answer["languages"] == {"it": 0.25, "fr": 0.75}
    with pytest.raises(UserError, match="use one of it, fr"):
        interpreter.tag("zwei", language="de")


def test_five_languages_are_told_apart_from_small_corpora(data, tmp_path):
    locales, wrong = ["fr-FR", "it-IT", "en-US", "pl-PL", "ja-JP"], 0
    corpora = [read_turns(data / "massive" / f"{locale}.dev.jsonl") for locale in locales]
    for locale, turns in zip(locales, corpora, strict=True):
        filled(ProfileCounts(1000), turns[:1000]).write(tmp_path / locale)
    chooser = LanguageChooser([Profile(tmp_path / locale) for locale in locales])
    for index, turns in enumerate(corpora):
        wrong += (chooser.likelihoods([t.text for t in turns[1000:]]).argmax(1) != index).sum()
    assert wrong < 0.02 * 5 * 1033


@pytest.mark.parametrize(
    ("language", "asked", "text", "slots"),
    [
        ("fr", "nights", "deux", "nights=2"),
        ("fr", "nights", "due", "nights=2"),
        ("fr", "nights", "une", "nights=1"),
        ("fr", "nights", "euh, quatre s'il vous plaît", "nights=4"),
        ("fr", "nights", "deux, à Rome", 'city="Roma", nights=2'),
        ("it", "people", "siamo in quattro", "people=4"),
        ("it", "city", "Torino, per favore", 'city="Torino"'),
        ("it", "guest", "Anna Maria Verdi", 'guest="Anna Maria Verdi"'),
        ("it", "arrival_time", "15:30", 'arrival_time="15:30"'),
        ("fr", "room", "double", 'room={room_type="double"}'),
        ("fr", "price", "cent", "price=100"),
        ("fr", ["date", "city"], "Lyon", 'city="Lyon"'),
    ],
)
def test_a_bare_answer_fills_the_slot_and_keeps_the_intent(
    interpreter, language, asked, text, slots
):
    answer = interpreter.tag(text, state={"language": language, "intent": "search"}, asked=asked)
    assert answer["formal"] == f"search({slots})"
    assert answer["state"]["slots"] == answer["frame"]["slots"]


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        ("nights", "deux personnes"),
        ("nights", "deux chambres"),
        ("nights", "je voudrais une chambre"),
        ("guest", "non lo so"),
        ("guest", "grazie"),
        ("guest", "domani"),
        ("city", "oui"),
    ],
)
def test_a_turn_that_does_not_answer_is_read_as_it_stands(interpreter, asked, text):
    slots = interpreter.tag(text, asked=asked)["frame"]["slots"]
    assert asked not in slots
    assert slots == interpreter.tag(text, frame=True)["frame"]["slots"]


@pytest.mark.parametrize("name", ["guest", "date", "city"])
@pytest.mark.parametrize("part", [(0, 6), (7, 14), (7, 22), (15, 22)])
def test_a_guess_at_part_of_a_name_does_not_cut_it(interpreter, name, part):
    reply = Reply(interpreter.models["it"], "Ottone Ermanno Zuccari, per favore", None)
    [answer] = reply.concepts([Concept(name, *part)], ["guest"], ())
    assert (answer.name, answer.start, answer.end) == ("guest", 0, 22)


def test_asking_for_no_slot_is_a_mistake(interpreter):
    with pytest.raises(UserError, match="did you mean 'nights'"):
        interpreter.tag("deux", asked="night")


PIECES = st.sampled_from(["deux", "notti", "Roma", "3", ",", " ", " ", "l'", "é", "夜", "\0", "🙂"])


@given(
    st.lists(PIECES, max_size=8).map("".join) | st.text(), st.sampled_from(["guest", "date", ""])
)
def test_any_text_gets_a_sound_answer(interpreter, text, asked):
    answer = interpreter.tag(text, confidence=True, state={}, asked=asked)
    assert (0.5 if answer["language"] else 0) <= sum(answer["languages"].values()) < 1.001
    assert all(text[c["start"] : c["end"]] == c["text"] != "" for c in answer["concepts"])
    json.dumps(answer, allow_nan=False)


def test_porting_keeps_the_values_of_names_and_categories(interpreter):
    for text, slots in [
        ("cerco un albergo a Torino", {"city": "Torino"}),
        ("cerco un albergo a Pescara", {"city": "Pescara"}),
        ("vorrei una camera con aria condizionata", {"amenity": ["air_conditioning"]}),
    ]:
        (answer,) = interpreter.tag_many([Utterance(text, "it")], frame=True)
        assert answer["frame"]["slots"] == slots
        assert answer["concepts"][0]["value"] is not None


def test_rules_change_without_training_and_travel_with_the_model(bilingual, tmp_path):
    folder = shutil.copytree(bilingual, tmp_path / "demo")
    rules = (project := folder / "project.toml").read_text()
    project.write_text(
        rules.replace("groups.room", "groups.stay = ['nights', 'town']\ngroups.room")
    )
    with pytest.raises(UserError, match="names the slot 'town'"):
        api.run(folder)
    project.write_text(project.read_text().replace("'town'", "'city'"))
    scored = ("scores", "manual scores", "source scores", "diagnosis")
    assert api.run(folder).made == ("frame rules", *scored)
    api.export(folder, tmp_path / "model.zip")
    formal = api.load(tmp_path / "model.zip").tag("deux nuits à Rome", frame=True)["formal"]
    assert formal == 'book(stay={city="Roma", nights=2})'


def test_a_trained_parser_nests_and_takes_the_source_models_place(bilingual, tmp_path):
    trees = [
        f"[IN:CALL {verb} [SL:WHO [IN:FIND [SL:OWNER {owner} ] [SL:KIN {kin} ] ] ] ]"
        for verb in ("appelle", "contacte")
        for owner in ("ma", "ta", "sa")
        for kin in ("tante", "mère", "fille", "nièce")
    ]
    turns = [Turn(str(number), "fr", *from_tree(tree)) for number, tree in enumerate(trees)]
    write_turns(turns[1:], tmp_path / "trees.jsonl")
    api.train(tmp_path / "trees.jsonl", tmp_path / "fr")
    both = api.load(bilingual, tmp_path / "fr")
    assert to_tree(both.tag_turns(turns[:1])[0]) == to_tree(turns[0])
    formal = both.tag("appelle ma tante", frame=True)["formal"]
    assert formal == 'CALL(WHO=FIND(KIN="tante", OWNER="ma"))'
    with pytest.raises(UserError, match="second model of fr"):
        api.load(tmp_path / "fr", shutil.copytree(tmp_path / "fr", tmp_path / "again"))
