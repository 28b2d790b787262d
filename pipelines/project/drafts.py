"""The machine's drafts for turns that go out to translators."""

from collections.abc import Sequence
from dataclasses import replace

from sluport.engines.corpus.drafts import machine_drafts
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.storage.store import Run, Store
from sluport.schemas.turn import Turn


def _is_unchanged(stored: Turn, turn: Turn) -> bool:
    """A run's source has also the values that a bot takes from its concepts' words."""
    return (stored.text, len(stored.concepts)) == (turn.text, len(turn.concepts)) and all(
        new in (old, replace(old, value=None))
        for old, new in zip(stored.concepts, turn.concepts, strict=True)
    )


def _without_bot_values(draft: Turn, stored: Turn, turn: Turn) -> Turn:
    """In a draft, such a value would stay when the translator puts another name."""
    added = {(c.name, c.value) for c in stored.concepts} - {
        (c.name, c.value) for c in turn.concepts
    }
    concepts = (replace(c, value=None) if (c.name, c.value) in added else c for c in draft.concepts)
    return replace(draft, concepts=tuple(concepts))


def best_drafts(
    turns: Sequence[Turn], store: Store, run: Run | None, settings: DecoderSettings
) -> list[Turn | None]:
    """The better translator's, which a run's corpus holds. Ours does what has changed since."""
    if run is None:
        return [None] * len(turns)
    source, ported = (store.stage_of(run, role) for role in ("source.train", "ported corpus"))
    found: dict[str, Turn | None] = {}
    if source.is_whole() and ported.is_whole() and ported.summary().get("from_outside"):
        now = {turn.id: turn for turn in turns}
        same = {t.id: t for t in stored_turns(source.folder, now) if _is_unchanged(t, now[t.id])}
        found = {
            t.id: _without_bot_values(t, same[t.id], now[t.id])
            for t in stored_turns(ported.folder, same)
            if t.origin == "machine"
        }
    rest = [turn for turn in turns if turn.id not in found]
    drafts = machine_drafts(rest, ModelFiles(store.root, **run.models[0]), settings)
    found |= zip((turn.id for turn in rest), drafts, strict=True)
    return [found[turn.id] for turn in turns]
