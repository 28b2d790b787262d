import json
import random
import runpy
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest

from sluport.engines.corpus.sampling import filled
from sluport.engines.values.choice import Mentions
from sluport.engines.values.classifier import Classifier, Mention
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.porting import ValueCheck
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.engines.values.training import ValueExamples
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.turn import Concept, Turn

NOW = datetime(2013, 2, 12, 4, 30)


def turn(language, *parts, **fields):
    """Parts are plain text, or (name, words, value)."""
    text, concepts = "", []
    for part in parts:
        if isinstance(part, tuple):
            concepts.append(Concept(part[0], len(text), len(text) + len(part[1]), part[2]))
            part = part[1]
        text += part
    return Turn(text, language, text, tuple(concepts), **fields)


def corpus(language, name, pairs, **fields):
    return [turn(language, (name, words, value), **fields) for words, value in pairs]


def trained(folder, source, target=None, resources=None):
    resources, target = resources or Resources(), target or source
    examples = filled(ValueExamples(choose_methods(source, resources)), target)
    examples.train(folder, resources, target[0].language)
    return Values.load(folder)


def choose_methods(turns, resources):
    return filled(Mentions(resources), turns).choose_methods()


def value_of(values, *parts, **options):
    said = turn("", *parts)
    return values.fill(said.text, said.concepts, **options)[0].value


NIGHTS = corpus("fr", "nights", [("deux nuits", "2"), ("3 nuits", "3"), ("une nuit", "1")])
DATES = corpus("fr", "date", [("demain", "2013-02-13"), ("le 3 mars", "2013-03-03")], time=NOW)
AMENITIES = corpus("fr", "amenity", [("piscine", "pool"), ("sauna", "sauna"), ("salle", "gym")])
TIMES = corpus(
    "fr", "time", [("midi", None), ("8h30", None), ("trois heures", None), ("tôt", None)]
)
SONGS = corpus("fr", "song", [("hier", None), ("99 ballons", None), ("la mer", None)])
CITIES = corpus("fr", "city", [("Rome", None), ("Milan", None)])
SOURCE = NIGHTS + DATES + AMENITIES + TIMES + SONGS + CITIES
LISTED = Resources(lists={"city": {"Roma": ["Rome"], "Torino": []}})


def test_each_concept_gets_the_method_that_its_data_calls_for():
    methods = choose_methods(iter(SOURCE), LISTED)
    assert {name: (m.name, *m.kinds) for name, m in methods.concepts.items()} == {
        "nights": ("rule", "count"),
        "date": ("rule", "date"),
        "amenity": ("classifier",),
        "time": ("rule", "time"),
        "song": ("none",),
        "city": ("list",),
    }
    assert methods["time"].detail == "time: reads 75% of 4 mentions"
    assert Methods.from_json(json.loads(json.dumps(methods.to_json()))) == methods


def test_dates_get_their_rule_even_if_the_turns_do_not_say_when():
    untimed = [replace(said, time=None) for said in DATES]
    assert choose_methods(untimed, Resources())["date"].kinds == ("date",)


def test_one_count_among_bare_numbers_is_enough_to_choose_count():
    pairs = [(str(n), str(n)) for n in range(99)] + [("6 adults", "6")]
    assert choose_methods(corpus("en", "adults", pairs), Resources())["adults"].kinds == ("count",)


def test_values_in_the_users_own_spelling_get_a_classifier():
    source = corpus("fr", "day", [("demain", "TOMORROW"), ("lundi", "MON")], time=NOW)
    assert choose_methods(source, Resources())["day"].name == "classifier"


def test_the_project_overrides_the_choice():
    overrides = {"nights": ["duration"], "date": ["none"]}
    methods = choose_methods(SOURCE, Resources(overrides=overrides))
    assert (methods["nights"].kinds, methods["date"].name) == (("duration",), "none")
    with pytest.raises(UserError, match="did you mean 'nights'"):
        choose_methods(SOURCE, Resources(overrides={"night": ["count"]}))
    with pytest.raises(UserError, match="no values for a classifier"):
        choose_methods(SOURCE, Resources(overrides={"song": ["classifier"]}))


def test_the_model_does_not_depend_on_the_order_of_the_turns(tmp_path):
    trained(tmp_path / "a", SOURCE)
    trained(tmp_path / "b", random.Random(0).sample(SOURCE, len(SOURCE)))
    assert (tmp_path / "a/values.json").read_bytes() == (tmp_path / "b/values.json").read_bytes()


