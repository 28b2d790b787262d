"""`status` and `check`: what a run would redo and why, and what is wrong with the data."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from sluport.pipelines.commands.run import Outcome, up_to_date
from sluport.pipelines.project.inputs import Inputs, find_inputs
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.project import Project
from sluport.schemas.storage.store import Run, Store, new_run_id
from sluport.schemas.version import build


def _changes(before: Mapping[str, Any], now: Mapping[str, Any], edited: str) -> Iterator[str]:
    for name in sorted(before.keys() | now.keys()):
        if before.get(name) != now.get(name):
            verb = "added" if name not in before else edited if name in now else "removed"
            yield f"{name} was {verb}"


def _flat(settings: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    return {f"{table}.{key}": value for table in settings for key, value in settings[table].items()}


def _outlook(store: Store, run: Run | None) -> dict[str, Any]:
    """The run's estimate and forecast, where it has them and they can be read."""
    keys = ("estimate", "forecast")
    with suppress(DamagedError, FileNotFoundError):
        if run:
            return Outcome(store, run, (), False).results.model_dump(mode="json", include={*keys})
    return dict.fromkeys(keys)


def _engine(project: Project, inputs: Inputs, exact: bool = False) -> dict[str, Any] | None:
    if project.settings.target.engine is None:
        return None
    from sluport.pipelines.commands.engine import engine_report

    return engine_report(project, inputs, exact)


def project_status(project: Project) -> dict[str, Any]:
    store, inputs = project.store, find_inputs(project)
    current, latest = store.current(), store.latest()
    waits = latest is not None and Outcome(store, latest, (), is_new=False).is_held
    status: dict[str, Any] = {
        "up_to_date": up_to_date(store, inputs) is not None,
        "current": current and current.id,
        "latest": latest and latest.id,
        "held": latest.held if latest and waits else None,
        **_outlook(store, current),
        "engine": _engine(project, inputs),
        "changes": [],
        "stale": [],
    }
    if status["up_to_date"]:
        return status
    from sluport.pipelines.commands.planning import make_plan
    from sluport.pipelines.project.sections import read_returned
    from sluport.pipelines.stages.job import Job

    if latest:
        status["changes"] = [
            *_changes(latest.inputs, inputs.digests, "edited"),
            *_changes(_flat(latest.settings), _flat(inputs.settings), "changed"),
            *_changes({"sluport": latest.version}, {"sluport": build()}, "changed"),
        ]
    plan = make_plan(Job(store, new_run_id()), project, inputs, read_returned(project, inputs))
    for role in plan.pending():
        why = "not made yet"
        if latest and role in latest.stages:
            before = latest.stages[role]["recipe"]
            changed = [
                name for name, key in plan.ingredients[role].items() if before.get(name) != key
            ]
            why = f"{', '.join(changed).replace('_', ' ')} changed" if changed else "files missing"
        status["stale"].append({"stage": role, "why": why})
    return status


def check(project: Project) -> dict[str, Any]:
    """The findings on the data, with the bad rows, and the errors that would stop a run."""
    from sluport.engines.corpus.sections import join_sections
    from sluport.engines.corpus.validation import check_project
    from sluport.engines.values.resources import read_resources
    from sluport.pipelines.project.sections import read_returned
    from sluport.pipelines.project.sources import check_sources
    from sluport.pipelines.project.validation import (
        CheckedCorpus,
        check_sections,
        too_few_translations,
    )

    inputs = find_inputs(project)
    read_resources(project.settings.values, project.folder)
    corpora = {key: CheckedCorpus(corpus) for key, corpus in inputs.corpora.items()}
    source = corpora["source.train"]
    sections = join_sections(read_returned(project, inputs).rows, source, source.concept_names)
    tests = {key: list(corpus) for key, corpus in corpora.items() if corpus is not source}
    report = check_project(
        CheckedCorpus(source.corpus),
        sections,
        tests.get("source.test", ()),
        tests.get("target.test", ()),
    )
    errors, report["sources"] = [], check_sources(project, inputs)
    report["engine"] = _engine(project, inputs, exact=True)
    for corpus in (*corpora.values(), None):
        try:
            if corpus is None:
                check_sections(sections, project, report)
            else:
                corpus.check(project.settings.checks.max_rejects)
        except UserError as error:
            errors.append(str(error))
    # No fault of the data: a project begins without sections.
    if too_few := too_few_translations(
        project, inputs, len(sections.pairs), sections, report["sources"]
    ):
        report["warnings"].append(str(too_few))
    rejects = [*(row for corpus in corpora.values() for row in corpus.rejects), *sections.rejects]
    return report | {"rejects": [reject._asdict() for reject in rejects], "errors": errors}
