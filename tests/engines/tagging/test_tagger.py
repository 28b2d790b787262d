import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.tagging import rows
from sluport.engines.tagging.dataset import MANY_NAMES
from sluport.engines.tagging.protocol import Tagging
from sluport.engines.tagging.tagger import load_tagger
from sluport.engines.tagging.training import train_tagger
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.invisible import is_blank
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Concept, Turn, check_turn, outer_first

CITIES = ["roma", "milano", "la spezia", "napoli", "torino", "reggio emilia", "bari", "genova"]
HOURS = ["sette", "otto", "nove e mezza", "dieci", "sei p.m."]
DAYS = ["oggi", "domani", "lunedì"]
CRF_ALONE = TaggerSettings(network_epochs=0)


def turn(marked, intent=None, language="it", **fields):
    """From text with `[name words]` around its concepts, which may nest."""
    text, opened, concepts = "", [], []
    characters = iter(marked)
    for character in characters:
        if character == "[":
            opened.append(len(concepts))
            concepts.append(Concept("".join(iter(characters.__next__, " ")), len(text), 0))
        elif character == "]":
            at = opened.pop()
            concepts[at] = replace(concepts[at], end=len(text))
        else:
            text += character
    return Turn(marked, language, text, tuple(concepts), intent, **fields)


TURNS = [
    *(turn(f"che tempo fa a [city {c}] [day {d}]", "weather") for c, d in product(CITIES, DAYS)),
    *(turn(f"prenota un albergo a [city {c}]", "book") for c in CITIES),
    *(turn(f"svegliami alle [time {h}]", "alarm") for h in HOURS),
    *(turn(f"svegliami [day {d}] alle [time {h}]", "alarm") for h, d in product(HOURS, DAYS)),
    turn("grazie mille", "thanks"),
]


def trained(folder, turns, settings=CRF_ALONE, **more):
    train_tagger(turns, folder, settings, **more)
    return load_tagger(folder)


def found(tagger, text):
    return [(c.name, text[c.start : c.end]) for c in tagger.tag([text])[0].concepts]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagger")
    train_tagger(TURNS, folder, TaggerSettings())
    return folder


@pytest.fixture(scope="module")
def tagger(folder):
    return load_tagger(folder)


def test_learns_its_training_turns(tagger):
    taggings = tagger.tag([each.text for each in TURNS])
    assert [(t.intent, t.concepts) for t in taggings] == [(t.intent, t.concepts) for t in TURNS]


@pytest.mark.parametrize(
    ("text", "concepts"),
    [
        ("che tempo fa a verona domani", [("city", "verona"), ("day", "domani")]),
        ("Svegliami alle sette!", [("time", "sette")]),
        ("Svegliami alle sette.", [("time", "sette")]),
        ("Svegliami alle sei p.m.!", [("time", "sei p.m.")]),
        ("  CHE TEMPO FA A ROMA, OGGI?! ", [("city", "ROMA"), ("day", "OGGI")]),
        ("Prenota un albergo a «La Spezia»...", [("city", "La Spezia")]),
        ("svegliami lunedi\u0300 alle otto", [("day", "lunedi\u0300"), ("time", "otto")]),
    ],
)
def test_typed_text_on_a_model_of_transcripts(tagger, text, concepts):
    assert found(tagger, text) == concepts


def test_transcripts_on_a_model_of_typed_text(tmp_path):
    typed = [turn(f"Un albergo a [city {city.title()}], grazie!") for city in CITIES]
    typed += [turn(f"Un albergo a {kind}, grazie!") for kind in ("piacere", "caso", "rate", "ore")]
    tagger = trained(tmp_path, typed, TaggerSettings())
    assert found(tagger, "un albergo a napoli grazie") == [("city", "napoli")]
    assert found(tagger, "Un albergo a Lecce, grazie!") == [("city", "Lecce")]


def test_empty_text(tagger):
    assert tagger.tag(["", " \t"]) == [Tagging(None, None, ())] * 2
    assert tagger.tag([]) == []


def test_text_past_the_limit_is_refused(tagger):
    assert len(tagger.tag(["svegliami alle sette " * 238])[0].concepts) > 200
    with pytest.raises(UserError, match="over the limit"):
        tagger.tag(["a " * 2501])


