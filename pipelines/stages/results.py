"""A run's results, gathered from the summaries of its stages."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sluport.engines.corpus.validation import CorpusCounts, corpus_findings
from sluport.engines.metrics import concepts
from sluport.engines.metrics.bootstrap import paired_tests
from sluport.engines.metrics.segments import Segments
from sluport.pipelines.report.cures import with_commands
from sluport.pipelines.stages.commissions import COMMISSIONED
from sluport.pipelines.stages.diagnosis import DIAGNOSIS, OF_FOLDS, Examination
from sluport.pipelines.stages.left_out import left_out_rows
from sluport.pipelines.stages.outlook import estimate_of, forecast_of
from sluport.pipelines.stages.plan import Plan, held_out
from sluport.pipelines.stages.scores import SEGMENTS, TRANSLATIONS
from sluport.pipelines.stages.source_results import (
    source_results,
    source_warnings,
    stages_with_examples,
)
from sluport.pipelines.stages.teaching_notes import log_counts, teacher_scores, teaching_notes
from sluport.pipelines.stages.values import coverage_notes, read_methods, unfound_notes
from sluport.schemas.results import (
    MANUAL,
    PORTED,
    Ablation,
    Condition,
    ConditionName,
    Counts,
    CurvePoint,
    Results,
    ValueMethod,
)
from sluport.schemas.scores import Mistake, PairedTest, Quote
from sluport.schemas.storage.shards import stored_turns
from sluport.schemas.storage.store import Stage


def _compared(baseline: Stage[Any], system: Stage[Any]) -> tuple[PairedTest, ...]:
    segments = (Segments.load(stage.path(SEGMENTS)) for stage in (baseline, system))
    return paired_tests(next(segments), next(segments), concepts.METRICS)


def _conditions(plan: Plan, limit: int | None = None) -> dict[ConditionName, Condition]:
    return {
        name: Condition(**summary["scores"])
        for name, role in ((MANUAL, "manual scores"), (PORTED, "scores"))
        if (summary := plan.summary(role, limit))
    }


def _counts(plan: Plan) -> Counts:
    manual, ported = plan.summary("manual turns"), plan.summary("ported corpus")
    return Counts(
        source_turns=plan.summary("source.train")["turns"],
        manual_turns=manual["turns"],
        manual_words=manual["words"],
        stale_turns=plan.summary("sections")["stale"],
        unmarked_turns=plan.summary("sections")["unmarked"],
        ported_turns=ported.get("turns", 0),
        repaired_turns=ported.get("repaired", 0),
        set_aside_turns=ported.get("set_aside", 0),
        rejects=sum(stage.summary().get("rejects", 0) for stage in stages_with_rejects(plan)),
        unknown_words=ported.get("unknown_words", 0),
        test_turns=plan.summary("target.test").get("turns", 0),
        test_turns_in_training=plan.summary("overlap").get("turns", 0),
    )


def stages_with_rejects(plan: Plan) -> list[Stage[Any]]:
    roles = (*plan.inputs.corpora, "sections", "ported corpus")
    return [*(plan.stages[role] for role in roles), *stages_with_examples(plan)]


def _worst_errors(plan: Plan) -> tuple[Mistake, ...]:
    mistakes = [Mistake(**mistake) for mistake in plan.summary("scores").get("worst", ())]
    if "translation scores" not in plan.stages:
        return tuple(mistakes)
    folders = {
        "source": plan.stages["source.test"].folder,
        "translation": plan.stages["translation scores"].path(TRANSLATIONS),
    }
    quotes = {
        side: {turn.id: Quote.of(turn) for turn in stored_turns(folder, (m.id for m in mistakes))}
        for side, folder in folders.items()
    }
    return tuple(
        mistake.model_copy(update={side: quotes[side].get(mistake.id) for side in quotes})
        for mistake in mistakes
    )


def _curve(plan: Plan) -> Iterator[CurvePoint]:
    points = plan.experiments.points
    for limit in () if points is None else (*points, None):
        manual = plan.summary("manual turns", limit)
        yield CurvePoint(
            turns=manual["turns"],
            words=manual["words"],
            translation=plan.summary("translation scores", limit).get("scores"),
            perplexity=plan.summary("perplexity", limit).get("scores"),
            conditions={name: c.scores for name, c in _conditions(plan, limit).items()},
        )


def _ablation(plan: Plan) -> Iterator[Ablation]:
    for label in plan.experiments.variants:
        scores = Condition(**plan.summary(f"scores with {label}")["scores"]).scores
        yield Ablation(
            setting=label, on=str(held_out(plan.stages)).removeprefix("target."), scores=scores
        )


def gather_results(plan: Plan) -> Results:
    settings, stages = plan.project.settings, plan.stages
    methods, read = read_methods(stages["value methods"]), plan.summary("values").get("read", {})
    is_tested, sources = "manual scores" in stages, source_results(plan)
    counts, examined = _counts(plan), Examination.of(stages[DIAGNOSIS])
    diagnosis = (Examination.of(stages[OF_FOLDS]) if OF_FOLDS in stages else examined).diagnosis
    return Results(
        source_language=settings.source.language,
        target_language=settings.target.language,
        counts=counts,
        conditions=_conditions(plan),
        estimate=(estimate := estimate_of(plan)),
        forecast=forecast_of(plan, estimate),
        paired_tests=_compared(stages["manual scores"], stages["scores"]) if is_tested else (),
        source_scores=plan.summary("source scores").get("scores", {}).get("scores"),
        teacher_scores=teacher_scores(plan),
        logs=log_counts(plan),
        translation=plan.summary("translation scores").get("scores"),
        perplexity=plan.summary("perplexity").get("scores"),
        value_methods=tuple(
            ValueMethod.model_validate(row | read.get(row["concept"], {})) for row in methods.rows()
        ),
        worst_errors=_worst_errors(plan),
        diagnosis=diagnosis and with_commands(diagnosis, plan.project, counts),
        machine_turns=examined.machine_turns,
        left_out=left_out_rows(
            stages_with_rejects(plan), stages_with_examples(plan), counts, sources
        ),
        curve=tuple(_curve(plan)),
        ablation=tuple(_ablation(plan)),
        sections=tuple(plan.summary("sections")["files"]),
        warnings=(*_warnings(plan), *source_warnings(plan, sources)),
        sources=sources,
        notes=tuple(_notes(plan)),
    )


def _warnings(plan: Plan) -> tuple[str, ...]:
    names = {"source": "source.train", "source_test": "source.test", "target_test": "target.test"}
    counts = {
        name: CorpusCounts(concepts=Counter(plan.summary(role).get("concepts", {})))
        for name, role in names.items()
    }
    overlap = {side: plan.summary(f"{side} overlap") for side in ("source", "target")}
    sections = plan.summary("sections")
    found = corpus_findings(
        counts, {side: one for side, one in overlap.items() if one}, sections["covered_concepts"]
    )
    return (*sections["warnings"], *found["warnings"])


def _commission_notes(plan: Plan) -> Iterator[str]:
    sent, is_beside = len(plan.inputs.commissioned), "target.test" in plan.inputs.corpora
    back = plan.summary(COMMISSIONED if is_beside else "target.test").get("turns", 0)
    if sent:
        use = "they are the test set" if back and not is_beside else "they stay out of training"
        yield f"{back:,} of {sent:,} commissioned test turns have come back; {use}"
    if scored := plan.summary("commissioned scores"):
        scores = scored["scores"]["scores"]
        names = {"cer": "CER", "f1": "F1", "intent_accuracy": "intent accuracy"}
        found = (
            f"{name} {scores[key]:.1f}" for key, name in names.items() if scores[key] is not None
        )
        yield f"on the commissioned test turns: {', '.join(found)}"


def _notes(plan: Plan) -> Iterator[str]:
    yield from _commission_notes(plan)
    yield from teaching_notes(plan)
    yield from coverage_notes(plan.summary("values"), plan.project.settings.target.language)
    yield from unfound_notes(plan.summary("value methods"))
    if (scored := plan.summary("translation scores")) and scored["scores"]["bleu"] is None:
        yield "there is no BLEU, as no turn of source.test has the id of one of target.test"
    for role in ("tagger", "source tagger"):
        if (summary := plan.summary(role)).get("sampled"):
            yield (
                f"to stay within tagger.memory_mb, the {role} trained on a sample: "
                f"{summary['trained_on']:,} of {summary['turns']:,} turns"
            )
