"""A run's ported turns, each beside the source turn that it translates."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from sluport.pipelines.commands.history import whole_stage
from sluport.schemas.formats.catalogue import FORMATS
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.storage import files
from sluport.schemas.storage.shards import read_shard, shard_paths, stored_turns
from sluport.schemas.storage.store import Run, Store
from sluport.schemas.turn import Turn

# A section's reader takes this field for the text that the translator saw.
SOURCE_FIELD = "source_text"
# Their own text has its tags inline too.
_TABLES = ("csv", "tsv", "xlsx")


def ported_turns(store: Store, run: Run, format: str) -> Iterator[Turn]:
    """With their source as a further field, if `format` has room for one."""
    ported = whole_stage(store, run, "ported corpus")
    if "extra" in FORMATS[format].lacks:
        yield from stored_turns(ported.folder)
        return
    source = whole_stage(store, run, "source.train")
    for path in shard_paths(ported.folder):
        turns = list(read_shard(path))
        # A machine's shard is the translation of the source's shard of the same name.
        twin = source.path(posixpath.basename(path))
        found = (
            read_shard(twin)
            if files.exists(twin)
            else stored_turns(source.folder, (turn.id for turn in turns))
        )
        texts = {t.id: format_inline(t.text, t.concepts * (format in _TABLES)) for t in found}
        for turn in turns:
            beside = {SOURCE_FIELD: texts[turn.id]} if turn.id in texts else {}
            yield replace(turn, extra={**turn.extra, **beside})
