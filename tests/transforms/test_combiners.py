"""Every combiner of the graph gives one result, however a runner groups and orders its inputs."""

import pickle
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sluport.engines.metrics.evaluation import ModelStatistics
from sluport.engines.metrics.perplexity import PerplexityStatistics
from sluport.engines.metrics.translation import TranslationStatistics
from sluport.schemas.arrow import to_batch
from sluport.schemas.storage.model_files import find_models
from sluport.schemas.storage.shards import Shard, stored_turns
from sluport.schemas.storage.store import Store
from sluport.schemas.turn import Reject
from sluport.transforms.combining import Merge
from sluport.transforms.score import score_model, score_perplexity, score_translation
from sluport.transforms.shards import Tally
from sluport.transforms.tag import Address

PARTS = 6
KINDS = [Tally, ModelStatistics, TranslationStatistics, PerplexityStatistics]


@pytest.fixture(scope="module")
def statistics(_hotel):
    """For each combiner, a function from test turns to its input; and the turns."""
    store, (model,) = Store(f"{_hotel}/out"), find_models(_hotel)
    test = store.stage_of(store.current(), "target.test")

    def translated(turns):
        shortened = [replace(turn, text=turn.text[3:], concepts=()) for turn in turns]
        return score_translation(Shard(0, to_batch(shortened), to_batch(turns)), test.folder)

    def tallied(turns):
        first = min((Reject("file", len(t.text), t.id, "bad") for t in turns), default=None)
        return Tally(Counter(turns=len(turns)), Counter(), Counter(t.intent for t in turns), first)

    makers = {
        Tally: tallied,
        ModelStatistics: lambda turns: score_model(
            Shard(0, to_batch(turns)), Address.of(model), test.folder
        ),
        TranslationStatistics: translated,
        PerplexityStatistics: lambda turns: score_perplexity(
            Shard(0, to_batch(turns)), model.folder("ngrams")
        ),
    }
    turns = list(stored_turns(test.folder))[:48]
    return {
        kind: (result(make(turns)), [make(turns[part::PARTS]) for part in range(PARTS)])
        for kind, make in makers.items()
    }


def result(merged):
    if isinstance(merged, ModelStatistics):
        return merged.scores(), merged.published.worst(), set(merged.tagged)
    return merged if isinstance(merged, Tally) else merged.scores()


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=8)
@given(
    order=st.permutations(range(PARTS)),
    workers=st.lists(st.integers(0, 3), min_size=PARTS, max_size=PARTS),
)
def test_any_merge_order_equals_one_batch(statistics, kind, order, workers):
    whole, parts = statistics[kind]
    combiner = Merge(kind)
    accumulators = [combiner.create_accumulator() for _ in range(4)]
    for part, worker in zip(order, workers, strict=True):
        accumulators[worker] = combiner.add_input(accumulators[worker], parts[part])
    first, *others = pickle.loads(pickle.dumps(accumulators))
    merged = combiner.merge_accumulators([combiner.merge_accumulators(others), first])
    assert result(combiner.extract_output(merged)) == whole


@pytest.mark.parametrize("kind", KINDS)
def test_no_input_has_a_result(kind):
    combiner = Merge(kind)
    assert result(combiner.extract_output(combiner.merge_accumulators([]))) == result(kind())
