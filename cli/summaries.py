"""What runs and checks found, for people."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from sluport.cli.engines import print_engine
from sluport.cli.terminal import print_json, print_table, printable
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files

if TYPE_CHECKING:
    from sluport.pipelines.commands.run import Outcome

SCORES = {
    "cer": "CER",
    "cer_interval": "95% interval",
    "substitutions": "sub",
    "deletions": "del",
    "insertions": "ins",
    "value_cer": "CER with values",
    "f1": "F1",
    "intent_accuracy": "intents",
    "refused": "refused",
}
_SECTIONS = {
    "path": "section",
    "used": "used",
    "source_words": "words",
    "waiting": "waiting",
    "unmarked": "of which unmarked",
    "machine": "machine",
    "stale": "stale",
    "superseded": "superseded",
    "rejected": "rejected",
    "to_project": "tags projected",
    "ter": "TER",
}
_LANGUAGES = {
    "language": "language",
    "state": "run",
    "manual_words": "paid words",
    "cer": "CER",
    "f1": "F1",
    "intent_accuracy": "intents",
    "bleu": "BLEU",
    "basis": "",
}
_CURVE = {
    "turns": "manual turns",
    "words": "words",
    "bleu": "BLEU",
    "perplexity_manual": "perplexity",
    "perplexity_mixture": "with automatic",
    "manual_cer": "CER, manual",
    "ported_cer": "CER, ported",
}
_SHOWN_REJECTS, _SHOWN_LABELS = 5, 10
_NO_EXAMPLES = {"__all__": {"examples", "worklist", "still_by_machine"}}
# What quotes turns at length is left to metrics.json and `diagnose`.
_QUOTING: dict[str, Any] = {
    "worst_errors": True,
    "machine_turns": True,
    "diagnosis": dict.fromkeys(("concepts", "intents", "causes"), _NO_EXAMPLES),
}


def print_scores(rows: Sequence[Mapping[str, Any]], first: Mapping[str, str]) -> None:
    interval = (
        {"cer_interval": None if r["cer_low"] is None else (r["cer_low"], r["cer_high"])}
        for r in rows
    )
    has_concepts = any(row["cer"] is not None or row["insertions"] for row in rows)
    shown = SCORES if has_concepts else {k: SCORES[k] for k in ("intent_accuracy", "refused")}
    print_table([{**row, **i} for row, i in zip(rows, interval, strict=True)], {**first, **shown})


def with_basis(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Rows of runs, with a word beside scores that are not a test set's."""
    return [{**row, "basis": "estimated" if row["estimated"] else None} for row in rows]


def _print_sections(rows: Sequence[Mapping[str, Any]]) -> None:
    filled = {"used", *(key for row in rows for key, value in row.items() if value != 0)}
    print_table(rows, {key: name for key, name in _SECTIONS.items() if key in filled | {"ter"}})


def _short(path: str) -> str:
    return min(path, os.path.relpath(path), key=len) if files.is_local(path) else path


def _print_rejects(rejects: Sequence[Mapping[str, Any]], total: int) -> None:
    print(f"{total:,} {'row was' if total == 1 else 'rows were'} rejected:")
    for reject in rejects[:_SHOWN_REJECTS]:
        print(" ", printable(UserError(reject["reason"], "", reject["path"], reject["line"])))


def _first_rejects(path: str, total: int) -> list[dict[str, Any]]:
    import csv
    import io

    rows = csv.DictReader(io.StringIO(files.read_bytes(path).decode("utf-8-sig"), newline=""))
    return [row | {"line": row["line"] or None} for row in islice(rows, total)]


def _as_record(outcome: "Outcome") -> dict[str, Any]:
    run = {
        "run": outcome.run.id,
        "new": outcome.is_new,
        "current": outcome.is_current,
        "held": outcome.run.held if outcome.is_held else None,
        "made": outcome.made,
        "folder": outcome.path(),
        "corpus": outcome.corpus,
    }
    return run | outcome.results.model_dump(mode="json", exclude=_QUOTING)


