"""From a project to the plan of one language's run. Nothing here imports Beam."""

from sluport.pipelines.curve import add_experiments
from sluport.pipelines.diagnose import add_diagnosis, add_diagnosis_of_folds
from sluport.pipelines.estimate import add_estimate, add_gaps
from sluport.pipelines.port import models_to_publish, read
from sluport.pipelines.project.inputs import Inputs
from sluport.pipelines.project.sections import Returned
from sluport.pipelines.stages.commissions import kept_out_the_same
from sluport.pipelines.stages.gate import score_for_gate
from sluport.pipelines.stages.job import Job
from sluport.pipelines.stages.plan import Experiments, Plan, held_out
from sluport.pipelines.stages.sections import SectionFiles
from sluport.schemas.limits import MIN_ESTIMATE_TURNS
from sluport.schemas.project import Project
from sluport.schemas.storage.store import Run


def make_plan(
    job: Job,
    project: Project,
    inputs: Inputs,
    returned: Returned,
    experiments: Experiments | None = None,
    current: Run | None = None,
) -> Plan:
    """Adds the language's stages to the job, which other languages may share."""
    language, store = project.settings.target.language, project.store
    job, experiments = job.branch(language * project.is_multilingual), experiments or Experiments()
    given = read(job, project, inputs, SectionFiles.of(project, inputs, returned, job.run))
    models = models_to_publish(job, given)
    add_experiments(job, given, experiments)
    if current and current.models[0]["language"] != language:
        current = None
    role = held_out(given.corpora)
    is_fair = not current or not role or role in inputs.corpora or kept_out_the_same(job, current)
    if current and role and is_fair:
        score_for_gate(job, models[0], store, current, given.corpora[role])
    gaps = add_gaps(job, given)
    add_diagnosis(job, given)
    is_tested = "target.test" in inputs.corpora or returned.test_turns >= MIN_ESTIMATE_TURNS
    # A model that has learnt from the new test turns can only be compared by its estimate.
    is_compared = not is_fair and current and "estimate" in current.stages
    has_turns = returned.training_turns >= MIN_ESTIMATE_TURNS or "target.train" in inputs.corpora
    # Beside a machine's translations, people's may all turn out to be stale.
    needed = job.stages.keys() - {"manual tagger", "manual profile", "manual scores"}
    if has_turns and (is_compared or not is_tested):
        add_estimate(job, given, models[0], gaps)
        if not is_tested:
            add_diagnosis_of_folds(job, given)
    return Plan(
        *(project, inputs, store, job.run, experiments, job.stages, job.ingredients),
        models=[model.files() for model in models],
        current=current.id if current else None,
        optional=frozenset(job.stages.keys() - needed),
    )
