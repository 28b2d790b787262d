"""The corpus inside the search, and in the choice of a transcript."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.corpus.sampling import filled
from sluport.engines.speech.listener import Listener
from sluport.engines.speech.numbers import Numbers
from sluport.engines.speech.prediction import Predictor
from sluport.engines.speech.pronunciation import can_pronounce
from sluport.engines.speech.repairs import Repairer
from sluport.engines.speech.training import LanguageModelCounts
from sluport.pipelines import api
from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.turn import Turn

ORDERS = [
    f"{verb} <tag c=count>{count}</tag> <tag c=item>{item}</tag>{end}"
    for verb in ("bring", "send me", "i need")
    for count in ("two", "twelve", "twenty one")
    for item in ("towels", "pillows", "bath robes", "bath mats")
    for end in ("", " please", " tonight")
]
PIECES = [" bring", " two", " 12", " tow", "els", "ers", " zebras", " pillows"]
PIECES += [f" x{letter}" for letter in "abcdefghijklmnop"]


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    turns = (Turn("", "en", *parse_inline(line)) for line in ORDERS)
    counts = filled(LanguageModelCounts(len(ORDERS)), turns)
    counts.add_lists({"item": ["Slippers", "bath salts", "towels", "..."], "unused": ["lobby"]})
    counts.write(folder := tmp_path_factory.mktemp("ngrams"))
    return Predictor(folder)


@given(st.lists(st.sampled_from(["bring", "twenty", "two", "bath", "salts", "zzz"]), max_size=4))
def test_all_next_words_at_once_are_as_likely_as_one_by_one(predictor, words):
    context = predictor.beginning
    for word in words:
        context = predictor.advance(context, word)[0]
    singly = [predictor.advance(context, word)[1] for word in predictor.vocabulary]
    assert predictor.next_words(context) == pytest.approx(singly, rel=1e-4)


def test_a_listed_phrase_is_expected_where_its_concept_is(predictor):
    seen, listed, other = (
        predictor.word_scores(["bring", "two", word])[2] for word in ("towels", "slippers", "lobby")
    )
    assert seen > listed > other + 3


def test_only_a_corpus_that_repeats_its_patterns_is_predictable(predictor, language_model):
    shuffled = np.random.default_rng(0).choice([f"w{n}" for n in range(50)], (100, 6))
    assert predictor.predictability > 0.7
    assert language_model(*map(" ".join, shuffled)).predictability < 0.05
    assert language_model("yes please", "yes please").predictability < 0.05


def test_a_guide_keeps_few_copies_of_the_vocabulary(predictor, tiny, monkeypatch):
    from sluport.engines.speech.whisper.guide import Guide

    guide, words = Guide(predictor, Numbers("en", False), {}), np.zeros(20_000)
    monkeypatch.setattr(predictor, "next_words", lambda _: words)
    tracemalloc.start()
    for count in range(200):
        guide.score("bring " * count + "tow")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100 * words.nbytes


def searched(predictor, *steps):
    """The best of each beam, when the acoustic model's scores at each step are these."""
    from sluport.engines.speech.whisper.guide import Guide
    from sluport.engines.speech.whisper.search import Next, Search

    guide = Guide(predictor, Numbers("en", False), {p: [n] for n, p in enumerate(PIECES)})
    search = Search((), [piece.encode() for piece in PIECES], 100, guide)
    for step in [*steps, {"end": 0}]:
        scores = np.array([step.get(piece, -40) for piece in [*PIECES, "end"]], float)
        search.advance(dict.fromkeys(search.live(), Next(scores)))
    return [found[0].text.decode().strip() for found in search.found()]


def test_the_corpus_steers_the_search(predictor, tiny):
    start = {" bring": 0}, {" 12": 0, " two": -3}
    unsure = {"ers": -0.1, "els": -3}
    assert searched(predictor, *start, {" tow": 0}, unsure) == [
        "bring 12 towers",
        "bring 12 towels",
    ]
    crowded = dict.fromkeys(PIECES[-16:], math.log(1 / 17)) | {" pillows": -7}
    assert searched(predictor, *start, crowded)[1] == "bring 12 pillows"
    assert searched(predictor, *start, {" zebras": 0, " pillows": -20})[1] == "bring 12 zebras"


@pytest.fixture(scope="module")
def rescorer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    (folder / "orders.txt").write_text("\n".join(ORDERS))
    api.train([folder / "orders.txt"], folder / "model", "en")
    return api.load_rescorer(folder / "model")


@pytest.mark.parametrize(
    ("name", "said"),
    [("auth-thankyou", "thank you"), ("digits/20", "twenty"), ("calling", "calling")],
)
def test_clear_speech_outside_the_corpus_is_left_as_said(
    rescorer, acoustic_model, sounds, name, said
):
    answer = Listener(rescorer, acoustic_model).listen((sounds / f"en/{name}.wav").read_bytes())
    assert answer["text"] == said


def test_a_predictable_corpus_mends_near_misses_and_lets_the_rest_be(rescorer):
    def chosen(heard, other, behind):
        return rescorer.tag([{"text": heard, "score": 0}, {"text": other, "score": -behind}])[
            "text"
        ]

    assert chosen("bring two towers", "bring two towels", 4) == "bring two towels"
    assert chosen("bring two zebras", "bring two towels", 15) == "bring two zebras"
    assert chosen("where is the nearest station", "where is the station", 5).endswith("t station")


def test_repairs_go_by_phones_and_not_by_letters(language_model):
    if not can_pronounce("en"):
        pytest.skip("espeak-ng is not on PATH")
    model = language_model("a <tag c=item>quay</tag>", "a <tag c=item>choir</tag>")
    assert Repairer(model, "en").repairs(["a key"])[0] == "A quay"
    assert Repairer(model, "xx").repairs(["a quire"])[:1] != ["A choir"]
    assert Repairer(model, "en").repairs(["a quire"])[0] == "A choir"
