import shutil
import sys

import pytest

from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.results import PORTED
from sluport.schemas.storage.model_files import find_models

SETTINGS = """
[tagger]
engine = "neural"
network_epochs = 0

[tagger.neural]
encoder = "models/tiny"
epochs = 1
threads = 1
"""


@pytest.fixture
def neural_project(ported):
    with (ported / "project.toml").open("a") as file:
        file.write(SETTINGS)
    return ported


def test_a_run_reads_the_encoder_beside_the_project_and_notices_a_change(neural_project, encoder):
    folder = shutil.copytree(encoder, neural_project / "models" / "tiny")
    results = api.run(neural_project, accept=True).results
    [model] = find_models(neural_project / "out")
    assert (model.local("tagger") / "encoder.safetensors").is_file()
    assert results.conditions[PORTED].scores.cer < 50

    (folder / "config.json").write_text("{}")
    with pytest.raises(UserError, match="encoder cannot be loaded"):
        api.run(neural_project)


def test_without_the_extra_a_run_stops_before_any_work(neural_project, monkeypatch):
    shutil.rmtree(neural_project / "out")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match=r"\.\[neural\]"):
        api.run(neural_project)
    assert not (neural_project / "out" / "stages").exists()


@pytest.mark.slow
def test_a_distilled_run_scores_its_teacher_and_exports_no_encoder(neural_project, encoder):
    shutil.copytree(encoder, neural_project / "models" / "tiny")
    file = neural_project / "project.toml"
    settings = file.read_text().replace('"neural"', '"distilled"')
    file.write_text(f"{settings}\n[tagger.distillation]\nvariants = 20\n")
    outcome = api.run(neural_project, accept=True)
    assert outcome.results.teacher_scores.cer < 50
    assert outcome.results.conditions[PORTED].scores.cer < 50
    assert 0 < outcome.store.stage_of(outcome.run, "tagger").summary()["variants"] <= 20
    api.export(neural_project, model := neural_project / "model")
    assert not list(model.rglob("*.safetensors"))
