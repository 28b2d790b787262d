import html
import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import corpus_bleu
from sacremoses import MosesTokenizer

from sluport.engines.translation.phrase_based.decoding.load import load_decoder
from sluport.engines.translation.phrase_based.search import Sentence
from sluport.engines.translation.registry import load_translator, train_translator
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.invisible import is_blank
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import TranslationSettings
from sluport.schemas.turn import Concept, Pair, Turn, check_turn, depths, outer_first

needs_moses = pytest.mark.skipif(not shutil.which("moses"), reason="no moses on PATH")


def trained(pairs, folder, **settings):
    train_translator(pairs, folder, TranslationSettings(**settings))
    return load_translator(folder, DecoderSettings())


@pytest.fixture(scope="module")
def folder(hotel, tmp_path_factory):
    made = tmp_path_factory.mktemp("hotel") / "made"
    train_translator(hotel, made, TranslationSettings())
    return made.rename(made.with_name("moved here"))


@pytest.fixture(scope="module")
def translator(folder):
    return load_translator(folder, DecoderSettings())


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (
            'Je veux une <tag c="room">chambre simple</tag> à l’hôtel ?',
            'Voglio una <tag c="room">camera singola</tag> all\'albergo?',
        ),
        (
            'Pour <tag c="date" value="X">mardi</tag>, réservez au nom de '
            '<tag c="guest">de McDemain</tag>.',
            'Prenota a nome di <tag c="guest">de McDemain</tag> per '
            '<tag c="date" value="X">martedì</tag>.',
        ),
        ("Je veux une chambre double pour demain.", "Voglio una camera doppia per domani."),
        ("Merci, Zoé arrive avec 17 amis.", "Grazie, Zoé arriva con 17 amici."),
        ("Je veux une chambre pour 11:30.", "Voglio una camera per 11:30."),
        ("Merci, A.Li@example.org arrive.", "Grazie, A.Li@example.org arriva."),
        ("Je veux une chambres doubles.", "Voglio una camera doppia."),
    ],
)
def test_output_is_natural_text(translator, turn, source, target):
    (found,), wanted = translator.translate([turn(source)]), turn(target)
    assert (found.text, found.concepts) == (wanted.text, wanted.concepts)


def test_a_turn_keeps_its_place_and_says_where_it_came_from(translator, turn):
    place = {"intent": "book", "dialogue": "d", "position": 3, "time": datetime(2020, 1, 2)}
    lines = ("Je veux une chambre double.", "Je veux une xyzzy plugh.")
    known, unknown = translator.translate([turn(line, id="7", **place) for line in lines])
    assert {field: getattr(known, field) for field in place} == place
    assert (known.id, known.language, known.origin) == ("7", "it", "machine")
    assert (known.unknown_words, unknown.unknown_words) == (0, 2)
    assert 0 < unknown.confidence < known.confidence < 1
    assert translator.translate([]) == []


@st.composite
def turns(draw):
    known = st.sampled_from(["je", "veux", "une", "chambre", "pour", "lundi", "l'", ",", "12:30"])
    odd = st.sampled_from(
        ["@date", "@date:", "|||", "<s>", "[x]", "&amp;", '"', "東京", "İß", "\0"]
    )
    pieces = st.one_of(known, known, odd, st.text(min_size=1, max_size=3))
    text = draw(st.sampled_from([" ", " ", ""])).join(draw(st.lists(pieces, max_size=9))) + "a"
    offsets = st.sampled_from([at for at, character in enumerate(text) if not character.isspace()])
    concepts = ()
    for name in draw(st.lists(st.sampled_from(["date", "room", "guest", "new | é"]), max_size=5)):
        first, last = sorted([draw(offsets), draw(offsets)])
        if not is_blank(text[first : last + 1]) and not any(
            c.start < first < c.end <= last or first < c.start <= last < c.end - 1 for c in concepts
        ):
            concepts = outer_first([*concepts, Concept(name, first, last + 1, str(len(concepts)))])
    return Turn("1", "fr", text, concepts)


def family(turn):
    """Each concept's name and value, with the values of the concepts around it."""
    enclosing, found = [], set()
    for concept, depth in zip(turn.concepts, depths(turn.concepts), strict=True):
        enclosing[depth:] = [concept.value]
        found.add((concept.name, *enclosing))
    return found


def assert_concepts_pass_through(translator, batch):
    for source, target in zip(batch, translator.translate(batch), strict=True):
        check_turn(target)
        assert target.concepts == outer_first(target.concepts)
        assert len(target.concepts) == len(source.concepts)
        assert family(target) == family(source)
        assert 0 <= target.confidence <= 1


@given(st.lists(turns(), max_size=4))
def test_every_concept_comes_out_once_with_its_value_and_nesting(translator, batch):
    assert_concepts_pass_through(translator, batch)


@given(st.lists(turns(), min_size=2, max_size=4))
def test_a_translation_does_not_depend_on_its_batch(folder, translator, batch):
    alone = load_translator(folder, DecoderSettings()).translate(batch[-1:])
    assert alone == translator.translate(batch)[-1:]


@given(st.lists(st.tuples(turns(), turns()), min_size=1, max_size=5))
def test_any_section_trains(tmp_path_factory, pairs):
    pairs = [Pair(*pair) for pair in pairs * 20][:20]
    translator = trained(pairs, tmp_path_factory.mktemp("any"))
    assert_concepts_pass_through(translator, [turn for pair in pairs[:5] for turn in pair])