def print_outcomes(found: Mapping[str, "Outcome | UserError"], as_json: bool) -> None:
    """Those of one language or, after a table of them all, those of several."""
    from sluport.pipelines.commands.run import overview_of

    outcomes = {name: one for name, one in found.items() if not isinstance(one, UserError)}
    is_one = len(found) == 1
    if as_json:
        targets = {language: _as_record(outcome) for language, outcome in outcomes.items()}
        told = {name: str(one) for name, one in found.items() if name not in outcomes}
        print_json(next(iter(targets.values())) if is_one else {"targets": targets, "errors": told})
        return
    if not is_one:
        print_table(with_basis(overview_of(found).values()), _LANGUAGES)
    for outcome in outcomes.values():
        _print_outcome(outcome)


def _print_outcome(outcome: "Outcome") -> None:
    from sluport.schemas.diagnosis import CAUSES
    from sluport.schemas.outlook import describe
    from sluport.schemas.results import tables

    results = outcome.results
    rows, counts = tables(results), results.counts
    print(
        f"\n{results.source_language} to {results.target_language}: {counts.manual_turns:,} turns "
        f"translated by people ({counts.manual_words:,} words), {counts.ported_turns:,} by machine "
        f"({counts.repaired_turns:,} with a value repaired; {counts.set_aside_turns:,} set aside)\n"
    )
    if any(row["ter"] is not None or row["used"] < row["rows"] for row in results.sections):
        _print_sections(results.sections)
    if results.sources:
        print(*map(printable, results.sources.lines()), "", sep="\n")
    source = [
        {"condition": f"{results.source_language} itself", **r} for r in rows.get("source", ())
    ]
    print_scores(rows.get("conditions", []) + source, {"condition": "trained on"})
    print_table(rows.get("curve", ()), _CURVE)
    for tried in rows.get("ablation", [])[:1]:
        print_scores(rows["ablation"], {"setting": f"tagger, on {tried['on']}"})
    outlook = describe(results.estimate, results.forecast)
    for line in (*outlook, *_other_scores(rows), *results.notes, *results.warnings):
        print(printable(line))
    if results.diagnosis and (step := results.diagnosis.first_step()):
        print(
            f"start with: {CAUSES[step.name].title.lower()} ({step.errors:,} of "
            f"{results.diagnosis.errors:,} errors); the report and `sluport diagnose` give the cure"
        )
    if counts.test_turns_in_training:
        print(
            f"{counts.test_turns_in_training:,} of {counts.test_turns:,} test turns are in the "
            "ported corpus"
        )
    if counts.rejects:
        _print_rejects(_first_rejects(outcome.path("rejects.csv"), counts.rejects), counts.rejects)
    listed = counts.rejects + counts.set_aside_turns + counts.stale_turns
    listed += len(results.sources.examples) if results.sources else 0
    places = {
        "model": outcome.store.root if outcome.is_current else None,
        "corpus": outcome.corpus,
        "report": outcome.path("report.html"),
        "tables": outcome.path("tables"),
        "rejects": outcome.path("rejects.csv") if listed else None,
    }
    print("", *(f"{what:8}{_short(path)}" for what, path in places.items() if path), sep="\n")
    print(f"\n{_verdict(outcome)}", flush=True)


def _other_scores(rows: Mapping[str, Sequence[Mapping[str, Any]]]) -> list[str]:
    lines = [
        f"BLEU {row['bleu']:.1f}, chrF {row['chrf']:.1f}"
        + (f", concepts kept {row['concepts_kept']:.1f}%" if row["concepts_kept"] else "")
        for row in rows.get("translation", ())
        if row["bleu"] is not None
    ]
    lines += [
        f"perplexity {row['manual']:.1f}"
        + (f", and {row['mixture']:.1f} with the automatic translation" if row["mixture"] else "")
        for row in rows.get("perplexity", ())
    ]
    methods = [row["method"] for row in rows.get("value_methods", ()) if row["method"] != "none"]
    if methods:
        tally = ", ".join(f"{methods.count(name)} by {name}" for name in sorted(set(methods)))
        lines.append(f"concepts with values: {tally}")
    return lines


