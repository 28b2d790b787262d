import json
import shutil
import sys
from dataclasses import replace
from itertools import product

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluport.engines.tagging import storage
from sluport.engines.tagging.protocol import Tagging
from sluport.engines.tagging.tagger import load_tagger
from sluport.engines.tagging.training import train_tagger
from sluport.engines.tagging.transformer.finding import encoder_files, locate_encoder
from sluport.schemas.errors import UserError
from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.invisible import is_blank
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn, check_turn


def tag(name, words):
    return f'<tag c="{name}">{words}</tag>'


def turn(marked, intent=None, language="it", **fields):
    return Turn(marked, language, *parse_inline(marked), intent, **fields)


CITIES = [tag("city", city) for city in ("roma", "milano", "la spezia", "bari")]
DAYS = [tag("day", day) for day in ("oggi", "domani")]
TURNS = [
    *(turn(f"che tempo fa a {city} {day}", "weather") for city, day in product(CITIES, DAYS)),
    *(turn(f"prenota un albergo a {city}", "book") for city in CITIES),
    *(turn(f"vai {tag('route', f'da {a} a {b}')}", "go") for a, b in product(CITIES[:2], CITIES)),
    *(turn(f"{tag('city', city)}の天気", "weather") for city in ("東京", "大阪")),
    turn(f"svegliami {tag('when', DAYS[0])}", "alarm"),
]


def neural(encoder, epochs=1, seed=0, **more):
    table = {
        "encoder": str(encoder),
        "epochs": epochs,
        "learning_rate": 0.01,
        "threads": 1,
        "device": "cpu",
    }
    return TaggerSettings(engine="neural", neural=table | more, network_epochs=0, seed=seed)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(encoder, tmp_path_factory):
    """A tagger whose pretrained encoder has since been deleted."""
    folder = tmp_path_factory.mktemp("neural")
    copy = shutil.copytree(encoder, folder / "encoder")
    train_tagger(TURNS, folder, neural(copy, epochs=150, frozen=0))
    shutil.rmtree(copy)
    return folder


@pytest.fixture(scope="module")
def tagger(folder):
    return load_tagger(folder)


def encoder_alone(folder, to):
    """The tagger, with no weight on the scores of its other parts."""
    model = storage.load_model(folder)
    constants = replace(model.constants, own_weight=0.0, own_intent_weight=0.0)
    storage.save_model(shutil.copytree(folder, to), replace(model, constants=constants))
    return load_tagger(to)


def answers(tagger, turns):
    return [(found.intent, found.concepts) for found in tagger.tag([each.text for each in turns])]


def test_learns_intents_and_nested_concepts(tagger):
    assert answers(tagger, TURNS) == [(each.intent, each.concepts) for each in TURNS]


def test_the_encoder_learns_them_on_its_own(folder, tmp_path):
    tagger = encoder_alone(folder, tmp_path / "alone")
    assert answers(tagger, TURNS) == [(each.intent, each.concepts) for each in TURNS]


def test_the_encoder_learns_from_the_source_corpus(encoder, tmp_path):
    taught = turn(f"xq {tag('day', 'jw')}", "book", "fr")
    source = [taught, turn(f"kk {tag('unported', 'y')}", "unported", "fr")]
    train_tagger(TURNS[:12], tmp_path, neural(encoder, epochs=100), source)
    assert answers(encoder_alone(tmp_path, tmp_path / "alone"), [taught]) == [
        ("book", taught.concepts)
    ]


def test_capitals_and_punctuation_that_it_never_saw_change_nothing(tagger):
    plain, typed = tagger.tag(["prenota un albergo a bari", "Prenota un albergo a BARI!"], True)
    assert typed == plain
    assert typed.concepts[0].confidence == plain.concepts[0].confidence > 0.5


def test_learns_and_reads_a_turn_of_many_windows(encoder, tmp_path):
    long = turn(" ".join(each.id for each in TURNS[:12]), "many")
    train_tagger([long], tmp_path, neural(encoder, epochs=80))
    assert answers(encoder_alone(tmp_path, tmp_path / "alone"), [long]) == [("many", long.concepts)]


@given(st.lists(st.text() | st.sampled_from(["\u200b", "\ud800", "<s> a roma"]), max_size=4))
def test_any_text_gets_a_valid_answer_whatever_its_batch(tagger, texts):
    for text, together in zip(texts, tagger.tag(texts), strict=True):
        [alone] = tagger.tag([text])
        assert alone == together
        if not is_blank(text):
            check_turn(Turn("1", "it", text, together.concepts))
        else:
            assert together == Tagging()


