"""A stored tagger says the same for good."""

import json
import shutil
from dataclasses import astuple, replace
from pathlib import Path

import pytest

from sluport.engines.tagging.description import write_description
from sluport.engines.tagging.storage import load_model, save_model
from sluport.engines.tagging.tagger import load_tagger

# Releases 0.1.0 and 0.2.0 trained these, and `answers.json` holds what 0.2.0 says with each.
STORED = Path(__file__).with_name("stored")
ANSWERS = json.loads((STORED / "answers.json").read_text(encoding="utf-8"))


def answers(folder, texts):
    found = load_tagger(folder).tag(list(texts), confidence=True)
    return {
        text: [intent, confidence, [list(astuple(concept)) for concept in concepts]]
        for text, (intent, confidence, concepts, *_) in zip(texts, found, strict=True)
    }


def stored_again(name, folder, **constants):
    model = load_model(STORED / name)
    shutil.copytree(STORED / name, folder, dirs_exist_ok=True)
    save_model(folder, replace(model, constants=replace(model.constants, **constants)))
    write_description(folder, "crf")
    return folder


@pytest.mark.parametrize("name", ANSWERS)
def test_an_older_model_gives_the_answers_that_it_gave(name, tmp_path):
    if "neural" in name:
        pytest.importorskip("transformers")
    assert answers(STORED / name, ANSWERS[name]) == ANSWERS[name]
    assert answers(stored_again(name, tmp_path), ANSWERS[name]) == ANSWERS[name]


@pytest.mark.parametrize(
    "constant",
    [
        *("crf_weight", "cnn_weight", "outside_penalty", "outside_bias_per_excess"),
        *("name_share", "min_merit", "min_exact", "intent_sharpness", "surface_weight"),
    ],
)
def test_answers_follow_the_constants_in_the_model(tmp_path, constant):
    expected = ANSWERS["version2"]
    assert answers(stored_again("version2", tmp_path, **{constant: 5.0}), expected) != expected
