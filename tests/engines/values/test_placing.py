"""Concepts as a tagger might give them, and what the caller then receives."""

import re
from datetime import datetime
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.corpus.sampling import filled
from sluport.engines.values.choice import Mentions
from sluport.engines.values.methods import Method, Methods
from sluport.engines.values.normaliser import Normaliser
from sluport.engines.values.placing.fitting import agree, place
from sluport.engines.values.placing.scene import Scene
from sluport.engines.values.reader import Values
from sluport.engines.values.resources import Resources
from sluport.schemas.turn import Concept, Turn, check_turn

NOW = datetime(2027, 1, 2, 9, 30)
METHODS = {
    "date": Method("rule", ("date",), claims={"date": 0.9}),
    "time": Method(
        "rule", ("time", "time_range", "duration"), claims={"time": 0.8, "duration": 0.7}
    ),
    "part": Method("rule", ("time_range",)),
    "nights": Method("rule", ("count",)),
    "people": Method("rule", ("count",)),
    "timer": Method("rule", ("duration",)),
    "when": Method("rule", ("datetime", "date")),
}
ASKED = {"amount": ["money"], "when": ["datetime", "date", "date_range"], "number": ["number"]}


def parse(marked):
    """From "at [time seven]"."""
    text, concepts = "", []
    for at, piece in enumerate(re.split(r"[][]", marked)):
        if at % 2:
            name, piece = piece.split(" ", 1)
            concepts.append(Concept(name, len(text), len(text) + len(piece)))
        text += piece
    return text, concepts


@cache
def values_for(language):
    return Values(Normaliser(Methods(METHODS), Resources(), language), {})


def read(values, marked, others=(), reference=NOW):
    text, concepts = parse(marked)
    found = values.read(text, concepts, reference, others)
    check_turn(Turn("", "", text, found))
    return " ".join(f"{c.name}={c.value}" for c in found)


@pytest.mark.parametrize(
    ("language", "marked", "expected"),
    [
        # Cut short.
        ("it", "svegliami alle [time sette] meno un quarto", "time=06:45"),
        ("it", "alle [time sette] meno [people un] quarto", "time=06:45"),
        ("it", "alle [time 7]:30 di [date venerdì] prossimo", "time=07:30 date=2027-01-08"),
        ("en", "wake me at half past [time six] in the evening", "time=18:30"),
        ("pl", "obudź mnie o wpół do [time siódmej]", "time=06:30"),
        ("en", "what was on the day before [date yesterday]", "date=2026-12-31"),
        ("it", "[date martedì] della [date prossima settimana]", "date=2027-01-05"),
        ("fr", "vingt et [nights une nuits] à [city Nice]", "nights=21 city=None"),
        ("fr", "pour [nights vingt] et [people une personnes]", "people=21"),
        ("fr", "[date vingt] et [nights une nuits]", "nights=21"),
        ("en", "am I free a week from [date tomorrow]", "date=2027-01-10"),
        # Changed by a neighbour, near or far.
        ("it", "alle [time sette] [part stasera]", "time=19:00 part=18:00/00:00"),
        ("it", "[date domani] sera avvisami alle [time otto]", "date=2027-01-03 time=20:00"),
        ("en", "good evening, set it for [time seven]", "time=07:00"),
        ("it", "stasera dimmi che [date lunedì] parto alle [time 7]", "date=2027-01-04 time=07:00"),
        ("it", "alle [time 7] di [date venerdì] [time sera]", "time=19:00 date=2027-01-08"),
        # Missed, or taken for something else.
        ("fr", "réveille-moi à 7h30", "time=07:30"),
        ("it", "che eventi avevo due giorni fa", "date=2026-12-31"),
        ("it", "che eventi avevo [time due giorni] fa", "date=2026-12-31"),
        ("it", "cosa ho il [event 20/04/2028]", "date=2028-04-20"),
        ("en", "on the 7th of Jan I leave", "date=2027-01-07"),
        # Too long.
        ("it", "alle [time 7:30 di venerdì prossimo]", "time=07:30 date=2027-01-08"),
        ("it", "il [date 21/2 vedo] Ada", "date=2027-02-21"),
        ("en", "[date monday and friday]", "date=2027-01-04 date=2027-01-08"),
        ("it", "una alle [time 6 e una] alle [time 7]", "time=06:00 time=07:00"),
        # Ranges.
        ("fr", "du vingt et un au vingt-cinq mai", "date=2027-05-21 date=2027-05-25"),
        ("it", "dal [time 3] al [time 9]", "date=2027-01-03 date=2027-01-09"),
        ("fr", "du [people 3] au [date 9 mai]", "date=2027-05-03 date=2027-05-09"),
        (
            "it",
            "[nights 14 notti] dal [date 3/5] al [brand 17]/5",
            "nights=14 date=2027-05-03 date=2027-05-17",
        ),
        ("en", "from [time 3] to [time 5 pm]", "time=15:00 time=17:00"),
        ("it", "dalle [time nove alle cinque]", "time=09:00/17:00"),
        (
            "en",
            "from [date friday] at [time 3pm] to [date monday] at [time 5pm]",
            "date=2027-01-08 time=15:00 date=2027-01-11 time=17:00",
        ),
        # Side by side, and no one phrase.
        ("it", "[nights due notti] a partire dal [date 3 maggio]", "nights=2 date=2027-05-03"),
        ("it", "[date venerdì] [people due persone]", "date=2027-01-08 people=2"),
        ("it", "per [people 4] alle [time 7 di sera]", "people=4 time=19:00"),
        ("fr", "ajoute à [time sept heures] un rappel", "time=07:00"),
        ("fr", "le [date 16/8] s'il te plaît", "date=2027-08-16"),
        ("en", "a table for [people two] tonight", "people=2"),
        ("en", "set it in [timer ten minutes]", "timer=PT10M"),
        ("it", "ricordamelo [time un'ora] prima della cena", "time=PT1H"),
        ("en", "[when tomorrow] at 7 pm", "when=2027-01-03T19:00"),
        ("it", "sposta dalle [time 9] alle [time 8]", "time=09:00 time=08:00"),
        ("fr", "avance-la de [time 14h] à [time 11h]", "time=14:00 time=11:00"),
        ("en", "open from [time 8] to [time 6]", "time=08:00 time=18:00"),
        ("it", "un taxi per [time 4] persone alle [time 5]", "time=None time=05:00"),
        ("it", "arriviamo in [time 3] alle [time 8 di sera]", "time=None time=20:00"),
        ("it", "prenoto [people 3]-[date 9 maggio]", "date=2027-05-03 date=2027-05-09"),
        # The edges of the night.
        ("en", "tonight wake me at [time quarter to six]", "time=17:45"),
        ("it", "stanotte svegliami alle [time sei]", "time=06:00"),
        # No value at all.
        ("en", "may I have a room for two, right now", ""),
        ("it", "apri le mail: una camera a due letti", ""),
        ("en", "from two to four guests", ""),
        ("pl", "która jest godzina, ile równa się jedno euro", ""),
        ("en", "play [song last christmas]", "song=None"),
        ("en", "at [time 7]:75", "time=None"),
        ("it", "il [date 31 febbraio]", "date=None"),
        ("it", "alle [time sette] meno qualcosa", "time=None"),
        ("it", "[time lunedì o alle sette] meno dieci", "time=None"),
        ("it", "[date ogni venerdì]", "date=None"),
        ("it", "ricordamelo [time un'ora prima] della cena", "time=None"),
    ],
)
def test_a_value_is_that_of_the_whole_phrase_or_absent(language, marked, expected):
    assert read(values_for(language), marked) == expected