def test_the_seed_decides_the_model_and_the_order_of_turns_does_not(encoder, tmp_path):
    for name, turns, seed in (("a", TURNS, 0), ("b", TURNS[::-1], 0), ("c", TURNS, 1)):
        train_tagger(turns, tmp_path / name, neural(encoder, seed=seed))
    a, b, c = (contents(tmp_path / name)["encoder.safetensors"] for name in "abc")
    assert a == b != c


def test_trains_without_intents_and_with_untagged_turns(encoder, tmp_path):
    turns = [replace(each, intent=None) for each in TURNS[:12]]
    train_tagger([*turns, turn("grazie", tagged=False)], tmp_path, neural(encoder))
    assert answers(load_tagger(tmp_path), turns[:1]) == [(None, turns[0].concepts)]


def test_leaves_the_threads_of_torch_as_they_were(encoder, tmp_path):
    import torch

    threads = torch.get_num_threads()
    train_tagger(TURNS, tmp_path, neural(encoder, threads=threads + 1))
    assert torch.get_num_threads() == threads


def test_a_gpu_that_is_asked_for_and_missing_is_told_at_once(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(UserError, match="no GPU"):
        train_tagger(map(pytest.fail, ["a turn"]), tmp_path, neural(encoder, device="cuda"))


def test_code_that_a_stored_model_names_is_not_run(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "own.py").write_text("raise SystemExit")
    model = storage.load_model(copy)
    config = model.encoder.config
    config |= {
        "auto_map": {"AutoModel": "own.Model", "AutoConfig": "own.Config"},
        "_name_or_path": str(copy),
    }
    storage.save_model(copy, model)
    assert answers(load_tagger(copy), TURNS[:1]) == [("weather", TURNS[0].concepts)]


@pytest.mark.parametrize("name", ["encoder.safetensors", "tokenizer.json"])
def test_a_damaged_or_missing_file_is_named(folder, tmp_path, name):
    path = shutil.copytree(folder, tmp_path / "copy") / name
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(UserError, match=f"{name}: .* damaged"):
        load_tagger(path.parent)
    path.unlink()
    with pytest.raises(UserError, match=f"{name}: .* missing"):
        load_tagger(path.parent)


def change_config(**changes):
    def change(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return change


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "config.json").unlink(), "no folder with"),
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "no safetensors"),
        (lambda f: (f / "model.safetensors").write_text("cut short"), "cannot be loaded"),
        (lambda f: (f / "tokenizer.json").unlink(), "vocabulary|cannot be loaded"),
        (change_config(num_hidden_layers=3), "lacks weights"),
        (change_config(is_encoder_decoder=True), "not an encoder"),
        (change_config(model_type="own", auto_map={"AutoConfig": "a.B"}), "cannot be loaded"),
    ],
)
def test_an_unusable_encoder_is_refused_before_a_turn_is_read(encoder, tmp_path, spoil, cause):
    spoil(copy := shutil.copytree(encoder, tmp_path / "encoder"))
    with pytest.raises(UserError, match=cause):
        train_tagger(map(pytest.fail, ["a turn was read"]), tmp_path, neural(copy))


def test_a_name_that_cannot_be_fetched_is_told(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"nobody/nothing: .* no model could be fetched"):
        train_tagger(TURNS, tmp_path, neural("nobody/nothing"))


def test_a_folder_is_found_from_the_project_and_on_an_object_store(encoder, tmp_path):
    located = locate_encoder(neural(encoder.name), str(encoder.parent))
    assert str(encoder / "model.safetensors") in encoder_files(located)
    assert encoder_files(locate_encoder(neural(encoder.name), str(tmp_path))) == []
    fsspec.filesystem("memory").put(str(encoder), "/encoder", recursive=True)
    train_tagger(TURNS, tmp_path, neural("memory://encoder"))
    assert load_tagger(tmp_path).tag(["che tempo fa"])[0].intent == "weather"


def test_training_without_the_extra_names_the_cure(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"pip install '\.\[neural\]'"):
        train_tagger(map(pytest.fail, ["a turn was read"]), tmp_path, neural("any"))


def test_loading_without_the_extra_names_the_cure(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match=r"pip install '\.\[neural\]'"):
        load_tagger(folder)


def test_intents_alone_train_an_encoder_with_a_threshold(encoder, tmp_path):
    turns = [Turn(each.id, "it", each.text, (), each.intent) for each in TURNS]
    summary = train_tagger(turns, tmp_path, neural(encoder, epochs=10))
    known, strange = load_tagger(tmp_path).tag(["prenota un albergo a roma", "xyz qwv"])
    assert (known.intent, known.out_of_scope, strange.out_of_scope) == ("book", False, True)
    assert known.scope_score > summary["scope_threshold"] > strange.scope_score