def test_confidence_only_when_asked(tagger):
    text = "prenota un albergo a roma"
    assert tagger.tag([text])[0].concepts[0].confidence is None
    sure, unsure = tagger.tag([text, "tempo a xyz"], confidence=True)
    assert 1 >= sure.concepts[0].confidence > unsure.concepts[0].confidence > 0
    assert 1 >= sure.intent_confidence > 0.9 > tagger.tag(["xyz"])[0].intent_confidence > 0


WORDS = st.sampled_from(
    [
        "svegliami",
        "alle",
        "a",
        "roma",
        "sei",
        "p.m.",
        ",",
        "!",
        "oggi",
        "東京",
        "😀",
        "la",
        "spezia",
        "\x00",
    ]
)
TEXTS = st.lists(WORDS, max_size=6).map(" ".join) | st.text(max_size=12)


@given(st.lists(TEXTS, max_size=8))
def test_answers_are_valid_and_the_same_in_any_batch(tagger, texts):
    together = tagger.tag(texts, confidence=True)
    assert repr(together) == repr([tagger.tag([text], confidence=True)[0] for text in texts])
    for text, tagging in zip(texts, together, strict=True):
        assert tagging.concepts == outer_first(tagging.concepts)
        if not is_blank(text):
            check_turn(Turn("1", "it", text, tagging.concepts))


def test_many_texts_of_one_length_get_the_answers_that_each_gets_alone(tagger, monkeypatch):
    monkeypatch.setattr(rows, "_TOKENS_A_TABLE", 200)
    words = ["Roma", "due", "notti", "a", "domani", "7:30", "東京", "xyz,"]
    chance = Random(0)
    texts = [" ".join(chance.choices(words, k=4)) for _ in range(150)]
    assert tagger.tag(texts, True) == [tagger.tag([text], True)[0] for text in texts]


def test_the_model_depends_on_no_order_copy_or_thread(folder, tmp_path):
    shuffled = random.Random(1).sample(TURNS * 2, 2 * len(TURNS))
    with ThreadPoolExecutor(2) as pool:
        jobs = [
            pool.submit(train_tagger, iter(shuffled), tmp_path / name, TaggerSettings())
            for name in "ab"
        ]
    assert jobs[0].result()["folded"] == len(TURNS)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(folder)


