"""A run's estimate and its forecast, from the summaries of its stages."""

from typing import Any

from sluport.engines.metrics.forecasting import Outlook, forecast_score
from sluport.pipelines.stages.plan import Plan
from sluport.schemas.limits import MIN_ESTIMATE_TURNS
from sluport.schemas.results import Estimate, Forecast

_NO_HALF = "half of the turns are too few to learn from"


def _too_few(turns: int) -> str:
    return f"it needs {MIN_ESTIMATE_TURNS} turns by people, and there are {turns or 'none'}"


def _tested(plan: Plan) -> dict[str, Any]:
    return plan.stages["scores"].summary()["scores"]["scores"] if "scores" in plan.stages else {}


def estimate_of(plan: Plan) -> Estimate | None:
    """None beside a test set that is large enough, even if the gate has needed the folds."""
    if _tested(plan).get("turns", 0) >= MIN_ESTIMATE_TURNS:
        return None
    if "estimate" not in plan.stages:
        turns = plan.stages["coverage"].summary()["turns"]
        # A translator refuses a fold that happens to be too small.
        why_not = _too_few(turns) if turns < MIN_ESTIMATE_TURNS else _NO_HALF
        return None if "scores" in plan.stages else Estimate(turns=turns, why_not=why_not)
    estimate = Estimate(**plan.stages["estimate"].summary())
    if estimate.turns < MIN_ESTIMATE_TURNS:
        return estimate.model_copy(update={"why_not": _too_few(estimate.turns)})
    used = {"encoder": plan.project.settings.tagger.engine != "crf", "logs": plan.inputs.text}
    return estimate.model_copy(update={"left_out": tuple(filter(used.get, used))})


def forecast_of(plan: Plan, estimate: Estimate | None) -> Forecast:
    """It starts from the test set's scores, or else from the estimate."""
    gaps = plan.stages["coverage"].summary()
    if gaps["turns"] < MIN_ESTIMATE_TURNS:
        return Forecast(why_not=_too_few(gaps["turns"]))
    if not gaps["words"]:
        return Forecast(why_not="people have translated all of the source, or nearly all")
    now = estimate.model_dump() if estimate else _tested(plan)
    outlook, found = Outlook.of(gaps), dict[str, Any]()
    for metric, trials in (("cer", now["concepts"]), ("intent_accuracy", now["turns"])):
        if now[metric] is not None:
            within = now[f"{metric}_interval"] if estimate else None
            found |= forecast_score(metric, now[metric], outlook, trials, within)
    if not found:
        return Forecast(why_not="there is no score to start from")
    return Forecast(words=gaps["words"], **found)
