from dataclasses import replace

import pytest

from sluport.engines.bots.entries import Entry, drafted, with_glossary
from sluport.engines.bots.strays import without_strays
from sluport.engines.bots.vocabulary import Vocabulary
from sluport.engines.values.carrying import keep_values
from sluport.engines.values.choice import Mentions
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.engines.values.training import ValueExamples
from sluport.schemas.errors import UserError
from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.turn import Concept, Turn


def turn(line):
    return Turn("1", "de", *parse_inline(line))


def test_rasas_entities_are_words_names_or_numbers(rasa, bot_at):
    vocabulary = Vocabulary.of([bot_at(rasa)], Resources())
    assert set(vocabulary.values) == {"city", "city@from", "city@to", "delivery", "item"}
    assert vocabulary.free == {"recipient"}
    resources = vocabulary.resources
    assert resources.lists["item"] == {
        "parcel": ["small parcel", "gift"],
        "letter": [],
        "postcard": [],
    }
    assert list(resources.lists["delivery"]) == ["express", "standard"]
    assert resources.find == {"amount-of-money": ["money"], "email": ["email"]}


def test_a_bots_concept_may_be_held_out_and_a_misspelt_one_is_refused(rasa, bot_at):
    resources = Vocabulary.of([bot_at(rasa)], Resources()).resources
    assert "item" not in Mentions(resources).choose_methods().concepts
    with pytest.raises(UserError, match="'iten'"):
        Mentions(replace(resources, overrides={"iten": ["none"]})).choose_methods()


def test_the_project_outranks_the_bot(rasa, bot_at):
    own = Resources(overrides={"recipient": ["classifier"], "item": ["none"]})
    vocabulary = Vocabulary.of([bot_at(rasa)], own)
    assert vocabulary.values["recipient"] == {"bob": "Bob"}
    assert "item" not in vocabulary.values


def test_system_types_become_kinds(zipped, skill, bot_at):
    agent, model = (Vocabulary.of([bot_at(path)], Resources()) for path in (zipped(), skill))
    assert agent.resources.overrides == {"day": ["date"], "who": ["none"], "table": ["none"]}
    assert agent.resources.lists["cup"] == {"L": ["large", "big"], "S": ["small"]}
    assert model.resources.overrides == {"when": ["date", "date_range"]}


@pytest.mark.parametrize(("entity", "is_free"), [("firm", True), ("home_city", False)])
def test_many_capitals_said_once_are_names_unless_they_are_places(folder, bot_at, entity, is_free):
    lines = "".join(f"    - at [{letter}ol]({entity})\n" for letter in "ABCDEFGHIJKLMNOP")
    path = folder("b", {"nlu.yml": f"nlu:\n- intent: i\n  examples: |\n{lines}"}) / "nlu.yml"
    assert (entity in Vocabulary.of([bot_at(path)], Resources()).free) == is_free


@pytest.mark.parametrize(
    ("value", "words", "expected"),
    [
        ("savings account", "Sparkonto", "savings account"),
        ("savings account", "girocard", "giro"),
        ("plan 2", "Tarif 3", None),
        ("Wells Fargo", "Sparkasse", None),
    ],
)
def test_a_translation_keeps_its_value_unless_it_names_something_else(value, words, expected):
    resources = Resources(lists={"a": {"giro": ["girocard"]}})
    source, ported = (
        turn(f'<tag c="a" value="{value}">{value}</tag>'),
        turn(f'<tag c="a">{words}</tag>'),
    )
    kept, lists = {"a": ["savings account", "plan 2"]}, Normaliser(Methods(), resources, "de")
    assert keep_values(source, ported, kept, lists).concepts[0].value == expected


def test_an_entitys_roles_share_what_one_has_learnt(tmp_path):
    names = ("city@to", "city@from")
    examples = ValueExamples(Methods({name: Method("classifier", valued=True) for name in names}))
    examples.add(turn('<tag c="city@to" value="Vienna">Wien</tag>'))
    examples.add(turn('<tag c="city@from" value="Rome">Rom</tag>'))
    examples.train(tmp_path, Resources(types=dict.fromkeys(names, "city")), "de")
    assert Values.load(tmp_path).fill("Wien", [Concept("city@from", 0, 4)])[0].value == "Vienna"


