"""A model's scores on fresh turns, estimated from those of smaller models on held-out ones.

People's turns are no random sample where `select` chose them. So the same models also tag machine
translations, both of those turns and of a random sample of the source. How much easier the sample
is for them tells how much to take off the errors on people's turns: a regression estimator.
"""

from collections.abc import Mapping
from math import exp, hypot
from typing import Any, NamedTuple

import numpy as np

from sluport.engines.metrics import concepts
from sluport.engines.metrics.bootstrap import Z95, resampled
from sluport.engines.metrics.learning import SLOPES, as_error
from sluport.engines.metrics.segments import Segments

# The standard error of the step from the smaller models to the whole one, as a share of that step.
_STEP_ERROR = 0.3


class HeldOut(NamedTuple):
    """The counts of turns that the model which tagged them has not learnt from in any form."""

    # People's turns.
    manual: Segments
    # Machine translations of those of them that have a source, under the same ids.
    twins: Segments
    # Machine translations of a random sample of the source.
    sample: Segments

    def merge(self, other: "HeldOut") -> "HeldOut":
        return HeldOut(*(own.merge(theirs) for own, theirs in zip(self, other, strict=True)))


def trials(metric: str, totals: Mapping[str, int]) -> int:
    """How many things could have been wrong."""
    return totals["intents" if metric == "intent_accuracy" else "references"]


def _errors(segments: Segments) -> dict[str, np.ndarray]:
    """By metric, where it is defined: the error rate, and then that of each resample."""
    metrics = {name: concepts.METRICS[name] for name in SLOPES}
    scores = {name: metric(segments.totals()) for name, metric in metrics.items()}
    return {
        name: np.array([as_error(name, one) for one in (score, *drawn)])
        for name, drawn in (resampled(segments, metrics) if len(segments) else {}).items()
        if (score := scores[name]) is not None
    }


def _padded(twins: Segments, manual: Segments) -> Segments:
    """With an empty row for each turn that has no twin, so that both are resampled alike."""
    missing = sorted(set(manual.table[0]).difference(twins.table[0]))
    return twins.merge(
        Segments.of(twins.columns, missing, [[0] * len(twins.columns)] * len(missing))
    )


def _slope(twins: np.ndarray, manual: np.ndarray) -> float:
    """How far errors on people's turns follow those on their twins, over the resamples."""
    defined = ~np.isnan(twins + manual)
    twins, manual = (one[defined] - one[defined].mean() for one in (twins, manual))
    return float(np.clip(twins @ manual / (twins @ twins or 1), 0, 1))


def estimate_scores(
    held_out: HeldOut, steps: Mapping[str, float], is_repetitive: bool = False
) -> dict[str, Any]:
    """The fields of an `Estimate`.

    `steps` has, for each metric, the logarithm of the whole model's errors over these models'.
    For a source that `is_repetitive`, that step may be of any size.
    """
    manual, twins, sample = held_out
    on_twins, on_sample = _errors(_padded(twins, manual)), _errors(sample)
    found: dict[str, Any] = {}
    for metric, errors in _errors(manual).items():
        if not (count := trials(metric, manual.totals())):
            continue
        # The source may have no values where the translators gave some.
        proxy = metric if metric in on_twins else "cer" if metric == "value_cer" else None
        if proxy in on_twins and proxy in on_sample:
            shared = _slope(on_twins[proxy][1:], errors[1:])
            errors = np.maximum(errors + shared * (on_sample[proxy] - on_twins[proxy]), 0)
        errors = errors * exp(steps[metric])
        error = float(errors[0])
        spread = hypot(float(np.nanstd(errors[1:])), error * steps[metric] * _STEP_ERROR)
        # The rule of three: turns without an error do not show that there are none.
        most = max(error + Z95 * spread, 300 / count)
        ends = 0 if is_repetitive else error - Z95 * spread, most
        found[metric] = as_score(metric, error)
        found[f"{metric}_interval"] = tuple(sorted(as_score(metric, end) for end in ends))
    return found


def as_score(metric: str, error: float) -> float:
    """Within the score's bounds. A CER may pass 100."""
    return max(as_error(metric, max(error, 0.0)), 0.0)