def test_scripts_without_spaces_and_attached_particles(turn, tmp_path):
    for language, template, places in [
        ("ja", '<tag c="city">{}</tag>の天気を教えて', ["東京", "大阪", "京都", "札幌"]),
        ("ko", '<tag c="city">{}</tag>의 날씨 알려줘', ["서울", "부산", "대구", "인천"]),
    ]:
        sources = [turn(f'tell me the weather in <tag c="city">{c}</tag>', "en") for c in "wxyz"]
        targets = [turn(template.format(place), language) for place in places]
        translator = trained(list(map(Pair, sources, targets)) * 5, tmp_path / language)
        found = translator.translate(sources)
        assert [(t.text, t.concepts) for t in found] == [(t.text, t.concepts) for t in targets]


def test_a_word_is_elided_as_the_name_after_it_requires(turn, tmp_path):
    def pair(name):
        tag, word = f'<tag c="guest">{name}</tag>', "d’" if name[0] in "AE" else "de "
        return Pair(turn(f"Room of {tag}", "en"), turn(f"Chambre {word}{tag}"))

    seen = ["Anna", "Alain", "Agnès", "Eric", "Eva", "Marc", "Marie", "Max", "Paul", "Pia"]
    unseen = [pair(name) for name in ("Amir", "Elsa", "Mia", "Pablo")]
    found = trained(list(map(pair, seen)) * 2, tmp_path).translate([s for s, _ in unseen])
    assert [(t.text, t.concepts) for t in found] == [(t.text, t.concepts) for _, t in unseen]


def test_a_name_that_translators_replace_is_not_learnt(hotel, turn, tmp_path):
    cities = ["Paris", "Lyon", "Nantes"] * 4, ["Roma", "Milano", "Bari", "Udine"] * 3
    pairs = [
        Pair(
            turn(f'Je veux <tag c="city">{a}</tag>.'),
            turn(f'Voglio <tag c="city">{b}</tag>.', "it"),
        )
        for a, b in zip(*cities, strict=True)
    ]
    (found,) = trained(hotel + pairs, tmp_path).translate([pairs[0].source])
    assert found.text == "Voglio Paris."


def test_settings_overrule_what_is_copied(hotel, turn, tmp_path):
    translator = trained(hotel, tmp_path, copy_concepts=["date"], translate_concepts=["guest"])
    (found,) = translator.translate([turn('<tag c="guest">amis</tag> <tag c="date">lundi</tag>')])
    assert {found.words_of(c).lower() for c in found.concepts} == {"amici", "lundi"}


def test_what_cannot_be_learnt_from_is_refused(hotel, tmp_path):
    with pytest.raises(UserError, match=r"19 usable translations.*at least 20"):
        train_translator(hotel[:19], tmp_path, TranslationSettings())
    long = Pair(hotel[0].source, Turn("long", "it", "a " * 1001))
    with pytest.raises(UserError, match="'long' has 1,001 tokens"):
        train_translator([*hotel, long], tmp_path, TranslationSettings())


def test_a_newer_model_is_refused(tmp_path):
    (tmp_path / "translator.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(UserError, match="version 99"):
        load_translator(tmp_path, DecoderSettings())


TRAIN = """
import pickle, sys
from pathlib import Path
from sluport.engines.translation.registry import TranslationSettings, train_translator
train_translator(pickle.load(sys.stdin.buffer), Path(sys.argv[1]), TranslationSettings())
"""


def test_another_process_with_more_threads_writes_the_same_files(hotel, folder, tmp_path):
    environment = os.environ | {"PYTHONHASHSEED": "7", "OMP_NUM_THREADS": "4"}
    command = [sys.executable, "-c", TRAIN, tmp_path]
    subprocess.run(command, input=pickle.dumps(hotel), env=environment, check=True)
    for name in ("moses.ini", "lm.arpa", "phrase-table.gz", "translator.json"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


@needs_moses
def test_moses_loads_the_model_and_agrees(folder):
    line = "avez - vous une chambre simple à l&apos; hôtel pour mardi ?\n"
    run = subprocess.run(
        ["moses", "-f", "moses.ini"], input=line, cwd=folder, capture_output=True, text=True
    )
    decoder = load_decoder(folder / "moses.ini", DecoderSettings(), verbatim=True)
    assert run.stdout.split() == list(decoder.decode([Sentence(line.split())])[0][0].words)
    assert "camera singola all&apos; albergo" in run.stdout


@needs_moses
def test_moses_as_the_engine_gives_the_same_turns(folder, translator, hotel):
    moses = load_translator(folder, DecoderSettings(engine="moses"))
    sources = [pair.source for pair in hotel]
    found, wanted = (each.translate(sources) for each in (moses, translator))
    moses.close()
    assert [(t.text, t.concepts) for t in found] == [(t.text, t.concepts) for t in wanted]


def test_bleu_is_at_least_that_of_moses(data, standard_section, tmp_path):
    translator = trained(standard_section, tmp_path)
    references = html.unescape((data / "moses/dev.it").read_text()).splitlines()
    tagged = read_turns(data / "massive/fr-FR.dev.jsonl")
    tokenise = MosesTokenizer("it").tokenize
    for dev in (tagged, [replace(turn, concepts=()) for turn in tagged]):
        texts = (turn.text.lower() for turn in translator.translate(dev))
        found = [tokenise(text, escape=False, return_str=True) for text in texts]
        assert corpus_bleu(found, [references], tokenize="none", force=True).score >= 23.0
