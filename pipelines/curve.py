"""The experiments of `sluport curve`: growing sections, feature sets and regularisation."""

import math
from collections.abc import Iterator

from sluport.pipelines.port import Given, port
from sluport.pipelines.project.sections import Returned
from sluport.pipelines.stages.job import Job
from sluport.pipelines.stages.plan import Experiments, at_point, held_out
from sluport.pipelines.stages.scores import score_model
from sluport.pipelines.stages.tagger import Training, train_tagger
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MIN_PAIRS
from sluport.schemas.project import Project
from sluport.schemas.settings.tagger import TaggerSettings

POINTS, MAX_POINTS = 8, 64
_FACTORS = (1 / 16, 1 / 4, 1, 4, 16)


def add_experiments(job: Job, given: Given, experiments: Experiments) -> None:
    """The port again at each point of the curve, and its corpus again with each other tagger."""
    for turns in experiments.points or ():
        port(job.named(at_point(turns)), given, turns)
    model, ported, origin = port(job, given)
    for label, settings in experiments.variants.items():
        variant, lists = job.named(f"{{}} with {label}"), given.models.resources.phrases()
        tagger = train_tagger(variant, ported, Training.of(settings, "."), lists, origin)
        score_model(
            variant,
            "scores",
            model.with_parts(tagger=tagger),
            given.corpora[held_out(given.corpora) or ""],
        )


def _variants(
    tagger: TaggerSettings, ablation: bool, tune: bool
) -> Iterator[tuple[str, TaggerSettings]]:
    # The CRF alone, as in the paper: the network would hide what its features and weights do.
    tagger = tagger.model_copy(update={"network_epochs": 0, "engine": "crf"})
    for count, name in enumerate(tagger.features if ablation else (), 1):
        label = name if count == 1 else f"+ {name}"
        yield label, tagger.model_copy(update={"features": tagger.features[:count]})
    for factor in _FACTORS if tune else ():
        value = tagger.regularisation * factor
        yield f"regularisation = {value:g}", tagger.model_copy(update={"regularisation": value})


def design(
    project: Project, returned: Returned, step: int | None, ablation: bool, tune: bool
) -> Experiments:
    """`step` is in manual turns; 0 leaves the curve out."""
    target = project.settings.target
    if tune and not target.dev:
        cure = "name held-out turns as `target.dev`, so that the test set stays unseen"
        raise UserError("there is nothing to tune on", cure, project.path)
    if not (target.test or returned.test_turns) and (step != 0 or not target.dev):
        cure = "name `target.test`, or commission one with `sluport select --test`"
        raise UserError("there is nothing to score on", cure, project.path)
    variants = dict(_variants(project.settings.tagger, ablation, tune))
    if step == 0:
        return Experiments(None, variants)
    turns = returned.training_turns
    step = step or max(math.ceil(turns / POINTS), MIN_PAIRS)
    if step < MIN_PAIRS or turns > step * MAX_POINTS:
        least = max(MIN_PAIRS, math.ceil(turns / MAX_POINTS))
        raise UserError(f"a step of {step} turns is too small", f"make it {least} or more")
    return Experiments(range(step, turns, step), variants)
