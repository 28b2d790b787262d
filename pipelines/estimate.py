"""Cross-validation of the port, for a project with no test set.

The port is made again without each half of the turns, and scored on people's turns in that half.
Nothing of a held-out turn reaches that model: not the person's translation, a machine's, or the
source turn. The model that is published learns from them all.
"""

from sluport.engines.corpus.folds import FOLDS, RandomTurns
from sluport.pipelines.port import Given, port
from sluport.pipelines.stages.estimates import (
    Fold,
    Gaps,
    Learnt,
    OtherFold,
    OutsideFold,
    estimate_from_folds,
    measure_gaps,
    score_fold,
)
from sluport.pipelines.stages.job import Job, combined
from sluport.pipelines.stages.model import ANSWERING, Model
from sluport.pipelines.stages.parts import keep_pairs, keep_turns
from sluport.pipelines.stages.sources import entries_outside_fold
from sluport.pipelines.stages.tagger import Training
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage.store import Stage

_SCORED_PARTS = (*ANSWERING, "translator")
_SOURCE, _NATIVE = "source.train", "target.train"


def of_fold(fold: int) -> str:
    """The pattern of the roles in one fold's port."""
    return f"{{}} for fold {fold + 1}"


def _samples(given: Given) -> tuple[RandomTurns, RandomTurns | None]:
    native = given.corpora.get(_NATIVE)
    sample = combined(given.corpora[_SOURCE], RandomTurns)
    return sample, combined(native, RandomTurns) if native else None


def add_gaps(job: Job, given: Given) -> Stage[Gaps]:
    source, native = _samples(given)
    is_aided = bool(given.sources.machine or given.sources.bought)
    return job.stage("coverage", measure_gaps, source, job.stages["manual turns"], native, is_aided)


def _without_encoder(settings: TaggerSettings) -> Training:
    """A pretrained encoder would take many minutes to train for each fold."""
    plain = settings.model_dump(exclude={"engine", "neural", "distillation"})
    return Training.of(TaggerSettings(**plain), ".")


def _without_fold(job: Job, given: Given, fold: int) -> Given:
    part = OutsideFold(fold, given.corpora[_SOURCE], given.sections)
    corpora = {_SOURCE: job.stage("source", keep_turns, given.corpora[_SOURCE], part)}
    if native := given.corpora.get(_NATIVE):
        corpora[_NATIVE] = job.stage("native turns", keep_turns, native, OtherFold(fold))
    if glossary := given.sources.glossary:
        glossary = job.stage("glossary", entries_outside_fold, glossary, given.sections, fold)
    # The whole port is checked for bad rows; in a part of it, a few would be too large a share.
    checks = given.settings.checks.model_copy(update={"max_rejects": 1})
    return given._replace(
        settings=given.settings.model_copy(update={"checks": checks}),
        corpora=corpora,
        sections=job.stage("sections", keep_pairs, given.sections, part),
        models=given.models._replace(tagger=_without_encoder(given.settings.tagger)),
        sources=given.sources._replace(glossary=glossary),
        logs=None,
    )


def _learnt(model: Model, given: Given) -> Learnt:
    corpora = [given.corpora[key] for key in (_SOURCE, _NATIVE) if key in given.corpora]
    return Learnt(model.parts["tagger"], corpora)


def add_estimate(job: Job, given: Given, published: Model, gaps: Stage[Gaps]) -> None:
    folds, smaller = list[Stage[Fold]](), list[Learnt]()
    held_out = job.stages["manual turns"], *_samples(given), given.settings.decoder
    for fold in range(FOLDS):
        own = job.named(of_fold(fold))
        rest = _without_fold(own, given, fold)
        model = port(own, rest)[0]
        own.forget("language models")
        scored = model.only(_SCORED_PARTS)
        folds.append(own.stage("scores", score_fold, fold, scored, *held_out))
        smaller.append(_learnt(model, rest))
    job.stage("estimate", estimate_from_folds, folds, gaps, smaller, _learnt(published, given))
