import json
import re

import pytest
import yaml

from sluport.engines.bots.spans import fit_to_rasa
from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.bots.rasa_tokens import whitespace_tokens
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.inline import format_inline, parse_inline
from sluport.schemas.project import read_project
from sluport.schemas.turn import Turn

GERMAN = {
    "send a small parcel to Munich": 'schick ein <tag c="item">Päckchen</tag> nach '
    '<tag c="city@to" value="Munich">München</tag>',
    "send a letter from NYC 📦": 'schick ein <tag c="item">Schreiben</tag> aus '
    '<tag c="city@from">NYC</tag> 📦',
    "send it to Bob by express": 'an <tag c="recipient">Hans</tag> per '
    '<tag c="delivery">Eilpost</tag>',
    "what is the letter rate": 'was kostet das <tag c="item">Brief</tag>porto',
    "send three copies": 'schick <tag c="copies">drei</tag> Kopien',
    "send 10 copies": 'schick <tag c="copies">12</tag> Kopien',
    "not NYC": 'nicht <tag c="city">NYC</tag>',
    "send 2 copies": "schick [zwei](so)",
    "no": " nein ",
    "when are you open": "wann habt ihr offen",
}


def inline(turns):
    return [format_inline(turn.text, turn.concepts) for turn in turns]


def items(content):
    return {tuple(next(iter(one.items()))): one for one in yaml.safe_load(content)["nlu"]}


@pytest.mark.parametrize("part", ["", "data"])
def test_a_folder_is_read_with_each_synonym_holding_everywhere(rasa, part):
    turns = read_turns(rasa / part)
    assert [turn.intent for turn in turns] == ["send"] * 7 + ["no", "no", "faq/hours"]
    assert [(c.name, c.value) for turn in turns[:2] for c in turn.concepts] == [
        ("item", "parcel"),
        ("city@to", None),
        ("item", None),
        ("city@from", "New York"),
    ]


def test_init_takes_the_project_of_a_data_folder_and_its_language(rasa, tmp_path):
    source = read_project(api.init(tmp_path / "p", rasa / "data", "de")).settings.source
    assert (source.language, source.train) == ("en", ("../bot",))
    assert api.check(tmp_path / "p")["counts"]["source"]["turns"] == 10


def test_a_mistake_is_placed_in_its_own_file(rasa):
    (rasa / "data/more.yml").write_text("nlu:\n- intent: x\n  examples: |\n    - a\n    b\n")
    with pytest.raises(UserError, match=r"bot/data/more\.yml:5: this is not an example"):
        read_turns(rasa)


def test_a_folder_of_several_formats_is_still_read_file_by_file(folder, tmp_path):
    nlu = "nlu:\n- intent: x\n  examples: |\n    - a\n"
    mixed = folder("mixed", {"nlu.yml": nlu, "more.jsonl": '{"text": "b", "intent": "y"}'})
    project = "[source]\nlanguage='en'\ntrain='.'\n[target]\nlanguage='de'\nsections='s/*'\n"
    (tmp_path / "project.toml").write_text(project.replace("'.'", repr(mixed.name)))
    assert api.check(tmp_path)["counts"]["source"]["turns"] == 2


def test_rasas_json_is_read_and_becomes_yaml(folder, tmp_path):
    city = {"start": 2, "end": 7, "entity": "city", "value": "Lille", "role": "to"}
    data = {
        "common_examples": [
            {"text": "à Lille", "intent": "book", "entities": [city]},
            {
                "text": "à Paname",
                "intent": "book",
                "entities": [city | {"end": 8, "value": "Paname"}],
            },
        ],
        "entity_synonyms": [{"value": "Paris", "synonyms": ["Paname"]}],
        "regex_features": [{"name": "zip", "pattern": "[0-9]{5}"}],
        "lookup_tables": [{"name": "city", "elements": ["Nice"]}],
    }
    path = folder("old", {"rasa.json": {"rasa_nlu_data": data}}) / "rasa.json"
    expected = ['à <tag c="city@to">Lille</tag>', 'à <tag c="city@to" value="Paris">Paname</tag>']
    assert inline(read_turns(path)) == expected
    assert api.convert(path, tmp_path / "new.yml") == []
    assert inline(read_turns(tmp_path / "new.yml")) == expected
    written = items((tmp_path / "new.yml").read_bytes())
    assert written["regex", "zip"]["examples"] == "- [0-9]{5}\n"
    assert written["lookup", "city"]["examples"] == "- Nice\n"


