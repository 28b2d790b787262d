import subprocess
import sys
from itertools import product

import pytest

from sluport.engines.tagging.protocol import locate_settings, tagger_files
from sluport.engines.tagging.tagger import load_tagger
from sluport.engines.tagging.training import train_tagger
from sluport.pipelines.stages.tagger import Training
from sluport.schemas.progress import listening
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Concept, Turn

TURNS = [
    Turn("", "it", f"{words} {city}", (Concept("city", len(words) + 1, len(words) + 5),), intent)
    for (words, intent), city in product(
        [("che tempo fa a", "weather"), ("prenota un albergo a", "book")], ["roma", "bari", "pisa"]
    )
]
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = sys.modules["wordfreq"] = None
from pathlib import Path
from sluport.engines.tagging.tagger import load_tagger
print(load_tagger(Path(sys.argv[1])).tag(["che tempo fa a roma"])[0].intent)
"""


def settings(encoder, engine="distilled", **more):
    neural = {"encoder": str(encoder), "epochs": 20, "learning_rate": 0.01, "threads": 1}
    return TaggerSettings(engine=engine, neural=neural, network_epochs=0, **more)


@pytest.fixture(scope="module")
def distilled(encoder, tmp_path_factory):
    folder, told = tmp_path_factory.mktemp("distilled"), []
    with pytest.MonkeyPatch.context() as patch, listening(told.append):
        common = dict.fromkeys(["hotel", "meteo", "torino", "riserva", "oggi", "domani"], 0)
        patch.setattr("sluport.engines.tagging.teaching.variants.common_words", lambda _: common)
        logs = ["prenota un ostello a roma"]
        summary = train_tagger(TURNS, folder, settings(encoder), logs=logs)
    return folder, summary, told


def test_the_student_learns_from_the_logs_and_variants_and_tells_of_each_step(distilled):
    folder, summary, told = distilled
    assert summary["logs"] == 1 < summary["variants"]
    assert told == [
        "training the encoder",
        "reading words with the encoder",
        "labelling the logs",
        "labelling variants",
    ]
    assert load_tagger(folder).tag(["ostello"])[0].intent == "book"


def test_the_student_holds_no_encoder_and_needs_no_torch(distilled):
    assert sorted(path.name for path in distilled[0].iterdir()) == ["tagger.json", "weights.npz"]
    command = [sys.executable, "-c", WITHOUT_TORCH, str(distilled[0])]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "weather\n"


def test_the_teacher_is_the_stage_that_the_neural_engine_makes(encoder):
    student = Training.of(settings(encoder, distillation={"variants": 7}), ".")
    neural = Training.of(settings(encoder, "neural"), ".")
    assert student.teacher(False).fingerprint == neural.fingerprint != student.fingerprint
    assert neural.teacher(True) is None


def test_only_an_encoder_that_is_fetched_brings_another_for_near_words(encoder):
    by_name = locate_settings(settings("FacebookAI/xlm-roberta-base"), ".")
    assert by_name.distillation.word_encoder.startswith("sentence-transformers/")
    assert locate_settings(settings(encoder), ".").distillation.word_encoder == str(encoder)
    beside = settings("FacebookAI/xlm-roberta-base", distillation={"word_encoder": encoder.name})
    assert str(encoder / "config.json") in tagger_files(
        locate_settings(beside, str(encoder.parent))
    )
