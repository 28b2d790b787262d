"""Stages of the tests' own, on the real runner: nothing outside this file knows of them."""

import re
import threading
from collections import Counter

import apache_beam as beam
import pytest

from sluport.pipelines.runners.launching import _reporting, run_graph
from sluport.pipelines.stages.job import Corpus, Job, combined, step, transform
from sluport.pipelines.stages.wiring import wire
from sluport.schemas.arrow import to_batch
from sluport.schemas.errors import UserError
from sluport.schemas.progress import tell
from sluport.schemas.storage import files
from sluport.schemas.storage.shards import Shard
from sluport.schemas.storage.store import Store, new_run_id
from sluport.schemas.turn import Turn
from sluport.transforms.flow import Begin, Distribute
from sluport.transforms.shards import WriteShards

CALLS = Counter()
HEARD = threading.Event()


class Number:
    pass


class Size:
    def __init__(self, shards):
        self.shards, self.fingerprint = shards, str(shards)


class Letters:
    def __init__(self):
        self.count = 0

    def add(self, turn):
        self.count += len(turn.text)

    def merge(self, other):
        self.count += other.count
        return self


@step(Number)
def total(to, amount, others=()):
    CALLS[amount] += 1
    if amount < 0:
        raise UserError("below zero", "raise it", "a.csv", 3)
    return {"n": amount + sum(stage.summary()["n"] for stage in others)}


@step(Number)
def letters(to, corpus):
    return {"n": corpus.count}


@transform(Corpus)
def spell(ready, to, size, after=None):
    shards = [Shard(n, to_batch([Turn(str(n), "it", "ciao")])) for n in range(size.shards)]
    return ready | Distribute(shards) | WriteShards(to.folder) | beam.Map(lambda t: t.summary())


def nothing():
    pass


def graph_of(pipeline, job, vital=frozenset(), in_waves=False):
    wire(pipeline | Begin(), list(job.tasks.values()), nothing, vital, in_waves)


@pytest.fixture
def job(tmp_path):
    CALLS.clear()
    return Job(Store(str(tmp_path)), new_run_id())


def test_a_stage_is_known_by_its_arguments_and_made_once(job):
    first = job.stage("first", total, 1)
    assert job.stage("again", total, amount=1, others=[]) == first != job.stage("other", total, 2)
    both = job.stage("both", total, 10, [first, job.stages["other"]])
    job.run_here()
    assert (both.summary()["n"], CALLS) == (13, {1: 1, 2: 1, 10: 1})

    later = Job(job.store, new_run_id())
    later.stage("both", total, 10, [later.stage("first", total, 1), later.stage("other", total, 3)])
    assert [task.role for task in later.tasks.values()] == ["other", "both"]


def test_an_argument_with_no_fingerprint_is_refused(job):
    with pytest.raises(TypeError, match="cannot be known by a set"):
        job.stage("first", total, 1, {2})


@pytest.mark.parametrize("in_waves", [False, True])
@pytest.mark.parametrize("shards", [1, 9])
def test_a_step_gets_what_all_workers_accumulated(job, shards, in_waves):
    corpus = job.stage("corpus", spell, Size(shards), job.stage("first", total, 1))
    counted = job.stage("letters", letters, combined(corpus, Letters))
    last = job.stage("last", total, 100, [counted, job.stage("other", total, 2)])
    run_graph(lambda pipeline: graph_of(pipeline, job, in_waves=in_waves), [], 1)
    assert last.summary()["n"] == 102 + 4 * shards


def test_a_stage_waits_for_its_own_inputs_alone(job):
    slow, quick = job.stage("slow", total, 1), job.stage("quick", total, 2)
    job.stage("after slow", total, 3, [slow])
    job.stage("after quick", total, 4, [quick])
    graph_of(pipeline := beam.Pipeline(), job)
    transforms = pipeline.to_runner_api().components.transforms.values()
    makers = {out: t for t in transforms if not t.subtransforms for out in t.outputs.values()}

    def upstream(one):
        earlier = (upstream(makers[name]) for name in one.inputs.values())
        return {one.unique_name.partition(" (")[0]}.union(*earlier)

    (run,) = (t for t in makers.values() if re.match("Make after quick.*/Run$", t.unique_name))
    assert {name for name in upstream(run) if "Make" in name} == {"Make quick", "Make after quick"}


@pytest.mark.parametrize("in_waves", [False, True])
def test_a_mistake_stops_only_what_needs_its_stage(job, in_waves):
    bad, good = job.stage("bad", total, -1), job.stage("good", total, 1)
    corpus = job.stage("corpus", spell, Size(2), bad)
    needy = job.stage("needy", total, 5, [good, job.stage("n", letters, combined(corpus, Letters))])
    free = job.stage("free", total, 6, [good])
    run_graph(lambda pipeline: graph_of(pipeline, job, in_waves=in_waves), [], 1)
    assert [stage.is_finished() for stage in (corpus, needy, free)] == [False, False, True]
    assert (str(bad.failure()), needy.failure()) == ("a.csv:3: below zero; raise it", None)
    with pytest.raises(UserError, match="below zero"):
        run_graph(lambda pipeline: graph_of(pipeline, job, frozenset([bad.key])), [], 1)


@step(Number, heavy=True)
def labour(to):
    tell("half way")
    return {"heard": HEARD.wait(20)}


def test_the_launcher_tells_a_workers_progress_while_it_works_and_no_trace_is_stored(job):
    stage, lines = job.stage("labour", labour), []
    with _reporting(list(job.tasks.values()), lambda line: (lines.append(line), HEARD.set())):
        run_graph(lambda pipeline: graph_of(pipeline, job), [], 1)
    assert lines == ["labour: half way", "[1/1] labour"]
    assert stage.summary()["heard"]
    assert files.names(stage.folder) == ["_stage.json"]
