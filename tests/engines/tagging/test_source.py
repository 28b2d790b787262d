"""What the source corpus teaches, and in which words."""

from collections import Counter
from math import log

import numpy as np
import pytest

from sluport.engines.tagging.cnn.batches import NO_CONTEXT, Batches, read_translations
from sluport.engines.tagging.dataset import Dataset, Example, Kind, LabelledSequence, to_dataset
from sluport.engines.tagging.ensemble_training import concept_excess
from sluport.engines.tagging.model import Constants
from sluport.engines.tagging.reading import Reader
from sluport.engines.tagging.sampling import SourceSample
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Concept, Turn


def example(text, labels, kind, context=None):
    return Example([(word, "", "", "") for word in text.split()], context, labels, kind)


def shown(rows, dictionary, language="it", passes=400):
    """How often each text comes with each row of labels, context and kind."""
    translations = read_translations(dictionary, Reader(language))
    batches = Batches(Dataset(["day"], ["ask"], rows), translations)
    random = np.random.default_rng(0)
    return Counter(
        (
            " ".join(batches.token_inputs[token][0][0] for token in tokens),
            tuple(labels),
            context,
            kind,
        )
        for _ in range(passes)
        for batch in batches.draw(random)
        for tokens, labels, context, kind in zip(*(part.tolist() for part in batch), strict=True)
    )


def test_without_a_source_corpus_a_pass_takes_every_row_once():
    rows = [example("di oggi " * n, [0, 1] * n, Kind(n % 2), 0) for n in (1, 1, 2, 3, 400)]
    expected = Counter((("di oggi " * n).strip(), (0, 1) * n, 0, n % 2) for n in (1, 1, 2, 3, 400))
    assert shown(rows, {"oggi": {"domani": 1}}, passes=1) == expected


def test_source_words_are_translated_as_often_as_people_did():
    rows = [example("réunion", [0], Kind.SOURCE), example("réunion", [0], Kind.MACHINE)]
    seen = shown(rows, {"réunion": {"riunione": 3, "incontro": 1, ",": 9}}, passes=2000)
    source = {text: times for (text, *_, kind), times in seen.items() if kind == Kind.SOURCE}
    assert set(source) == {"réunion", "riunione", "incontro"}
    assert source["riunione"] / source["incontro"] == pytest.approx(3, rel=0.2)
    assert [text for text, *_, kind in seen if kind == Kind.MACHINE] == ["réunion"]


@pytest.mark.parametrize(("manual", "is_refilled"), [(0, True), (1, True), (5, False)])
def test_machines_alone_teach_each_context_with_other_phrases(manual, is_refilled):
    def said(text, kind):
        features = [(word, "", "", "") for word in text.split()]
        return LabelledSequence(features, "play", [("genre", 1, len(features))], kind, 0)

    rows = [said("joue du pays", Kind.MACHINE)] * 150 + [said("mets jazz", Kind.MACHINE)] * 150
    rows += [said("play country", Kind.SOURCE), *[said("lance rap", Kind.MANUAL)] * manual]
    taught = {
        (" ".join(token[0] for token in row.features), *row.labels)
        for row in to_dataset(rows, ["play"]).rows
    }
    new = {("joue country", 0, 1), ("mets du pays", 0, 1, 2)}
    assert taught & new == (new if is_refilled else set())


def test_a_translation_of_several_tokens_stays_one_concept():
    rows = [example("weather today", [0, 1], Kind.SOURCE)]
    seen = shown(rows, {"weather": {"天気": 1}, "today": {"今日": 1}}, "ja")
    assert set(seen) == {
        (text, labels, NO_CONTEXT, Kind.SOURCE)
        for text, labels in {
            "weather today": (0, 1),
            "天 気 today": (0, 0, 1),
            "weather 今 日": (0, 1, 2),
            "天 気 今 日": (0, 0, 1, 2),
        }.items()
    }


@pytest.mark.parametrize(
    ("translated", "excess"),
    [
        (range(2000), 0),
        (range(0, 2000, 5), 0),
        ((), -0.2),
        ([0], 0),
        ([*range(750), *range(1000, 1250)], log((750 + 600) / (500 + 600))),
        (range(1000, 2000), log(600 / (500 + 600))),
    ],
)
def test_the_excess_of_concepts_in_the_translated_turns(translated, excess):
    turns = (
        Turn(str(n), "fr", "demain", (Concept("day", 0, 6),) * (n < 1000)) for n in range(2000)
    )
    halves = [SourceSample(TaggerSettings(), set(map(str, translated))) for _ in range(2)]
    for number, turn in enumerate(turns):
        halves[number % 3 == 0].add(turn)
    found = concept_excess(halves[0].merge(halves[1]).counts, Constants())
    assert found == pytest.approx(excess, abs=0.04)
