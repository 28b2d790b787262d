"""`export`: a run's model, or its ported corpus, as files that stand alone."""

from sluport.pipelines.commands.convert import files_of
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files
from sluport.schemas.storage.model_copies import write_models
from sluport.schemas.storage.model_files import MODEL_FILE, ModelFiles, find_models
from sluport.schemas.storage.store import Store, new_run_id


def export_corpus(
    project: str, store: Store, run_name: str, output: str, format: str | None, force: bool
) -> list[str]:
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
