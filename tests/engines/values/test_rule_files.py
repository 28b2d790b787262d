import re
from datetime import datetime
from pathlib import Path

import pytest

from sluport.engines.values.grammar import LANGUAGES, check_rule_file
from sluport.engines.values.lists import ListMatcher
from sluport.engines.values.rules import Rules
from sluport.schemas.errors import UserError

NOW = datetime(2013, 2, 12, 4, 30)


def test_the_manual_s_example_adds_a_language():
    manual = (Path(__file__).parents[3] / "docs" / "values.md").read_text("utf-8")
    (example,) = re.findall(r'```toml\n(language = "sv".*?)```', manual, re.DOTALL)
    assert Rules.load("sv").read("i morgon halv åtta", "datetime", NOW) is None
    rules = Rules.load("sv", [example])
    assert rules.read("i morgon halv åtta", "datetime", NOW) == "2013-02-13T07:30"
    assert rules.read("kvart i tre", "time") == "02:45"
    assert rules.read("på julafton", "date", NOW) == "2013-12-24"
    assert ListMatcher([("slott", "castle")], "sv", [example]).value("till slottet") == "castle"


def test_a_file_serves_only_the_language_that_it_names():
    text = 'language = "it-IT"\n[rules.holiday]\n"san ambrogio" = "on(month=12, day=7)"'
    assert Rules.load("it", [text]).read("per San Ambrogio", "date", NOW) == "2013-12-07"
    assert Rules.load("fr", [text]).read("san ambrogio", "date", NOW) is None


def test_the_same_pattern_replaces_a_built_in_rule():
    text = '[rules.vague]\n"[a] few" = 4'
    assert Rules.load("en", [text]).read("a few hours", "duration") == "PT4H"


def test_a_file_can_take_a_rule_or_a_whole_category_away():
    without_rule = Rules.load("en", ['[rules.vague]\n"[a] few" = "nothing"'])
    assert without_rule.read("a few hours", "duration") is None
    assert without_rule.read("a couple of hours", "duration") == "PT2H"
    # CLDR's names go too.
    renamed = Rules.load("en", ['replaces = ["month"]\n[rules.month]\nthermidor = "on(month=7)"'])
    assert renamed.read("27 Thermidor", "date", NOW) == "2013-07-27"
    assert renamed.read("27 July", "date", NOW) is None


def test_a_file_builds_on_a_related_language_with_spellings_and_joined_words():
    text = """
        language = "af"
        extends = "nl"
        spelling = { ij = "y" }
        words = { suffixes = "aand" }
        rules.part = { aand = "part(18, 24, 13)" }
    """
    assert Rules.load("af").read("vyf voor half tien", "time") is None
    assert Rules.load("af", [text]).read("Maandagaand om half tien", "datetime", NOW) == (
        "2013-02-18T21:30"
    )
    assert Rules.load("af", [text]).read("vyf voor half tien", "time") == "09:25"


def test_readings_that_disagree_give_no_value():
    assert Rules.load("en", ["[rules.cardinal]\nseven = 8"]).read("seven", "number") is None


@pytest.mark.parametrize("meaning", ["$1 + 1", "$1 * $1", "join($1, $1)", "easter()", "'x' * $1"])
def test_a_rule_that_feeds_itself_or_misfits_ends_without_a_crash(meaning):
    rules = Rules.load("en", [f'[rules.number]\n"{{number}}" = "{meaning}"'])
    assert rules.read("7", "number") in ("7", None)


def test_a_date_rule_that_feeds_itself_gives_nothing():
    text = """[rules.date]\n"{date}" = "shift($1, unit('month'))\""""
    assert Rules.load("en", [text]).read("today", "date", NOW) is None


@pytest.mark.parametrize("path", sorted(LANGUAGES.glob("??.toml")), ids=lambda path: path.stem)
def test_built_in_files_pass_the_checks_on_users_files(path):
    check_rule_file(f'language = "{path.stem}"\n' + path.read_text("utf-8"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rules", "not TOML"),
        ("version = 2", "upgrade sluport"),
        ('extends = "dee"', "did you mean 'de'"),
        ('replaces = ["mnth"]', "did you mean 'month'"),
        ('language = "de."', "no language code"),
        ("replaces = [1]", "other than names"),
        ("[spelling]\na = 1", "not text"),
        ("[rule.date]", "did you mean 'rules'"),
        ('[rules]\nfoo = "1"', "has no category"),
        ('[rules.holidays]\nx = "easter()"', "did you mean 'holiday'"),
        ('[rules.date]\n"{mnth} x" = "$1"', "did you mean 'month'"),
        ('[rules.date]\n"$nxt {month}" = "$1"', "did you mean 'next'"),
        ('[words]\nnxt = "x"', "did you mean 'next'"),
        ("[words]\nnext = 3", "not text"),
        ('[rules.date]\n"(a|b {month}" = "$1"', "brackets"),
        ('[rules.date]\n"[{month}]" = "$1"', "brackets"),
        ('[rules.date]\n"{month}" = "$2"', r"\$2 stands for nothing"),
        ('[rules.date]\nx = "on(moon=1)"', "it takes year, month"),
        ("[rules.date]\nx = \"__import__('os')\"", "no function '__import__'"),
        ('[rules.date]\nx = "today.find"', "not an expression"),
        ('[rules.date]\nx = "9 ** 9"', "not an expression"),
        (f'[rules.date]\n"x{"(a|b)" * 30}" = "today"', "forms"),
        (f'[rules.date]\n"x{" [a]" * 30}" = "today"', "optional"),
        (f'[rules.date]\n"{"(" * 5000}" = "today"', "brackets"),
    ],
)
def test_a_mistake_in_a_rule_file_is_named(text, message):
    with pytest.raises(UserError, match=message):
        Rules.load("en", [text])
