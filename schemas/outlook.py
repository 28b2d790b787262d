"""A run's estimate and its forecast in words, for the terminal and the report."""

from sluport.schemas.results import Estimate, Forecast
from sluport.schemas.scores import Interval

_NAMES = {"cer": "CER", "value_cer": "CER with values", "f1": "F1", "intent_accuracy": "intents"}


def _within(interval: Interval) -> str:
    return "{:z.1f} to {:z.1f}".format(*interval)


def describe_estimate(estimate: Estimate) -> str:
    if estimate.why_not:
        return f"There is no estimate of the scores: {estimate.why_not}."
    scores = (
        f"{name} {score:.1f} ({_within(getattr(estimate, f'{metric}_interval'))})"
        for metric, name in _NAMES.items()
        if (score := getattr(estimate, metric)) is not None
    )
    rest = f", without the {' and the '.join(estimate.left_out)}" if estimate.left_out else ""
    return (
        f"Estimated from {estimate.turns:,} held-out turns, with 95% intervals{rest}: "
        f"{', '.join(scores)}."
    )


def describe_forecast(forecast: Forecast) -> str:
    """Of the CER or, for a corpus without concepts, of intent accuracy."""
    if forecast.why_not:
        return f"There is no forecast: {forecast.why_not}."
    metric = "intent_accuracy" if forecast.cer is None else "cer"
    score, interval, gain, gain_interval, at_random = (
        getattr(forecast, metric + field)
        for field in ("", "_interval", "_gain", "_gain_interval", "_gain_at_random")
    )
    return (
        f"The next {forecast.words:,} words from `select` should gain {gain:.1f} points "
        f"({_within(gain_interval)}; random ones {at_random:.1f}): "
        f"{_NAMES[metric]} {score:.1f} ({_within(interval)})."
    )


def describe(estimate: Estimate | None, forecast: Forecast | None) -> list[str]:
    """A sentence for each of the two that a run has."""
    lines = [describe_estimate(estimate)] if estimate else []
    return lines + ([describe_forecast(forecast)] if forecast else [])
