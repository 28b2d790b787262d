"""A small project that is given logs, as its owner has them."""

import gzip
import json
import shutil

import numpy as np
import pytest

from sluport.pipelines import api
from sluport.schemas.results import LogCounts
from sluport.schemas.speech import WORDS_ARPA

pytestmark = pytest.mark.slow

# No section has this word for a room, and no other line has these secrets.
NEW = [f"vorrei un monolocale a {city}" for city in ("Roma", "Milano", "Torino", "Napoli")]
SECRETS = {
    "zabriskovic": "prenota una camera per il signor Zabriskovic",
    "4111 1111": "la mia carta è 4111 1111 1111 1111",
    "mrossi": "scrivi a mrossi@example.org per la camera",
    "quiero": "quiero una habitación doble para mañana por la noche",
    "ho paura": "ho paura di perdere il lavoro",
}


@pytest.fixture(scope="module")
def logged(_hotel, tmp_path_factory):
    folder = shutil.copytree(_hotel, tmp_path_factory.mktemp("logs") / "project")
    with (folder / "project.toml").open("a") as file:
        file.write('text = "logs/*"\n')
    tests = [json.loads(line)["text"] for line in (folder / "it.test.jsonl").open()]
    (folder / "logs").mkdir()
    lines = [*NEW, *[*SECRETS.values()] * 5, "/restart", "", f"{tests[0].upper()} !"]
    (folder / "logs" / "bot.log").write_bytes("\r\n".join(lines).encode() + b"\nperch\xe9 no\n")
    (folder / "logs" / "bot.log.1.gz").write_bytes(gzip.compress(f"{NEW[0]}\n{tests[1]}".encode()))
    return folder, api.run(folder, accept=True)


def test_each_line_is_accounted_for(logged):
    results = logged[1].results
    told = "logs/bot.log:33: the text is not UTF-8; save the file as UTF-8 (in Excel, 'CSV UTF-8')"
    assert results.logs.model_copy(update={"out_of_scope": 0}) == LogCounts(
        lines=34,
        unreadable=1,
        first_unreadable=told,
        noise=1,
        personal=10,
        foreign=1,
        held_out=2,
        rare_words=1,
        used=5,
    )
    assert any(note.startswith("logs: 5 distinct lines of 34 were used") for note in results.notes)


def test_only_the_published_tagger_learns_the_lines_and_its_teacher_is_scored(logged):
    outcome = logged[1]
    teacher, tagger = (
        outcome.store.stage_of(outcome.run, role).summary() for role in ("teacher", "tagger")
    )
    assert "logs" not in teacher
    assert 0 < tagger["logs"] == 5 - outcome.results.logs.out_of_scope < 5
    assert outcome.results.teacher_scores.cer < 50


def test_an_exported_model_has_the_logs_common_words_and_none_of_their_secrets(logged, tmp_path):
    api.export(logged[0], tmp_path / "model")
    texts = {}
    for path in filter(lambda path: path.is_file(), (tmp_path / "model").rglob("*")):
        is_archive = path.name == "weights.npz"
        content = np.load(path)["values"].tobytes() if is_archive else path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        texts[path.name] = content.decode(errors="replace").lower()
    assert {name for name, text in texts.items() if "monolocale" in text} >= {
        "weights.npz",
        WORDS_ARPA,
    }
    assert "un monolocale a" in texts[WORDS_ARPA]
    for secret in SECRETS:
        assert not [name for name, text in texts.items() if secret in text]
