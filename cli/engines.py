"""What an outside engine has been sent, and would be, for people."""

from collections.abc import Mapping
from typing import Any

from sluport.cli.terminal import printable


def print_engine(report: Mapping[str, Any] | None) -> None:
    if not report:
        return
    billed = [f"{count:,} {unit.replace('_', ' ')}" for unit, count in report["billed"].items()]
    lines = [
        f"engine: {report['engine']}",
        f"  bought: {report['bought_turns']:,} turns, for {report['spent']:,} "
        f"of the budget's {report['budget']:,} characters"
        + (f" (billed as {' and '.join(billed)})" if billed else ""),
        f"  a run would send {report['sends'] or 'nothing'}",
        *(f"  {warning}" for warning in report["warnings"]),
    ]
    if not report["allowed"]:
        lines.append("  it is not called until you run `sluport allow`")
    print(*map(printable, lines), sep="\n")


def print_allowed(reports: Mapping[str, Mapping[str, Any]]) -> None:
    for language, report in reports.items():
        if report["allowed"]:
            print_engine(report)
            print(f"{language}: allowed. For CI or a schedule, set SLUPORT_ALLOW={report['code']}")
        else:
            print(printable(f"{language}: {report['engine']} is no longer allowed"))
