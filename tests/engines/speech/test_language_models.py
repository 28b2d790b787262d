import math
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.ngrams.scoring import END
from sluport.engines.speech.language_model import joint_scores
from sluport.engines.speech.repairs import Repairer
from sluport.engines.speech.spelling import Speller
from sluport.engines.speech.words import spoken_words

TRIPS = [
    "un treno per <tag c=city>roma</tag> domani",
    "un treno per <tag c=city>san remo</tag> domani",
    "che tempo fa a <tag c=city>milano</tag>",
    "che tempo fa a <tag c=city>san marino</tag>",
    "accendi il <tag c=device>robot aspirapolvere</tag>",
    "accendi la <tag c=device>radio</tag>",
]


def plain_score(model, words):
    state, total = model.start, 0
    for word in [*words, END]:
        state, score = model.follow(state, word)
        total += score
    return total


def test_a_phrase_is_expected_wherever_its_concept_is(language_model):
    model = language_model(*TRIPS)
    city, device = (f"un treno per {word} domani".split() for word in ("milano", "radio"))
    assert plain_score(model, city) == pytest.approx(plain_score(model, device), abs=0.5)
    assert sum(model.word_scores(city)) > sum(model.word_scores(device)) + 2


@pytest.mark.parametrize("before", ["", "un treno per", "un treno per san", "zzz a san marino"])
def test_the_next_word_has_a_distribution(language_model, before):
    model, history = language_model(*TRIPS), before.split()
    scores = [model.word_scores([*history, word])[-2] for word in model.lexicon.words]
    total = sum(map(math.exp, [*scores, model.word_scores(history)[-1]]))
    # The rest is for unknown words.
    assert 0.9 < total <= 1 + 1e-6


def test_only_the_innermost_concepts_are_classes(language_model):
    model = language_model("<tag c=trip>to <tag c=city>Rome</tag> by <tag c=way>train</tag></tag>")
    assert model.lexicon.phrases == [{"rome": 1}, {"train": 1}]


@given(st.lists(st.tuples(*[st.floats(-20, 0)] * 3), min_size=1, max_size=5), st.floats(0, 10))
def test_the_joint_score_is_that_of_the_best_path(words, penalty):
    def best(language):
        return max(
            sum(word[each] for word, each in zip(words, path, strict=True))
            - penalty * sum(a != b for a, b in pairwise([language, *path, language]))
            for path in product(range(3), repeat=len(words))
        )

    scores = joint_scores(list(zip(*words, strict=True)), penalty)
    assert scores == pytest.approx([best(language) for language in range(3)])


@pytest.mark.parametrize("language", ["it", "xx"], ids=["by phones", "by letters"])
def test_repairs_find_the_corpus_words_and_leave_the_rest_as_written(language_model, language):
    repairer = Repairer(language_model(*TRIPS), language)
    assert "Accendi il robot aspirapolvere." in repairer.repairs(["A cendil robot astia polmere."])
    assert "Un treno per Roma, 17 domani!" in repairer.repairs(["Un freno per Roma, 17 domani!"])
    assert repairer.repairs(["...", ""]) == []


@pytest.mark.parametrize(
    ("language", "corpus", "heard", "written"),
    [
        (
            "fr",
            "à sept heures dix",
            "À 7h30, s’il te plaît !",
            "à sept heures trente s'il te plaît",
        ),
        ("fr", "une nuit le premier mai", "1 nuit le 1er mars.", "une nuit le premier mars"),
        (
            "fr",
            "deux euros",
            "1 500 € ou 2,5 %",
            "mille cinq cents euros ou deux virgule cinq pour cent",
        ),
        ("fr", "dis-moi tout", "Dis moi, Jean-Luc", "dis-moi jean-luc"),
        (
            "it",
            "alle sette e trenta",
            "Alle 7.30 o alle 17:00?",
            "alle sette e trenta o alle diciassette",
        ),
        ("it", "il ventitré", "Il 23, 007", "il ventitré zero zero sette"),
        (
            "en",
            "five dollars at six pm",
            "$5 on the 3rd at 6pm.",
            "five dollars on the third at six pm",
        ),
        ("en", "For 2 nights in Rome.", "for two nights in rome.", "For 2 nights in Rome."),
        ("en", "Yes, in Rome. Or Pisa.", "yes, Bath. or rome!", "Yes, Bath. Or Rome"),
        ("pl", "dwie noce", "2 noce", "dwie noce"),
        ("ja", "七時に起こして", "7時に、起こして。", "七時に起こして"),
        ("xx", "aa bb", "Aa, 12.", "aa 12"),
    ],
)
def test_transcripts_take_the_spelling_of_the_corpus(
    language_model, language, corpus, heard, written
):
    assert Speller(language_model(corpus, corpus), language).spell(heard) == written


@pytest.fixture(scope="module")
def spellers(language_model):
    return [Speller(language_model(text), "fr") for text in ("deux nuits", "Pour 2 nuits, à Nice.")]


@given(st.text() | st.text("0123456789 ,.:h€$%°-'’aeunr٣²"))
def test_spelling_takes_any_text_and_keeps_its_words(spellers, text):
    in_words, with_digits = (speller.spell(text) for speller in spellers)
    assert (
        bool(spoken_words(in_words)) == bool(spoken_words(with_digits)) == bool(spoken_words(text))
    )
    if not any(map(str.isnumeric, text)):
        assert "".join(spoken_words(in_words)) == "".join(spoken_words(text))


def test_a_huge_number_is_no_fault(spellers):
    assert spellers[1].spell("un " * 300 + "1" * 4400).count(" ") >= 300
