"""The runs that an output folder keeps: list, compare, roll back and prune."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from sluport.pipelines.commands.run import Outcome, is_pruned
from sluport.pipelines.project import refusals
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.results import overview
from sluport.schemas.storage import files
from sluport.schemas.storage.store import (
    PLAN_FILE,
    RUN_FILE,
    Run,
    Stage,
    Store,
    damaged,
    is_run_id,
    read_record,
    run_began,
)

# An unfinished run may still be going, or be resumed, for this long.
UNFINISHED_KEPT = timedelta(days=7)


def find_run(store: Store, name: str) -> Run:
    """`current`, `latest`, `previous` (the one that was current before), or part of an id."""
    if name == "current":
        found = list(filter(None, [store.current_id()]))
    elif name == "previous":
        found = store.earlier()[-1:]
    else:
        runs = list(filter(store.is_finished, store.begun()))
        by_id = [run for run in runs if run.startswith(name) or run.endswith(name)]
        found = runs[-1:] if name == "latest" else by_id
    if len(found) != 1:
        cause = f"{len(found)} runs match {name!r}" if found else f"there is no run {name!r}"
        raise UserError(cause, "`sluport runs` lists them", store.root)
    try:
        return store.read_run(found[0])
    except DamagedError as error:
        if found[0] in (store.begun()[-1:] + store.trail()[-1:]):
            raise
        raise DamagedError(error.cause, "restore it, or name another run", error.path) from None


def list_runs(language: str, store: Store) -> list[dict[str, Any]]:
    rows, current = [], store.current_id()
    for run in filter(store.is_finished, store.begun()):
        try:
            outcome = Outcome(store, store.read_run(run), (), is_new=False)
            state, results = outcome.state, outcome.results
        except (DamagedError, FileNotFoundError):
            state, results = "current, damaged" if run == current else "damaged", None
        rows.append({"run": run} | overview(language, results, state))
    return rows


def whole_stage(store: Store, run: Run, role: str) -> Stage[Any]:
    """A run's stage or, if that is damaged, the one that a later run made in its place."""
    stage = store.stage_of(run, role)
    if found := stage if stage.is_whole() else store.stored(stage.key):
        return found
    raise damaged(stage.damage() or stage.folder, store.cure(run))


def compare_runs(baseline: tuple[Store, Run], system: tuple[Store, Run]) -> list[dict[str, Any]]:
    """Paired tests on the test set, which must be the same for both."""
    from sluport.engines.metrics import concepts, translation
    from sluport.engines.metrics.bootstrap import paired_tests
    from sluport.engines.metrics.segments import Segments
    from sluport.pipelines.stages.scores import SEGMENTS

    rows = []
    for role in ("scores", "translation scores"):
        if all(role in run.stages for _, run in (baseline, system)):
            before, after = (
                Segments.load(whole_stage(*side, role).path(SEGMENTS))
                for side in (baseline, system)
            )
            if role == "scores":
                before, after = concepts.with_frames(before), concepts.with_frames(after)
            metrics = concepts.COMPARED if role == "scores" else translation.METRICS
            rows += [test.model_dump() for test in paired_tests(before, after, metrics)]
    if not rows:
        cure = "name `target.test` or commission one with `select --test`, and run again"
        raise UserError("the two runs were not both scored on a test set", cure)
    return rows


def make_current(store: Store, name: str) -> Run:
    run = store.mend(find_run(store, name))
    if name == "latest" and store.trail()[-1:] == [run.id]:
        for refusal in refusals.refusals(store):
            if is_pruned(store, refusal):
                cure = "`sluport run --accept` makes it again"
                raise UserError(f"run {refusal.run} has been pruned", cure, store.root)
    store.check(run, run.model_roles)
    refusals.choose(store, run)
    return run


def _prune_runs(store: Store, keep: int | None) -> tuple[list[str], set[str]]:
    """The runs that were removed, and the stages that the rest use. None keeps every run."""
    # A run that finishes between these two looks counts as one that is still going.
    finished, runs = set(filter(store.is_finished, store.begun())), store.runs()
    kept = {run.id: run for run in runs[0 if keep is None else max(len(runs) - keep, 0) :]}
    if keep is not None:
        if current := store.current():
            kept[current.id] = current
        elif runs:
            cure = "`sluport run` or `accept` makes one so"
            raise UserError("no run is current", cure, store.path())
        refusals.catch_up(store)
    used = {store.stage_of(run, role).relative for run in kept.values() for role in run.stages}
    removed = []
    for run in store.begun():
        if run not in finished and datetime.now(UTC) - run_began(run) < UNFINISHED_KEPT:
            # A run that is going has just written its claim, so a damaged one is a dead run's.
            with suppress(FileNotFoundError, DamagedError, KeyError, TypeError):
                used.update(read_record(store.run_path(run, PLAN_FILE))["stages"])
        elif run not in kept and keep is not None:
            # The record goes first: a run that is half removed must not look finished.
            files.remove(store.run_path(run, RUN_FILE))
            files.remove(store.run_path(run))
            removed.append(run)
    return removed, used


def prune(stores: Sequence[Store], keep: int) -> dict[str, Any]:
    """Keeps each language's current run and `keep` latest, and what any kept run or job uses."""
    from sluport.pipelines.project.ledger import read_ledger

    root = stores[0].root
    # What an earlier release's runs alone can tell must not go with them.
    read_ledger(root, save=True)
    # Listed before the runs that may still be going, so a run that begins meanwhile loses nothing.
    stages = [
        files.join("stages", key, run)
        for key in files.names(files.join(root, "stages"))
        for run in filter(is_run_id, files.names(files.join(root, "stages", key)))
    ]
    removed, used = list[str](), set[str]()
    for store in dict.fromkeys([*stores, Store(root), *Store.all_in(root)]):
        gone, needed = _prune_runs(store, keep if store in stores else None)
        removed, used = removed + gone, used | needed
    freed = 0
    for stage in sorted(set(stages) - used):
        folder = files.join(root, stage)
        freed += sum(files.sizes(folder).values())
        files.remove(folder)
        if not files.names(parent := folder.rpartition("/")[0]):
            files.remove(parent)
    return {"removed_runs": removed, "freed_bytes": freed}
