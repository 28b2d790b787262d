"""The diagnosis of a run: the causes of its errors on the test set, or in the estimate's folds."""

from typing import Any

from sluport.engines.corpus.folds import FOLDS
from sluport.pipelines.estimate import of_fold
from sluport.pipelines.port import Given
from sluport.pipelines.stages.diagnosis import (
    DIAGNOSIS,
    OF_FOLDS,
    Port,
    Trial,
    diagnose_folds,
    diagnose_test,
    outside_turns,
    turns_by_id,
)
from sluport.pipelines.stages.job import Job, combined
from sluport.pipelines.stages.sources import CHECKED


def _corpora(given: Given) -> list[Any]:
    return [given.corpora[key] for key in ("source.train", "target.train") if key in given.corpora]


def _training(job: Job, given: Given, role: str = "{}") -> Any:
    """A sample of what a model learnt from. `role` is the pattern of its stages' roles."""
    corpus = (
        job.stages.get(role.format("training corpus")) or job.stages[role.format("ported corpus")]
    )
    return combined(corpus, turns_by_id, _corpora(given))


def _published(job: Job, given: Given) -> tuple[Port, Any, Any, Any]:
    """The port, with samples of its source, its training turns and its outside translations."""
    corpora, checked = _corpora(given), job.stages.get(CHECKED)
    return (
        Port(corpora, job.stages["manual turns"], job.stages["translator"], given.methods),
        combined(corpora[0], turns_by_id, corpora),
        _training(job, given),
        checked and combined(checked, outside_turns, corpora),
    )


def add_diagnosis(job: Job, given: Given) -> None:
    test = job.stages.get("scores"), given.corpora.get("source.test")
    job.stage(DIAGNOSIS, diagnose_test, *_published(job, given), *test)


def add_diagnosis_of_folds(job: Job, given: Given) -> None:
    roles = [of_fold(fold) for fold in range(FOLDS)]
    trials = [
        Trial(*(job.stages[role.format(name)] for name in ("scores", "manual turns", "translator")))
        for role in roles
    ]
    first, second = (_training(job, given, role) for role in roles)
    job.stage(OF_FOLDS, diagnose_folds, *_published(job, given), trials, first, second)
