import pyarrow as pa
import pytest

from sluport.schemas.errors import UserError
from sluport.schemas.results import MANUAL, PORTED, Results, tables


def test_results_come_back_from_their_file(results, tmp_path):
    results.save(tmp_path / "metrics.json", indent=2)
    assert Results.load(tmp_path / "metrics.json") == results


def test_newer_results_are_refused(tmp_path):
    (tmp_path / "metrics.json").write_text('{"version": 2, "unheard_of": 1}')
    with pytest.raises(UserError, match="format version 2"):
        Results.load(tmp_path / "metrics.json")


def test_every_table_is_flat_and_survives_arrow(results):
    assert len(tables(results)) == 12
    for rows in tables(results).values():
        table = pa.Table.from_pylist(rows)
        assert table.to_pylist() == rows
        assert not any(pa.types.is_nested(field.type) for field in table.schema)


def test_the_baseline_comes_first_with_its_interval(results):
    manual, ported = tables(results)["conditions"]
    assert (manual["condition"], ported["condition"]) == (MANUAL, PORTED)
    assert (manual["cer_low"], manual["cer_high"]) == results.conditions[MANUAL].scores.cer_interval
    assert tables(results)["curve"][1]["ported_cer"] == results.curve[1].conditions[PORTED].cer


def test_a_run_without_a_test_set_has_counts_only():
    assert list(tables(Results(source_language="fr", target_language="it"))) == ["counts"]
