"""Examples of the rows that a run did not learn from, with each kind of reason among them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any

from sluport.engines.diagnosis.ranking import grouped, in_turn
from sluport.schemas.diagnosis import Fate, LeftOut, LeftOutRow
from sluport.schemas.limits import clipped
from sluport.schemas.rejects import QUOTED, place
from sluport.schemas.results import Counts
from sluport.schemas.sources import SourceResults
from sluport.schemas.storage.shards import stored_rejects
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Reject

# So many of a stage's rows are looked at, and so many of each fate are shown.
_READ, _SHOWN = 10_000, 12
_REASON_CHARACTERS = 900
# By how a reason begins. A repaired translation is not left out.
_FATES: dict[str, Fate | None] = {
    "stale: ": "stale",
    "set aside: ": "set_aside",
    "refused (": "refused",
    "repaired (": None,
}


def _fate(reject: Reject, is_outside: bool) -> Fate | None:
    other: Fate = "refused" if is_outside else "rejected"
    return next((f for start, f in _FATES.items() if reject.reason.startswith(start)), other)


def _row(reject: Reject) -> LeftOutRow:
    path, line, id, reason = reject
    reason = re.sub(r"^(stale|set aside|refused \(\w+\)): ", "", reason)
    return LeftOutRow(
        path=path, line=line, id=id and clipped(id), reason=clipped(reason, _REASON_CHARACTERS)
    )


def left_out_rows(
    stages: Sequence[Stage[Any]],
    outside: Sequence[Stage[Any]],
    counts: Counts,
    sources: SourceResults | None,
) -> tuple[LeftOut, ...]:
    """Of the `stages` that keep rejects, those of `outside` translations keep only examples."""
    found = defaultdict[Fate | None, list[Reject]](list)
    for stage in stages:
        for reject in islice(stored_rejects(stage.folder), _READ):
            found[_fate(reject, stage in outside)].append(reject)
    totals: dict[Fate, int] = {
        "rejected": counts.rejects,
        "stale": counts.stale_turns,
        "set_aside": counts.set_aside_turns,
        "refused": sum(sum(one.refusals.values()) for one in sources.outside) if sources else 0,
    }

    def examples(fate: Fate) -> tuple[LeftOutRow, ...]:
        rows = sorted(found[fate], key=place)
        kinds = grouped(rows, lambda row: (row.path, re.sub(rf"{QUOTED}|\d", "", row.reason)))
        return tuple(map(_row, in_turn(kinds, _SHOWN)))

    return tuple(LeftOut(fate=f, rows=n, examples=examples(f)) for f, n in totals.items() if n)