def test_a_range_shares_its_month_with_no_reference_time():
    found = read(values_for("fr"), "du 3 au 9 mai", reference=None)
    assert found == "date=XXXX-05-03 date=XXXX-05-09"


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("svegliami [date demain] à [time sept heures]", "date=2027-01-03 time=07:00"),
        ("svegliami demain à sept heures et demie", "date=2027-01-03 time=07:30"),
        ("svegliami alle [time sette] du soir", "time=19:00"),
        ("svegliami alle [time sette du soir]", "time=19:00"),
        ("vorrei [nights trois nuits]", "nights=3"),
        ("non ci vado mai", ""),
    ],
)
def test_a_phrase_in_another_loaded_language_is_read_in_it(marked, expected):
    assert read(values_for("it"), marked, [values_for("fr")]) == expected


def test_a_slot_of_a_kind_takes_no_concept_without_a_value():
    values = values_for("it")
    text, concepts = parse("[date boh] a [city Roma] per [nights due notti]")
    assert [c.name for c in values.for_slots(values.read(text, concepts))] == ["city", "nights"]


def test_a_concept_stays_within_the_one_around_it():
    concepts = [Concept("alarm", 0, 16), Concept("time", 11, 16)]
    found = values_for("en").read("ring me at seven thirty", concepts)
    assert found == (concepts[0], Concept("time", 11, 16, "07:30"))


def learnt(lines, **resources):
    turns = [Turn(text, "en", text, tuple(concepts)) for text, concepts in map(parse, lines)]
    methods = filled(Mentions(Resources(**resources)), turns).choose_methods()
    return Values(Normaliser(methods, Resources(**resources), "en"), {})


def test_a_concept_takes_missed_phrases_only_if_the_corpus_gives_it_most():
    born = [f"born on [birth {day} May]" for day in range(3, 12)]
    assert read(learnt(born), "it was 1 June") == "birth=2027-06-01"
    others = [f"call me on {day} June" for day in range(3, 12)]
    assert read(learnt(born + others), "it was 1 June") == ""