def test_what_people_mean_by_a_word_outranks_the_sources_list(tmp_path):
    examples = ValueExamples(Methods({"job": Method("list", valued=True)}))
    for words, value in (("Chef", "boss"), ("Rat", "adviser")):
        examples.add(turn(f'<tag c="job" value="{value}">{words}</tag>'))
    lists = {"job": {"chef": ["cook"], "spy": ["rat", "mole"]}}
    examples.train(tmp_path, Resources(lists=lists, kept={"job": []}), "de")
    model = Values.load(tmp_path)
    found = [model.fill(w, [Concept("job", 0, len(w))])[0].value for w in ("Chef", "Rat", "mole")]
    assert found == ["boss", "adviser", "spy"]


def test_a_machines_concept_sheds_the_words_that_carry_others():
    source = turn('what is my <tag c="a">balance</tag>')
    lines = [
        *['was ist mein <tag c="a">Saldo</tag>'] * 4,
        'was ist <tag c="a">mein Saldo</tag>',
        'was <tag c="a">ist</tag> mein Saldo',
    ]
    turns = [replace(turn(line), origin="machine") for line in lines]
    by_hand = replace(turns[-1], origin="manual")
    cleaned = without_strays([source] * 7, [*turns, by_hand], lambda _: False)
    assert cleaned[4:] == [turns[0], None, by_hand]


def test_a_number_that_is_also_an_article_stays_in_the_concept_that_it_counts():
    source = turn('a bike for <tag c="length">one hour</tag>')
    lines = [*["una bici"] * 4, 'una bici para <tag c="length" value="PT1H">una hora</tag>']
    turns = [replace(turn(line), origin="machine") for line in lines]
    sources = [*[turn("a bike")] * 4, source]
    assert without_strays(sources, turns, lambda name: name == "length") == turns
    assert without_strays(sources, turns, lambda _: False) != turns


def test_a_machines_concept_sheds_what_translates_the_rest_of_its_source():
    rows = [
        ("pay my [card]", "meine [Karte bezahlen]"),
        ("know my [checking] account", "mein Konto [wissen]"),
        ("my account [balance]", "mein [Kontostand]"),
        *[(f"{n} [card]", f"{n} [Karte]") for n in range(4)],
        *[(f"{n} [checking]", f"{n} [Giro]") for n in range(2)],
        *[(f"know account {n}", f"Konto {n} wissen") for n in range(2)],
        ("pay", "bezahlen"),
    ]
    sources, turns = (
        [turn(line.replace("[", '<tag c="a">').replace("]", "</tag>")) for line in side]
        for side in zip(*rows, strict=True)
    )
    turns = [replace(one, origin="machine") for one in turns]
    cleaned = without_strays(sources, turns, lambda _: False)[:3]
    assert [t and t.words_of(t.concepts[0]) for t in cleaned] == ["Karte", None, "Kontostand"]


def test_a_glossary_translates_values_and_their_synonyms():
    glossary = [("Large", "groß"), ("big", "riesig"), ("tea", "Tee")]
    assert with_glossary({"cup": {"large": ["big"]}}, glossary) == {
        "cup": {"large": ["big", "groß", "riesig"]}
    }


def test_a_draft_counts_only_if_each_word_was_known_and_used():
    known = {"blue": "blaue", "card": "Karte", "account": "Konto", "savings": ""}

    def translate(turns):
        return [
            replace(
                one,
                text=" ".join(known.get(word, word) for word in one.text.split()).strip() or "x",
                unknown_words=sum(word not in known for word in one.text.split()),
                confidence=0.9,
            )
            for one in turns
        ]

    entries = [Entry("a", one, one) for one in ("blue card", "gold card", "savings account")]
    assert list(drafted(entries, "en", translate)) == [Entry("a", "blue card", "blaue Karte")]


def test_entities_that_only_the_platform_finds_are_named(rasa, bot_at):
    config = (rasa / "config.yml").read_text().replace("email]", "email, phone-number]")
    spacy = "- name: SpacyEntityExtractor\n  dimensions: [PERSON, recipient]\n"
    (rasa / "config.yml").write_text(config + spacy)
    unfound = Vocabulary.of([bot_at(rasa)], Resources()).resources.unfound
    assert unfound == ["PERSON", "phone-number"]
