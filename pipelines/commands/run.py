"""`run`: decide whether there is anything to do, and only then plan it and start Beam."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sluport.pipelines.project import refusals
from sluport.pipelines.project.inputs import InputFile, Inputs, find_inputs
from sluport.pipelines.runners.options import needs_beam_to_check
from sluport.schemas.cores import cores
from sluport.schemas.errors import DamagedError, RunError, UserError
from sluport.schemas.gc import gc_paused
from sluport.schemas.project import Project
from sluport.schemas.results import Results, Row, overview
from sluport.schemas.storage import files
from sluport.schemas.storage.store import (
    PLAN_FILE,
    REPORT_FILE,
    Run,
    Store,
    damaged,
    new_run_id,
    write_record,
)

if TYPE_CHECKING:
    from sluport.pipelines.project.sections import Returned
    from sluport.pipelines.stages.job import Job
    from sluport.pipelines.stages.plan import Experiments, Plan

Progress = Callable[[str], None]
# Gives the experiments that `curve` adds to a language's run.
Design = Callable[[Project, "Returned"], "Experiments"]


@dataclass(frozen=True)
class Outcome:
    """What became of one target language."""

    store: Store
    run: Run
    # The roles of the stages that were made now; the rest were reused.
    made: tuple[str, ...]
    is_new: bool
    # The pruned run that had these inputs and was rolled back; `run` is then the current run.
    declined: str | None = None
    # Of the project's first target: the outcomes of its other targets, by language.
    others: Mapping[str, "Outcome"] = field(default_factory=dict)

    @property
    def language(self) -> str:
        return str(self.run.models[0]["language"])

    @property
    def languages(self) -> dict[str, "Outcome"]:
        return {self.language: self, **self.others}

    @property
    def state(self) -> str:
        if self.is_current:
            return "current"
        return "held" if self.run.held else "rolled back" if self.is_rolled_back else ""

    @property
    def results(self) -> Results:
        return Results.load(self.path("metrics.json"))

    @property
    def is_current(self) -> bool:
        return self.store.trail()[-1:] == [self.run.id]

    @property
    def is_rolled_back(self) -> bool:
        """Whether the user has chosen another run over one with these inputs."""
        return not self.is_current and refusals.is_rolled_back(self.store, self.run)

    @property
    def is_held(self) -> bool:
        """Whether the run is significantly worse, and still waits for the user's word."""
        return self.run.held is not None and not self.store.is_settled(self.run)

    @property
    def current_damage(self) -> str | None:
        """A damaged file of the current model, where that is another run's."""
        try:
            current = None if self.is_current else self.store.current()
        except DamagedError as error:
            return error.path
        return self.store.damage(current, current.model_roles) if current else None

    @property
    def corpus(self) -> str:
        """The folder of Parquet files with the whole corpus in the new language."""
        return self.store.stage_of(self.run, "ported corpus").folder

    def path(self, *parts: str) -> str:
        return self.store.run_path(self.run.id, *parts)


class LanguagesError(UserError):
    """Mistakes that stopped some of a project's languages. The others have their `outcomes`."""

    def __init__(self, found: Mapping[str, Outcome | UserError]) -> None:
        self.found = found
        self.outcomes = {name: one for name, one in found.items() if isinstance(one, Outcome)}
        self.errors = {name: one for name, one in found.items() if isinstance(one, UserError)}
        super().__init__("; and ".join(f"{name}: {one}" for name, one in self.errors.items()))


def overview_of(found: Mapping[str, Outcome | UserError]) -> dict[str, Row]:
    return {
        language: overview(language, one.results, one.state)
        | {"run": one.run.id, "held": one.run.held, "report": one.path(REPORT_FILE)}
        if isinstance(one, Outcome)
        else overview(language, None, "stopped")
        for language, one in found.items()
    }


def up_to_date(store: Store, inputs: Inputs) -> Run | None:
    """The latest run, if it was made from these very inputs and is all there."""
    latest = store.latest()
    if latest is None or latest.fingerprint != inputs.fingerprint:
        return None
    return None if store.damage(latest) else latest


def _readable_current(store: Store) -> Run | None:
    with suppress(DamagedError):
        return store.current()
    return None


def _recover(store: Store) -> None:
    """Puts back a lost current.json: the latest run that nobody refused was current."""
    if not store.trail():
        if not store.begun() and files.exists(path := store.path("current.json")):
            raise UserError("the file names no run here", "move it, or change `output.path`", path)
        for run in store.runs():
            # Only runs with a key have their holds on record.
            was_held = run.held and not run.inputs_key
            if not was_held and not refusals.refusal_of(store, refusals.key_of(run)):
                store.point_at(run)
    refusals.catch_up(store)


def _unchanged(store: Store, inputs: Inputs, accept: bool) -> Outcome | None:
    """The outcome, if these inputs call for no new run."""
    if latest := up_to_date(store, inputs):
        if accept:
            refusals.choose(store, latest)
        # In case the run was stopped between its record and its last write.
        refusals.offer(store, latest)
        outcome = Outcome(store, latest, (), is_new=False)
        is_refused = outcome.is_held or outcome.is_rolled_back
        return outcome if is_refused or not outcome.current_damage else None
    refusal = refusals.refusal_of(store, refusals.inputs_key(inputs.digests, inputs.settings))
    if not accept and refusal and refusal.is_rollback and is_pruned(store, refusal):
        current = _readable_current(store)
        if current and not store.damage(current):
            return Outcome(store, current, (), is_new=False, declined=refusal.run)
    return None