def test_a_corpus_may_tag_the_parts_of_a_date():
    lines = [f"fly on [month may] [day {day}th]" for day in range(4, 14)]
    lines += [f"back [date {day} June]" for day in range(4, 30)]
    assert read(learnt(lines), "on [month june] [day 6th]").endswith(" day=6")


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        (
            "send $50 to [payee Bo] tomorrow at 3pm",
            "amount=50 USD payee=None when=2027-01-03T15:00",
        ),
        ("send [payee twenty euros] next week", "amount=20 EUR when=2027-01-04/2027-01-10"),
        ("pay tomorrow [payee at] 3pm", "when=2027-01-03T15:00"),
        ("pay on [payee Friday]", "when=2027-01-08"),
        ("I have 12 cards and a loan", "number=12"),
        ("pay [payee Friday Harbor Bank]", "payee=None"),
    ],
)
def test_a_project_can_ask_for_kinds_that_its_corpus_does_not_tag(marked, expected):
    assert read(learnt(["pay [payee Ada]"], find=ASKED), marked) == expected


WORDS = "alle dal al di e meno un sette 7 30 : / maggio venerdì domani sera stasera notti tra fa x"


@given(st.data())
def test_any_concepts_on_any_words_stay_sound_and_the_quick_way_agrees(data):
    words = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=3).map(" ".join)
    names = st.sampled_from(["", "", "city", *METHODS])
    parts = data.draw(st.lists(st.tuples(names, words), min_size=1, max_size=4))
    marked = " ".join(f"[{name} {said}]" if name else said for name, said in parts)
    read(values_for("it"), marked)
    text, concepts = parse(marked)
    normaliser = Normaliser(Methods(METHODS), Resources(), "it")
    quick, full = (
        Scene(text, normaliser.methods, NOW, [normaliser.finder], normaliser.listed, concepts)
        for _ in range(2)
    )
    if agree(quick, normaliser.finder.find(text)):
        assert [(p.name, p.start, p.end, p.value) for p in quick.placed] == [
            (p.name, p.start, p.end, p.value) for p in place(full)
        ]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("we stay [nights 2 nights], [date 23rd Mar]", "nights=2 date=2027-03-23"),
        ("for [nights one night] on the [date 9 Dec]", "nights=1 date=2027-12-09"),
        ("[nights 9 nights] - [people 4 adults]", "nights=9 people=4"),
    ],
)
def test_counted_nights_are_no_part_of_a_day(marked, expected):
    assert read(values_for("en"), marked) == expected


@pytest.mark.parametrize(
    ("language", "marked", "expected"),
    [
        ("fr", "une réunion de [time 2h]", "time=None"),
        ("fr", "la réunion de [time 14h]", "time=14:00"),
        ("fr", "une réunion à [time 2h]", "time=02:00"),
        ("en", "a [time 2h] meeting", "time=None"),
        ("it", "per [date ogni tre giugno]", "date=None"),
        ("fr", "l'intégrale de zéro à cinq", ""),
        ("de", "ein Termin um [time 2 Uhr]", "time=02:00"),
        ("en", "lunch at [time 1pm] for [time 2]", "time=13:00 time=None"),
        ("it", "[date lunedì 11] alle [time 10]", "date=2027-01-11 time=10:00"),
        ("es", "el [date lunes 11] a las [time 10]", "date=2027-01-11 time=10:00"),
        ("pt", "[date segunda 11] às [time 10]", "date=2027-01-11 time=10:00"),
    ],
)
def test_a_number_is_an_hour_only_where_it_plainly_is(language, marked, expected):
    assert read(values_for(language), marked) == expected


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "between 80 and [price 120 euros]"),
        ("en", "[price €80]-120"),
        ("fr", "de 80 à [price 120 €]"),
        ("it", "tra gli 80 e i [price 120 euro]"),
        ("de", "zwischen 80 und [price 120 Euro]"),
        ("es", "entre 80 y [price 120 euros]"),
        ("pt", "de 80 a [price 120 euros]"),
        ("nl", "van 80 tot [price 120 euro]"),
        ("pl", "od 80 do [price 120 euro]"),
        ("ru", "от 80 до [price 120 евро]"),
        ("tr", "80 ila [price 120 avro]"),
        ("ar", "بين 80 و [price 120 يورو]"),
        ("ja", "80から[price 120ユーロ]"),
        ("zh", "80到[price 120欧元]"),
    ],
)
def test_two_amounts_share_their_currency(language, marked):
    methods = Methods({"price": Method("rule", ("money",))})
    values = Values(Normaliser(methods, Resources(), language), {})
    assert read(values, marked) == "price=80 EUR price=120 EUR"
