import csv
import pickle
import random
import subprocess
import sys
import time
from datetime import date, datetime, timedelta

import pytest
from babel.dates import format_date
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

from sluport.engines.values.rules import KINDS, Rules
from sluport.schemas.errors import UserError

NOW = datetime(2013, 2, 12, 4, 30)  # A Tuesday.
LANGUAGES = ["en", "fr", "it", "pl"]


def table(text):
    """Rows of `language kind phrase = value`; no value is an empty one."""
    rows = (line.strip().rpartition(" =") for line in text.strip().splitlines())
    return [(*case.split(" ", 2), value.strip() or None) for case, _, value in rows]


VALUES = table("""
    en number a hundred and five = 105
    en number minus zero point five = -0.5
    en number two point two million = 2200000
    en number one and a half million = 1500000
    en number 12,34,567 = 1234567
    en number ３３ = 33
    fr number 1 200,5 = 1200.5
    fr number septante-deux = 72
    it number centocinquantuno = 151
    it number cento cinquantuno = 151
    it number 1.200 = 1200
    it number 1,200 = 1.2
    pl number stu pięćdziesięciu jeden = 151
    it ordinal 2ª = 2
    pl ordinal sto dwudziestego trzeciego = 123
    en money $1.23 = 1.23 USD
    en money ten dollars and fifty cents = 10.5 USD
    en money 12 Swiss francs = 12 CHF
    en-CA money $5 = 5 CAD
    pl money pięć złotych dwadzieścia groszy = 5.2 PLN
    en duration an hour and three quarters = PT1H45M
    en duration two weeks = P14D
    en duration 15.5 min = PT15M30S
    it duration tre quarti d'ora = PT45M
    pl duration na 15 minut = PT15M
    pl duration półtorej godziny = PT1H30M
    en time 25 to 7 p.m. = 18:35
    en time 12:25 at night = 00:25
    en time quarter to 12 in the morning = 11:45
    it time 11.30 = 11:30
    fr time minuit moins le quart = 23:45
    pl time wpół do ósmej wieczorem = 19:30
    pl time za dwadzieścia pięć ósma = 07:35
    pl time dwudziesta pierwsza = 21:00
    en date Tuesday = 2013-02-19
    en date next Wednesday = 2013-02-20
    en date last Tuesday = 2013-02-05
    en date Friday after next = 2013-02-22
    en date Friday the 13th = 2013-09-13
    en date Feb 29 = 2016-02-29
    en date Thanksgiving 2014 = 2014-11-27
    en date Good Friday = 2013-03-29
    en date 4/5 = 2013-04-05
    en-GB date 4/5 = 2013-05-04
    fr date l’avant-dernier lundi de mai = 2013-05-20
    it date 2 anni fa = 2011-02-12
    pl date dwudziestego pierwszego marca dwa tysiące siedemnastego roku = 2017-03-21
    pl date 15.02.2013 r. = 2013-02-15
    en datetime at 3 = 2013-02-12T15:00
    it datetime alle 3 = 2013-02-13T03:00
    en datetime tonight at 1 = 2013-02-13T01:00
    en datetime tomorrow at midnight = 2013-02-14T00:00
    en datetime in three days = 2013-02-15T04:00
    fr datetime dans une heure et demie = 2013-02-12T06:00
    en date_range from 3 to 5 March = 2013-03-03/2013-03-05
    en date_range Monday-Friday = 2013-02-18/2013-02-22
    en date_range Dec 28 to Jan 3 = 2013-12-28/2014-01-03
    fr date_range ce week-end = 2013-02-16/2013-02-17
    pl date_range przyszły tydzień = 2013-02-18/2013-02-24
    en time_range 9 to 5 = 09:00/17:00
    en time_range 11 to 1 pm = 11:00/13:00
    it time_range dalle 9 alle 22 = 09:00/22:00
    en datetime_range tomorrow 10pm to 2am = 2013-02-13T22:00/2013-02-14T02:00
    en datetime_range 3 to 5 pm tomorrow = 2013-02-13T15:00/2013-02-13T17:00
    it count due notti = 2
    en count a double room = 1
    pl count linię sto pięćdziesiąt jeden = 151
    it rank terzo piano = 3
    de datetime morgen um 15:30 = 2013-02-13T15:30
    es date tres de marzo = 2013-03-03
    ja time 午後三時三十分 = 15:30
    uk number пʼять = 5
    qqq number -1.5 = -1.5
    qqq date 15/2/2013 = 2013-02-15
""")
ABSENT = table("""
    en number 5 apples =
    en number twenty ten =
    en number 1/0 =
    en money 20 =
    it duration 2 anni fa =
    pl time na 15 minut =
    pl time dwie godziny =
    en time two hours =
    en time 25:00 =
    en time 13am =
    en time twenty five =
    en date February 30 =
    en date Monday 15 Feb 2013 =
    en date next week =
    en date 2 weeks =
    en date tomorrow at 5 =
    en date 99999999 days ago =
    en datetime tomorrow =
    en datetime Friday night at 1 =
    en datetime 9:30pm IST =
    en count my wife and two children =
    en count 2-3 nights =
    qqq number twelve =
    qqq number 1,200 =
    qqq date 3/4/2013 =
""")


@pytest.mark.parametrize(("language", "kind", "phrase", "value"), VALUES + ABSENT)
def test_a_value_is_right_or_absent(language, kind, phrase, value):
    assert Rules.load(language).read(phrase, kind, NOW) == value


