"""`export`: a run's model, its ported corpus or its ported bot, as files that stand alone."""

from collections.abc import Sequence
from contextlib import suppress

from sluport.pipelines.commands.convert import files_of
from sluport.schemas.errors import UserError
from sluport.schemas.languages import the_one
from sluport.schemas.storage import files
from sluport.schemas.storage.model_copies import write_models
from sluport.schemas.storage.model_files import MODEL_FILE, ModelFiles, find_models
from sluport.schemas.storage.store import Store, new_run_id


def export_port(
    project: str,
    stores: Sequence[Store],
    run_name: str | None,
    output: str,
    format: str | None,
    force: bool,
) -> list[str]:
    """The source's bot in the new language if the output can be one, and else the corpus."""
    from sluport.pipelines.commands.bots import (
        export_bot,
        export_untranslated,
        form_of,
        holds_several,
        source_bot,
    )
    from sluport.pipelines.commands.outputs import check_is_no_input

    source = source_bot(project, stores[0])
    if source and format == "glossary":
        check_is_no_input(project, stores[0], output)
        return export_untranslated(source, the_one(stores, project), run_name, output, force)
    if not source or not (form := form_of(source.bot, output, format)):
        store = the_one(stores, project)
        return export_corpus(project, store, run_name or "current", output, format, force)
    if run_name or not holds_several(source.bot, form, output):
        stores = [the_one(stores, project)]
    check_is_no_input(project, stores[0], output)
    return export_bot(source, stores, run_name, form, output, force)


def export_corpus(
    project: str, store: Store, run_name: str, output: str, format: str | None, force: bool
) -> list[str]:
    from sluport.engines.bots.spans import fit_to_rasa
    from sluport.engines.text.tokens import tokenise_turn
    from sluport.pipelines.commands.beside_source import ported_turns
    from sluport.pipelines.commands.history import find_run
    from sluport.pipelines.commands.outputs import check_is_no_input, writing
    from sluport.schemas.formats.catalogue import format_to_write
    from sluport.schemas.formats.corpus import write_turns

    format = format_to_write(output, format)
    paths = files_of(output, format)
    for path in paths:
        check_is_no_input(project, store, path)
    with writing(paths, force):
        turns = ported_turns(store, find_run(store, run_name), format)
        if format == "rasa":
            turns = map(fit_to_rasa, turns)
        return write_turns(turns, output, format, tokenise_turn)


def export_model(
    project: str, store: Store, run_name: str | None, output: str, force: bool
) -> None:
    """One run's models or, with no name, the current ones of all languages."""
    from sluport.pipelines.commands.history import find_run
    from sluport.pipelines.commands.outputs import check_is_no_input, check_place

    if files.is_within(output, store.root):
        raise UserError("the copy would be inside what it copies", "name another place", output)
    for path in (output, files.join(output, MODEL_FILE)):
        check_place(path)
        check_is_no_input(project, store, path)
    if run_name:
        run = store.mend(find_run(store, run_name))
        store.check(run, run.model_roles)
        models = [ModelFiles(store.root, **card) for card in run.models]
    else:
        models = find_models(project)
    write_models(models, output, new_run_id(), force)


def model_note(project: str) -> list[str]:
    """For an owner who may take the model's folder or zip file for the bot's."""
    from sluport.pipelines.project.inputs import source_paths
    from sluport.schemas.formats.catalogue import platform_at
    from sluport.schemas.project import read_project

    with suppress(UserError):
        if platform := platform_at(next(iter(source_paths(read_project(project))), project)):
            return [f"this is sluport's own model; `--to {platform}` writes the bot"]
    return []