def test_the_target_language_learns_the_values_that_cross_the_port(tmp_path):
    pairs = [("piscina", "pool"), ("sauna", "sauna"), ("palestra", "gym")]
    target = corpus("it", "amenity", pairs * 3) + corpus("it", "date", [("boh", "2013-02-13")])
    values = trained(tmp_path, SOURCE, target, LISTED)
    assert value_of(values, ("amenity", "la Piscina coperta", None)) == "pool"
    assert value_of(values, ("amenity", "parcheggio", "stale")) is None
    assert value_of(values, ("nights", "diciassette notti", None)) == "17"
    assert value_of(values, ("city", "a torino", None)) == "Torino"
    assert value_of(values, ("song", "ieri", None)) is None
    assert value_of(values, ("date", "domani", None), reference=NOW) == "2013-02-13"
    assert value_of(values, ("date", "domani", None)) == "today+P1D"
    # A date from training would be stale, so that only the statistical condition gives it.
    assert value_of(values, ("date", "boh", None), reference=NOW) is None
    assert value_of(values, ("date", "boh", None), rules=False) == "2013-02-13"
    assert value_of(values, ("nights", "diciassette notti", None), rules=False) is None


def test_the_turn_s_time_comes_before_the_project_s(tmp_path):
    values = trained(tmp_path, SOURCE, resources=Resources(reference_time=datetime(2020, 5, 1)))
    assert value_of(values, ("date", "demain", None)) == "2020-05-02"
    assert value_of(values, ("date", "demain", None), reference=NOW) == "2013-02-13"


def test_neighbours_decide_between_the_values_of_one_phrase(tmp_path):
    source = [
        turn("en", f"{word} ", ("room", "double", value), f" {noun}")
        for word in ("a", "the", "one")
        for noun, value in (("bed", "BED"), ("suite", "SUITE"))
    ]
    values = trained(tmp_path, source)
    assert value_of(values, "my ", ("room", "double", None), " bed") == "BED"
    assert value_of(values, "my ", ("room", "double", None), " suite") == "SUITE"
    assert value_of(values, "my ", ("room", "double", None), " thing") is None


def test_a_classifier_does_not_guess_where_guesses_have_been_wrong(tmp_path):
    families = ["santa", "porto", "monte", "villa", "castel", "borgo", "torre", "ponte"] * 2
    towns = [(f"{family} {chr(97 + i) * 3}", f"T{i}") for i, family in enumerate(families)]
    values = trained(tmp_path, corpus("it", "town", towns * 4))
    assert value_of(values, ("town", "santa aaa", None)) == "T0"
    assert value_of(values, ("town", "santa zzz", None)) is None


def test_names_that_are_their_own_value_are_copied(tmp_path):
    names = ["Ada", "Bo Li", "Cy", "Di", "Ed", "Flo"]
    values = trained(tmp_path, corpus("en", "guest", [(name, name.lower()) for name in names]))
    assert value_of(values, ("guest", "Zeno Li", None)) == "zeno li"


def test_a_word_that_made_a_count_wrong_stops_the_rule(tmp_path):
    pairs = [(f"{n} guests", str(n)) for n in range(1, 9)] + [("two couples", "4")]
    values = trained(tmp_path, corpus("en", "people", pairs))
    assert value_of(values, ("people", "two couples", None)) == "4"
    assert value_of(values, ("people", "three couples", None)) != "3"
    assert value_of(values, ("people", "eleven visitors", None)) == "11"


@pytest.mark.parametrize("first", ["2013-05-03", "2013-03-03"])
def test_the_ends_of_a_range_are_read_together_unless_the_corpus_does_otherwise(tmp_path, first):
    parts = "entre le ", ("date", "3", first), " et le ", ("date", "5 mai", "2013-05-05")
    values = trained(tmp_path, [*DATES, turn("fr", *parts, time=NOW)])
    assert value_of(values, *parts, reference=NOW) == first


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    for content, message in (('{"version": 3}', "upgrade sluport"), ("{", "damaged")):
        (tmp_path / "values.json").write_text(content)
        with pytest.raises(UserError, match=message):
            Values.load(tmp_path)


KINDS = {"nights": ("count",), "date": ("date",), "time": ("time", "time_range")}
CHECK = ValueCheck(
    Methods({name: Method("rule", kinds) for name, kinds in KINDS.items()}), Resources(), "fr", "it"
)


