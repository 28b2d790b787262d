"""Search graphs in the user's cache: one takes seconds to make, and its models change weekly."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import kaldifst

from sluport.engines.speech.phones.graph import SearchGraph, Word
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files
from sluport.schemas.storage.store import read_sealed, write_sealed

_VERSION, _KEPT = 2, 8


def cached_graph(key: str, make: Callable[[], SearchGraph]) -> SearchGraph:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sluport", "graphs")
    path = folder / f"{key}.fst"
    with suppress(OSError, UserError):
        return _read(path)
    graph = make()
    # Where nothing can be written, each start makes it anew.
    with suppress(OSError):
        _write(graph, path)
        for old in sorted(folder.glob("*.fst"), key=os.path.getmtime)[:-_KEPT]:
            old.unlink()
            old.with_suffix(".json").unlink()
    return graph


def _read(path: Path) -> SearchGraph:
    # OpenFst trusts what it reads.
    digest, record = files.digest(path), read_sealed(os.fspath(path.with_suffix(".json")), _VERSION)
    if digest != record["digest"]:
        raise UserError("the graph is damaged")
    fst = kaldifst.StdVectorFst.read(os.fspath(path))
    return SearchGraph(fst, [Word(*word) for word in record["words"]])


def _write(graph: SearchGraph, path: Path) -> None:
    # It holds the words of the user's corpus.
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as scratch:
        if graph.fst.write(os.fspath(written := Path(scratch, path.name))):
            record = {"digest": files.digest(written), "words": graph.words}
            write_sealed(os.fspath(path.with_suffix(".json")), record, _VERSION)
            written.replace(path)
