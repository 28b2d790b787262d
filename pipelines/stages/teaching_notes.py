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
    told = plan.stages["target.text"].summary() | plan.stages["logs"].summary()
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
        if logs.first_unreadable:
            yield f"the first unreadable line of the logs: {logs.first_unreadable}"
        if logs.foreign > logs.used:
            yield f"most lines of `target.text` are not in {settings.target.language}"
    if scores := teacher_scores(plan):
        names = {"CER": scores.cer, "F1": scores.f1, "intent accuracy": scores.intent_accuracy}
        found = (f"{name} {score:.1f}" for name, score in names.items() if score is not None)
        who = "with its encoder" if settings.tagger.engine == "distilled" else "which knows no logs"
        yield f"the tagger's teacher, {who}: {', '.join(found)}"
