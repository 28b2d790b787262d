"""What a run says of its logs and its teacher."""

from collections.abc import Iterator

from sluport.pipelines.stages.plan import Plan
from sluport.schemas.results import LogCounts
from sluport.schemas.scores import ConceptScores

_REASONS = {
    "unreadable": "unreadable",
    "noise": "noise",
    "personal": "with an address or a long number",
    "foreign": "in another language",
    "held_out": "in a test set",
    "labelled": "in the sections",
    "rare_words": "with a rare word",
}


def log_counts(plan: Plan) -> LogCounts | None:
    if "logs" not in plan.stages:
        return None
    roles = [role for role in ("target.text", "logs", "taught turns") if role in plan.stages]
    told = {key: value for role in roles for key, value in plan.stages[role].summary().items()}
    return LogCounts(**{key: told[key] for key in told.keys() & LogCounts.model_fields})


def teacher_scores(plan: Plan) -> ConceptScores | None:
    stage = plan.stages.get("teacher scores")
    return ConceptScores(**stage.summary()["scores"]["scores"]) if stage else None


def teaching_notes(plan: Plan) -> Iterator[str]:
    settings = plan.project.settings
    if logs := log_counts(plan):
        counts = {why: getattr(logs, key) for key, why in _REASONS.items()}
        left_out = ", ".join(f"{count:,} {why}" for why, count in counts.items() if count)
        yield f"logs: {logs.used:,} distinct lines of {logs.lines:,} were used" + (
            f"; left out: {left_out}" if left_out else ""
        )
        if logs.out_of_scope:
            yield f"{logs.out_of_scope:,} of those are out of scope, and did not teach the tagger"
        if logs.first_unreadable:
            yield f"the first unreadable line of the logs: {logs.first_unreadable}"
        if logs.foreign > logs.used:
            yield f"most lines of `target.text` are not in {settings.target.language}"
    if scores := teacher_scores(plan):
        names = {"CER": scores.cer, "F1": scores.f1, "intent accuracy": scores.intent_accuracy}
        found = (f"{name} {score:.1f}" for name, score in names.items() if score is not None)
        is_distilled = settings.tagger.engine == "distilled"
        who = "the teacher, with its encoder" if is_distilled else "the tagger before self-training"
        yield f"{who}: {', '.join(found)}"