@pytest.mark.parametrize(
    ("name", "french", "italian", "outcome", "mended"),
    [
        ("nights", "deux nuits", "due notti", "kept", "due notti"),
        ("nights", "deux nuits", "tre notti", "repaired", "due notti"),
        ("nights", "vingt nuits", "Tre notti", "repaired", "Venti notti"),
        ("nights", "une chambre", "3 camere", "repaired", "1 camere"),
        ("nights", "deux nuits", "notti", "kept", "notti"),
        ("date", "le vingt mars", "il ventidue marzo", "repaired", "il venti marzo"),
        ("date", "vendredi", "domenica", "repaired", "venerdì"),
        ("date", "le 3 juin", "il 3 luglio", "repaired", "il 3 giugno"),
        ("date", "lundi prochain", "lunedì scorso", "repaired", "lunedì prossimo"),
        ("date", "il y a trois jours", "tra tre giorni", "repaired", "3 giorni fa"),
        ("date", "après-demain", "dopo demain", "repaired", "dopodomani"),
        ("date", "le dernier lundi de mai", "lunedì", "set aside", None),
        ("date", "demain", "giorno che verrà", "kept", "giorno che verrà"),
        ("time", "19 h 15", "15 19 h", "repaired", "19:15"),
        ("time", "huit heures moins le quart", "otto meno il di", "repaired", "7:45"),
        ("time", "dix-sept heures", "cinque", "kept", "cinque"),
        ("time", "deux heures", "due ore", "kept", "due ore"),
        ("time", "ce soir", "stanotte", "kept", "stanotte"),
        ("time", "ce soir", "stamattina", "repaired", "stasera"),
    ],
)
def test_a_translation_with_another_value_is_mended_or_set_aside(
    name, french, italian, outcome, mended
):
    source = CHECK.source(turn("fr", (name, french, None)))
    value = source.concepts[0].value
    assert value is not None
    ported = turn("it", "per ", (name, italian, value), " a ", ("city", "Roma", None))
    checked, result = CHECK.target(source, ported)
    assert result == outcome
    if mended is None:
        assert checked is None
    else:
        expected = turn("it", "per ", (name, mended, value), " a ", ("city", "Roma", None))
        assert (checked.text, checked.concepts) == (expected.text, expected.concepts)


def test_translations_for_people_are_mended_and_gain_no_value():
    said = {"deux nuits": "tre notti", "cinq nuits": "cinque notti"}

    def translator(turns):
        return [turn("it", ("nights", said[t.text], t.concepts[0].value)) for t in turns]

    results = CHECK.translate(translator, [turn("fr", ("nights", text, None)) for text in said])
    assert [each.text for each in results] == ["due notti", "cinque notti"]
    assert [each.concepts[0].value for each in results] == [None, None]


def test_reordered_concepts_of_one_name_are_paired_by_value():
    source = turn("fr", ("nights", "deux", "2"), " ou ", ("nights", "cinq", "5"))
    ported = turn("it", ("nights", "cinque", "5"), " o ", ("nights", "sette", "2"))
    assert CHECK.target(source, ported)[0].text == "cinque o due"


def test_a_person_s_words_stand_and_the_value_follows_them():
    source = turn("fr", ("nights", "deux nuits", "2"))
    manual = turn("it", ("nights", "tre notti", "2"), origin="manual")
    checked, outcome = CHECK.target(source, manual)
    assert (checked.text, checked.concepts[0].value, outcome) == ("tre notti", "3", "repaired")


def test_a_value_in_the_source_is_never_overwritten():
    source = turn("fr", ("nights", "deux couples", "4"), " ", ("date", "demain", None), time=NOW)
    assert [concept.value for concept in CHECK.source(source).concepts] == ["4", "2013-02-13"]


def test_massive_has_rules_for_its_dates_and_times_only(data):
    methods = choose_methods(read_turns(data / "massive" / "it-IT.dev.jsonl"), Resources())
    assert (methods["date"].kinds[0], methods["time"].kinds[0]) == ("date", "time")
    ruled = {name for name, method in methods.concepts.items() if method.kinds}
    assert ruled <= {"date", "time", "timeofday"}


def test_hotel_values_on_reference_spans(data, tmp_path):
    benchmark = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "values.py"))
    verdicts = []
    for train, test in benchmark["folds"](benchmark["read_hotels"](data), 5):
        values = trained(tmp_path, train)
        for said in test:
            pairs = zip(
                said.concepts, values.fill(said.text, said.concepts, said.time), strict=True
            )
            verdicts += [found == wanted for wanted, found in pairs if wanted.value is not None]
    assert verdicts.count(False) <= 0.07 * len(verdicts)


@pytest.mark.parametrize(
    ("phrase", "value"),
    [("creativa", "creative"), ("Creativi", "creative"), ("creatura", None), ("inglesi", None)],
)
def test_another_ending_keeps_a_phrases_one_value(phrase, value):
    memory = {"creativo": ["creative"], "inglese": ["british", "english"]}
    assert Classifier(memory, inflects=True).value(Mention(phrase, "", "")) == value
