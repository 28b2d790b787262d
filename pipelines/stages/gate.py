"""The regression gate: whether a new run is too much worse to replace the current run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sluport.engines.metrics import concepts
from sluport.engines.metrics.bootstrap import paired_tests
from sluport.engines.metrics.segments import Segments
from sluport.pipelines.project.refusals import is_rolled_back, refusal_of
from sluport.pipelines.stages.job import Corpus, Job
from sluport.pipelines.stages.model import Model
from sluport.pipelines.stages.scores import SEGMENTS, score_model
from sluport.pipelines.stages.values import read_methods
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.storage.store import Run, Stage, Store

# The most that a run which is as good as the current one risks being held, over all the tests.
SIGNIFICANT = 0.05
# Each metric's name in a message, and the sign of a change for the worse.
_WATCHED = {
    "cer": ("CER", 1),
    "value_cer": ("CER with values", 1),
    "intent_accuracy": ("intent accuracy", -1),
    "frame_accuracy": ("frame accuracy", -1),
}


def score_for_gate(
    job: Job, model: Model, store: Store, current: Run, held_out: Stage[Corpus]
) -> None:
    """Scores the new model and the current run's on the same turns, unless that is damaged."""
    if not store.damage(current, parts := ("tagger", "values")):
        old = Model(model.language, {part: store.stage_of(current, part) for part in parts})
        score_model(job, "held-out scores", model, held_out)
        score_model(job, "current run's scores", old, held_out)


def regressions(current: Segments, new: Segments) -> list[str]:
    """What is significantly worse, by one-sided paired tests with Bonferroni's correction."""
    metrics = {name: concepts.COMPARED[name] for name in _WATCHED}
    tests = paired_tests(concepts.with_frames(current), concepts.with_frames(new), metrics)
    return [
        f"{_WATCHED[test.metric][0]} is {test.system:.1f}, against {test.baseline:.1f} "
        f"(p = {test.p_value:.3f})"
        for test in tests
        if test.difference * _WATCHED[test.metric][1] > 0
        and test.p_value / 2 < SIGNIFICANT / len(tests)
    ]


def _gives(store: Store, run: Run) -> Mapping[str, bool]:
    """What a run's model answers with, as far as its records can still be read."""
    gives = {}
    with suppress(DamagedError):
        summary = store.stage_of(run, "tagger").summary()
        gives = {kind: bool(summary[kind]) for kind in ("intents", "concepts")}
    if (stage := store.stage_of(run, "value methods")).is_whole():
        methods = read_methods(stage).concepts.values()
        gives["values"] = any(method.name != "none" for method in methods)
        gives["values from the corpus"] = any(method.valued for method in methods)
    return gives


def _losses(store: Store, current: Run, run: Run) -> list[str]:
    before, after = _gives(store, current), _gives(store, run)
    lost = [what for what, had in before.items() if had and not after[what]]
    if "values" in lost:
        lost = [what for what in lost if what != "values from the corpus"]
    return [f"it gives no {' and no '.join(lost)}, and run {current.id} does"] if lost else []


def _worse(current: Stage[Any], new: Stage[Any], corpus: str | None, current_id: str) -> list[str]:
    worse = regressions(*(Segments.load(stage.path(SEGMENTS)) for stage in (current, new)))
    return [f"on {corpus}, beside run {current_id}, its {'; its '.join(worse)}"] if worse else []


def why_held(store: Store, run: Run, current_id: str | None, held_out: str | None) -> str | None:
    """`current_id` names the run to compare with, and `held_out` the corpus they were scored on."""
    refusal = refusal_of(store, run.inputs_key)
    if is_rolled_back(store, run):
        # The user has had their say on these inputs.
        return None
    reasons, is_scored = list[str](), "current run's scores" in run.stages
    if current_id and is_scored:
        stages = store.stage_of(run, "current run's scores"), store.stage_of(run, "held-out scores")
        reasons += _worse(*stages, held_out, current_id)
    # The current run may have been pruned meanwhile, or have been scored on other turns.
    with suppress(UserError, FileNotFoundError):
        if current_id:
            current = store.read_run(current_id)
            reasons[:0] = _losses(store, current, run)
            if not is_scored and "scores" in current.stages.keys() & run.stages.keys():
                # A damaged model cannot be scored again, but its own scores are kept.
                stages = store.stage_of(current, "scores"), store.stage_of(run, "scores")
                reasons += _worse(*stages, "target.test", current_id)
    # With no new comparison, the last one stands.
    return "; ".join(reasons) or (refusal.held if refusal and not is_scored else None)
