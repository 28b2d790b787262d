"""The stages that read users' logs, and keep the lines that a model may learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluport.pipelines.project.inputs import InputFile
from sluport.pipelines.stages.commissions import COMMISSIONED
from sluport.pipelines.stages.job import Corpus, Job, Summary, combined, step, transform
from sluport.schemas.errors import UserError
from sluport.schemas.formats.logs import LogPiece, split_log
from sluport.schemas.project import Settings
from sluport.schemas.settings.logs import LogSettings
from sluport.schemas.storage.store import Stage, fingerprint
from sluport.schemas.turn import Turn

if TYPE_CHECKING:
    from apache_beam.pvalue import PCollection

    from sluport.engines.corpus.logs import LogSample


class RawLogs(Corpus):
    """A sample of the clean lines of each piece of the logs."""


class Logs(Corpus):
    """The lines of the logs that models may learn from."""


@dataclass(frozen=True)
class LogFiles:
    pieces: tuple[LogPiece, ...]
    fingerprint: str

    @classmethod
    def of(cls, files: Sequence[InputFile]) -> "LogFiles":
        pieces = (piece for file in files for piece in split_log(file.path, file.name))
        return cls(tuple(pieces), fingerprint({file.name: file.digest for file in files}))

    @property
    def shards(self) -> int:
        return len(self.pieces)


@transform(RawLogs)
def sample_logs(
    ready: "PCollection[None]", to: Stage[RawLogs], files: LogFiles, language: str, max_lines: int
) -> Any:
    """A log that grows meanwhile does not stop the run: the next one sees that it has changed."""
    import apache_beam as beam

    from sluport.transforms.logs import SampleLogs
    from sluport.transforms.shards import WriteShards

    return (
        ready
        | SampleLogs(files.pieces, language, max_lines)
        | WriteShards(to.folder, "logs")
        | "Count" >> beam.Map(_counted)
    )


def _counted(tally: Any) -> Summary:
    first = tally.first_reject
    told = first and str(UserError(first.reason, "", first.path, first.line))
    counts = {key: tally.counts[key] for key in ("lines", "noise", "personal")}
    return counts | {"unreadable": tally.counts["rejects"], "first_unreadable": told}


def read_logs(job: Job, files: Sequence[InputFile], settings: Settings) -> Stage[RawLogs] | None:
    if not files:
        return None
    language, most = settings.target.language, settings.logs.max_lines
    return job.stage("target.text", sample_logs, LogFiles.of(files), language, most)


def log_sample(max_lines: int) -> "LogSample":
    from sluport.engines.corpus.logs import LogSample

    return LogSample(max_lines)


@step(Logs, heavy=True)
def screen_lines(
    to: Path,
    sample: "LogSample",
    language: str,
    log_settings: LogSettings,
    held_out: Sequence[Stage[Corpus]],
    manual: Stage[Corpus],
) -> Summary:
    from sluport.engines.corpus.logs import screen
    from sluport.schemas.storage.shards import shard_name, stored_turns, write_shard

    tests = (turn for corpus in held_out for turn in stored_turns(corpus.folder))
    labelled = list(stored_turns(manual.folder))
    kept, left_out = screen(sample.lines(), language, log_settings, tests, labelled)
    write_shard((Turn("", language, line, tagged=False) for line in kept), to / shard_name(0))
    return {"used": len(kept), **left_out, "min_lines": log_settings.min_lines}


def screen_logs(
    job: Job,
    raw: Stage[RawLogs] | None,
    settings: Settings,
    corpora: Mapping[str, Stage[Corpus]],
    manual: Stage[Corpus],
) -> Stage[Logs] | None:
    """Without the turns of the `corpora` that models are scored on, or that people translated."""
    if raw is None:
        return None
    held_out = [
        corpora[key] for key in ("target.dev", "target.test", COMMISSIONED) if key in corpora
    ]
    sample, language = combined(raw, log_sample, settings.logs.max_lines), settings.target.language
    return job.stage("logs", screen_lines, sample, language, settings.logs, held_out, manual)


def log_lines(logs: Stage[Logs] | None) -> list[str]:
    from sluport.schemas.storage.shards import stored_turns

    return [turn.text for turn in stored_turns(logs.folder)] if logs else []


def log_passages(
    logs: Stage[Logs] | None, split: Callable[[str], Sequence[str]]
) -> list[list[str]]:
    """What a language model may hold of the logs, in the words that `split` gives."""
    from sluport.engines.corpus.logs import passages

    return passages(log_lines(logs), split, logs.summary()["min_lines"]) if logs else []
