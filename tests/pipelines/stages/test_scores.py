from dataclasses import replace

import pytest

from sluport.engines.metrics.concepts import concept_statistics
from sluport.engines.understanding.utterance import Utterance
from sluport.pipelines import api
from sluport.schemas.formats.corpus import read_turns, write_turns
from sluport.schemas.turn import Concept, Turn


def scores_of(project):
    return api.run(project, accept=True).results.ported_scores()


def with_rules(project, lines):
    file = project / "project.toml"
    file.write_text(f"{file.read_text()}\n[frames.scope]\n{lines}\n")


def test_a_run_scores_what_callers_get(ported):
    denied = "una camera senza parcheggio"
    more = [
        Turn("denied", "it", denied, (Concept("amenity", 17, 27, "parking"),), "book"),
        Turn("german", "it", "ich möchte ein Zimmer für zwei Nächte in Roma", (), "book"),
    ]
    test = [*read_turns(path := ported / "it.test.jsonl"), *more]
    write_turns(test, path)
    with_rules(ported, "threshold = 0.5")
    scores = scores_of(ported)
    answers = api.load(ported).tag_many([Utterance(t.text, reference_time=t.time) for t in test])
    assert not answers[-2]["concepts"]
    assert answers[-1]["out_of_scope"]
    given = [
        replace(
            turn,
            intent=answer["intent"],
            concepts=tuple(
                Concept(c["name"], c["start"], c["end"], c["value"]) for c in answer["concepts"]
            ),
        )
        for turn, answer in zip(test, answers, strict=True)
    ]
    expected = concept_statistics(test, given).scores()
    for metric in ("cer", "f1", "value_cer", "intent_accuracy"):
        assert getattr(scores, metric) == pytest.approx(getattr(expected, metric))


def test_refusing_an_example_of_what_to_refuse_is_right(ported):
    before = scores_of(ported)
    with_rules(ported, 'intents = ["close"]')
    after = scores_of(ported)
    assert api.load(ported).tag("grazie e arrivederci")["out_of_scope"]
    assert after.intent_accuracy >= before.intent_accuracy
