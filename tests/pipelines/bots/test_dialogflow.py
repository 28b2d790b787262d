import json
import zipfile

import pytest

from sluport.pipelines import api
from sluport.schemas import limits
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.inline import format_inline

GERMAN = {
    "a big tea tomorrow": '<tag c="day">morgen</tag> einen <tag c="cup">großen</tag> Tee',
    "two with lemon": 'zwei mit <tag c="extra">Zitronen</tag>saft',
    "tea for Ann, A1": 'Tee für <tag c="who">Anna</tag>, <tag c="table">A1</tag>',
}


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("top", ["", "my agent/"])
def test_phrases_are_read_with_their_parameters(zipped, top):
    turns = read_turns(zipped(top=top))
    assert {(turn.language, turn.intent) for turn in turns} == {("en", "order tea")}
    assert [format_inline(turn.text, turn.concepts) for turn in turns[:2]] == [
        'a <tag c="cup" value="L">big</tag> tea <tag c="day">tomorrow</tag>',
        'two with <tag c="extra" value="lemon">lemon</tag>',
    ]
    assert [c.name for c in turns[3].concepts] == ["town"]
    assert "@" not in turns[3].text


def test_any_of_its_languages_can_be_the_source(zipped):
    assert [turn.text for turn in read_turns(zipped(), "fr-FR")] == ["un thé"]
    with pytest.raises(UserError, match=r"does not have 'it'.* en, fr"):
        read_turns(zipped(), "it")


def test_it_survives_a_folder_and_becomes_rasa(zipped, tmp_path):
    api.convert(zipped(), tmp_path / "unpacked")
    api.convert(tmp_path / "unpacked", tmp_path / "again.zip")
    assert members(tmp_path / "again.zip") == members(zipped())
    api.convert(zipped(), tmp_path / "nlu.yml")
    assert "- synonym: S\n  examples: |\n    - small\n" in (tmp_path / "nlu.yml").read_text()


def test_the_port_adds_a_language_and_changes_no_other(zipped, port):
    bundle, notes = port(zipped(), lambda turn: GERMAN.get(turn.text), "de-AT")
    written = {name: json.loads(bundle.content(name)) for name in bundle.names}
    assert written["agent.json"]["supportedLanguages"] == ["fr", "de"]
    assert [
        [(part["text"], part.get("alias"), part.get("meta")) for part in phrase["data"]]
        for phrase in written["intents/order_usersays_de.json"][:2]
    ] == [
        [
            ("morgen", "day", "@sys.date"),
            (" einen ", None, None),
            ("großen", "cup", "@size"),
            (" Tee", None, None),
        ],
        [("zwei mit ", None, None), ("Zitronensaft", "extra", "@extra")],
    ]
    assert written["entities/size_entries_de.json"] == [
        {"value": "L", "synonyms": ["großen", "large", "big"]},
        {"value": "S", "synonyms": ["small"]},
    ]
    assert written["entities/extra.json"]["isEnum"] is False
    assert written["entities/table_entries_de.json"] == written["entities/table_entries_en.json"]
    (response,) = written["intents/order.json"]["responses"]
    assert response["messages"][2:] == [{"lang": "de", "speech": "Coming."}]
    assert response["parameters"][0]["prompts"][1] == {"lang": "de", "value": "Size?"}
    for name, content in members(zipped()).items():
        assert bundle.content(name) == content or not name.endswith(("_en.json", "_fr.json"))
    assert all(word in notes for word in ("@extra", "@table", "@sys.geo-city", "(S)"))


def test_a_language_that_the_agent_has_keeps_its_own_work(zipped, port):
    bundle, _ = port(zipped(), lambda turn: "Un thé" if "big" in turn.text else "deux", "fr")
    phrases = json.loads(bundle.content("intents/order_usersays_fr.json"))
    assert [phrase["data"][0]["text"] for phrase in phrases] == ["un thé", "deux"]
    assert bundle.content("agent.json") == members(zipped())["agent.json"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"../up.json": "{}"}, "leads out of the zip file's folder"),
        ({"intents\\..\\..\\up.json": "{}"}, "leads out of the zip file's folder"),
        ({"/top.json": "{}"}, "leads out of the zip file's folder"),
        ({"big.txt": " " * 2**24}, "500 times its size"),
        ({f"{n}.txt": "" for n in range(30)}, "over 30 files, the limit"),
        ({"agent.json": {"defaultLanguageCode": "en"}}, "Dialogflow CX"),
        ({"intents/order.json": {"name": "o", "userSays": []}}, "export it again"),
        ({"intents/order_usersays_en.json": "[\n{,"}, r"zip/intents/order_usersays_en\.json:2: "),
        ({"entities/size_entries_en.json": [{"synonyms": []}]}, "`0.value`: field required"),
    ],
)
def test_a_bad_export_is_refused_and_nothing_is_written(
    zipped, tmp_path, monkeypatch, changes, message
):
    monkeypatch.setattr(limits, "MAX_BOT_FILES", 30)
    with pytest.raises(UserError, match=message):
        api.convert(zipped(changes), tmp_path / "out" / "agent")
    assert [path.name for path in tmp_path.iterdir()] == ["agent.zip"]


def test_a_zip_that_is_cut_or_holds_no_bot_is_refused(zipped, tmp_path):
    (tmp_path / "cut.zip").write_bytes(zipped().read_bytes()[:900])
    with pytest.raises(UserError, match="cannot be read"):
        read_turns(tmp_path / "cut.zip")
    zipfile.ZipFile(tmp_path / "empty.zip", "w").close()
    with pytest.raises(UserError, match="holds no bot"):
        read_turns(tmp_path / "empty.zip")
