"""sluport beside Rasa's default pipeline (DIET), which trains on sluport's ported corpus.

Both answer the Italian test turns one at a time, on loopback, through `/model/parse`. sluport's
training time is that of its whole job, translation included.
"""

import argparse
import json
import os
import resource
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from corpora import massive, standard_project
from tables import markdown

from sluport.engines.metrics.concepts import concept_statistics
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.turn import Concept, Turn, outer_first

SLUPORT = Path(sys.executable).with_name("sluport")
# With no pipeline, Rasa writes its default one into the file.
CONFIG = "recipe: default.v1\nassistant_id: benchmark\nlanguage: it\npipeline:\npolicies:\n"
ENVIRONMENT = os.environ | {"RASA_TELEMETRY_ENABLED": "false"}


def cpu_seconds(command: list[Any], folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdout=sys.stderr, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def parse(connection: HTTPConnection, turn: Turn) -> Turn:
    connection.request("POST", "/model/parse", json.dumps({"text": turn.text}))
    answer = json.load(connection.getresponse())
    concepts = outer_first(Concept(e["entity"], e["start"], e["end"]) for e in answer["entities"])
    return Turn(turn.id, turn.language, turn.text, concepts, answer["intent"]["name"])


def answered(command: list[Any], folder: Path, turns: list[Turn]) -> dict[str, Any]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*command, "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=sys.stderr) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as link:
                    parse(link, turns[0])
                    began = time.perf_counter()
                    answers = [parse(link, turn) for turn in turns]
                    seconds = time.perf_counter() - began
                    break
                time.sleep(1)
        finally:
            server.terminate()
    scores = concept_statistics(turns, answers).scores()
    figures = {"cer": scores.cer, "f1": scores.f1, "intent_accuracy": scores.intent_accuracy}
    return {key: round(figure, 1) for key, figure in figures.items()} | {
        "ms_an_answer": round(1000 * seconds / len(turns), 2)
    }


def train_rasa(rasa: Path, project: Path, folder: Path) -> float:
    """It takes long, so a model that is in `folder` already is kept, with its time."""
    if not (timing := folder / "cpu_seconds").exists():
        folder.mkdir(exist_ok=True)
        subprocess.run([SLUPORT, "export", project, folder / "nlu.yml"], check=True)
        (folder / "config.yml").write_text(CONFIG)
        timing.write_text(str(cpu_seconds([rasa, "train", "nlu", "--nlu", "nlu.yml"], folder)))
    return float(timing.read_text())


def measure(rasa: Path, folder: Path) -> list[dict[str, Any]]:
    project = standard_project(folder / f"sluport-{time.time_ns()}")
    ours = cpu_seconds([SLUPORT, "run", project], folder)
    theirs = train_rasa(rasa, project, folder / "rasa")
    turns = read_turns(massive("it-IT", "test"))
    serve_rasa = [rasa, "run", "--enable-api", "--interface", "127.0.0.1"]
    return [
        {"system": name, "cpu_seconds_to_train": round(seconds), **answered(serve, place, turns)}
        for name, seconds, serve, place in (
            ("sluport", ours, [SLUPORT, "serve", project], folder),
            ("Rasa", theirs, serve_rasa, folder / "rasa"),
        )
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rasa", type=Path, help="the command of Rasa 3.6, in its own environment")
    parser.add_argument("folder", type=Path, help="where the models are kept")
    given = parser.parse_args()
    print(markdown(measure(given.rasa.absolute(), given.folder.absolute())))
