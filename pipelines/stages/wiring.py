"""A job's tasks as one Beam graph, in which each waits for its own inputs alone.

Stages meet in storage, so a run can resume from any of them. What flows between them is word that
one is finished, and the accumulators that steps are given.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.pipelines.stages.job import Combined, Summary, Task, inputs_in
from sluport.schemas.errors import UserError
from sluport.schemas.progress import listening
from sluport.schemas.storage.store import Stage
from sluport.transforms.combining import Accumulate
from sluport.transforms.flow import RunWhenReady, Word, forget_shared
from sluport.transforms.shards import ReadShards

_BEGUN = "begun"
# In waves, a pass holds up every worker; a step reads so many shards sooner by itself.
FEW_SHARDS = 8


@dataclass(frozen=True)
class _Pass:
    """One reading of a corpus, for all the accumulators that become possible at the same time."""

    corpus: Stage[Any]
    combined: dict[str, Combined] = field(default_factory=dict)


@dataclass(frozen=True)
class _Lane:
    """Steps for one worker, each with the keys that it needs."""

    tasks: list[tuple[Task, frozenset[str]]]
    # The keys of the stages without which nothing could be published.
    vital: frozenset[str]

    def __call__(self, words: Mapping[str, bytes]) -> Iterator[Word]:
        for task, needs in self.tasks:
            if needs <= words.keys():
                if task.recipe.is_heavy:
                    # It needs the room more than a later stage needs those models again.
                    forget_shared()
                try:
                    with listening(task.stage.tell):
                        task.run({key: words[key] for key in needs if words[key]})
                except UserError as error:
                    if task.stage.key in self.vital:
                        raise
                    # No word of it goes out, so what needs it is left out, and the rest goes on.
                    task.stage.fail(error)
                else:
                    yield task.stage.key, b""


@dataclass(frozen=True)
class _Gate:
    needs: frozenset[str]

    def __call__(self, words: Mapping[str, bytes]) -> Iterator[None]:
        if self.needs <= words.keys():
            yield None


@dataclass(frozen=True)
class _End:
    finish: Callable[[], None]

    def __call__(self, words: Mapping[str, bytes]) -> list[None]:
        self.finish()
        return []


def _commit(stage: Stage[Any], summary: Summary) -> Word:
    stage.finish(summary)
    return stage.key, b""


class _Graph:
    """What each task needs, with nothing that another of its needs implies."""

    def __init__(self, tasks: Iterable[Task], few_shards: int) -> None:
        self._few_shards = few_shards
        # By key: a task's or an accumulator's own needs, all that precedes it, and its depth.
        self.needs: dict[str, frozenset[str]] = {}
        self._earlier: dict[str, frozenset[str]] = {_BEGUN: frozenset()}
        self.depth = {_BEGUN: 0}
        self.passes: dict[tuple[str, frozenset[str]], _Pass] = {}
        self._accumulators: set[str] = set()
        for task in tasks:
            self._add(task.stage.key, task.arguments)

    def _keys(self, arguments: Any) -> Iterator[str]:
        for given in inputs_in(arguments):
            if isinstance(given, Stage):
                yield given.key
            elif given.corpus.shards <= self._few_shards:
                # The step reads so small a corpus sooner than a pass could start.
                yield from self._keys((given.corpus, given.arguments))
            else:
                if (key := given.fingerprint) not in self.needs:
                    self._add(key, (given.corpus, given.arguments))
                    self._accumulators.add(key)
                    together = given.corpus.key, self.needs[key]
                    self.passes.setdefault(together, _Pass(given.corpus)).combined[key] = given
                yield key

    def _add(self, key: str, arguments: Any) -> None:
        given = {*self._keys(arguments), _BEGUN} & self._earlier.keys()
        implied = frozenset().union(*(self._earlier[other] for other in given))
        self.needs[key] = frozenset(given - (implied - self._accumulators))
        self._earlier[key] = implied | given
        self.depth[key] = 1 + max(self.depth[other] for other in given)


def wire(
    begun: PCollection[str],
    tasks: Sequence[Task],
    finish: Callable[[], None],
    vital: frozenset[str] = frozenset(),
    in_waves: bool = False,
) -> None:
    """Makes the tasks' stages and then, whether or not they all could be made, calls `finish`.

    A `UserError` stops the job if its stage's key is `vital`. `in_waves` is for a runner that works
    on one transform at a time: steps that become ready together then share one.
    """
    graph = _Graph(tasks, FEW_SHARDS if in_waves else 1)
    sources: dict[str, PCollection[Word]] = {_BEGUN: begun | beam.Map(lambda _: (_BEGUN, b""))}

    def when_ready(label: str, lanes: Sequence[tuple[Any, Iterable[str]]]) -> Any:
        needs = [frozenset(keys) for _, keys in lanes]
        words = {id(sources[key]): sources[key] for key in sorted(frozenset().union(*needs))}
        return tuple(words.values()) | label >> RunWhenReady([lane for lane, _ in lanes], needs)

    def gate(label: str, key: str) -> Any:
        if len(needs := graph.needs[key]) > 1:
            return when_ready(label, [(_Gate(needs), needs)])
        # One word needs no shuffle to gather it.
        (only,) = needs
        return sources[only] | label >> beam.FlatMap(lambda word: [None] * (word[0] == only))

    for depth in sorted(set(graph.depth.values())):
        for number, one in enumerate(graph.passes.values()):
            if graph.depth[first := min(one.combined)] == depth:
                names = ", ".join(sorted({c.make.__name__ for c in one.combined.values()}))
                label = f"Accumulate {names} ({number})"
                makers = {key: (c.make, c.arguments) for key, c in one.combined.items()}
                words = (
                    gate(f"Wait to {label}", first)
                    | f"Read to {label}" >> ReadShards(one.corpus.folder)
                    | label >> Accumulate(makers, one.corpus.shards)
                )
                sources |= dict.fromkeys(one.combined, words)
        steps: dict[str, dict[str, list[Task]]] = defaultdict(lambda: defaultdict(list))
        for task in (task for task in tasks if graph.depth[task.stage.key] == depth):
            key, label = task.stage.key, f"Make {task.role} ({task.stage.key[-4:]})"
            if task.recipe.is_transform:
                sources[key] = gate(f"Wait to {label}", key) | label >> _Expand(task)
            else:
                lane = key if task.recipe.is_heavy else ""
                steps[f"Make wave {depth}" if in_waves else label][lane].append(task)
        for label, lanes in steps.items():
            needs = [[(t, graph.needs[t.stage.key]) for t in lane] for lane in _spread(lanes)]
            keys = [[key for _, wanted in lane for key in wanted] for lane in needs]
            if len(keys) > 1:
                # The local runner deals lanes out in the order in which their first words come.
                keys = [[_BEGUN, *wanted] for wanted in keys]
            done = when_ready(label, list(zip((_Lane(n, vital) for n in needs), keys, strict=True)))
            sources |= {task.stage.key: done for lane in lanes.values() for task in lane}
    needed = frozenset().union(*graph.needs.values())
    when_ready("Publish", [(_End(finish), {_BEGUN} | (sources.keys() - needed))])


def _spread(lanes: Mapping[str, list[Task]]) -> list[list[Task]]:
    """Light steps share a worker while heavy ones keep the others busy.

    Heavy ones go by their kind, so that a worker meets again the libraries that it has loaded.
    """
    heavy, light = [lanes[key] for key in sorted(lanes) if key], lanes.get("", [])
    return [*heavy, *filter(None, [light])] if heavy else [[task] for task in light]


class _Expand(beam.PTransform[PCollection[None], PCollection[Word]]):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task = task

    def expand(self, ready: PCollection[None]) -> Any:
        summary = self.task.recipe(ready, self.task.stage, *self.task.arguments)
        return summary | "Commit" >> beam.Map(partial(_commit, self.task.stage))
