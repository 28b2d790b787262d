import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("kaldifst", reason="the speech extra is not installed")

from sluport.engines.speech.phones.hmm import FIRST_SPOKEN, Path, numbering
from sluport.engines.speech.phones.inventory import universal_set
from sluport.engines.speech.phones.lexicon import pronunciations
from sluport.engines.speech.phones.trees import grow_trees
from sluport.schemas.acoustic import Phone, read_phones, write_phones
from sluport.schemas.errors import UserError

ENGLISH = ["p", "t", "k", "s", "ʃ", "θ", "h", "m", "n", "ŋ", "iː", "ɪ", "uː", "ɑː", "ɛ", "aɪ"]
FRENCH = ["p", "t", "k", "s", "ʃ", "m", "n", "ɲ", "i", "u", "y", "a", "ɛ", "ɑ̃", "ɔ̃"]


def merged(counts, overruled=()):
    return universal_set(counts, dict.fromkeys(counts, "word"), overruled)


def units(counts, overruled=()):
    return {(one.language, one.phone): one.unit for one in merged(counts, overruled)}


def both():
    return {("en", phone): 50 for phone in ENGLISH} | {("fr", phone): 40 for phone in FRENCH}


def test_phones_are_merged_as_in_table_1_of_ward_et_al():
    unit = units(both())
    alike = [*((p, p) for p in "ptksʃmnɛ"), ("iː", "i"), ("uː", "u"), ("ɑː", "a")]
    assert [unit["en", a] for a, _ in alike] == [unit["fr", b] for _, b in alike]
    french, english = ({u for (one, _), u in unit.items() if one == name} for name in ("fr", "en"))
    assert french.isdisjoint(unit["en", phone] for phone in ("θ", "h", "ɪ", "aɪ"))
    assert english.isdisjoint(unit["fr", phone] for phone in ("y", "ɑ̃", "ɔ̃"))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sets(st.tuples(st.sampled_from(["en", "fr", "it"]), st.sampled_from(ENGLISH + FRENCH))))
def test_two_common_phones_of_one_language_never_share_a_unit(keys):
    phones = merged(dict.fromkeys(keys, 50))
    assert len({(phone.language, phone.unit) for phone in phones}) == len(keys)


def test_a_rare_phone_is_learnt_from_another_language_or_else_from_its_neighbour():
    unit = units(both() | {("fr", "θ"): 1, ("fr", "tʰ"): 1})
    assert unit["fr", "θ"] == unit["en", "θ"]
    assert unit["fr", "tʰ"] == unit["fr", "t"]


def test_a_phone_that_training_never_met_takes_the_nearest_of_its_own_language():
    phones = merged(both())
    (number,) = numbering(phones)("fr", ("iː",))
    assert (phones[number - FIRST_SPOKEN].language, phones[number - FIRST_SPOKEN].phone) == (
        "fr",
        "i",
    )


def test_the_table_of_phones_can_be_changed_and_given_back(tmp_path):
    write_phones(merged(both()), path := str(tmp_path / "phones.csv"))
    assert units(both(), read_phones(path)) == units(both())
    (tmp_path / "own.csv").write_text(
        "Our phones\n\nUnit;Language;Phone\nown;FR;t\nuː;fr;y\n;fr;k\n"
    )
    changed = units(both(), read_phones(str(tmp_path / "own.csv")))
    assert changed == units(both()) | {("fr", "t"): "own", ("fr", "y"): "uː"}


def test_a_table_that_is_given_back_may_hold_phones_that_the_speech_no_longer_has(tmp_path):
    write_phones(merged(both() | {("fr", "θ"): 1}), path := str(tmp_path / "phones.csv"))
    assert units(both(), read_phones(path)) == units(both())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("language,phone\nfr,t\n", "no header"),
        ("language,phone,unit\n", "no row gives a unit"),
        ("", "no row gives a unit"),
        ("language,phone,unit\n,t,t\n", "2: the row lacks its language"),
        ("language,phone,unit\nfr,t,t\nfr,t,d\n", "3: the phone 't' has two units"),
        ("language,phone,unit\nfr,ǃ,t\n", "in fr has the phone 'ǃ'"),
    ],
)
def test_a_faulty_table_of_phones_is_refused(tmp_path, content, cause):
    (path := tmp_path / "phones.csv").write_text(content)
    with pytest.raises(UserError, match=cause):
        merged(both(), read_phones(str(path)))


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_a_word_has_the_forms_that_its_neighbours_give_it():
    ways = pronunciations(["don'", "t", "天"], [("don'", "t")], "en")
    assert ("d", "oʊ", "n") in ways["don'"]
    assert ways["t"] == [("t", "iː"), ("t",)]
    assert "天" not in ways
    ways = pronunciations(["les", "l'", "heure"], [("l'", "heure")], "fr")
    assert (ways["les"], ways["l'"]) == ([("l", "e"), ("l", "e", "z")], [("l",)])


def grown(shift, language_question=True):
    """Trees for frames of noise, to whose first dimension `shift(phone, left)` is added."""
    phones = [Phone(language=a, phone=b, unit=b) for a in ("en", "fr") for b in ("t", "m", "a")]
    chance, size = np.random.default_rng(0), 20_000
    centres, lefts = chance.integers(len(phones), size=(2, size))
    frames = chance.normal(size=(size, 8)).astype(np.float32)
    frames[:, 0] += [shift(phones[a], phones[b]) for a, b in zip(centres, lefts, strict=True)]
    path = Path(centres + FIRST_SPOKEN, chance.integers(3, size=size), lefts + FIRST_SPOKEN, [])
    return grow_trees(phones, frames, path, language_question)


def test_trees_ask_for_the_language_only_where_it_makes_a_difference():
    def french_t(phone, left):
        return 2 * ((phone.language, phone.phone) == ("fr", "t"))

    trees = grown(french_t)
    assert (trees.questions, trees.language_questions) == (3, 3)
    english, french = trees.tying[FIRST_SPOKEN:].reshape(2, 3, -1)
    assert (english != french).all(axis=1).tolist() == [True, False, False]
    assert "t, state 1\n  the language is" in trees.text
    assert grown(french_t, language_question=False).questions == 0


def test_trees_ask_about_the_context_and_tie_what_does_not_differ():
    trees = grown(lambda phone, left: 2 * (phone.phone == "a" and left.phone == "m"))
    assert (trees.questions, trees.language_questions) == (3, 0)
    after_t, after_m, after_a = trees.tying[FIRST_SPOKEN + 2, FIRST_SPOKEN:, 0][:3]
    assert after_t == after_a != after_m
