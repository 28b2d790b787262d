"""`select`: the next section for the translators."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sluport.engines.corpus.commissioning import draw_test_turns
from sluport.engines.corpus.drafts import stale_drafts
from sluport.engines.corpus.sections import join_sections
from sluport.engines.corpus.selection import select_turns
from sluport.engines.text import tokens
from sluport.pipelines.commands.history import whole_stage
from sluport.pipelines.commands.outputs import check_outside_output
from sluport.pipelines.project.decoder import allowed_decoder
from sluport.pipelines.project.drafts import best_drafts
from sluport.pipelines.project.inputs import Inputs, find_inputs
from sluport.pipelines.project.ledger import inline
from sluport.pipelines.project.sections import read_returned
from sluport.pipelines.project.validation import CheckedCorpus, check_sections
from sluport.schemas.errors import UserError
from sluport.schemas.formats.inline import salvage_inline
from sluport.schemas.formats.sections import write_section
from sluport.schemas.identity import wording
from sluport.schemas.project import Project
from sluport.schemas.storage import files
from sluport.schemas.storage.ledger import Commission, SentTurn, Shipment
from sluport.schemas.storage.shards import read_batches, shard_paths, stored_turns
from sluport.schemas.storage.store import Run, Store, new_run_id
from sluport.schemas.turn import Pair, Turn, count_words


def _confidences(store: Store, run: Run) -> Iterator[tuple[str, float]]:
    for path in shard_paths(whole_stage(store, run, "ported corpus").folder):
        for batch in read_batches(path):
            known = batch.select(["id", "confidence"]).drop_null().to_pydict()
            yield from zip(known["id"], known["confidence"], strict=True)


def _side_by_side(store: Store, ids: set[str]) -> Iterator[set[str]]:
    """Of these ids, those that the source of each kept run had."""
    for stage in {store.stage_of(run, "source.train") for run in store.runs()}:
        if stage.is_whole():
            yield {turn.id for turn in stored_turns(stage.folder, ids)}


def _check_is_free(output: str, project: Project, inputs: Inputs, force: bool) -> None:
    corpora = [file.path for corpus in inputs.corpora.values() for file in corpus.files]
    check_outside_output(output, [project.path, *corpora])
    if not force and files.exists(output) and files.read_bytes(output):
        own = (None, project.settings.languages)
        untouched = {s.digest for s in Shipment.load_all(project.output) if s.languages in own}
        if files.digest(output) not in untouched:
            cure = "choose another name, or give --force"
            raise UserError("the file exists, and may hold a translator's work", cure, output)


def _containing(turns: list[Turn], phrases: Sequence[str], language: str) -> list[Turn]:
    def spaced(text: str) -> str:
        return f" {' '.join(tokens.words(text, language))} "

    wanted = list(map(spaced, phrases))
    return [turn for turn in turns if any(map(spaced(turn.text).__contains__, wanted))]


def select_section(
    project: Project,
    words: int,
    output: str,
    format: str | None = None,
    resend: bool = False,
    force: bool = False,
    test: bool = False,
    containing: Sequence[str] = (),
) -> dict[str, Any]:
    if test and containing:
        raise UserError("a test set is a random sample of the source", "leave out --containing")
    store, inputs = project.store, find_inputs(project)
    _check_is_free(output, project, inputs, force)
    source = CheckedCorpus(inputs.corpora["source.train"])
    turns = list(source)
    source.check(project.settings.checks.max_rejects)
    returned = read_returned(project, inputs, save=True)
    sections = join_sections(returned.rows, turns, source.concept_names)
    check_sections(sections, project)
    returned.record(sections, store.root)

    keys = {turn.id: wording(turn.text) for turn in turns}
    translated = {keys[pair.source.id] for pair in sections.pairs}
    sent = (turn.source or "" for one in returned.ledger.shipments for turn in one.turns)
    out = {*map(keys.get, sections.sent_out), *(wording(salvage_inline(s)[0]) for s in sent)}
    still_out = set() if resend else out.intersection(keys.values()) - translated
    paid = {pair.source.id for pair in sections.pairs}
    covered = [turn for turn in turns if turn.id in paid]
    covered += {keys[turn.id]: turn for turn in turns if keys[turn.id] in still_out}.values()

    run, language = store.current(), project.settings.target.language
    if run and run.models[0]["language"] != language:
        run = None
    tests = set(inputs.commissioned)
    if test:
        taken = {keys[turn.id] for turn in covered}
        # A test set that is sent again is the same one.
        again = [turn for turn in turns if keys[turn.id] in tests - taken]
        chosen = draw_test_turns(again or turns, taken, words)
    else:
        free, covered = ([t for t in of if keys[t.id] not in tests] for of in (turns, covered))
        if containing:
            free = _containing(free, containing, project.settings.source.language)
        chosen = select_turns(free, covered, words, dict(_confidences(store, run)) if run else {})
    if not chosen:
        cure = "raise --words, or give --resend for turns that never came back"
        which = "has those words and fits" if containing else "fits"
        raise UserError(f"no turn is left that {which} in {words:,} words", cure, project.path)
    # People who correct a draft keep much of its wording, which would flatter the model in a test.
    by_machine = best_drafts(chosen, store, None if test else run, allowed_decoder(project))
    reworded = stale_drafts(
        chosen, () if test else sections.stale, turns, partial(_side_by_side, store)
    )
    pairs = [
        Pair(turn, old or new or replace(turn, language=language, text="", concepts=()))
        for turn, old, new in zip(chosen, reworded, by_machine, strict=True)
    ]
    write_section(pairs, output, format)
    name = new_run_id()
    sent_turns = tuple(SentTurn(id=s.id, source=inline(s), draft=inline(d)) for s, d in pairs)
    if test:
        Commission(name=name, languages=returned.languages, turns=sent_turns).save(store.root)
    Shipment(
        name=name,
        languages=returned.languages,
        file=output,
        digest=files.digest(output),
        turns=sent_turns,
    ).save(store.root)
    return {
        "output": output,
        "test": test,
        "turns": len(chosen),
        "words": sum(count_words(turn.text) for turn in chosen),
        "drafted": sum(bool(draft.text) for _, draft in pairs),
        "reworded": sum(map(bool, reworded)),
        "still_out": len(still_out),
        "unmarked": len(sections.unmarked),
        "has_sections_key": bool(project.settings.target.sections),
    }
