from itertools import product

import numpy as np
import pytest

from sluport.engines.corpus.sampling import filled
from sluport.engines.tagging.protocol import Tagging, Teaching
from sluport.engines.tagging.sampling import TurnSample
from sluport.engines.tagging.tagger import load_tagger
from sluport.engines.tagging.teaching.labelling import labelled, within_budget
from sluport.engines.tagging.teaching.variants import Wordings
from sluport.engines.tagging.training import train_from_samples
from sluport.engines.tagging.word_vectors import WordVectors
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Concept, Turn


def turns(word, count, origin):
    return [Turn("", "it", f"{word} {n} a b c", origin=origin) for n in range(count)]


@pytest.mark.parametrize(
    ("manual", "machine", "kept"),
    [(10, 10, (20, 40, 40)), (10, 300, (67, 33, 0)), (100, 0, (100, 0, 0))],
)
def test_taught_turns_share_the_budget_with_ported_ones_but_not_with_peoples(manual, machine, kept):
    own = [*turns("manual", manual, "manual"), *turns("ported", machine, "machine")]
    sample = filled(TurnSample(TaggerSettings(memory_mb=1)), own)
    teaching = Teaching(turns("log", 40, "machine"), turns("variant", 200, "machine"))
    own, (logs, variants, _) = within_budget(sample, teaching)
    assert (len(own), len(logs), len(variants)) == kept


def unit_vectors(*groups):
    """The words of a group mean the same, and nothing like those of another."""
    words = [word for group in groups for word in group.split()]
    axes = [at for at, group in enumerate(groups) for _ in group.split()]
    return WordVectors(words, np.eye(len(groups), dtype=np.float32)[axes])


def variants(text, language, *groups, most=100):
    wordings = Wordings([Turn("", language, text, origin="machine")], [])
    return wordings.variants(unit_vectors(*groups), most, 0)


def test_a_copied_source_word_gives_way_to_its_translations_the_commoner_first():
    groups = "vendredi venerdì", "chambre stanza camera"
    assert variants("A Vendredi, alle 7!", "it", *groups) == ["A Venerdì, alle 7!"]
    assert variants("la chambre", "it", *groups) == ["la camera", "la stanza"]
    assert variants("la chambre", "it", *groups, most=1) == ["la camera"]


def test_words_are_swapped_whole_in_a_script_without_spaces():
    assert variants("明日の天気", "ja", "天気 天候") == ["明日の天候"]


def test_a_language_with_no_list_of_words_draws_on_the_logs():
    wordings = Wordings([Turn("", "lb", "eng chambre", origin="machine")], ["Zëmmer"])
    assert wordings.variants(unit_vectors("chambre zëmmer"), 9, 0) == ["eng zëmmer"]


def test_word_vectors_teach_the_stored_tagger_words_that_no_turn_holds(tmp_path):
    """Only the vectors can tell a city from a day here, or the weather from a hotel."""
    cities, days = "roma bari pisa lodi asti enna", "oggi ieri dopo sera poi mai"
    asking = {"weather": "meteo pioggia sole", "book": "hotel stanza letto"}
    corpus = [
        Turn(
            "",
            "it",
            f"{verb} {word}",
            (Concept(name, len(verb) + 1, len(verb + word) + 1),),
            intent,
        )
        for intent, verbs in asking.items()
        for verb in verbs.split()
        for name, words in (("city", cities), ("day", days))
        for word in words.split()
    ]
    vectors = unit_vectors(
        *(f"{cities} xkq wzf", f"{days} qkx fzw"),
        *(f"{asking['weather']} jyj vyv", f"{asking['book']} yjy yvy"),
    )
    settings = TaggerSettings(features=["words"])
    sample = filled(TurnSample(settings), corpus)
    train_from_samples(sample, tmp_path, settings, taught=Teaching(vectors=vectors))
    found = load_tagger(tmp_path).tag(["jyj xkq", "vyv qkx", "yjy wzf", "yvy fzw"])
    assert [(one.intent, *(concept.name for concept in one.concepts)) for one in found] == list(
        product(asking, ["city", "day"])
    )


def test_a_teacher_does_not_teach_what_is_out_of_scope():
    class Teacher:
        language = "it"

        def tag(self, texts):
            return [Tagging("book", out_of_scope=text == "boh") for text in texts]

    assert labelled(Teacher(), ["boh", "hotel"], "") == [
        Turn("", "it", "hotel", intent="book", origin="machine")
    ]
