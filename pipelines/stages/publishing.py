"""The end of the graph: write what people read, record the run, and make it current."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import pyarrow as pa

from sluport.pipelines.project.refusals import inputs_key, offer
from sluport.pipelines.report.cures import command
from sluport.pipelines.report.render import Standing, render_report
from sluport.pipelines.stages.gate import verdict, why_held
from sluport.pipelines.stages.plan import Plan, held_out
from sluport.pipelines.stages.results import gather_results, stages_with_rejects
from sluport.schemas.arrow import REJECTS
from sluport.schemas.formats.sheets import write_csv
from sluport.schemas.results import Results, Row, overview, tables
from sluport.schemas.storage import files
from sluport.schemas.storage.checksums import checksums
from sluport.schemas.storage.shards import stored_rejects, write_table
from sluport.schemas.storage.store import PLAN_FILE, REPORT_FILE, RUN_FILE, Run
from sluport.schemas.version import build

# The stages keep all their rejects; this many are copied to where people look.
MAX_LISTED_REJECTS = 100_000


def _write_table(table: pa.Table, stem: str) -> None:
    write_table(table, f"{stem}.parquet")
    rows = (list(row.values()) for row in table.to_pylist())
    write_csv([table.column_names, *rows], f"{stem}.csv", ",")


def _judged(plan: Plan) -> Run:
    run = Run(
        id=plan.run,
        fingerprint=plan.inputs.fingerprint,
        version=build(),
        settings=plan.inputs.settings,
        inputs=plan.inputs.digests,
        stages={
            role: {"key": stage.key, "run": stage.run, "recipe": plan.ingredients[role]}
            for role, stage in plan.stages.items()
        },
        models=[model.card() for model in plan.models],
        inputs_key=inputs_key(plan.inputs.digests, plan.inputs.settings),
    )
    return replace(run, held=why_held(plan.store, run, plan.current, held_out(plan.stages)))


def _standing(plan: Plan, run: Run) -> Standing:
    state, why = verdict(plan.store, run, plan.current, held_out(plan.stages))
    return Standing(
        run.id, run.version, state, why, plan.store.run_path(run.id), partial(command, plan.project)
    )


def _commit(plan: Plan, run: Run, results: Results, languages: Sequence[Row]) -> None:
    store = plan.store
    results.save(store.run_path(run.id, "metrics.json"), indent=1)
    for name, rows in tables(results).items():
        _write_table(pa.Table.from_pylist(rows), store.run_path(run.id, "tables", name))
    rejects = (r._asdict() for s in stages_with_rejects(plan) for r in stored_rejects(s.folder))
    listed = pa.Table.from_pylist(list(islice(rejects, MAX_LISTED_REJECTS)), REJECTS)
    _write_table(listed, store.run_path(run.id, "rejects"))
    report = render_report(results, languages if len(languages) > 1 else (), _standing(plan, run))
    files.write_bytes(store.run_path(run.id, REPORT_FILE), report.encode())
    written = checksums(store.run_path(run.id))
    run = replace(run, files={n: s for n, s in written.items() if n not in (PLAN_FILE, RUN_FILE)})
    store.write_run(run)
    offer(store, run)


def publish(plans: Sequence[Plan], languages: Mapping[str, Row]) -> None:
    """Each language whose stages were all made. `languages` has the rows of those not planned."""
    rows, finished = dict(languages), []
    for plan in map(Plan.as_made, plans):
        language = plan.project.settings.target.language
        if all(stage.is_finished() for stage in plan.pending().values()):
            run, results = _judged(plan), gather_results(plan)
            finished.append((plan, run, results))
            report = plan.store.run_path(run.id, REPORT_FILE)
            rows[language] = overview(language, results, _standing(plan, run).state)
            rows[language] |= {"run": run.id, "held": run.held, "report": report}
        else:
            rows[language] = overview(language, None, "stopped")
    for plan, run, results in finished:
        order = (settings.target.language for settings in plan.project.targets)
        _commit(plan, run, results, [rows[language] for language in order if language in rows])
