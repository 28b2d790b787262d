"""A project's ledger, with what earlier releases stored brought up to date."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sluport.pipelines.project.inputs import CorpusFiles
from sluport.schemas.errors import UserError
from sluport.schemas.formats.catalogue import file_name
from sluport.schemas.formats.corpus import Row, line_id_prefix, read_rows
from sluport.schemas.formats.inline import format_inline
from sluport.schemas.formats.sections import Translation, read_section
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage import files
from sluport.schemas.storage.ledger import Ledger, Receipt, ReceivedTurn, SentTurn, Shipment
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.storage.store import Run, Store
from sluport.schemas.turn import Turn

# These releases recorded ids alone. Their runs tell what the ids stood for.
_WITHOUT_TEXTS = ("0.1.", "0.2.")


def inline(turn: Turn | None) -> str:
    return format_inline(turn.text, turn.concepts) if turn else ""


def turns_named(corpus: CorpusFiles, ids: Collection[str], lines_only: bool) -> dict[str, Turn]:
    """The turns that these ids name today; `file name:line` names one with no id of its own."""
    found: dict[str, Turn] = {}
    prefixes = {id.rpartition(":")[0] for id in ids}
    for path in corpus.names if ids else ():
        prefix, is_bot = line_id_prefix(path), path in dict(corpus.folders)
        is_wanted = prefix in prefixes or is_bot or not lines_only
        for row in read_rows(path, corpus.language) if is_wanted else ():
            if isinstance(row, Row) and (row.place or not lines_only):
                name = file_name(row.path) if is_bot else prefix
                id = f"{name}:{row.place}" if row.place else row.turn.id
                if id in ids:
                    found.setdefault(id, row.turn)
    return found


def _languages(run: Run) -> tuple[str, str]:
    return run.settings["source"]["language"], run.settings["target"]["language"]


def _receipts_of(store: Store, runs: Sequence[Run], kept: Sequence[Receipt]) -> Iterator[Receipt]:
    """Each translation belongs to the source turn beside which a run first stored it."""
    from sluport.schemas.storage.shards import read_shard

    names = {receipt.name for receipt in kept}
    known = {(r.languages, turn.id, turn.target) for r in kept for turn in r.turns}
    for run in runs:
        if run.id not in names and (stage := store.stage_of(run, "sections")).is_whole():
            sides = (read_shard(stage.path(f"{side}.parquet")) for side in ("source", "target"))
            turns = []
            for source, target in zip(*sides, strict=True):
                if (key := (_languages(run), source.id, inline(target))) not in known:
                    known.add(key)
                    seen, text = inline(source), inline(target)
                    turns.append(
                        ReceivedTurn(file=None, id=source.id, source=seen, tagged=True, target=text)
                    )
            yield Receipt(name=run.id, languages=_languages(run), turns=tuple(turns))


def _from_file(shipment: Shipment, languages: tuple[str, str]) -> dict[str, SentTurn]:
    with suppress(UserError, OSError):
        if files.digest(shipment.file) == shipment.digest:
            return {
                row.id: SentTurn(id=row.id, source=inline(row.source), draft=inline(row.draft))
                for row in read_section(shipment.file, *languages)
                if isinstance(row, Translation) and row.id and row.source
            }
    return {}


def _from_runs(ids: set[str], store: Store, runs: Sequence[Run], name: str) -> dict[str, SentTurn]:
    """The texts from the runs nearest to the shipment, and the drafts from the one before it."""
    from sluport.engines.corpus.drafts import machine_drafts
    from sluport.schemas.storage.shards import stored_turns

    before = [run for run in reversed(runs) if run.id < name]
    sources: dict[str, Turn] = {}
    for run in (*before, *(run for run in runs if run.id > name)):
        stage, missing = store.stage_of(run, "source.train"), ids - sources.keys()
        if missing and stage.is_whole():
            sources |= {turn.id: turn for turn in stored_turns(stage.folder, missing)}
    turns, model, settings = list(sources.values()), None, DecoderSettings()
    for run in [run for run in before if not run.held][:1]:
        if turns and store.stage_of(run, "translator").is_whole():
            model = ModelFiles(store.root, **run.models[0])
    # As they went out: those releases mended no values in drafts.
    drafts = machine_drafts(turns, model, settings, mended=False)
    return {
        turn.id: SentTurn(id=turn.id, source=inline(turn), draft=inline(draft))
        for turn, draft in zip(turns, drafts, strict=True)
    }


def _completed(
    shipment: Shipment,
    store: Store,
    runs: Sequence[Run],
    languages: tuple[str, str] | None,
    source: CorpusFiles | None,
) -> Shipment:
    """With the texts that version 1 lacks: from its file, the runs, or else today's source."""
    earlier = [run for run in runs if run.id < shipment.name] or runs[:1]
    languages = shipment.languages or (_languages(earlier[-1]) if earlier else languages)
    found = {turn.id: turn for turn in shipment.turns if turn.source is not None}
    missing = {turn.id for turn in shipment.turns} - found.keys()
    if languages and not shipment.languages:
        found |= _from_file(shipment, languages)
        found |= _from_runs(missing - found.keys(), store, runs, shipment.name)
    if source:
        today = turns_named(source, missing - found.keys(), lines_only=False)
        found |= {id: SentTurn(id=id, source=inline(turn)) for id, turn in today.items()}
    # An id that names nothing, even today, has no more to tell.
    turns = (found.get(t.id, t) for t in shipment.turns if t.id in found or not source)
    return shipment.model_copy(update={"languages": languages, "turns": tuple(turns)})


def read_ledger(
    root: str,
    languages: tuple[str, str] | None = None,
    source: CorpusFiles | None = None,
    save: bool = False,
    first: tuple[str, str] | None = None,
) -> Ledger:
    """The records of these languages. With `save`, those brought up to date are stored.

    A record that names no languages, and has no run to tell them, is of the project's `first`.
    """
    store = Store(root)
    runs = [run for run in store.runs() if run.version.startswith(_WITHOUT_TEXTS)]
    ledger = Ledger(list(Shipment.load_all(store.root)), list(Receipt.load_all(store.root)))
    updated: list[Receipt | Shipment] = []
    if runs:
        updated += (derived := list(_receipts_of(store, runs, ledger.receipts)))
        ledger.receipts = sorted([*ledger.receipts, *derived], key=lambda receipt: receipt.name)
    for at, shipment in enumerate(ledger.shipments):
        if any(turn.source is None for turn in shipment.turns):
            ledger.shipments[at] = _completed(shipment, store, runs, first, source)
            updated.append(ledger.shipments[at])
    for record in updated if save else ():
        record.save(store.root)
    return replace(
        ledger,
        shipments=[record for record in ledger.shipments if record.languages == languages],
        receipts=[record for record in ledger.receipts if record.languages == languages],
        elsewhere=[record for record in ledger.shipments if record.languages != languages],
    )