def test_tagging_imports_nothing_heavy(folder):
    script = (
        "import sys, pathlib; from sluport.engines.tagging.tagger import load_tagger;"
        "print(load_tagger(pathlib.Path(sys.argv[1])).tag(['grazie'])[0].intent,"
        "*{'scipy', 'sklearn', 'numba', 'pyarrow', 'apache_beam', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder], text=True) == "thanks\n"


def test_trees_with_equal_spans(tmp_path):
    kin, names = ["mum", "dad", "sister", "boss"], ["ann", "bob", "carl", "dora"]
    trees = [
        *(turn(f"call [SL:WHO {name}]", "CALL", "en") for name in names),
        *(turn(f"call [SL:WHO [IN:FIND my [SL:KIN {k}]]]", "CALL", "en") for k in kin),
        *(turn(f"text [SL:TO [IN:FIND [SL:KIN {k}]]] now", "TEXT", "en") for k in kin),
    ]
    tagger = trained(tmp_path, trees, TaggerSettings())
    assert [t.concepts for t in tagger.tag([t.text for t in trees])] == [t.concepts for t in trees]
    assert found(tagger, "Call my aunt!") == [
        ("SL:WHO", "my aunt"),
        ("IN:FIND", "my aunt"),
        ("SL:KIN", "aunt"),
    ]


def test_more_names_than_are_weighed_against_each_other(tmp_path):
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfglmnprstvz", k=7)) for _ in range(MANY_NAMES + 12)]
    turns = [turn(f"{verb} [{w} {w} uno] ora") for w in words for verb in ("vedi", "apri")]
    tagger = trained(tmp_path, turns, TaggerSettings())
    assert [found(tagger, f"apri {w} uno") for w in words] == [[(w, f"{w} uno")] for w in words]


def test_a_concept_inside_itself_stops_at_the_corpus_depth(tmp_path):
    tagger = trained(tmp_path, [turn(f"a [x [x {city}]]") for city in CITIES])
    assert found(tagger, "a roma") == [("x", "roma")] * 2


def test_particles_written_onto_a_concept(tmp_path):
    cities = ["서울", "부산", "대구", "인천", "광주"]
    tagger = trained(tmp_path, [turn(f"[city {c}]에서 호텔 예약", language="ko") for c in cities])
    assert found(tagger, "제주에서 호텔 예약") == [("city", "제주")]


def test_quotes_that_the_corpus_counts_in(tmp_path):
    tagger = trained(tmp_path, [turn(f'suona [song "{city}"] adesso') for city in CITIES])
    assert found(tagger, 'suona "roma" adesso') == [("song", '"roma"')]


def test_lists_tell_unseen_names_apart(tmp_path):
    chance = random.Random(0)
    names = ["".join(chance.choices("bcdfglmnprstvz", k=7)) for _ in range(120)]
    lists = {"artist": names[:60], "song": names[60:]}
    turns = [turn(f"suona [{kind} {name}]") for kind in lists for name in lists[kind][:50]]
    tagger = trained(tmp_path, turns, TaggerSettings(), lists=lists)
    for kind, listed in lists.items():
        assert [found(tagger, f"suona {n}") for n in listed[50:]] == [
            [(kind, n)] for n in listed[50:]
        ]


def test_the_source_corpus_teaches_names_but_adds_no_label(tmp_path):
    names = {
        "artist": ["queen", "abba", "adele", "sting"],
        "song": ["help", "hello", "angie", "numb"],
    }
    target = [turn(f"suona [{kind} {n}]") for kind in names for n in names[kind][:3]]
    source = [turn(f"joue [{kind} {names[kind][3]}]", language="fr") for kind in names]
    source += [turn("[city paris]", "other", "fr")]
    tagger = trained(tmp_path, target, TaggerSettings(), source=iter(source))
    assert found(tagger, "suona sting") == [("artist", "sting")]
    assert found(tagger, "suona numb") == [("song", "numb")]
    assert "city" not in dict(found(tagger, "paris"))


def test_the_dictionary_teaches_words_that_no_target_turn_has(tmp_path):
    words = {"food": ["pizza", "pasta", "pollo"], "drink": ["vino", "acqua", "birra"]}
    french = {"food": "poulet", "drink": "chope"}
    target = [turn(f"ordina [{kind} {word}]") for kind in words for word in words[kind][:2]]
    source = [turn(f"commande [{kind} {french[kind]}]", language="fr") for kind in words]
    for food, drink in (("pollo", "birra"), ("birra", "pollo")):
        dictionary = {"commande": {"ordina": 1}, "poulet": {food: 1}, "chope": {drink: 1}}
        tagger = trained(tmp_path, target, TaggerSettings(), source=source, dictionary=dictionary)
        assert found(tagger, f"ordina {food}") == [("food", food)]
        assert found(tagger, f"ordina {drink}") == [("drink", drink)]


def test_manual_turns_that_are_rich_in_concepts_bias_the_tagger_to_outside(tmp_path):
    target = [
        turn(f"vai a [city {city}]" if n % 2 else f"vai a {city}") for n, city in enumerate(CITIES)
    ]
    target = [replace(each, id=f"{each.id} {n}") for each in target for n in range(50)]

    def confidence(others):
        source = [*target, *(replace(turn(others), id=str(n)) for n in range(400))]
        tagger = trained(tmp_path, target, source=source)
        return tagger.tag(["vai a milano"], confidence=True)[0].concepts[0].confidence

    assert confidence("merci bien") < confidence("[city paris]")


def test_the_intent_decides_between_concepts_only_as_a_declared_feature(tmp_path):
    filler = "per favore se puoi"
    turns = [
        turn(f"{verb} {filler} [{verb}_to {c}]", verb)
        for verb in ("vola", "chiama")
        for c in CITIES
    ]
    texts = [each.text for each in turns]
    right = {}
    for features in (("words",), ("words", "intent")):
        tagger = trained(tmp_path, turns, CRF_ALONE.model_copy(update={"features": features}))
        right[features] = sum(
            got.concepts == each.concepts
            for got, each in zip(tagger.tag(texts), turns, strict=True)
        )
    assert right["words",] <= len(turns) / 2
    assert right["words", "intent"] == len(turns)


@pytest.mark.parametrize("algorithm", ["pa", "ap", "l2sgd", "lbfgs"])
def test_each_algorithm(tmp_path, algorithm):
    tagger = trained(tmp_path, TURNS, TaggerSettings(algorithm=algorithm, network_epochs=0))
    assert found(tagger, "svegliami oggi alle otto") == [("day", "oggi"), ("time", "otto")]


@pytest.mark.parametrize("features", [TaggerSettings().features, ("lists",)])
@pytest.mark.parametrize("intent", [None, "only"])
def test_one_word_is_a_corpus(tmp_path, intent, features):
    tagger = trained(tmp_path, [turn("[city roma]", intent)], TaggerSettings(features=features))
    assert tagger.tag(["roma"])[0][:3:2] == (intent, (Concept("city", 0, 4),))


def test_a_word_that_is_not_valid_unicode_is_stored(tmp_path):
    tagger = trained(tmp_path, [turn(f"a\ud800 [city {city}]", "\ud800") for city in CITIES])
    assert found(tagger, "a\ud800 roma") == [("city", "roma")]


def test_an_untagged_turn_teaches_only_its_intent(tmp_path):
    untagged = [turn(f"annulla l'albergo a {city}", "cancel", tagged=False) for city in CITIES]
    [tagging] = trained(tmp_path, TURNS + untagged).tag(["annulla l'albergo a roma"])
    assert (tagging.intent, tagging.concepts) == ("cancel", (Concept("city", 20, 24),))


@pytest.mark.parametrize("turns", [[], [turn("ciao", None)], [turn("ciao", None, tagged=False)]])
def test_no_labels(tmp_path, turns):
    with pytest.raises(UserError, match="no training turn has an intent or a concept"):
        train_tagger(turns, tmp_path, TaggerSettings())


def test_a_sample_is_reported(tmp_path):
    many = [turn(f"a [n {n}] b c d e f g h", origin="machine") for n in range(400)]
    summary = train_tagger(TURNS + many, tmp_path, TaggerSettings(memory_mb=1, network_epochs=0))
    assert summary["sampled"]
    assert summary["manual_left_out"] == 0
    assert summary["trained_on"] + summary["left_out"] == summary["turns"] == len(TURNS) + 400


@pytest.mark.parametrize("name", ["tagger.json", "weights.npz"])
@pytest.mark.parametrize("damage", ["empty", "half", "flipped", "missing"])
def test_a_damaged_model_is_refused(folder, tmp_path, name, damage):
    path = shutil.copytree(folder, tmp_path / "model") / name
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content[: {"empty": 0, "half": len(content) // 2}.get(damage)])
    if damage == "missing":
        path.unlink()
    with pytest.raises(UserError, match=r"damaged|missing") as refusal:
        load_tagger(path.parent)
    assert refusal.value.path == str(path)


@pytest.mark.parametrize("description", [{"version": 99}, {"version": 3, "engine": "later"}])
def test_a_newer_model_is_refused(tmp_path, description):
    (tmp_path / "tagger.json").write_text(json.dumps(description))
    with pytest.raises(UserError, match="upgrade sluport"):
        load_tagger(tmp_path)


def test_the_standard_section_alone(data, tmp_path):
    section = read_turns(data / "massive" / "it-IT.train.jsonl")[:1656]
    dev = read_turns(data / "massive" / "it-IT.dev.jsonl")
    taggings = trained(tmp_path, section, TaggerSettings()).tag([each.text for each in dev])
    both = list(zip(dev, taggings, strict=True))
    right = sum(len(set(each.concepts) & set(got.concepts)) for each, got in both)
    assert 2 * right / sum(len(each.concepts) + len(got.concepts) for each, got in both) > 0.63
    assert sum(each.intent == got.intent for each, got in both) / len(dev) > 0.75
