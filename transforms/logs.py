"""Reading logs of any size, with each large file split across workers."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.corpus.logs import LogSample, cleaned, fault_of
from sluport.schemas.arrow import to_batch
from sluport.schemas.formats.logs import LogPiece, read_log
from sluport.schemas.storage.shards import Shard
from sluport.schemas.turn import Reject, Turn
from sluport.transforms.flow import Distribute


def sample_piece(numbered: tuple[int, LogPiece], language: str, max_lines: int) -> Shard:
    index, piece = numbered
    sample, counts, first_reject = LogSample(max_lines), Counter[str](), list[Reject]()
    for line in read_log(piece):
        counts["lines"] += 1
        if isinstance(line, Reject):
            counts["rejects"] += 1
            first_reject = first_reject or [line]
        elif fault := fault_of(text := cleaned(line)):
            counts[fault] += 1
        else:
            sample.add_line(text)
    turns = (Turn("", language, text, tagged=False) for text in sample.lines())
    return Shard(index, to_batch(turns), rejects=tuple(first_reject), counts=counts)


class SampleLogs(beam.PTransform[PCollection[None], PCollection[Shard]]):
    """One element in; for each piece of the logs, a shard with a sample of its clean lines."""

    def __init__(self, pieces: Sequence[LogPiece], language: str, max_lines: int) -> None:
        super().__init__()
        self.pieces, self.language, self.max_lines = list(pieces), language, max_lines

    def expand(self, ready: PCollection[None]) -> Any:
        pieces = ready | Distribute(list(enumerate(self.pieces)))
        return pieces | "Sample" >> beam.Map(sample_piece, self.language, self.max_lines)
