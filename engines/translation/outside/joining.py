"""Which source turn each row of a `machine` file translates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sluport.engines.corpus.sampling import draw
from sluport.engines.translation.outside.review import Offer
from sluport.schemas.formats.section_files import path_order
from sluport.schemas.identity import wording
from sluport.schemas.storage.machine_rows import MachineRow, Sightings, id_key
from sluport.schemas.turn import Pair, Turn

# Of a turn's different translations, those of the last files count.
MAX_OFFERS = 3


def _still_meant(found: Sequence[tuple[MachineRow, Turn]], sightings: Sightings) -> list[bool]:
    """Whether each turn still says what it did when the row that names it was first read."""
    keys = [
        (
            f"{draw((row.target.language, turn.id, row.target.text)):x}",
            f"{draw(wording(turn.text)):x}",
        )
        for row, turn in found
    ]
    known = sightings.sources_of({row for row, _ in keys})
    old = {row for row, _ in known}
    sightings.add({row: source for row, source in keys if row not in old})
    return [key in known or key[0] not in old for key in keys]


def join_rows(
    rows: Iterable[MachineRow], turns: Sequence[Turn], sightings: Sightings
) -> tuple[list[Offer], set[tuple[str, int]]]:
    """The offers, and the file and line of each row that belongs to a turn.

    A row that quotes its source goes by that text alone, whatever its id.
    """
    by_wording: defaultdict[str, dict[str, Turn]] = defaultdict(dict)
    by_key: defaultdict[str, dict[str, Turn]] = defaultdict(dict)
    for turn in turns:
        by_wording[wording(turn.text)][turn.id] = by_key[id_key(turn.id)][turn.id] = turn
    named, quoted = [], list[tuple[MachineRow, Turn]]()
    last: dict[tuple[str, str], MachineRow] = {}
    matched = set()
    for row in rows:
        same = by_wording[row.seen] if row.seen else by_key[id_key(row.target.id)]
        if row.seen:
            matched.add((row.file, row.line))
            last[row.file, row.seen] = row
            quoted += [(row, same[row.target.id])] if row.target.id in same else []
        elif row.target.id in same or len(same) == 1:
            named.append((row, same.get(row.target.id) or next(iter(same.values()))))
    served = {(row.file, turn.id) for row, turn in quoted}
    for (file, seen), row in last.items():
        quoted += [(row, t) for t in by_wording[seen].values() if (file, t.id) not in served]
    named = [
        both for both, holds in zip(named, _still_meant(named, sightings), strict=True) if holds
    ]
    matched.update((row.file, row.line) for row, _ in named)

    distinct: defaultdict[str, dict[str, Offer]] = defaultdict(dict)
    for row, turn in sorted(
        [*named, *quoted], key=lambda both: (path_order(both[0].file), both[0].line)
    ):
        pair = Pair(turn, replace(row.target, id=turn.id))
        distinct[turn.id][row.target.text] = Offer(pair, row.file, row.line)
    return [
        one for id in sorted(distinct) for one in [*distinct[id].values()][-MAX_OFFERS:]
    ], matched
