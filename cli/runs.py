"""The commands that look after a project's runs."""

from typing import Annotated

import typer
from typer import Argument, Option

from sluport.cli.summaries import print_diagnosis, with_basis
from sluport.cli.terminal import Force, Json, ProjectFile, Target, print_json, print_table
from sluport.pipelines import api

app = typer.Typer()
RunName = Annotated[str, Argument(help="current, previous, latest, or the start or end of an id.")]


@app.command()
def runs(
    project: ProjectFile = "project.toml", language: Target = None, as_json: Json = False
) -> None:
    """List the runs that are kept."""
    rows = api.runs(project, language)
    if as_json:
        print_json(rows)
    elif rows:
        columns = {
            **({"language": "language"} if len({row["language"] for row in rows}) > 1 else {}),
            "run": "run",
            "state": "",
            "manual_turns": "manual turns",
            "manual_words": "words",
        }
        scores = {
            "cer": "CER",
            "f1": "F1",
            "intent_accuracy": "intents",
            "bleu": "BLEU",
            "basis": "",
        }
        print_table(with_basis(rows), columns | scores)
    else:
        print("There are no runs yet.")


@app.command()
def diagnose(
    project: ProjectFile = "project.toml",
    cause: Annotated[str | None, Option(help="List what to correct or add for this one.")] = None,
    output: Annotated[str | None, Option("--output", "-o", help="A .csv for that list.")] = None,
    run: Annotated[str, Option(help="Another run than the latest.")] = "latest",
    language: Target = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Say where a run's model fails, why, and what would cure it."""
    found = api.diagnose(project, cause, output, run, language, force)
    if as_json:
        print_json(found)
    elif output:
        print(f"{output}: {len(found['worklist']):,} rows")
    else:
        print_diagnosis(found)


@app.command()
def compare(
    project: ProjectFile = "project.toml",
    baseline: RunName = "previous",
    system: RunName = "current",
    other: Annotated[str | None, Option(help="The project of the second run, if another.")] = None,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Test whether two runs differ, turn by turn on the same test set."""
    rows = api.compare(project, baseline, system, other, language)
    if as_json:
        print_json(rows)
    else:
        columns = {"metric": "metric", "baseline": baseline, "system": system}
        print_table(rows, columns | {"difference": "difference", "interval": "95%", "p_value": "p"})


@app.command()
def rollback(
    project: ProjectFile = "project.toml", run: RunName = "previous", language: Target = None
) -> None:
    """Make an earlier run current again."""
    print(f"Run {api.rollback(project, run, language)} is current.")


@app.command()
def accept(
    project: ProjectFile = "project.toml", run: RunName = "latest", language: Target = None
) -> None:
    """Make a run current although it was significantly worse."""
    print(f"Run {api.accept(project, run, language)} is current.")


@app.command()
def prune(
    project: ProjectFile = "project.toml",
    keep: Annotated[int, Option(min=0, help="How many runs to keep, besides the current.")] = 5,
    language: Target = None,
    as_json: Json = False,
) -> None:
    """Delete old runs, and the stages that only they used."""
    pruned = api.prune(project, keep, language)
    if as_json:
        print_json(pruned)
    else:
        print(
            f"Removed {len(pruned['removed_runs'])} runs and {pruned['freed_bytes'] / 1e6:.1f} MB."
        )
