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
    OutsideFold,
    estimate_from_folds,
    measure_gaps,
    score_fold,
)
from sluport.pipelines.stages.job import Job, combined
from sluport.pipelines.stages.model import Model
from sluport.pipelines.stages.parts import keep_pairs, keep_turns
from sluport.pipelines.stages.tagger import Training
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage.store import Stage

_SCORED_PARTS = ("tagger", "values", "translator")


def add_gaps(job: Job, given: Given) -> Stage[Gaps]:
    sample = combined(given.corpora["source.train"], RandomTurns)
    return job.stage("coverage", measure_gaps, sample, job.stages["manual turns"])


def _without_encoder(settings: TaggerSettings) -> Training:
    """A pretrained encoder would take many minutes to train for each fold."""
    plain = settings.model_dump(exclude={"engine", "neural", "distillation"})
    return Training.of(TaggerSettings(**plain), ".")


def _fold(job: Job, given: Given, fold: int) -> Stage[Fold]:
    source, manual = given.corpora["source.train"], job.stages["manual turns"]
    own, part = job.named(f"{{}} for fold {fold + 1}"), OutsideFold(fold, source, given.sections)
    learnt = own.stage("source", keep_turns, source, part)
    smaller = given._replace(
        corpora={"source.train": learnt},
        sections=own.stage("sections", keep_pairs, given.sections, part),
        models=given.models._replace(tagger=_without_encoder(given.settings.tagger)),
        logs=None,
    )
    model = port(own, smaller)[0]
    own.forget("language models")
    scored = Model(model.language, {name: model.parts[name] for name in _SCORED_PARTS})
    sample, decoder = combined(source, RandomTurns), given.settings.decoder
    return own.stage("scores", score_fold, fold, scored, learnt, manual, sample, decoder)


def add_estimate(job: Job, given: Given, model: Model, gaps: Stage[Gaps]) -> None:
    folds = [_fold(job, given, fold) for fold in range(FOLDS)]
    source, tagger = given.corpora["source.train"], model.parts["tagger"]
    job.stage("estimate", estimate_from_folds, folds, gaps, source, tagger)