def test_convert_keeps_a_file_and_a_project_whole(rasa, tmp_path):
    api.convert(rasa / "data/talk/nlu.yml", tmp_path / "same.yml")
    assert (tmp_path / "same.yml").read_bytes() == (rasa / "data/talk/nlu.yml").read_bytes()
    api.convert(rasa, tmp_path / "bot.zip")
    api.convert(tmp_path / "bot.zip", tmp_path / "copy")
    copied = {f.relative_to(tmp_path / "copy") for f in (tmp_path / "copy").rglob("[!.]*.*")}
    assert len(copied) == 7
    assert all((rasa / f).read_bytes() == (tmp_path / "copy" / f).read_bytes() for f in copied)


def test_convert_to_one_file_or_a_corpus_says_what_is_left(rasa, tmp_path):
    (note,) = api.convert(rasa, tmp_path / "all.yml")
    assert "data/stories.yml" in note
    assert inline(read_turns(tmp_path / "all.yml")) == inline(read_turns(rasa))
    own = yaml.safe_load((rasa / "data/talk/nlu.yml").read_bytes())
    assert yaml.safe_load((tmp_path / "all.yml").read_bytes())["responses"] == own["responses"]
    assert "lists, responses and settings" in api.convert(rasa, tmp_path / "all.jsonl")[0]


def test_the_port_has_the_sources_values_and_all_that_was_not_ported(rasa, port):
    bundle, notes = port(rasa, lambda turn: GERMAN.get(turn.text))
    orders, talk = (items(bundle.content(f"data/{one}/nlu.yml")) for one in ("orders", "talk"))
    assert orders["intent", "send"]["metadata"] == {"team": "parcels"}
    assert orders["intent", "send"]["examples"].splitlines() == [
        '- schick ein [Päckchen]{"entity": "item", "value": "parcel"} nach '
        '[München]{"entity": "city", "role": "to", "value": "Munich"}',
        '- schick ein [Schreiben]{"entity": "item", "value": "letter"} aus '
        '[NYC]{"entity": "city", "role": "from", "value": "New York"} 📦',
        '- an [Hans](recipient) per [Eilpost]{"entity": "delivery", "value": "express"}',
        '- was kostet das [Briefporto]{"entity": "item", "value": "letter"}',
        '- schick [drei]{"entity": "copies", "value": "three"} Kopien',
        "- schick [12](copies) Kopien",
    ]
    assert (
        orders["lookup", "item"]["examples"] == "- letter\n- postcard\n- Schreiben\n- Briefporto\n"
    )
    assert talk["intent", "no"]["examples"][0]["metadata"] == {"sentiment": "cross"}
    assert talk["synonym", "parcel"]["examples"] == "- Päckchen\n- small parcel\n- gift\n"
    assert talk["regex", "zip"]["examples"] == "- [0-9]{5}\n"
    before, after = (rasa / "data/talk/nlu.yml").read_bytes(), bundle.content("data/talk/nlu.yml")
    assert yaml.safe_load(after)["responses"] == yaml.safe_load(before)["responses"]
    assert bundle.text("config.yml") == (rasa / "config.yml").read_text().replace(
        ": en\n", ": de\n"
    )
    for expected in (
        "1 example left out",
        "postcard",
        "regexes (zip), responses",
        "en_core_web_md",
    ):
        assert expected in notes


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("# für 📦\r\nlanguage: 'en'  # ours\r\n", '# für 📦\r\nlanguage: "no"  # ours\r\n'),
        ("language:\npipeline: null\n", 'language: "no"\npipeline: null\n'),
        ("recipe: default.v1", 'recipe: default.v1\nlanguage: "no"\n'),
    ],
)
def test_only_the_language_changes_in_the_config(rasa, port, config, expected):
    (rasa / "config.yml").write_bytes(config.encode())
    assert port(rasa, lambda turn: None, "no-NO")[0].text("config.yml") == expected


def test_a_false_friend_takes_its_new_meaning(rasa, port):
    line = 'ein <tag c="item" value="letter">Gift</tag>'
    bundle, _ = port(rasa, lambda turn: line if "rate" in turn.text else None)
    talk = items(bundle.content("data/talk/nlu.yml"))
    assert talk["synonym", "parcel"]["examples"] == "- small parcel\n"
    assert talk["synonym", "letter"]["examples"] == "- Gift\n"


def test_a_person_outranks_the_machine_for_a_phrase_and_for_a_text(rasa, port):
    lines = {
        "send a small parcel to Munich": '~ein <tag c="item">Brief</tag> hin',
        "what is the letter rate": 'ein <tag c="item">Brief</tag>',
        "send 2 copies": "~nein",
        "no": "nein",
    }
    bundle, notes = port(rasa, lambda turn: lines.get(turn.text))
    assert items(bundle.content("data/orders/nlu.yml"))["intent", "send"]["examples"] == (
        '- ein [Brief](item) hin\n- ein [Brief]{"entity": "item", "value": "letter"}\n'
    )
    assert "1 example left out, as another intent" in notes
    assert "no example left: faq/hours" in notes


