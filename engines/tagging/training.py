"""Training a tagger of any engine, from turns or from finished samples of them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sluport.engines.tagging.dataset import is_manual
from sluport.engines.tagging.description import write_description
from sluport.engines.tagging.protocol import Teaching, Trainer, TrainingData, find_engine
from sluport.engines.tagging.sampling import SourceSample, TurnSample
from sluport.engines.tagging.teaching.labelling import within_budget
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.turn import Turn


def train_tagger(
    turns: Iterable[Turn],
    folder: Path,
    settings: TaggerSettings,
    source: Iterable[Turn] | None = None,
    lists: Mapping[str, Sequence[str]] = {},
    dictionary: Mapping[str, Mapping[str, int]] = {},
    logs: Sequence[str] = (),
) -> dict[str, Any]:
    """Writes a model for `load_tagger` into `folder`, and gives a summary of what it learnt from.

    `turns` is read once, and its order does not matter. `lists` holds the phrases that the user
    knows for each concept. A turn that is not `tagged` teaches only its intent. `source` is the
    corpus that `turns` were ported from, which teaches names, loans and cognates. `dictionary`
    says how often people gave each translation of each of its words. `logs` are
    unlabelled texts, which are all learnt from: `corpus.logs.screen` is what leaves some out.
    """
    engine = find_engine(settings.engine)
    settings = engine.locate(settings, ".")
    teacher = engine.teacher(settings, bool(logs))
    first = teacher or settings
    trainer = find_engine(first.engine).trainer(first)
    target, manual_ids = TurnSample(settings), set()
    for turn in turns:
        target.add(turn)
        if source is not None and turn.tagged and is_manual(turn):
            manual_ids.add(turn.id)
    sampled = SourceSample(settings, manual_ids)
    for turn in source or ():
        sampled.add(turn)
    if teacher is None:
        return train_from_samples(target, folder, settings, sampled, lists, dictionary, trainer)
    with TemporaryDirectory(prefix="sluport-") as scratch:
        train_from_samples(target, Path(scratch), teacher, sampled, lists, dictionary, trainer)
        del trainer
        taught = engine.teach(Path(scratch), target.turns(), sampled.sample.turns(), logs, settings)
    return train_from_samples(target, folder, settings, sampled, lists, dictionary, taught=taught)


def train_from_samples(
    target: TurnSample,
    folder: Path,
    settings: TaggerSettings,
    source: SourceSample | None = None,
    lists: Mapping[str, Sequence[str]] = {},
    dictionary: Mapping[str, Mapping[str, int]] = {},
    trainer: Trainer | None = None,
    taught: Teaching | None = None,
    rules: Sequence[str] = (),
) -> dict[str, Any]:
    """As `train_tagger`, from samples with the seed and the memory budget of `settings`.

    `trainer` is the engine's, if it has been made already. `taught` is what `Engine.teach` gave.
    `rules` is the text of the users' rule files for values.
    """
    trainer = trainer or find_engine(settings.engine).trainer(settings)
    folder.mkdir(parents=True, exist_ok=True)
    turns, (logs, variants, vectors) = within_budget(target, taught or Teaching())
    source = source or SourceSample(settings)
    learnt = trainer(
        TrainingData([*turns, *logs], source, lists, dictionary, variants, vectors, rules), folder
    )
    write_description(folder, settings.engine)
    more = {"logs": len(logs), "variants": len(variants)} if taught else {}
    return {**target.summary(), **learnt, **more}
