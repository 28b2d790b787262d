from pathlib import Path

import pytest

pytestmark = pytest.mark.standard_benchmark


def test_generated_values_in_unseen_turns_are_right_or_absent(data, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from values_in_turns import measure, standard_models

    rows = measure(standard_models(tmp_path))
    print(rows)
    assert sorted(rows) == ["en", "fr", "it", "pl"]
    assert all(row["right"] >= 92 and row["wrong"] <= 1 for row in rows.values())
