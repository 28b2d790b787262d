"""The reasons for porting, on the standard benchmark of docs/benchmarks.md."""

from importlib import import_module
from pathlib import Path

import pytest

from sluport.pipelines import api

pytestmark = pytest.mark.standard_benchmark


@pytest.fixture(scope="module")
def benchmark(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        yield import_module("values_in_turns")


@pytest.fixture(scope="module")
def projects(benchmark, tmp_path_factory):
    """French to Italian, and English to Polish, after their runs."""
    return benchmark.standard_models(tmp_path_factory.mktemp("standard"))


def test_porting_beats_manual_only_training_by_four_points_of_cer(projects):
    results = api.run(projects[0]).results

    manual, ported = (results.conditions[name].scores for name in ("manual", "manual+automatic"))
    print(f"CER: {manual.cer:.1f} with manual turns only, {ported.cer:.1f} with the ported ones")
    assert manual.cer - ported.cer >= 4
    # A baseline that has lost its training data is easy to beat.
    assert manual.cer < 40
    assert (results.counts.manual_turns, results.counts.test_turns) == (1656, 2974)


def test_generated_values_in_unseen_turns_are_right_or_absent(benchmark, projects):
    rows = benchmark.measure(projects)
    print(rows)
    assert sorted(rows) == ["en", "fr", "it", "pl"]
    assert all(row["right"] >= 92 and row["wrong"] <= 1 for row in rows.values())
