"""The drafts that turns go out with: a person's stale translation, or else the machine's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from rapidfuzz import fuzz, process

from sluport.engines.corpus.sections import Stale
from sluport.schemas.identity import content_id, is_content_id, wording
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.turn import Turn

# From this likeness in percent, a turn may be a rewording of one that is gone.
_REWORDED = 55


def machine_drafts(
    turns: Sequence[Turn], model: ModelFiles | None, settings: DecoderSettings, mended: bool = True
) -> list[Turn | None]:
    """Unless `mended`, values stand as the translator wrote them."""
    if model is None or not turns:
        return [None] * len(turns)
    from sluport.engines.translation.porting import translate_turns
    from sluport.engines.translation.registry import load_translator
    from sluport.engines.values.porting import ValueCheck

    with closing(load_translator(model.local("translator"), settings)) as translator:
        if mended:
            check = ValueCheck.of(model, translator.source_language)
            drafts = check.translate(partial(translate_turns, translator), turns)
        else:
            drafts = translate_turns(translator, turns)
    return [draft if isinstance(draft, Turn) else None for draft in drafts]


def stale_drafts(
    turns: Sequence[Turn],
    stale: Sequence[Stale],
    source: Iterable[Turn],
    side_by_side: Callable[[set[str]], Iterable[set[str]]],
) -> list[Turn | None]:
    """For each turn, the translation of what it said before it was reworded.

    That is the one with its id. For a turn without, it is the one whose text no turn of `source` is
    nearer, unless the two were `side_by_side` in an earlier source.
    """
    keys = [wording(turn.text) for turn in turns]
    best = {wording(now.text): (101.0, row.target) for row, now in stale if now and row.target}
    unnamed = [turn.text for turn in turns if is_content_id(turn.id)]
    gone = [
        (row.source.text, row.target) for row, now in stale if row.source and row.target and not now
    ]
    if unnamed and gone:
        everything, offered = [wording(turn.text) for turn in source], [*map(wording, unnamed)]
        earlier = list(side_by_side({*map(content_id, [*unnamed, *(text for text, _ in gone)])}))
        for text, target in gone:
            if found := _nearest(wording(text), offered, _REWORDED):
                key, likeness, at = found
                both = {content_id(text), content_id(unnamed[at])}
                is_other = any(both <= ids for ids in earlier)
                is_nearest = not _nearest(wording(text), everything, min(likeness + 0.01, 100))
                if is_nearest and not is_other and likeness >= best.get(key, (0,))[0]:
                    best[key] = likeness, target
    return [
        _with_labels_of(turn, best[key][1]) if key in best else None
        for turn, key in zip(turns, keys, strict=True)
    ]


def _nearest(key: str, keys: Sequence[str], least: float) -> tuple[str, float, int] | None:
    return process.extractOne(key, keys, scorer=fuzz.ratio, score_cutoff=least)


def _with_labels_of(source: Turn, draft: Turn) -> Turn:
    """Translators correct words, and would leave an old value standing."""
    values = defaultdict(list)
    for concept in source.concepts:
        values[concept.name].append(concept.value)
    concepts = (replace(c, value=values[c.name].pop(0)) for c in draft.concepts if values[c.name])
    return replace(draft, id=source.id, concepts=tuple(concepts))
