"""One language's run, as planned: its stages, and the models that it will publish."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sluport.pipelines.project.inputs import Inputs
from sluport.schemas.project import Project
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.storage.store import Stage, Store


@dataclass(frozen=True)
class Experiments:
    """What `sluport curve` adds to a run."""

    # How many manual turns each point of the curve has; the run's own is the last point.
    points: Sequence[int] | None = None
    # Taggers to try, by the label of their row.
    variants: Mapping[str, TaggerSettings] = field(default_factory=dict)


def at_point(turns: int | None) -> str:
    """The pattern of the roles at one point of the curve."""
    return "{}" if turns is None else f"{{}} at {turns} turns"


def held_out(roles: Collection[str]) -> str | None:
    """Among these, the role of the corpus on which choices are made."""
    return next((role for role in ("target.dev", "target.test") if role in roles), None)


@dataclass(frozen=True)
class Plan:
    project: Project
    inputs: Inputs
    store: Store
    run: str
    experiments: Experiments
    # By role: each stage, and the fingerprint of each of its arguments.
    stages: dict[str, Stage[Any]]
    ingredients: dict[str, dict[str, str]]
    models: list[ModelFiles]
    # The current run, which this one must not be significantly worse than.
    current: str | None
    # The roles that the run can do without, should a step among them refuse its input.
    optional: frozenset[str] = frozenset()

    def summary(self, role: str, turns: int | None = None) -> dict[str, Any]:
        """Empty if the run has no such stage. `turns` names a point of the curve."""
        stage = self.stages.get(at_point(turns).format(role))
        return stage.summary() if stage else {}

    def vital(self) -> frozenset[str]:
        """The keys of the stages that it cannot do without."""
        return frozenset(s.key for role, s in self.stages.items() if role not in self.optional)

    def as_made(self) -> "Plan":
        """Without the optional stages that could not be made."""
        lost = {role for role in self.optional if not self.stages[role].is_finished()}
        return replace(self, stages={r: s for r, s in self.stages.items() if r not in lost})

    def pending(self) -> dict[str, Stage[Any]]:
        """The stages that this run makes, each under its first role."""
        roles = {s: role for role, s in reversed(self.stages.items()) if s.run == self.run}
        return {role: stage for role, stage in self.stages.items() if roles.get(stage) == role}
