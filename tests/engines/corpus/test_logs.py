from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.corpus.logs import CUT, LogSample, cleaned, fault_of, passages, screen
from sluport.schemas.settings.logs import LogSettings
from sluport.schemas.turn import Turn

LINES = st.lists(st.lists(st.sampled_from("abcD"), min_size=1, max_size=4).map(" ".join))


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("sì", None),
        ("svegliami il 12/03/2025 alle 7:30", None),
        ("paga 100000 euro", None),
        ("  che\tora è ", None),
        ("می‌خواهم", None),
        ('/inform{"city": "Roma"}', "noise"),
        ("<html>", "noise"),
        ('vado a <tag c="city">Roma</tag>', "noise"),
        ("12 34 ???", "noise"),
        ("\x1b[31merrore", "noise"),
        ("perchÃ© no", "noise"),
        ("aaaaaaaaaaaaaa", "noise"),
        ("parola " * 50, "noise"),
        ("chiama il +39 (02) 123-4567", "personal"),
        ("il mio iban è IT60X0542811101000000123456", "personal"),
        ("scrivi a anna@example.org", "personal"),
        ("apri https://example.org/?token=abc", "personal"),
    ],
)
def test_noise_and_personal_data_are_never_stored(line, fault):
    assert fault_of(cleaned(line)) == fault


@given(LINES, st.randoms(use_true_random=False))
def test_a_sample_does_not_depend_on_order_repeats_or_splitting(lines, random):
    def sampled(some):
        sample = LogSample(2)
        for line in some:
            sample.add_line(line)
        return sample

    mixed = random.sample(lines * 2, len(lines) * 2)
    merged = sampled(mixed[::2]).merge(sampled(mixed[1::2])).lines()
    assert merged == sampled(lines).lines()
    assert len(merged) == min(8, len({line.lower() for line in lines}))


def kept(lines, language="it", held_out=(), labelled=(), **settings):
    turns = ([Turn("", language, text) for text in texts] for texts in (held_out, labelled))
    return screen(lines, language, LogSettings(**settings), *turns)


def test_a_test_turn_is_left_out_however_it_is_written():
    lines = ["Che ORA è?", "che tempo fa", "accendi la luce", "what time is it in new york"]
    assert kept(lines, held_out=["che ora è"], labelled=["Che tempo fa"]) == (
        ["accendi la luce"],
        Counter(held_out=1, labelled=1, foreign=1),
    )


def test_a_rare_word_needs_several_lines_or_a_place_in_the_sections():
    lines = [f"{verb} la signora Zabriskovic" for verb in ("chiama", "cerca", "saluta")]
    assert kept(lines)[0] == lines
    assert kept(lines[:2]) == ([], Counter(rare_words=2))
    assert kept(lines[:1], labelled=["chi è zabriskovic"])[0] == lines[:1]
    assert kept(lines[:1], min_lines=1)[0] == lines[:1]


def test_a_code_is_rare_and_a_small_number_is_not():
    lines = ["il mio codice è 4821", "la password è x7k", "l'albergo all'una, per 12 notti"]
    assert kept(lines)[0] == lines[2:]


def test_a_name_is_rare_in_a_script_without_spaces():
    assert kept(["明日の天気を教えて", "鰯鱈さんに電話して"], "ja")[0] == ["明日の天気を教えて"]


def test_other_languages_take_no_room_from_the_sample():
    lines = ["please turn on the lights", "accendi la luce", "spegni la luce", "alza il volume"]
    assert kept(lines, max_lines=2)[0] == lines[1:3]


@given(LINES, st.integers(1, 3))
def test_passages_keep_every_word_and_only_the_pairs_that_enough_lines_have(lines, least):
    found = passages(lines, str.split, least)
    words = Counter(word for passage in found for word in passage if word != CUT)
    assert words == Counter(" ".join(lines).split())
    pairs = {pair for passage in found for pair in pairwise(passage) if CUT not in pair}
    everywhere = Counter(pair for line in lines for pair in set(pairwise(line.split())))
    assert pairs == {pair for pair, count in everywhere.items() if count >= least}
    assert found == passages(lines[::-1], str.split, least)
