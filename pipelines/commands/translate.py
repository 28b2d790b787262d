"""`translate`: lines with inline tags, through a model's translator."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sluport.schemas.errors import UserError
from sluport.schemas.invisible import is_blank
from sluport.schemas.languages import choose_language, the_one
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage.model_files import find_models, targets_among
from sluport.schemas.turn import Turn, check_turn


def translate_batches(
    model: str,
    batches: Iterable[Sequence[str]],
    settings: DecoderSettings,
    nbest: int = 0,
    language: str | None = None,
) -> Iterator[list[str]]:
    """The output of each batch of lines. A bad line raises `UserError` with its number."""
    if model.endswith(".ini"):
        from sluport.engines.translation.phrase_based.decoding.lines import translate_lines

        yield from translate_lines(Path(model), batches, settings, nbest)
        return
    if nbest:
        raise UserError("n-best lists are in Moses's tokens", "name the model's moses.ini")
    from sluport.engines.translation.registry import load_translator
    from sluport.engines.values.porting import ValueCheck
    from sluport.schemas.formats.inline import format_inline

    targets = {one.language: one for one in targets_among(find_models(model))}
    found = the_one(choose_language(targets, language, model), model)
    if "translator" not in found.parts:
        raise UserError("the model has no translator", "name a project's output", model)
    number = 0
    with closing(load_translator(found.local("translator"), settings)) as translator:
        check = ValueCheck.of(found, translator.source_language)
        for batch in batches:
            turns, mistake = [], None
            try:
                for line in batch:
                    turns.append(_parse_line(line, translator.source_language))
            except UserError as error:
                mistake = UserError(error.cause, error.cure, line=number + len(turns) + 1)
            translations = iter(check.translate(translator.translate, [t for t in turns if t.text]))
            outputs = (next(translations) if turn.text else turn for turn in turns)
            yield [format_inline(turn.text, turn.concepts) for turn in outputs]
            number += len(batch)
            if mistake:
                raise mistake


def _parse_line(line: str, language: str) -> Turn:
    from sluport.schemas.formats.inline import parse_inline

    turn = Turn("", language, *parse_inline(line))
    if is_blank(turn.text):
        return replace(turn, text="")
    check_turn(turn)
    return turn
