"""What an outside engine has been sent, and would be, for people."""

from collections.abc import Mapping
from typing import Any

from sluport.cli.terminal import print_json, printable


def print_engine(report: Mapping[str, Any] | None, label: str = "engine: ") -> None:
    if not report:
        return
    billed = [f"{count:,} {unit.replace('_', ' ')}" for unit, count in report["billed"].items()]
    lines = [
        label + report["engine"],
        f"  bought: {report['bought_turns']:,} turns, for {report['spent']:,} "
        f"of the budget's {report['budget']:,} characters"
        + (f" (billed as {' and '.join(billed)})" if billed else ""),
        f"  a run would send {report['sends'] or 'nothing'}",
        *(f"  {warning}" for warning in report["warnings"]),
    ]
    if not report["allowed"]:
        lines.append("  it is not called until you run `sluport allow`")
    print(*map(printable, lines), sep="\n")


def print_engines(reports: Mapping[str, Mapping[str, Any]], as_json: bool) -> None:
    """What `allow` or `buy` did, for each language."""
    if as_json:
        print_json(reports)
        return
    for language, report in reports.items():
        if "spent" in report:
            print_engine(report, f"{language}: ")
        else:
            verdict = "" if report["allowed"] else " is no longer allowed"
            print(printable(f"{language}: {report['engine']}{verdict}"))
        if code := report.get("code"):
            print(f"  it is now allowed; for CI or a schedule, set SLUPORT_ALLOW={code}")
