import json

import pytest

from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.project import read_project

MODELS = "skill-package/interactionModels/custom"
PLANTS = {"fern": "Farn", "rose": "Rose", "cactus": "Kaktus"}


def german(turn):
    if turn.text == "pour":
        return "~schütte"
    if not turn.concepts:
        return (
            "Gieße, bitte, meine 2 Töpfe!"
            if "two" in turn.text
            else "~gieße bitte meine zwei Töpfe"
        )
    plant = f'<tag c="plant">{PLANTS[turn.words_of(turn.concepts[0])]}</tag>'
    return (
        f"den {plant}topf"
        if turn.text.startswith("it")
        else f'<tag c="when">bald</tag> {plant} gießen'
    )


def edit(skill, change, locale="en-US"):
    model = json.loads((skill / MODELS / "en-US.json").read_bytes())
    change(model["interactionModel"]["languageModel"])
    (skill / MODELS / f"{locale}.json").write_text(json.dumps(model, indent=1))


def test_samples_are_filled_with_every_phrase_of_their_types(skill, tmp_path):
    turns = read_turns(skill)
    assert turns == read_turns(skill / MODELS / "en-US.json")
    said = {(t.words_of(c), c.value) for t in turns for c in t.concepts if c.name == "plant"}
    assert said == {("fern", "fern"), ("rose", "rose_bush"), ("cactus", "cactus")}
    dates = [t.words_of(c) for t in turns for c in t.concepts if c.name == "when"]
    assert dates
    assert all(api.normalise(words, "en", "date") for words in dates)
    assert read_project(api.init(tmp_path / "p", skill, "de")).settings.source.language == "en-US"


def test_a_new_sample_leaves_the_first_turn_of_each_other_as_it_was(skill):
    before = [turn.text for turn in read_turns(skill)]
    edit(skill, lambda model: model["intents"][1]["samples"].insert(0, "mist the {plant}"))
    after = [turn.text for turn in read_turns(skill)]
    firsts = {text[:8]: text for text in reversed(before)}
    assert set(firsts.values()) <= set(after)


def test_an_unknown_slot_is_named_with_its_line(skill):
    edit(skill, lambda model: model["intents"][2]["samples"].append("pour {much}"))
    lines = (skill / MODELS / "en-US.json").read_text().splitlines()
    line = 1 + next(at for at, text in enumerate(lines) if "{much}" in text)
    with pytest.raises(UserError, match=f"en-US.json:{line}: the intent 'Pour' has no slot 'much'"):
        read_turns(skill)


def test_convert_keeps_a_model_and_writes_no_other_platforms(skill, tmp_path):
    model = skill / MODELS / "en-US.json"
    for source in (model, skill):
        assert api.convert(source, tmp_path / "same.json") == []
        assert (tmp_path / "same.json").read_bytes() == model.read_bytes()
    with pytest.raises(UserError, match="dialogflow is written only from one bot of that platform"):
        api.convert(model, tmp_path / "agent.zip", format="dialogflow")


def test_the_port_restores_placeholders_in_samples_that_alexa_takes(skill, port):
    bundle, notes = port(skill, german)
    model = json.loads(bundle.content(f"{MODELS}/de-DE.json"))["interactionModel"]
    stop, water, pour = model["languageModel"]["intents"]
    assert water["samples"] == ["{when} {plant} gießen", "Gieße bitte meine zwei Töpfe"]
    assert water["slots"][0]["samples"] == ["den {plant} topf"]
    assert (stop["samples"], pour["samples"]) == ([], ["schütte"])
    assert "1 sample left out" in notes
    assert model["languageModel"]["types"][0]["values"] == [
        {"id": "F", "name": {"value": "fern", "synonyms": ["Farn"]}},
        {"id": "R", "name": {"value": "rose_bush", "synonyms": ["Rose"]}},
        {"id": "C", "name": {"value": "cactus", "synonyms": ["Kaktus"]}},
    ]
    assert model["prompts"][0]["variations"][0]["value"] == "Which plant?"
    manifest = json.loads(bundle.content("skill-package/skill.json"))["manifest"]
    assert manifest["publishingInformation"]["locales"]["de-DE"] == {"name": "Plant Pal"}
    with pytest.raises(UserError, match="Alexa has no locale in 'pl'"):
        port(skill, german, "pl")


def test_a_locale_that_the_skill_has_keeps_its_own_work(skill, port):
    def translated(model):
        model["invocationName"] = "pflanzen freund"
        model["intents"][1] |= {"samples": ["wässere {plant}", "wässere {gone}"], "slots": []}
        model["intents"][2] |= {"name": "Gone"}
        model["types"][0]["values"] = [{"id": "F", "name": {"value": "Farnkraut"}}]

    edit(skill, translated, "de-DE")
    bundle, _ = port(skill, german)
    model = json.loads(bundle.content(f"{MODELS}/de-DE.json"))["interactionModel"]["languageModel"]
    assert model["invocationName"] == "pflanzen freund"
    assert model["intents"][1]["samples"][:2] == ["wässere {plant}", "{when} {plant} gießen"]
    assert model["types"][0]["values"][0]["name"] == {
        "value": "fern",
        "synonyms": ["Farnkraut", "Farn"],
    }
