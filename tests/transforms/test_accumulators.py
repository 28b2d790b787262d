"""What a stage learns from a corpus is the same however a runner splits it up and merges it."""

import pickle
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluport.engines.corpus.matching import Candidates
from sluport.engines.corpus.provenance import attribute
from sluport.engines.corpus.sampling import filled
from sluport.engines.corpus.validation import Overlap
from sluport.engines.diagnosis.samples import TurnsById
from sluport.engines.speech import training as language_models
from sluport.engines.understanding.profile import ProfileCounts
from sluport.engines.values.choice import Mentions
from sluport.engines.values.resources import Resources
from sluport.engines.values.training import ValueExamples
from sluport.pipelines import api
from sluport.pipelines.demo.corpus import generate
from sluport.pipelines.project import inputs
from sluport.pipelines.stages import tagger, wiring
from sluport.schemas.arrow import to_batch
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.sections import Translation
from sluport.schemas.storage.shards import Shard, stored_turns
from sluport.transforms import combining
from sluport.transforms.combining import AddTurns

PARTS = 5
TURNS = [
    replace(pair.source, id=f"{pair.source.id}-{copy}", origin=("manual", "machine")[at % 3 > 0])
    for at, pair in enumerate(generate("train", 40))
    for copy in range(1 + at % 2)
]


def written(write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def candidates():
    return Candidates(attribute(Translation("a", 1, None, turn, turn) for turn in TURNS[:9:2]))


def value_examples():
    return ValueExamples(filled(Mentions(Resources()), TURNS[:9]).choose_methods())


KINDS = {
    "candidates": (candidates, (), lambda found: sorted(turn.id for turn in found)),
    "overlap": (Overlap, ([pair.source for pair in generate("train", 60)],), Overlap.report),
    "mentions": (Mentions, (Resources(),), lambda found: found.choose_methods().to_json()),
    "values": (value_examples, (), lambda e: written(lambda to: e.train(to, Resources(), "fr"))),
    # Of a corpus so large that only half of the machine's turns are counted.
    "ngrams": (language_models.LanguageModelCounts, (400_000,), lambda c: written(c.write)),
    "diagnosis": (TurnsById, (60_000,), TurnsById.turns),
    "profile": (ProfileCounts, (400_000,), lambda counts: written(counts.write)),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3)
@given(
    order=st.permutations(range(PARTS)),
    workers=st.lists(st.integers(0, 3), min_size=PARTS, max_size=PARTS),
)
def test_any_merge_order_equals_one_pass(kind, order, workers):
    make, arguments, result = KINDS[kind]
    combiner = AddTurns({kind: (make, arguments)})
    accumulators = [combiner.create_accumulator() for _ in range(4)]
    for part, worker in zip(order, workers, strict=True):
        shard = Shard(part, to_batch(TURNS[part::PARTS]))
        accumulators[worker] = combiner.add_input(accumulators[worker], shard)
    first, *others = map(combiner.compact, accumulators)
    merged = combiner.merge_accumulators([combiner.merge_accumulators(others), first])
    found = pickle.loads(combiner.extract_output(merged)[kind])
    assert result(found) == result(filled(make(*arguments), TURNS))


@pytest.mark.slow
def test_a_run_in_many_shards_equals_one_in_a_single_shard(project, ported, monkeypatch):
    monkeypatch.setattr(inputs, "_SMALL_SHARD_BYTES", 8000)
    monkeypatch.setattr(wiring, "FEW_SHARDS", 1)
    monkeypatch.setattr(tagger, "PILOT_FROM_SHARDS", 2)
    monkeypatch.setattr(combining, "_MERGED_AT_ONCE", 2)
    many, one = api.run(project, ["--direct_num_workers=1"]), api.run(ported)
    assert "pilot sample" in many.made
    assert many.results == one.results
    assert set(stored_turns(many.corpus)) == set(stored_turns(one.corpus))
    texts = [turn.text for turn in read_turns(project / "it.test.jsonl")]
    first, second = (api.load(f).tag_many(texts, confidence=True) for f in (project, ported))
    assert first == second
