import pytest

from sluport.engines.tagging.reading import Reader
from sluport.engines.tagging.respelling import with_values
from sluport.engines.values.rules import Rules
from sluport.engines.values.writing import Writer
from sluport.schemas.turn import Concept, Turn


@pytest.mark.parametrize(
    ("language", "value", "kind", "phrase"),
    [
        ("it", "19:15", "time", "19:15"),
        ("it", "today-P3D", "date", "3 giorni fa"),
        ("fr", "XXXX-05-03", "date", "3 mai"),
        ("fr", "monday of week+1", "date", "lundi prochain"),
        ("en", "2027-05-03", "date", "May 3, 2027"),
        ("en", "12.5 EUR", "money", "12.50 euros"),
        ("pl", "PT1H30M", "duration", "1 godzina 30 minut"),
        ("pl", "now+PT2H", "time", "za 2 godziny"),
        ("sv", "week+1", "date_range", "nästa vecka"),
    ],
)
def test_a_value_is_written_as_the_language_has_it(language, value, kind, phrase):
    assert Writer(Rules.load(language)).write(value, kind)[0] == phrase


@pytest.mark.parametrize(
    ("language", "phrase", "kind", "respelt"),
    [
        ("fr", "7h20", "time", "sept heures vingt"),
        ("it", "7:20", "time", "sette e venti"),
        ("it", "ventun maggio", "date", "21 maggio"),
        ("en", "2 hours", "duration", "two hours"),
        ("en", "may third", "date", "may 3"),
    ],
)
def test_numbers_are_respelt_both_ways(language, phrase, kind, respelt):
    assert respelt in Writer(Rules.load(language)).respell(phrase, kind)


@pytest.mark.parametrize(("said", "other"), [("dodici", "12"), ("12", "dodici")])
def test_a_tagger_is_taught_the_spelling_that_its_corpus_lacks(said, other):
    concepts = (
        Concept("people", 6, 14 + len(said)),
        Concept("city", 17 + len(said), 21 + len(said)),
    )
    turns = [Turn(str(n), "it", f"siamo {said} persone a Roma", concepts) for n in range(9)]
    reader, copies = with_values(Reader("it"), turns, (), seed=0)
    assert {tuple(map(copy.words_of, copy.concepts)) for copy in copies} == {
        (f"{other} persone", "Roma")
    }
    labels = [token[3] for token in reader.read("sveglia alle 7 meno dieci")[1]]
    assert labels == ["", "time lead", "time number", "time link", "time number"]


def test_a_tagger_with_no_concept_of_a_value_is_not_shown_any():
    turns = [Turn("1", "it", "domani a Roma", (Concept("city", 9, 13),))]
    assert with_values(Reader("it"), turns, (), seed=0) == (Reader("it"), [])
