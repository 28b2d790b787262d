from contextlib import closing

import pytest

from sluport.engines.corpus.sampling import filled
from sluport.engines.translation import glossary
from sluport.engines.translation.glossary import Glossary, Vocabulary, relevant
from sluport.engines.translation.inflection import Inflector
from sluport.engines.translation.protocol import Material
from sluport.engines.translation.registry import load_translator, train_translator
from sluport.engines.translation.terms import Terms
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.turn import Pair

LANGUAGES = ("fr", "it")


def entries(*lines):
    return [Entry(*line.split("=")) for line in lines]


def test_files_are_terms_dictionaries_or_memories_and_only_what_bears_on_the_source_stays(
    turn, monkeypatch
):
    monkeypatch.setattr(glossary, "MAX_TERMS", 3)
    terms = entries("salle de bain=bagno", "salle de sport=palestra")
    words = entries("Serviette=Salvietta", "serviette=asciugamano", "girafe=giraffa", "eau=acqua")
    memory = entries("Il manque une serviette.=Manca un asciugamano.", "Tu dors ?=Dormi?")
    vocabulary = filled(Vocabulary(), [turn("il manque des serviettes en salle de bain")])
    found = relevant([terms, words, memory], vocabulary, LANGUAGES)
    assert found.terms == terms[:1]
    assert found.senses == [terms[0], *entries("serviettes=asciugamano", "serviettes=Salvietta")]
    # The source has no full stops.
    assert found.sentences == entries("Il manque une serviette=Manca un asciugamano")


def test_a_lemma_is_inflected_as_the_links_show():
    inflector = Inflector([("chambres", "camere"), ("réservez", "prenota")], LANGUAGES)
    assert inflector.inflected("tavola", "tables") == "tavole"
    assert inflector.inflected("parlare", "parlez") == "parla"
    assert inflector.inflected("parlare", "parler") == "parlare"
    assert Inflector([], ("fr", "xx")).inflected("tavola", "tables") == "tavola"


def test_terms_hold_unless_the_translations_show_a_general_word_list(turn):
    pairs = [Pair(turn(f"le mot{n}x"), turn("la cosa", "it")) for n in range(20)]
    listed = [Entry(f"mot{n}x", "parola") for n in range(20)] + entries("le=la")
    assert Terms(listed[:3], LANGUAGES).holding(pairs) == listed[:3]
    assert Terms(listed, LANGUAGES).holding(pairs) == listed[-1:]


@pytest.mark.parametrize(
    ("translation", "has_it"),
    [
        ("due sale da pranzo", True),
        ("una sala grande da pranzo", True),
        ("il pranzo da sala", False),
        ("la sala è chiusa da ieri a pranzo", False),
    ],
)
def test_a_terms_words_stand_together_and_in_order(turn, translation, has_it):
    terms = Terms(entries("salle à manger=sala da pranzo"), LANGUAGES)
    lacking = terms.lacking(Pair(turn("la salle à manger"), turn(translation, "it")))
    assert [(c.name, c.start, c.end) for c in lacking] == [("sala da pranzo", 3, 17)] * (not has_it)


@pytest.fixture(scope="module")
def translate(hotel, turn, tmp_path_factory):
    terms = entries("vendredi=Venerdì Santo", "demain=l'indomani", "Munich=Monaco")
    more = Material(glossary=Glossary(terms=terms, senses=[*terms, *entries("tables=tavolo")]))
    folder = tmp_path_factory.mktemp("translator")
    train_translator(hotel, folder, TranslationSettings(), more)
    with closing(load_translator(folder, DecoderSettings())) as translator:
        yield lambda line: format_inline(
            (found := translator.translate([turn(line)])[0]).text, found.concepts
        )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('libre <tag c="date">vendredi</tag> ?', '<tag c="date">Venerdì Santo</tag>'),
        # The sections say "domani", and copy guests' names.
        ('libre <tag c="date">demain</tag> ?', '<tag c="date">l\'indomani</tag>'),
        ('au nom de <tag c="guest">Munich</tag>.', '<tag c="guest">Monaco</tag>'),
        ("Je veux une chambre demain.", "l'indomani"),
        ("Je veux 2 tables.", "2 tavoli"),
    ],
)
def test_terms_hold_and_a_dictionary_fills_gaps(translate, source, expected):
    assert expected in translate(source)
