"""`diagnose`: a run's errors by their cause, and one cause's worklist as a file."""

from typing import Any

from sluport.pipelines.commands.history import find_run
from sluport.pipelines.commands.outputs import check_is_no_input, writing
from sluport.pipelines.commands.run import Outcome
from sluport.pipelines.report.cures import for_project
from sluport.schemas.diagnosis import CAUSES, Cause, Diagnosis
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MIN_ESTIMATE_TURNS
from sluport.schemas.storage.store import Store


def _read_diagnosis(store: Store, name: str) -> tuple[str, Diagnosis]:
    run = find_run(store, name)
    if diagnosis := Outcome(store, run, (), is_new=False).results.diagnosis:
        return run.id, diagnosis
    cure = f"it takes a test set, or {MIN_ESTIMATE_TURNS} turns by people"
    cure = cure if "diagnosis" in run.stages else "an earlier release made it, so run again"
    raise UserError(f"run {run.id} has no diagnosis", cure, store.root)


def _write_worklist(project: str, store: Store, rows: Any, output: str, force: bool) -> None:
    from sluport.schemas.formats.catalogue import extension
    from sluport.schemas.formats.sheets import write_csv

    if extension(output) != ".csv":
        raise UserError("a worklist is written as CSV", "end the name in .csv", output)
    if not rows:
        raise UserError("this cause has nothing to correct or add", "name another")
    check_is_no_input(project, store, output)
    with writing([output], force):
        write_csv([list(rows[0]), *(list(row.values()) for row in rows)], output, ",")


def diagnose(
    project: str, store: Store, name: str, cause: str | None, output: str | None, force: bool
) -> dict[str, Any]:
    if cause is None and output:
        raise UserError("each cause has a worklist of its own", "give --cause")
    if cause is not None and cause not in CAUSES:
        raise UserError(f"there is no cause {cause!r}", f"name one of {', '.join(CAUSES)}")
    run, diagnosis = _read_diagnosis(store, name)
    whole = diagnosis.model_dump(mode="json")
    for each in whole["causes"]:
        each["commands"] = [for_project(line, project) for line in each["commands"]]
    if cause is None:
        return {"run": run} | whole
    absent = Cause.model_validate({"name": cause, "errors": 0}).model_dump(mode="json")
    record = next((each for each in whole["causes"] if each["name"] == cause), absent)
    if output:
        _write_worklist(project, store, record["worklist"], output, force)
    return {"run": run} | record