@pytest.mark.parametrize(
    ("language", "kind", "phrase", "value"),
    table("""
        en date tomorrow = today+P1D
        pl date jutro = today+P1D
        fr date le 15 février = XXXX-02-15
        it date lunedì prossimo = monday of week+1
        en date 15 February 2013 = 2013-02-15
        en date Easter 2014 = 2014-04-20
        en date February 30 =
        en date 2 weeks =
        en time 3pm = 15:00
        en time in two hours = now+PT2H
        en datetime tomorrow at 3pm = today+P1D T15:00
        en date_range next week = week+1
    """),
)
def test_without_a_reference_time_relative_values_stay_symbolic(language, kind, phrase, value):
    assert Rules.load(language).read(phrase, kind) == value


@pytest.mark.parametrize("language", LANGUAGES)
def test_numbers_read_back_from_cldr_and_from_an_independent_speller(language):
    rules = Rules.load(language)
    for number in [*range(130), *random.Random(0).sample(range(100_000), 300), 100_000]:
        # num2words misspells 18 after Italian hundreds.
        theirs = num2words(number, lang=language).replace("dicotto", "diciotto")
        for spelt in {theirs, *rules.spellings(number).values()}:
            assert rules.read(spelt, "number") == str(number), spelt


@pytest.mark.parametrize("language", LANGUAGES)
def test_ordinals_of_an_independent_speller_read_back(language):
    for number in range(1, 101):
        # num2words misspells the French for 80th.
        spelt = num2words(number, lang=language, to="ordinal").replace("vingtsi", "vingti")
        assert Rules.load(language).read(spelt, "ordinal") == str(number), spelt


@pytest.mark.parametrize("language", ["de", "es", "pt", "nl", "ru", "tr", "fi", "ja", "ko", "he"])
def test_other_languages_read_numbers_and_dates(language):
    rules, day = Rules.load(language), date(2019, 11, 23)
    for number in (7, 21, 99, 345, 2019, 73_456):
        assert rules.read(next(iter(rules.spellings(number).values())), "number") == str(number)
    assert rules.read(format_date(day, "long", language), "date") == "2019-11-23"


@given(st.sampled_from(LANGUAGES), st.dates(date(1950, 1, 1), date(2100, 1, 1)))
def test_dates_as_cldr_writes_them_read_back(language, day):
    for form in ("medium", "long", "full"):
        assert Rules.load(language).read(format_date(day, form, language), "date") == str(day)


@given(st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)), st.integers(0, 6))
def test_a_weekday_is_one_to_seven_days_away(now, weekday):
    name = format_date(date(2024, 1, 1 + weekday), "EEEE", "it")
    for phrase, sign in ((name, 1), (f"{name} scorso", -1)):
        day = date.fromisoformat(Rules.load("it").read(phrase, "date", now))
        assert day.weekday() == weekday
        assert timedelta(1) <= sign * (day - now.date()) <= timedelta(7)


WORDS = st.sampled_from(
    [
        "0",
        "1",
        "12",
        "31",
        "2013",
        "9999",
        "one",
        "half",
        "first",
        "last",
        "next",
        "of",
        "the",
        "to",
        "from",
        "at",
        "past",
        "Monday",
        "May",
        "Easter",
        "pm",
        "night",
        "week",
        "years",
        "ago",
        "after",
        ":",
        "/",
        "-",
        ".",
        ",",
        "$",
        "½",
        "²",
        "٣",
        "三",
        "́",
        "\u200b",
    ]
)


@given(st.lists(WORDS, max_size=7).map(" ".join) | st.text(max_size=20), st.none() | st.datetimes())
def test_any_phrase_gives_text_or_nothing(phrase, now):
    for kind in KINDS:
        value = Rules.load("en").read(phrase, kind, now)
        assert value is None or (value.strip() and "\n" not in value)


@pytest.mark.parametrize("word", ["1 ", "one ", "1-", "at 3 ", "3 past ", "1 day ", "9"])
def test_long_phrases_are_quickly_refused(word):
    rules = Rules.load("en")
    for kind in KINDS:
        rules.read("1", kind)
    start = time.process_time()
    assert [rules.read(word * 100_000, kind, NOW) for kind in KINDS] == [None] * len(KINDS)
    for kind in KINDS:
        rules.read(word * 31, kind, NOW)
    assert time.process_time() - start < 1


def test_an_unknown_kind_suggests_the_nearest():
    with pytest.raises(UserError, match="did you mean 'date_range'"):
        Rules.load("en").read("next week", "date-range")


def test_rules_can_be_sent_to_a_worker():
    assert pickle.loads(pickle.dumps(Rules.load("it"))).read("tre", "number") == "3"


def test_reading_values_imports_nothing_heavy():
    script = (
        "import sys, sluport.engines.values.reader\n"
        "from sluport.engines.values.rules import Rules\n"
        "Rules.load('pl').read('jutro', 'date')\n"
        "print(*{'numpy', 'sklearn', 'pyarrow', 'pydantic', 'apache_beam'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_public_cases(data):
    with open(data / "values" / "cases.tsv", encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    values = [Rules.load(case["language"]).read(case["text"], case["kind"], NOW) for case in cases]
    right = sum(value == case["value"] for value, case in zip(values, cases, strict=True))
    assert right >= 0.94 * len(cases)
    assert len(cases) - right - values.count(None) <= 0.012 * len(cases)
