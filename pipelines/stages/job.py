"""A job as stages. A stage's fingerprint, and what it waits for, follow from its arguments.

Nothing here imports Beam, so that a job can be planned, or run in one process, without it.
"""

import inspect
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from pydantic import BaseModel

from sluport.schemas.gc import gc_paused
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage, Store, fingerprint
from sluport.schemas.version import build

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from sluport.engines.corpus.sampling import Accumulator

P = ParamSpec("P")
Kind = TypeVar("Kind")
Kind_co = TypeVar("Kind_co", covariant=True)
A = TypeVar("A", bound="Accumulator")
# What a stage says of itself, fit for JSON.
Summary = dict[str, Any]


class Corpus:
    """The kind of stage whose folder holds turns, as Parquet."""


class Recipe(Protocol[P, Kind_co]):
    """A function that `@step` or `@transform` has declared."""

    __name__: str
    is_transform: bool
    is_heavy: bool

    @property
    def kind(self) -> type[Kind_co]: ...

    def __call__(self, *arguments: P.args, **named: P.kwargs) -> Any: ...


def _declaring(kind: type, is_transform: bool, is_heavy: bool) -> Callable[[Any], Any]:
    def declare(function: Any) -> Any:
        function.kind, function.is_transform, function.is_heavy = kind, is_transform, is_heavy
        return function

    return declare


def step(
    kind: type[Kind], heavy: bool = False
) -> Callable[[Callable[Concatenate[Path, P], Summary]], Recipe[P, Kind]]:
    """Declares a stage that one worker makes, by filling the folder that it is given first."""
    return _declaring(kind, False, heavy)


def transform(
    kind: type[Kind], heavy: bool = False
) -> Callable[
    [Callable[Concatenate["PCollection[None]", Stage[Kind], P], "PCollection[Summary]"]],
    Recipe[P, Kind],
]:
    """Declares a stage that all workers make.

    The function is given a collection whose one element comes when the inputs are ready, and the
    stage to write to. It gives a collection of one summary.
    """
    return _declaring(kind, True, heavy)


@dataclass(frozen=True)
class Combined:
    """An accumulator that has been shown every turn of a corpus, by the time that a step runs."""

    corpus: Stage[Corpus]
    make: Callable[..., "Accumulator"]
    arguments: tuple[Any, ...]

    @property
    def fingerprint(self) -> str:
        name = f"{self.make.__module__}.{self.make.__qualname__}"
        return f"{self.make.__name__}-{_ingredient([name, self.corpus, self.arguments])}"

    def fill(self, accumulated: Mapping[str, bytes]) -> Any:
        from sluport.engines.corpus.sampling import filled
        from sluport.schemas.storage.shards import stored_turns

        if self.fingerprint in accumulated:
            return pickle.loads(accumulated[self.fingerprint])
        return filled(self.make(*self.arguments), stored_turns(self.corpus.folder))


def combined(corpus: Stage[Corpus], make: Callable[P, A], *given: P.args, **named: P.kwargs) -> A:
    """As an argument of a step: `make(*given)`, after all workers have added the corpus to it."""
    return cast(A, Combined(corpus, make, inspect.signature(make).bind(*given, **named).args))


def _ingredient(value: Any) -> str:
    """An argument's fingerprint. An object may give its own, to leave out what does not matter."""
    return getattr(value, "fingerprint", None) or fingerprint(_plain(value))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    raise TypeError(f"a stage cannot be known by a {type(value).__name__}")


def inputs_in(value: Any) -> Iterator[Stage[Any] | Combined]:
    if isinstance(value, Stage | Combined):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from inputs_in(part)


