import os

from sluport.pipelines.stages.workload import Workload


def test_a_file_that_comes_or_is_overwritten_at_the_same_size_is_noticed(tmp_path):
    (tmp_path / "model").mkdir()
    paths = [str(tmp_path / "model"), str(tmp_path / "turn.wav")]
    seen = [Workload(["a"], 1, None, paths).fingerprint]
    for time, name in enumerate(["model/weights", "turn.wav"] * 2):
        (tmp_path / name).write_text(str(time))
        os.utime(tmp_path / name, (time, time))
        seen.append(Workload(["a"], 1, None, paths).fingerprint)
    assert len(set(seen)) == len(seen)
    assert Workload(["a"], 1, None, paths).fingerprint == seen[-1]
