import pickle
import random

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from sluport.transforms.combining import Merge
from sluport.transforms.shuffle import packer


class Bag:
    def __init__(self, *items):
        self.items = items

    def merge(self, other):
        return Bag(*self.items, *other.items)


@pytest.fixture
def pack(tmp_path):
    options = PipelineOptions([f"--shared_shuffle_folder={tmp_path}"])
    return packer(beam.Pipeline(options=options) | beam.Impulse())


@pytest.mark.parametrize("size", [0, 30_000, 40_000, 5_000_000])
def test_a_clusters_records_stay_small_whatever_they_stand_for(pack, tmp_path, size):
    value, merge = random.Random(size).randbytes(size), Merge(Bag, pack)
    record = merge.compact(merge.add_input(merge.create_accumulator(), Bag(value)))
    assert len(record) <= 2**15
    assert any(tmp_path.iterdir()) == (size > 2**15)
    total = merge.compact(merge.merge_accumulators([record, record]))
    assert merge.extract_output(total).items == (value, value)


def test_a_value_that_was_changed_in_the_store_is_not_loaded(pack, tmp_path):
    record = pack(bytes(100_000))
    [stored] = tmp_path.iterdir()
    stored.write_bytes(pickle.dumps("another"))
    with pytest.raises(OSError, match="was changed during the job"):
        pickle.loads(record)
