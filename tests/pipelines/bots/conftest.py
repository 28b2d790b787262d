"""One small bot for each platform, and a way to port one with given translations."""

import json
import zipfile
from dataclasses import replace

import pytest

from sluport.engines.bots.porting import port_bot
from sluport.engines.bots.vocabulary import Vocabulary
from sluport.engines.values.carrying import keep_values, with_values
from sluport.engines.values.methods import Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.resources import Resources
from sluport.pipelines.project.bots import bots_among
from sluport.schemas.formats.bots.bundles import Edited
from sluport.schemas.formats.inline import parse_inline

RASA = {
    "config.yml": """# Tuned in March.
language: en
pipeline:
- name: WhitespaceTokenizer
- name: SpacyNLP
  model: en_core_web_md
- name: DucklingEntityExtractor
  dimensions: [amount-of-money, email]
- name: EntitySynonymMapper
""",
    "domain.yml": """slots:
  speed:
    type: categorical
    values: [express, standard]
    mappings: [{type: from_entity, entity: delivery}]
""",
    "data/orders/nlu.yml": """version: "3.1"
nlu:
- intent: send
  metadata: {team: parcels}
  examples: |
    - send a [small parcel](item) to [Munich]{"entity": "city", "role": "to"}
    - send a [letter](item) from [NYC]{"entity": "city", "role": "from"} 📦
    - send it to [Bob](recipient) by [express](delivery)
    - what is the [letter](item) rate
    - send [2](copies) copies
    - send [three](copies) copies
    - send [10](copies) copies
- lookup: item
  examples: |
    - letter
    - postcard
""",
    "data/talk/nlu.yml": """version: "3.1"
nlu:
- intent: "no"
  examples:
  - text: |
      not [NYC]{"entity": "city", "value": "New York"}
    metadata: {sentiment: cross}
  - text: no
- intent: faq/hours
  examples: |
    - when are you open
- synonym: parcel
  examples: |
    - small parcel
    - gift
- regex: zip
  examples: |
    - [0-9]{5}
responses:
  utter_faq/hours:
  - text: From 9 to 5.
    buttons: [{title: 'yes', payload: /affirm, default: true}]
""",
    "data/stories.yml": "stories:\n- story: s\n  steps:\n  - intent: send\n",
    "tests/test_nlu.yml": "nlu:\n- intent: send\n  examples: |\n    - held out\n",
    "actions/actions.py": "SPEEDS = ['express']\n",
    "models/20260101.tar.gz": "a trained model",
    ".git/HEAD": "ref: main",
}


def _phrase(*parts, template=False):
    keys = ("text", "alias", "meta")
    data = [{"text": p} if isinstance(p, str) else dict(zip(keys, p, strict=True)) for p in parts]
    return {"data": data, "isTemplate": template}


DIALOGFLOW = {
    "agent.json": {"language": "en", "supportedLanguages": ["fr"], "mlMinConfidence": 0.3},
    "package.json": {"version": "1.0.0"},
    "intents/order.json": {
        "name": "order tea",
        "responses": [
            {
                "parameters": [{"name": "cup", "prompts": [{"lang": "en", "value": "Size?"}]}],
                "messages": [{"lang": "en", "speech": "Coming."}, {"lang": "fr", "speech": "Oui."}],
            }
        ],
    },
    "intents/order_usersays_en.json": [
        _phrase("a ", ("big ", "cup", "@size"), "tea ", ("tomorrow", "day", "@sys.date")),
        _phrase(("two", "", "@sys.ignore"), " with ", ("lemon", "extra", "@extra")),
        _phrase("tea for ", ("Ann", "who", "@sys.given-name"), ", ", ("A1", "table", "@table")),
        _phrase("tea in @sys.geo-city:town", template=True),
    ],
    "intents/order_usersays_fr.json": [_phrase("un thé")],
    "entities/size.json": {"name": "size"},
    "entities/size_entries_en.json": [
        {"value": "L", "synonyms": ["large", "big"]},
        {"value": "S", "synonyms": ["small"]},
    ],
    "entities/extra.json": {"name": "extra", "isEnum": True},
    "entities/extra_entries_en.json": [{"value": "lemon", "synonyms": ["lemon"]}],
    "entities/table.json": {"name": "table", "isRegexp": True},
    "entities/table_entries_en.json": [{"value": r"A\d", "synonyms": [r"A\d"]}],
}

ALEXA = {
    "interactionModel": {
        "languageModel": {
            "invocationName": "plant pal",
            "intents": [
                {"name": "AMAZON.StopIntent", "samples": []},
                {
                    "name": "Water",
                    "slots": [
                        {"name": "plant", "type": "PLANT", "samples": ["it is the {plant}"]},
                        {"name": "when", "type": "AMAZON.DATE"},
                    ],
                    "samples": ["water the {plant} {when}", "water my two pots"],
                },
                {"name": "Pour", "samples": ["pour into both pots", "pour"]},
            ],
            "types": [
                {
                    "name": "PLANT",
                    "values": [
                        {"id": "F", "name": {"value": "fern"}},
                        {"id": "R", "name": {"value": "rose_bush", "synonyms": ["rose"]}},
                        {"id": "C", "name": {"value": "cactus"}},
                    ],
                }
            ],
        },
        "prompts": [{"id": "p", "variations": [{"type": "PlainText", "value": "Which plant?"}]}],
    }
}


def _text(content):
    return content if isinstance(content, str) else json.dumps(content, indent=1)


@pytest.fixture
def folder(tmp_path):
    def write(name, contents):
        for member, content in contents.items():
            (tmp_path / name / member).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / member).write_text(_text(content), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def rasa(folder):
    return folder("bot", RASA)


@pytest.fixture
def zipped(tmp_path):
    def write(changes=(), top=""):
        with zipfile.ZipFile(tmp_path / "agent.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (DIALOGFLOW | dict(changes)).items():
                archive.writestr(top + name, _text(content))
        return tmp_path / "agent.zip"

    return write


@pytest.fixture
def skill(folder):
    locales = {"publishingInformation": {"locales": {"en-US": {"name": "Plant Pal"}}}}
    contents = {"skill.json": {"manifest": locales}, "interactionModels/custom/en-US.json": ALEXA}
    return folder("skill", {f"skill-package/{name}": one for name, one in contents.items()})


@pytest.fixture
def bot_at():
    return lambda path, language=None: bots_among([str(path)], language)[0]


@pytest.fixture
def port(bot_at):
    """The files and notes. `translate` gives inline text; a machine's begins with `~`."""

    def ported(path, translate, language="de", own=None):
        bot = bot_at(path)
        vocabulary = Vocabulary.of([bot], own or Resources())
        lists, turns = Normaliser(Methods(), vocabulary.resources, language), []
        for source in bot.turns:
            if (line := translate(source)) is None:
                turns.append(None)
                continue
            text, concepts = parse_inline(line.removeprefix("~"))
            origin = "machine" if line.startswith("~") else "manual"
            turn = replace(source, language=language, text=text, concepts=concepts, origin=origin)
            source = with_values(source, vocabulary.values)
            turns.append(keep_values(source, turn, vocabulary.resources.kept, lists))
        port, notes = port_bot(bot, vocabulary, turns, language, lambda some: [None] * len(some))
        written = bot.ported(port)
        return Edited(bot.bundle, written.files), "\n".join([*notes, *written.notes])

    return ported