def is_pruned(store: Store, refusal: refusals.Refusal) -> bool:
    """Whether the refused run was the last to be made, and is gone."""
    latest = store.latest()
    return latest is not None and latest.id < refusal.run


def _with_current_mended(outcome: Outcome) -> Outcome:
    """A run that stays back may still have made the stages that the current model has lost."""
    store = outcome.store
    if outcome.is_current:
        return outcome
    if current := _readable_current(store):
        store.mend(current)
    cure = f"restore it, or make run {outcome.run.id} current with `sluport accept`"
    if not outcome.is_held and (path := outcome.current_damage):
        cause = "the current model is damaged, and was made from other inputs"
        raise DamagedError(cause, cure, path)
    if not outcome.is_held and not store.trail():
        raise damaged(store.path("current.json"), cure)
    return outcome


def prepare(
    wanted: Sequence[tuple[Project, Inputs]],
    accept: bool,
    design: Design | None = None,
    progress: Progress = lambda _: None,
) -> tuple["Job", list["Plan"], dict[str, UserError]]:
    """Checks each language's input, plans its run, and claims its stages against pruning."""
    from sluport.pipelines.commands.engine import announce
    from sluport.pipelines.commands.planning import make_plan
    from sluport.pipelines.project.sections import read_returned
    from sluport.pipelines.project.validation import Validator
    from sluport.pipelines.stages.job import Job

    job, validate = Job(Store(wanted[0][0].output), new_run_id()), Validator()
    plans, errors = [], {}
    for project, inputs in wanted:
        try:
            store, returned = project.store, read_returned(project, inputs, save=True)
            experiments = design(project, returned) if design else None
            validate(project, inputs, returned)
            _recover(store)
            current = None if accept else _readable_current(store)
            plan = make_plan(job, project, inputs, returned, experiments, current)
            announce(plan, progress)
            plans.append(plan)
        except UserError as error:
            errors[project.settings.target.language] = error
            continue
        if accept:
            refusals.lift(store, refusals.inputs_key(inputs.digests, inputs.settings))
            refusals.lift(store, refusals.model_key(model.card() for model in plan.models))
        used = {stage.relative for stage in (*plan.stages.values(), job.shuffle)}
        used |= set(current.models[0]["parts"].values()) if current else set()
        write_record(store.run_path(job.run, PLAN_FILE), {"stages": sorted(used)})
    return job, plans, errors


def _outcome_of(plan: "Plan") -> Outcome:
    store, pending = plan.store, plan.as_made().pending()
    if store.is_finished(plan.run):
        return _with_current_mended(Outcome(store, store.read_run(plan.run), (*pending,), True))
    failures = filter(None, (stage.failure() for stage in pending.values()))
    raise next(failures, RunError(f"the job ended, but {store.root} holds no run {plan.run}"))


def _make(
    wanted: Sequence[tuple[Project, Inputs]],
    found: dict[str, Outcome | UserError],
    beam_options: Sequence[str],
    progress: Progress,
    accept: bool,
    design: Design | None,
) -> list["Plan"]:
    """The plans whose graph ran to its end. `found` gains the mistakes that stopped the others."""
    from sluport.pipelines.runners.processes import head_start

    shards = wanted[0][1].corpora["source.train"].shards
    with head_start(0 if beam_options else min(cores(), shards)):
        job, plans, errors = prepare(wanted, accept, design, progress)
        found |= errors
        if plans:
            with quiet_beam_import():
                from sluport.pipelines.runners.launching import launch

            try:
                launch(job, plans, beam_options, progress, overview_of(found))
            except UserError as error:
                found |= {plan.project.settings.target.language: error for plan in plans}
                return []
    return plans


def run_project(
    targets: Sequence[Project],
    beam_options: Sequence[str],
    progress: Progress,
    accept: bool = False,
    design: Design | None = None,
) -> Outcome:
    """Runs a project's targets in one graph. A mistake in one's files does not stop the others."""
    if needs_beam_to_check(beam_options):
        with quiet_beam_import():
            from sluport.pipelines.runners.launching import parse_options

        parse_options(beam_options)
    found: dict[str, Outcome | UserError] = {}

    @contextmanager
    def apart(project: Project) -> Iterator[str]:
        try:
            yield project.settings.target.language
        except UserError as error:
            found[project.settings.target.language] = error

    wanted, known = [], dict[str, InputFile]()
    for project in targets:
        with apart(project) as language:
            store, inputs = project.store, find_inputs(project, known)
            _recover(store)
            if design is None and (outcome := _unchanged(store, inputs, accept)):
                found[language] = _with_current_mended(outcome)
            else:
                wanted.append((project, inputs))
    if wanted:
        plans = _make(wanted, found, beam_options, progress, accept, design)
        for plan in plans:
            with apart(plan.project) as language:
                found[language] = _outcome_of(plan)
    order = [project.settings.target.language for project in targets]
    return _together({language: found[language] for language in order})


def _together(found: Mapping[str, Outcome | UserError]) -> Outcome:
    first, *others = found.values()
    if isinstance(first, UserError) and all(str(one) == str(first) for one in others):
        raise first
    outcomes = [one for one in found.values() if isinstance(one, Outcome)]
    if len(outcomes) < len(found):
        raise LanguagesError(found)
    return replace(outcomes[0], others={one.language: one for one in outcomes[1:]})


@contextmanager
def quiet_beam_import() -> Iterator[None]:
    """On import, Beam warns of each cloud library that is not installed."""
    logging.disable(logging.WARNING)
    try:
        with gc_paused():
            yield
    finally:
        logging.disable(logging.NOTSET)
