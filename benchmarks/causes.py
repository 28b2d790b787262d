"""How many errors of each cause go away when people translate the whole corpus."""

import json
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from corpora import massive, standard_project

from sluport.engines.corpus.sampling import filled
from sluport.engines.diagnosis.errors import Error, Judged, errors_in
from sluport.engines.understanding.interpreter import Interpreter
from sluport.pipelines import api
from sluport.pipelines.stages.diagnosis import Port, Published, turns_by_id
from sluport.pipelines.stages.scores import read_tagged
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.storage.store import Store


def _meet(one: Error, other: Error) -> bool:
    """Whether both are about the intent, or about some of the same words."""
    if not (one.concept and other.concept):
        return one.concept is other.concept
    return one.concept.start < other.concept.end and other.concept.start < one.concept.end


def compare(store: Store, all_human: Interpreter) -> list[dict[str, Any]]:
    run = store.current()
    stages = {role: store.stage_of(run, role) for role in run.stages}
    corpora = [stages["source.train"]]
    port = Port(corpora, stages["manual turns"], stages["translator"], stages["value methods"])
    source, training = (
        filled(turns_by_id(corpora), stored_turns(stages[role].folder))
        for role in ("source.train", "ported corpus")
    )
    examiner = Published(port, source, training, None).examiner()
    originals = {turn.id: turn for turn in stored_turns(stages["source.test"].folder)}
    tagged, counts = read_tagged(stages["scores"]), defaultdict(Counter)
    retagged = all_human.tag_turns([reference for reference, _ in tagged])
    for (reference, hypothesis), better in zip(tagged, retagged, strict=True):
        left = list(errors_in(Judged(reference, better), examiner.ruled))
        for error in errors_in(
            Judged(reference, hypothesis, originals[reference.id]), examiner.ruled
        ):
            is_cured = not any(_meet(error, other) for other in left)
            counts[examiner.explain(error, examiner.published).cause][is_cured] += 1
    rows = [
        {"cause": cause, "errors": cured.total(), "cured": 100 * cured[True] / cured.total()}
        for cause, cured in counts.items()
    ]
    return sorted(rows, key=lambda row: -row["cured"])


def measure() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outcome = api.run(standard_project(folder / "ported", split="dev"))
        api.train(massive("it-IT", "train"), folder / "human", "it")
        return compare(outcome.store, api.load(folder / "human"))


if __name__ == "__main__":
    for result in measure():
        print(json.dumps(result))
