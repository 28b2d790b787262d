"""What a job needs on a cluster, and what would only fail there after minutes."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import apache_beam as beam
import grpc
from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    StandardOptions,
    TestOptions,
)

from sluport.pipelines.runners.options import short_name
from sluport.schemas.errors import RunError, UserError
from sluport.schemas.storage import files

# Finished stages stay on disk, so a lost TaskManager costs only what it held.
_FLINK_MODE = "--execution_mode_for_batch=BATCH_FORCED"
# The user's own options come after these, and win.
_ON_FLINK = (
    _FLINK_MODE,
    # Otherwise every stage starts Python, and loads the models, anew.
    "--environment_cache_millis=600000",
)
_DEFAULTS = {"dataflow": ("--no_save_main_session",), "flink": _ON_FLINK, "portable": _ON_FLINK}
_DATAFLOW_CLIENT = "apache_beam.runners.dataflow.internal.apiclient"
_WAYS_TO_INSTALL = ("sdk_container_image", "setup_file", "extra_packages", "requirements_file")


class DescribedOnlyError(RunError):
    """The options asked for the job's description, as a template's launcher does, and no run."""

    # The exit status of the command: nothing has gone wrong.
    status = 0


def runner_name(options: PipelineOptions) -> str:
    return short_name(options.view_as(StandardOptions).runner or "")


def _in_own_containers(runner: str, given: dict[str, Any]) -> bool:
    """Whether the runner starts each worker in a container, which has none of our files."""
    if runner == "dataflow" or given["environment_type"] == "DOCKER":
        return True
    is_embedded = runner == "flink" and given["flink_master"].startswith("[")
    return runner in ("flink", "portable") and not given["environment_type"] and not is_embedded


def _check(runner: str, given: dict[str, Any], paths: Sequence[str]) -> None:
    if _in_own_containers(runner, given):
        for path in filter(files.is_local, paths):
            cause = "this path is local, and the runner's workers cannot see it"
            raise UserError(cause, "move it to gs:// or s3://, and name it by its URL", path)
    if runner == "dataflow" and not any(given[name] for name in _WAYS_TO_INSTALL):
        cure = "give --sdk_container_image or --setup_file, as docs/deployment.md shows"
        raise UserError("Dataflow's workers would have no sluport", cure)
    if runner == "portable" and not given["job_endpoint"]:
        raise UserError("PortableRunner needs a job server", "give --job_endpoint=HOST:PORT")


def _is_worth_logging(record: logging.LogRecord) -> bool:
    # A job server's failure, or Dataflow's refusal, is logged at length and then raised as well.
    is_refusal = record.funcName == "submit_job_description" and record.levelno >= logging.ERROR
    is_raised_too = is_refusal or record.funcName == "read_messages"
    # Beam doubts an option that only the job server knows, before it has asked the job server.
    return not is_raised_too and _FLINK_MODE not in record.getMessage()


@contextmanager
def cluster_pipeline(flags: Sequence[str], paths: Sequence[str]) -> Iterator[beam.Pipeline]:
    runner = runner_name(PipelineOptions(list(flags)))
    options = PipelineOptions([*_DEFAULTS.get(runner, ()), *flags])
    given = options.get_all_options(retain_unknown_options=True)
    _check(runner, given, paths)
    try:
        pipeline = beam.Pipeline(options=options)
    except ValueError as error:
        raise UserError(f"Beam refuses its options: {error}") from None
    loggers = [
        logging.getLogger(name) for name in (None, PipelineOptions.__module__, _DATAFLOW_CLIENT)
    ]
    for logger in loggers:
        logger.addFilter(_is_worth_logging)
    try:
        yield pipeline
    except grpc.FutureTimeoutError:
        raise RunError(f"no job server answers at {given['job_endpoint']}") from None
    except Exception as error:
        if type(error).__name__ == "DataflowJobAlreadyExistsError":
            raise RunError(f"the job {given['job_name']} is still running") from None
        if type(error).__module__ == "google.api_core.exceptions":
            # The text of the whole error repeats its message, in a list of details.
            said = " ".join(str(getattr(error, "message", error)).split())
            raise RunError(f"Google Cloud answers: {said}") from error
        raise
    finally:
        for logger in loggers:
            logger.removeFilter(_is_worth_logging)


def wait(result: Any, options: PipelineOptions) -> None:
    if (
        options.view_as(GoogleCloudOptions).template_location
        or options.view_as(TestOptions).dry_run
    ):
        raise DescribedOnlyError("the job was described, as the options asked, and not run")
    try:
        result.wait_until_finish()
    except KeyboardInterrupt:
        # A cluster would otherwise go on with the job, and charge for it.
        with suppress(Exception):
            result.cancel()
        raise
