"""Seeded confidence intervals and paired tests, from the statistics of each turn."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from sluport.engines.metrics.segments import REFERENCE, Counts, Metric, Segments
from sluport.schemas.errors import UserError
from sluport.schemas.scores import Interval, PairedTest

RESAMPLES = 1000
SEED = 12345
# So many standard errors each way make a 95% interval.
Z95 = 1.96
SIGNATURE = f"bs:{RESAMPLES}|seed:{SEED}"
# More turns than this are dealt at random into this many pools, which are resampled in their
# place. The pools are independent, so a ratio of sums has the same spread, at a fixed cost.
MAX_POOLS = 5000
_AT_ONCE = 100


def intervals(segments: Segments, metrics: Mapping[str, Metric]) -> dict[str, Interval | None]:
    """The 95% percentile interval of each metric; None with fewer than two turns."""
    if len(segments) < 2:
        return dict.fromkeys(metrics)
    return {name: _middle(scores) for name, scores in resampled(segments, metrics).items()}


def resampled(segments: Segments, metrics: Mapping[str, Metric]) -> dict[str, np.ndarray]:
    """Each metric on each resample. Segments with the same ids are resampled alike."""
    sums = _resample(_pool(segments.table[1]))
    return {name: _measure(metric, segments.columns, sums) for name, metric in metrics.items()}


def paired_test(
    baseline: Segments, system: Segments, name: str, metric: Metric
) -> PairedTest | None:
    """The difference with its paired-bootstrap interval, and a two-sided p-value.

    The p-value is by approximate randomisation, which holds on the smallest test sets too.
    None where the metric is undefined, as a CER is without reference concepts.
    """
    _check_same_turns(baseline, system)
    before, after = metric(baseline.totals()), metric(system.totals())
    if before is None or after is None:
        return None
    measure = partial(_measure, metric, system.columns)
    both = _pool(np.hstack([baseline.table[1], system.table[1]]))
    first, second = np.hsplit(both, 2)
    moved = np.concatenate(list(_random_subset_sums(second - first)))
    by_chance = measure(second.sum(axis=0) - moved) - measure(first.sum(axis=0) + moved)
    as_large = np.count_nonzero(~(np.abs(by_chance) < abs(after - before) - 1e-9))
    first_sums, second_sums = np.hsplit(_resample(both), 2)
    return PairedTest(
        metric=name,
        baseline=before,
        system=after,
        difference=after - before,
        interval=_middle(measure(second_sums) - measure(first_sums)) if len(system) > 1 else None,
        p_value=(int(as_large) + 1) / (RESAMPLES + 1),
        signature=f"ar:{RESAMPLES}|{SIGNATURE}",
    )


def paired_tests(
    baseline: Segments, system: Segments, metrics: Mapping[str, Metric]
) -> tuple[PairedTest, ...]:
    """`paired_test` for each of the metrics that is defined."""
    tests = (paired_test(baseline, system, name, metric) for name, metric in metrics.items())
    return tuple(test for test in tests if test is not None)


def _check_same_turns(baseline: Segments, system: Segments) -> None:
    cure = "a paired test needs both scored on one test set"
    if baseline.columns != system.columns:
        raise UserError("the two runs hold statistics of different kinds", cure)
    (ids, first), (other_ids, second) = baseline.table, system.table
    if ids != other_ids:
        odd = min(set(ids) ^ set(other_ids), default=None)
        raise UserError(f"test turn {odd!r} was scored in only one of the two runs", cure)
    column = system.columns.index(REFERENCE)
    changed = np.flatnonzero(first[:, column] != second[:, column])
    if len(changed):
        raise UserError(f"test turn {ids[changed[0]]!r} differs between the two runs", cure)


def _pool(rows: Counts) -> Counts:
    if len(rows) <= MAX_POOLS:
        return rows
    shuffled = rows[np.random.default_rng(SEED).permutation(len(rows))]
    return np.add.reduceat(shuffled, np.arange(MAX_POOLS) * len(rows) // MAX_POOLS)


def _resample(rows: Counts) -> Counts:
    """The column sums of each resample, with replacement, of the rows."""
    random, size = np.random.default_rng(SEED), len(rows)
    sums = []
    for _ in range(RESAMPLES // _AT_ONCE):
        drawn = random.integers(size, size=(_AT_ONCE, size))
        sums.append(_weigh(np.array([np.bincount(row, minlength=size) for row in drawn]), rows))
    return np.concatenate(sums)


def _random_subset_sums(rows: Counts) -> Iterator[Counts]:
    random = np.random.default_rng(SEED)
    for _ in range(RESAMPLES // _AT_ONCE):
        yield _weigh(random.integers(2, size=(_AT_ONCE, len(rows))), rows)


def _weigh(weights: Counts, rows: Counts) -> Counts:
    # Floats for BLAS's speed: they hold these whole numbers exactly.
    return (weights.astype(np.float64) @ rows.astype(np.float64)).astype(np.int64)


def _measure(metric: Metric, columns: tuple[str, ...], sums: Counts) -> np.ndarray:
    """The metric of each row of sums, NaN where it is undefined."""
    scores = [metric(dict(zip(columns, row, strict=True))) for row in sums.tolist()]
    return np.array(scores, dtype=np.float64)


def _middle(scores: np.ndarray) -> Interval | None:
    defined = scores[~np.isnan(scores)]
    if not len(defined):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)
