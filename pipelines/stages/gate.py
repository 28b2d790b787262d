"""The regression gate: whether a new run is too much worse to replace the current run."""

from collections.abc import Mapping
from contextlib import suppress
from math import hypot
from statistics import NormalDist
from typing import Any

from sluport.engines.metrics import concepts
from sluport.engines.metrics.bootstrap import Z95, paired_tests
from sluport.engines.metrics.segments import Segments, in_common
from sluport.pipelines.project.refusals import is_rolled_back, refusal_of
from sluport.pipelines.stages.job import Corpus, Job
from sluport.pipelines.stages.model import ANSWERING, Model
from sluport.pipelines.stages.scores import SEGMENTS, score_model
from sluport.pipelines.stages.values import read_methods
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.results import Estimate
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
    roles = {part: role for part, role in ANSWERING.items() if role in current.stages}
    if not store.damage(current, roles.values()):
        parts = {part: store.stage_of(current, role) for part, role in roles.items()}
        old = Model(model.language, parts)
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


def estimated_regressions(current: Estimate, new: Estimate) -> list[str]:
    """What is significantly worse, for estimates from different turns."""
    tests: list[tuple[str, int, float, float, float]] = []
    for metric in ("cer", "value_cer", "intent_accuracy"):
        scores, ends = (
            [getattr(e, key) for e in (current, new)] for key in (metric, f"{metric}_interval")
        )
        before, after = scores
        if before is not None and after is not None:
            spread = hypot(*(high - low for low, high in ends)) / (2 * Z95)
            tests.append((*_WATCHED[metric], before, after, spread))
    return [
        f"estimated {name} is {after:.1f}, against {before:.1f}"
        for name, sign, before, after, spread in tests
        if (after - before) * sign > spread * NormalDist().inv_cdf(1 - SIGNIFICANT / len(tests))
    ]


def _segments(*stages: Stage[Any]) -> list[Segments]:
    return [Segments.load(stage.path(SEGMENTS)) for stage in stages]


def _told(worse: list[str], corpus: str | None, current_id: str) -> list[str]:
    return [f"on {corpus}, beside run {current_id}, its {'; its '.join(worse)}"] if worse else []


def _worse_by_record(store: Store, current: Run, run: Run, role: str) -> list[str]:
    """Compares the scores that both runs have stored, on the turns that they share."""
    if role not in current.stages.keys() & run.stages.keys():
        return []
    stages = store.stage_of(current, role), store.stage_of(run, role)
    before, after = _segments(*stages)
    shared = in_common(before, after)
    worse = regressions(*shared) if len(shared[0]) else []
    if role == "scores":
        return _told(worse, "target.test", current.id)
    if not worse and 2 * len(shared[0]) < len(before):
        # Most of the turns were replaced or retagged, which is when the gate matters most.
        worse = estimated_regressions(*(Estimate(**stage.summary()) for stage in stages))
    return _told(worse, "held-out turns", current.id)


def _too_few_left(store: Store, current: Run, run: Run) -> list[str]:
    """Where so many of people's turns have gone that nothing is left to compare the runs by."""
    if "estimate" not in current.stages or not {"scores", "estimate"}.isdisjoint(run.stages):
        return []
    before, after = (store.stage_of(one, "coverage").summary()["turns"] for one in (current, run))
    lost = f"it has {after} turns by people, too few to judge it by, and run {current.id} has"
    return [f"{lost} {before:,}"] if 2 * after < before else []


def why_held(store: Store, run: Run, current_id: str | None, held_out: str | None) -> str | None:
    """`current_id` names the run to compare with, and `held_out` the corpus they were scored on."""
    refusal = refusal_of(store, run.inputs_key)
    if is_rolled_back(store, run):
        # The user has had their say on these inputs.
        return None
    reasons, is_scored = list[str](), "current run's scores" in run.stages
    if current_id and is_scored:
        stages = store.stage_of(run, "current run's scores"), store.stage_of(run, "held-out scores")
        reasons += _told(regressions(*_segments(*stages)), held_out, current_id)
    # The current run may have been pruned meanwhile, or have been scored on other turns.
    with suppress(UserError, FileNotFoundError):
        if current_id:
            current = store.read_run(current_id)
            reasons[:0] = _losses(store, current, run)
            if not is_scored:
                # A damaged model cannot be scored again, nor one that has learnt from the turns.
                reasons += _worse_by_record(store, current, run, "scores")
                reasons += _too_few_left(store, current, run)
            if "target.dev" not in run.stages or not is_scored:
                reasons += _worse_by_record(store, current, run, "estimate")
    # With no new comparison, the last one stands.
    return "; ".join(reasons) or (refusal.held if refusal and not is_scored else None)


def verdict(
    store: Store, run: Run, current_id: str | None, held_out: str | None
) -> tuple[str, str]:
    """The state that a judged run is about to have; and why or, if current, what the gate did."""
    if is_rolled_back(store, run):
        return "rolled back", "you rolled back a run with these inputs"
    if run.held:
        return "held", run.held
    if store.is_settled(run):
        return "", "a later run, or your own choice, stands"
    if not current_id:
        return "current", "was skipped" if store.trail() else "had no earlier run to compare with"
    turns = held_out if "current run's scores" in run.stages else None
    with suppress(UserError, FileNotFoundError):
        if {"scores", "estimate"} & store.read_run(current_id).stages.keys() & run.stages.keys():
            turns = turns or "the turns that both were scored on"
    if not turns:
        return "current", f"had no scores by which to compare it with run {current_id}"
    return "current", f"found it not significantly worse than run {current_id}, on {turns}"
