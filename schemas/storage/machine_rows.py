"""The rows of `machine` files as Parquet, and which source text each was first seen beside."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sluport.schemas.arrow import VERSION, VERSION_KEY, check_version, to_batch, to_turns
from sluport.schemas.formats import marks
from sluport.schemas.formats.sections import Translation
from sluport.schemas.identity import number_key, wording
from sluport.schemas.storage import files
from sluport.schemas.storage.shards import read_batches, shard_paths, write_table
from sluport.schemas.storage.store import fingerprint
from sluport.schemas.turn import Turn

_SIGHTINGS = pa.schema(
    [("row", pa.string()), ("source", pa.string())], metadata={VERSION_KEY: str(VERSION)}
)


class MachineRow(NamedTuple):
    file: str
    line: int
    # The wording of the source that the row quotes, if it does.
    seen: str | None
    # With the row's id, which may be empty.
    target: Turn


def id_key(id: str) -> str:
    """The same for ids that a spreadsheet turns into each other."""
    return number_key(id) or id


def _usable(rows: Iterable[Translation]) -> list[tuple[Translation, Turn]]:
    return [(row, row.target) for row in rows if row.target and row.mark != marks.REJECTED]


def write_rows(rows: Sequence[Translation], name: str, path: str) -> int:
    """Stores those that hold a translation which nobody has turned down, and counts them."""
    kept = _usable(rows)
    columns = {
        "file": pa.array([name] * len(kept), pa.string()),
        "line": pa.array([row.line for row, _ in kept], pa.int64()),
        "seen": pa.array([row.source and wording(row.source.text) for row, _ in kept], pa.string()),
        "key": pa.array([None if r.source else id_key(r.id or "") for r, _ in kept], pa.string()),
    }
    table = pa.table(to_batch(replace(turn, id=row.id or "", extra={}) for row, turn in kept))
    for column, cells in columns.items():
        table = table.append_column(column, cells)
    write_table(table, path)
    return len(kept)


def rows_for(folder: str, turns: Sequence[Turn]) -> Iterator[MachineRow]:
    """In the order of their files: those that quote one of these turns, or else name one."""
    wanted = {
        "seen": pa.array({wording(turn.text) for turn in turns}, pa.string()),
        "key": pa.array({id_key(turn.id) for turn in turns}, pa.string()),
    }
    for path in shard_paths(folder):
        for batch in read_batches(path, 2**17):
            found = batch.filter(pc.or_(*(pc.is_in(batch[key], wanted[key]) for key in wanted)))
            places = (found[column].to_pylist() for column in ("file", "line", "seen"))
            yield from map(MachineRow, *places, to_turns(found))


class Covered(NamedTuple):
    """The source turns that some rows translate, and that an engine need not."""

    wordings: set[str]
    keys: set[str]

    @classmethod
    def of(cls, rows: Iterable[Translation]) -> "Covered":
        kept = [row for row, _ in _usable(rows)]
        wordings = {wording(row.source.text) for row in kept if row.source}
        return cls(wordings, {id_key(row.id or "") for row in kept if not row.source})

    @classmethod
    def stored(cls, folder: str, names: Collection[str]) -> "Covered":
        """By the rows of the files of these names."""
        covered, wanted = cls(set(), set()), pa.array(names, pa.string())
        for batch in (batch for path in shard_paths(folder) for batch in read_batches(path)):
            rows = batch.filter(pc.is_in(batch["file"], wanted))
            covered.wordings.update(rows["seen"].drop_null().to_pylist())
            covered.keys.update(rows["key"].drop_null().to_pylist())
        return covered

    def has(self, turn: Turn) -> bool:
        return id_key(turn.id) in self.keys or wording(turn.text) in self.wordings


class Sightings(NamedTuple):
    """A row with only an id translates what that turn said when the row was first read."""

    folder: str

    @classmethod
    def under(cls, output: str) -> "Sightings":
        return cls(files.join(output, "seen", "machine"))

    def sources_of(self, rows: Collection[str]) -> set[tuple[str, str]]:
        wanted, found = pa.array(rows, pa.string()), set[tuple[str, str]]()
        for batch in (b for path in shard_paths(self.folder) for b in read_batches(path, 2**17)):
            check_version(batch.schema)
            known = batch.filter(pc.is_in(batch["row"], wanted)).to_pydict()
            found.update(zip(known["row"], known["source"], strict=True))
        return found

    def add(self, sources: Mapping[str, str]) -> None:
        """The file is named by its content, so a retried bundle adds nothing."""
        if sources:
            table = pa.table([list(sources), list(sources.values())], schema=_SIGHTINGS)
            write_table(table, files.join(self.folder, f"{fingerprint(sources)}.parquet"))