def _verdict(outcome: "Outcome") -> str:
    run = f"{'' if outcome.is_new else 'Nothing has changed. '}Run {outcome.run.id}"
    if outcome.declined:
        return (
            f"{run} is current: you rolled back run {outcome.declined}, which had these inputs. "
            "`sluport run --accept` makes it again."
        )
    if outcome.is_current:
        return f"{run} is current."
    if outcome.is_held:
        held = f"{run} is kept but not current: {outcome.run.held}. `sluport accept` makes it so."
        if path := outcome.current_damage:
            held += f" The current model is damaged ({_short(path)}): to have it made again, put"
            held += " its inputs back."
        return held
    if outcome.is_rolled_back:
        return (
            f"{run} is not current: you rolled back a run with these inputs. "
            "`sluport accept` makes it so."
        )
    return f"{run} is not current: a later run, or your own choice, stands."


def print_diagnosis(found: Mapping[str, Any]) -> None:
    """A whole diagnosis, or one cause's worklist."""
    from sluport.schemas.diagnosis import CAUSES

    if "worklist" in found:
        print(f"{CAUSES[found['name']].title}: {found['errors']:,} errors\n")
        print_table(rows := found["worklist"], {key: key for row in rows[:1] for key in row})
        return
    turns = "test turns" if found["basis"] == "test" else "held-out turns"
    print("Run {run}: {errors:,} errors in {wrong_turns:,} of {turns:,}".format(**found), turns)
    print()
    for kind in ("concept", "intent"):
        rows = [r | {"cause": next(iter(r["causes"]))} for r in found[f"{kind}s"][:_SHOWN_LABELS]]
        columns = {"name": kind, "errors": "errors", "mentions": "mentions", "cause": "main cause"}
        print_table(rows, columns)
    for cause in found["causes"]:
        advice = CAUSES[cause["name"]]
        print(f"{advice.title} ({cause['name']}): {cause['errors']:,}")
        for line in (*cause["commands"], advice.cure or advice.meaning):
            print(" ", printable(line))


def print_each(
    report: Mapping[str, Any], print_one: Callable[[Mapping[str, Any]], None], as_json: bool
) -> None:
    """What `check` or `status` found, for one language or for each; then its first error."""
    if as_json:
        print_json(report)
    elif "targets" not in report:
        print_one(report)
    else:
        for language, one in report["targets"].items():
            print(f"\n== {language}\n")
            if set(one) != {"errors"}:
                print_one(one)
            print(*map(printable, one.get("errors", ())), sep="\n")
    if report.get("errors"):
        raise UserError(report["errors"][0])


def print_check(report: Mapping[str, Any]) -> None:
    counts = [{"corpus": name.replace("_", " "), **row} for name, row in report["counts"].items()]
    scalar = [key for key, value in counts[0].items() if isinstance(value, str | int)]
    print_table(counts, {key: key.replace("_", " ") for key in scalar})
    _print_sections(report["files"])
    print_table(report["sources"], {key: key for key in ("path", "key", "rows", "unreadable")})
    print_engine(report["engine"])
    if report["rejects"]:
        _print_rejects(report["rejects"], len(report["rejects"]))
    for warning in report["warnings"]:
        print(printable(warning))


def print_status(status: Mapping[str, Any]) -> None:
    from sluport.schemas.outlook import describe
    from sluport.schemas.results import Estimate, Forecast

    print(f"current run: {status['current'] or 'none'}")
    estimate, forecast = status["estimate"], status["forecast"]
    for line in describe(estimate and Estimate(**estimate), forecast and Forecast(**forecast)):
        print(f"  {line}")
    if status["held"]:
        print(f"run {status['latest']} is held back: {status['held']}")
    print_engine(status["engine"])
    print("Nothing has changed." if status["up_to_date"] else "A run is due.")
    print(*(f"  {printable(change)}" for change in status["changes"]), "", sep="\n", end="")
    if status["stale"]:
        print()
    print_table(status["stale"], {"stage": "stale stage", "why": "why"})
