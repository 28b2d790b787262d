"""Model-labelled phrases in `phrases/`: `kind phrase = value`, or no value where none is right."""

import random
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from babel.dates import format_skeleton
from num2words import num2words

from sluport.engines.values.finding.finder import Finder
from sluport.engines.values.rules import Rules

NOW = datetime(2024, 6, 13, 10)  # A Thursday.
PHRASES = Path(__file__).parent / "phrases"
WRITTEN = ["de", "es", "pt", "nl", "ru", "tr", "ar", "ja", "zh"]


def cases_in(path):
    lines = (line.rpartition(" =") for line in path.read_text("utf-8").splitlines())
    return {tuple(case.split(" ", 1)[::-1]): value.strip() or None for case, _, value in lines}


@pytest.mark.parametrize("path", sorted(PHRASES.glob("*.txt")), ids=lambda path: path.stem)
def test_a_language_s_phrases_are_right_or_absent(path):
    rules, expected = Rules.load(path.stem), cases_in(path)
    assert {case: rules.read(*case, NOW) for case in expected} == expected


@pytest.mark.parametrize("language", WRITTEN)
def test_with_no_reference_time_a_phrase_keeps_a_value(language):
    rules, cases = Rules.load(language), cases_in(PHRASES / f"{language}.txt")
    assert [case for case, value in cases.items() if value and not rules.read(*case)] == []


@pytest.mark.parametrize("language", WRITTEN)
def test_a_language_s_words_in_any_order_give_text_or_nothing(language):
    rules, chance = Rules.load(language), random.Random(0)
    cases = list(cases_in(PHRASES / f"{language}.txt"))
    words = [phrase[atom.start : atom.end] for phrase, _ in cases for atom in rules.atoms(phrase)]
    for _, kind in chance.choices(cases, k=150):
        phrase = " ".join(chance.choices(words, k=chance.randint(1, 6)))
        assert rules.read(phrase, kind, chance.choice([NOW, None])) != ""


@pytest.mark.parametrize("language", WRITTEN)
def test_numbers_and_times_as_others_write_them_read_back(language):
    rules, chance = Rules.load(language), random.Random(0)
    for number in [*range(22), *chance.sample(range(3_000, 100_000), 20)]:
        # num2words has no Chinese, and CLDR's first spelling is the everyday one.
        by_cldr = next(iter(rules.spellings(number).values()))
        spelt = by_cldr if language == "zh" else num2words(number, lang=language)
        assert rules.read(spelt, "number") == str(number), spelt
    for hour in range(1, 24):
        written = format_skeleton("Bhm", NOW.replace(hour=hour, minute=20), locale=language)
        assert rules.read(written, "time") == f"{hour:02}:20", written


def test_a_small_hour_that_has_just_passed_may_be_today_s_or_tomorrow_s():
    rules = Rules.load("de")
    assert rules.read("um 4 Uhr früh", "datetime", NOW.replace(hour=5)) is None
    assert rules.read("um 4 Uhr früh", "datetime", NOW) == "2024-06-14T04:00"


@pytest.mark.slow
def test_public_cases_in_44_languages(data):
    right, wrong, rows = Counter(), 0, Counter()
    for name in ("recognizers.tsv", "duckling.tsv"):
        for line in (data / "values" / name).read_text("utf-8").splitlines()[1:]:
            language, kind, phrase, now, expected = line.split("\t")
            reference = datetime.fromisoformat(now) if now else None
            value = Rules.load(language).read(phrase, kind, reference)
            rows[language] += 1
            right[language] += value == expected
            wrong += value not in (expected, None)
    assert [code for code in ("en", "fr", "it", *WRITTEN) if right[code] < 0.85 * rows[code]] == []
    assert wrong <= 0.01 * rows.total()


@pytest.mark.parametrize(
    ("language", "turn", "found"),
    [
        ("de", "Guten Morgen, schönen Feierabend", []),
        ("de", "weck mich Montagmorgen", ["Montagmorgen"]),
        ("pt", "boa tarde, vou ter uma reunião amanhã", ["amanhã"]),
        ("ru", "добрый день, полка нужна через полчаса", ["через полчаса"]),
        ("tr", "ona saat üçte söyle", ["saat üçte"]),
        ("ja", "千葉で一緒に千円", ["千円"]),
        ("zh", "我们一起去，周一下午", ["周一下午"]),
        ("en", "add 2 cups and all 3 eggs", ["2", "3"]),
    ],
)
def test_ordinary_words_in_a_turn_are_no_part_of_a_value(language, turn, found):
    assert [turn[p.start : p.end] for p in Finder.load(language).phrases(turn)] == found


@pytest.mark.parametrize(
    ("language", "word"),
    [("de", "hundert"), ("tr", "birde"), ("ar", "و"), ("zh", "一"), ("ja", "十日"), ("ru", "1, ")],
)
def test_a_word_said_over_and_over_is_quickly_done_with(language, word):
    finder = Finder.load(language)
    finder.phrases("1")
    start = time.thread_time()
    for count in (10, 30, 60, 3_000):
        finder.phrases(word * count)
    # Parsing every reading would take minutes.
    assert time.thread_time() - start < 10
