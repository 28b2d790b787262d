"""Tagging turns, or the lines of a log, with trained models."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics.metric import Metrics
from apache_beam.pvalue import PCollection

from sluport.schemas.arrow import to_batch, to_turns
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files
from sluport.schemas.storage.model_files import ModelFiles, find_all_models, find_models
from sluport.transforms.flow import shared

if TYPE_CHECKING:
    from sluport.engines.understanding.interpreter import Interpreter

_LINES_AT_ONCE = 2_000


class Address(NamedTuple):
    """A model, in a form that can travel to a worker and be a key there."""

    root: str
    language: str
    parts: tuple[tuple[str, str], ...]
    in_archive: bool

    @classmethod
    def of(cls, model: ModelFiles) -> "Address":
        parts = tuple(model.parts.items())
        return cls(model.archive or model.root, model.language, parts, bool(model.archive))

    def files(self) -> ModelFiles:
        if not self.in_archive:
            return ModelFiles(self.root, self.language, dict(self.parts))
        for model in find_models(self.root):
            if model.parts == dict(self.parts):
                return model
        raise UserError("the model was replaced during the job", "run the job again", self.root)


def load_interpreter(addresses: Sequence[Address]) -> "Interpreter":
    from sluport.engines.understanding.interpreter import Interpreter

    return Interpreter([address.files() for address in addresses])


def tag_turns(batch: pa.RecordBatch, addresses: tuple[Address, ...]) -> pa.RecordBatch:
    with shared(load_interpreter, addresses) as interpreter:
        return to_batch(interpreter.tag_turns(to_turns(batch)))


def tag_lines(
    lines: Sequence[str | bytes], addresses: tuple[Address, ...], **options: Any
) -> list[str]:
    from sluport.engines.understanding.utterance import Utterance

    texts = (
        line.decode(errors="surrogateescape") if isinstance(line, bytes) else line for line in lines
    )
    utterances = [Utterance(text.removeprefix("\ufeff")) for text in texts]
    with shared(load_interpreter, addresses) as interpreter:
        answers = interpreter.tag_each(utterances, **options)
    if refused := sum("error" in answer for answer in answers):
        Metrics.counter("sluport", "lines_not_tagged").inc(refused)
    return [json.dumps(answer, ensure_ascii=False) for answer in answers]


class TagTurns(beam.PTransform[Any, Any]):
    """Batches of turns in; the same turns out, with the models' intents, concepts and values.

    The models are those that are current when the transform is made, for the whole job.
    """

    def __init__(self, *models: files.StrPath) -> None:
        super().__init__()
        self.addresses = tuple(map(Address.of, find_all_models(models)))

    def expand(self, batches: PCollection[Any]) -> Any:
        return batches | "Tag" >> beam.Map(tag_turns, self.addresses)


class TagLines(TagTurns):
    """Utterances in, as text or UTF-8; for each, the line that `sluport tag` would print."""

    def __init__(
        self,
        *models: files.StrPath,
        reference_time: datetime | None = None,
        confidence: bool = False,
        frame: bool = False,
    ) -> None:
        super().__init__(*models)
        self.options = {"reference_time": reference_time, "confidence": confidence, "frame": frame}

    def expand(self, lines: PCollection[Any]) -> Any:
        return (
            lines
            | "Batch" >> beam.BatchElements(_LINES_AT_ONCE, _LINES_AT_ONCE)
            | "Tag" >> beam.FlatMap(tag_lines, self.addresses, **self.options)
        )
