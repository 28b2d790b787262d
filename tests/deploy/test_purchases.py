"""The record of purchases, and its lock, in real object stores."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from sluport.engines.translation.external.engine import OutsideEngine
from sluport.engines.translation.external.translator import OutsideTranslator
from sluport.schemas.settings.engine import EngineSettings
from sluport.schemas.turn import Turn


@pytest.mark.slow
@pytest.mark.parametrize("store", ["s3", "gs"])
def test_two_buyers_at_once_send_each_turn_once(store, request, tmp_path):
    output = f"{request.getfixturevalue(store)}/{uuid.uuid4().hex} [hôtel]"
    settings = EngineSettings(kind="command", command="tee -a seen", batch=3)
    engine = OutsideEngine(settings, ("fr", "it"), str(tmp_path), output, is_allowed=True)
    texts = [f"chambre {n}" for n in range(10)]

    def translate(_):
        turns = [Turn(text, "fr", text) for text in texts]
        return [turn.text for turn in OutsideTranslator(engine).translate(turns)]

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(translate, range(2))) == [texts, texts]
    assert (tmp_path / "seen").read_text().splitlines() == texts