@dataclass(frozen=True)
class Task:
    """A stage that is still to be made."""

    role: str
    stage: Stage[Any]
    recipe: Recipe[..., Any]
    arguments: tuple[Any, ...]

    def run(self, accumulated: Mapping[str, bytes] = {}) -> None:
        """Makes a step. `accumulated` has pickles by fingerprint; the rest is computed here."""
        # A bundle that is retried need not redo the steps that it had finished.
        if self.stage.is_finished():
            return
        began = sum(os.times()[:4])
        with gc_paused():
            arguments = [
                a.fill(accumulated) if isinstance(a, Combined) else a for a in self.arguments
            ]
        with TemporaryDirectory(prefix="sluport-") as folder:
            summary = self.recipe(Path(folder), *arguments)
            files.copy_folder(folder, self.stage.folder)
        self.stage.finish(summary | {"cpu_seconds": round(sum(os.times()[:4]) - began, 2)})


@dataclass(frozen=True)
class Job:
    store: Store
    run: str
    # By role, such as "tagger": each stage, and the fingerprint of each of its arguments.
    stages: dict[str, Stage[Any]] = field(default_factory=dict)
    ingredients: dict[str, dict[str, str]] = field(default_factory=dict)
    # By key, each after those that it needs. Stages of one key are made once, whatever their roles.
    tasks: dict[str, Task] = field(default_factory=dict)
    _known: dict[str, Stage[Any]] = field(default_factory=dict)
    _role: str = "{}"
    # What progress calls this branch.
    _name: str = ""

    @property
    def shuffle(self) -> Stage[Any]:
        """Where large values wait on a cluster. Being a stage, it is pruned after a failure."""
        return Stage(self.store.root, "shuffle", self.run)

    def stage(
        self, role: str, recipe: Recipe[P, Kind], *given: P.args, **named: P.kwargs
    ) -> Stage[Kind]:
        """The stage that this recipe makes of these arguments: a stored one, or one to be made."""
        signature, outputs = inspect.signature(recipe), (None,) * (1 + recipe.is_transform)
        bound = signature.bind(*outputs, *given, **named)
        bound.apply_defaults()
        arguments = dict(list(bound.arguments.items())[len(outputs) :])
        ingredients = {name: _ingredient(value) for name, value in arguments.items()}
        ingredients["sluport"] = build()
        key = f"{recipe.kind.__name__.lower()}-{fingerprint([recipe.__name__, ingredients])}"
        # To tell users why a stage is redone: a sample's settings are among the stage's own.
        for name, value in arguments.items():
            if isinstance(value, Combined):
                ingredients[name] = _ingredient([*inputs_in((value.corpus, value.arguments))])
        role = self._role.format(role)
        if key not in self._known:
            # What all workers make is spread over as many shards as its largest input.
            spread = [getattr(a, "shards", 1) for a in arguments.values() if recipe.is_transform]
            stored = self.store.stored(key)
            stage = stored or Stage(self.store.root, key, self.run)
            self._known[key] = stage = replace(stage, shards=max(spread, default=1))
            if not stored:
                self.tasks[key] = Task(self._name + role, stage, recipe, tuple(arguments.values()))
        self.stages[role], self.ingredients[role] = self._known[key], ingredients
        return self._known[key]

    def forget(self, role: str) -> None:
        """Takes back a stage that no other needs, so that it is not made."""
        role = self._role.format(role)
        del self.stages[role], self.ingredients[role]

    def named(self, role: str) -> "Job":
        """The same job, in which `role` is the pattern of new roles, such as "source {}"."""
        return replace(self, _role=self._role.format(role))

    def branch(self, name: str = "") -> "Job":
        """A job with roles of its own, as for another language, that shares this one's stages."""
        return replace(self, stages={}, ingredients={}, _name=name and f"{name}: ")

    def needed(self, stages: Iterable[Stage[Any]]) -> list[Task]:
        """The tasks of these stages, in order."""
        keys = {stage.key for stage in stages}
        return [task for key, task in self.tasks.items() if key in keys]

    def run_here(self) -> None:
        """Makes the stages in this process, without Beam. They must all be steps."""
        for task in self.tasks.values():
            task.run()