# The edges are those that Rasa 3.6's WhitespaceTokenizer gives.
@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        ("Visa-Karte, bitte!", None, ["Visa-Karte", "bitte"]),
        ("l'hôtel (U.S.) $50 50€ 😀", None, ["l", "hôtel", "U.S", "$50", "50"]),
        ("a@b.de 3,5 #1", None, ["a@b.de", "3,5", "#1"]),
        ("Visa-Karte $50", r"(?u)\b\w+\b", ["Visa-Karte", "50"]),
        ("1हिं", r"\w+", ["1ह"]),
        ("?!", None, ["?!"]),
    ],
)
def test_tokens(text, pattern, expected):
    assert [text[a:b] for a, b in whitespace_tokens(text, "de", pattern)] == expected


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ("mein [Bank]konto", "mein [Bankkonto:Bank]"),
        ("die [Visa]-[Karte]", "die [Visa] [Karte]"),
        ("[Kredit]s[saldo] [x]", "[Kredits:Kredit] [saldo] [x]"),
        ("in den [U.S.]", "in den [U.S]."),
        ("so [😀]", "so 😀"),
    ],
)
def test_spans_fit_the_tokens(given, fitted):
    def tagged(text):
        valued = re.sub(r"\[(\w+):(\w+)\]", r'<tag c="e" value="\2">\1</tag>', text)
        return re.sub(r"\[(.+?)\]", r'<tag c="e">\1</tag>', valued)

    turn = Turn("1", "de", *parse_inline(tagged(given)))
    assert inline([fit_to_rasa(turn)]) == [tagged(fitted)]


@pytest.mark.slow
def test_from_a_folder_to_german_and_through_a_weeks_change(folder, tmp_path):
    accounts = {"savings account": "Sparkonto", "PayPal": "PayPal", "visa": "visa", "amex": "amex"}
    forms = {
        "show my {}": "zeig mein {}",
        "open my {} please": "öffne bitte mein {}",
        "how much is on my {}": "wie viel ist auf meinem {}",
        "I need my {}": "ich brauche mein {}",
        "my {} status": "mein {}-Status",
        "is my {} empty": "ist mein {} leer",
    }
    pairs = [(form, account) for form in forms for account in accounts]
    examples = "".join(f"    - {form.format(f'[{one}](account)')}\n" for form, one in pairs)
    nlu = f"nlu:\n- intent: show\n  examples: |\n{examples}"
    nlu += "- lookup: account\n  examples: |\n    - building loan\n    - pension\n"
    bot = folder("bank", {"config.yml": "language: en\n", "data/nlu.yml": nlu, "domain.yml": "{}"})
    rows = (
        {"source": f.format(a), "target": forms[f].format(f'<tag c="account">{accounts[a]}</tag>')}
        for f, a in pairs
    )
    terms = "source,target\nbuilding loan,Bausparvertrag\n"
    given = folder("given", {"de.jsonl": "\n".join(map(json.dumps, rows)), "terms.csv": terms})
    project = api.init(
        tmp_path / "p", bot, "de", sections=[given / "de.jsonl"], glossary=given / "terms.csv"
    )
    api.run(project)
    model = api.load(project)
    for words, value in (("Sparkonto", "savings account"), ("Bausparvertrag", "building loan")):
        assert [c["value"] for c in model.tag(f"zeig mein {words}")["concepts"]] == [value]

    out = tmp_path / "de"
    assert "carried over unchanged: domain.yml" in api.export(project, out, format="rasa")
    turns = read_turns(out)
    assert {turn.language for turn in turns} == {"de"}
    values = [c.value or turn.words_of(c) for turn in turns for c in turn.concepts]
    assert values == [account for _, account in pairs]
    assert (
        "- Bausparvertrag\n"
        in items((out / "data/nlu.yml").read_bytes())["lookup", "account"]["examples"]
    )
    api.export(project, tmp_path / "rest.csv", format="glossary")
    assert (tmp_path / "rest.csv").read_text("utf-8-sig").split() == ["source,target", "pension,"]
    assert "`--to rasa` writes the bot" in api.export(project, tmp_path / "model.zip")[0]

    (bot / "domain.yml").write_text("intents: [show]\n")
    api.export(project, out, format="rasa")
    assert (out / "domain.yml").read_text() == "intents: [show]\n"
    (bot / "data/new.yml").write_text("nlu:\n- intent: hi\n  examples: |\n    - hello\n")
    assert "bank/data/new.yml was added" in " ".join(api.status(project)["changes"])
    with pytest.raises(UserError, match=r"new\.yml:4: the bot has changed"):
        api.export(project, out, format="rasa")
    assert "no example left: hi" in " ".join(api.export(project, out, format="rasa", run="current"))
