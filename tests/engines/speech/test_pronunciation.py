import shutil

import pytest

from sluport.engines.speech.pronunciation import can_pronounce, pronounce, voice_of
from sluport.schemas.errors import UserError

pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")


def spelt(*arguments):
    return ["".join(phones) for phones in pronounce(*arguments)]


def test_words_and_numbers_become_phones_without_stress():
    assert pronounce(["ciao"], "it") == [("tʃ", "a", "o")]
    assert spelt(["12", "twelve"], "en") == ["twɛlv", "twɛlv"]
    assert pronounce([], "en") == []


def test_an_elided_word_is_not_spelt_out():
    assert spelt(["l'", "qu'"], "fr") == ["l", "k"]
    assert spelt(["п'"], "uk") + spelt(["σ'"], "el") == ["p", "s"]


def test_a_tone_is_no_phone():
    assert spelt(["妈", "麻", "马", "骂"], "zh") == ["mɑ"] * 4
    assert spelt(["bird"], "en") == ["bɜːd"]


def test_a_letter_that_is_a_mere_part_of_a_syllable_has_no_phones():
    assert spelt(["ห้", "อ", "ง"], "th") == [""] * 3


def test_a_following_vowel_brings_liaison():
    assert spelt(["les"], "fr") == ["le"]
    assert spelt(["les"], "fr", "amis") == ["lez"]


def test_an_odd_word_moves_no_other_word_s_phones():
    odd = ["", "x" * 500, "a\nb", "stop. go", "[[h@loU]]", "--version", "\x01+50S", "天"]
    found = spelt([word for one in odd for word in (one, "twelve")], "en")
    assert found[1::2] == ["twɛlv"] * len(odd)
    assert found[0] == found[2] == found[-2] == ""


def test_a_language_gets_the_voice_of_its_region():
    assert list(map(voice_of, ["en", "en-GB", "pt", "pt-PT", "it-CH"])) == [
        *("en-us", "en-gb", "pt-br", "pt-pt", "it")
    ]
    assert not can_pronounce("zza")
    with pytest.raises(UserError, match="cannot pronounce 'zza'"):
        pronounce(["a"], "zza")
