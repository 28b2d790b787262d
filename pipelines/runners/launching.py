"""Running a plan's graph on the runner that the Beam options name."""

import logging
import re
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions

from sluport.pipelines.runners import clusters
from sluport.pipelines.runners.local import local_runner
from sluport.pipelines.runners.options import LOCAL_RUNNERS
from sluport.pipelines.stages.job import Job, Task
from sluport.pipelines.stages.plan import Plan
from sluport.pipelines.stages.publishing import publish
from sluport.pipelines.stages.wiring import wire
from sluport.schemas.cores import cores
from sluport.schemas.errors import RunError, UserError
from sluport.schemas.results import Row
from sluport.schemas.storage import files
from sluport.schemas.storage.store import Stage
from sluport.transforms.flow import Begin, forget_shared
from sluport.transforms.shuffle import ShuffleOptions

_USERS_FAULTS = ("UserError", "DamagedError", "ImportError", "ModuleNotFoundError")
_MACHINES_FAULTS = ("OSError", "PermissionError", "FileNotFoundError", "WorkerDiedError")
# Runners bring back a worker's exception as text.
_TOLD_PLAINLY = re.compile(rf"\b({'|'.join(_USERS_FAULTS + _MACHINES_FAULTS)}): (.+)")
# Beam adds the step's name to an exception's first argument, which may not be its last.
_STEP_NAME = re.compile(r" \[while running '.*?'\]")
_LOST_BY_CLUSTER = re.compile(r"failed(?: in state|. State:) (.*)", re.S)


def _is_local(options: PipelineOptions) -> bool:
    return clusters.runner_name(options) in LOCAL_RUNNERS


def parse_options(flags: Sequence[str]) -> PipelineOptions:
    options = PipelineOptions(list(flags))
    # A cluster may know options that Beam's Python side does not; the local runner has none.
    if _is_local(options):
        known = options.get_all_options().keys()
        for flag in flags:
            name = flag.removeprefix("--").partition("=")[0]
            if flag.startswith("--") and not {name, name.removeprefix("no_"), f"{name}s"} & known:
                raise UserError(f"--{name} is an option of neither sluport nor Beam", "see --help")
    return options


def _local_workers(options: PipelineOptions, flags: Sequence[str], useful: int) -> int:
    if any(flag.startswith("--direct_num_workers") for flag in flags):
        return int(options.view_as(DirectOptions).direct_num_workers or cores())
    return min(cores(), useful)


@contextmanager
def _pipeline(
    flags: Sequence[str], useful: int, paths: Sequence[str], shuffle: str | None
) -> Iterator[beam.Pipeline]:
    options = parse_options(flags)
    if not _is_local(options):
        with clusters.cluster_pipeline(flags, paths) as pipeline:
            pipeline.options.view_as(ShuffleOptions).shared_shuffle_folder = shuffle
            yield pipeline
        return
    workers, direct = _local_workers(options, flags, useful), options.view_as(DirectOptions)
    direct.direct_num_workers, direct.direct_running_mode = workers, "in_memory"
    # Beam would log each failure with its traceback, and doubt the workers that we give it.
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with local_runner(workers) as runner, TemporaryDirectory(prefix="sluport-") as folder:
            options.view_as(ShuffleOptions).shuffle_folder = folder
            yield beam.Pipeline(runner, options)
    finally:
        logger.setLevel(level)
        forget_shared()


@contextmanager
def _reporting(tasks: Sequence[Task], progress: Callable[[str], None]) -> Iterator[None]:
    """Stages say in storage how far they are, which works the same on every runner."""
    waiting, over, told = list(tasks), threading.Event(), dict[str, str]()
    interval = 0.3 if all(files.is_local(task.stage.root) for task in tasks) else 5

    def report() -> None:
        for task in [task for task in waiting if task.stage.is_finished()]:
            waiting.remove(task)
            progress(f"[{len(tasks) - len(waiting)}/{len(tasks)}] {task.role}")
        for task in (task for task in waiting if task.recipe.is_heavy):
            if (news := task.stage.progress()) and news != told.get(task.stage.key):
                told[task.stage.key] = news
                progress(f"{task.role}: {news}")

    def poll() -> None:
        while not over.wait(interval):
            report()

    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield
    finally:
        over.set()
        poller.join()
    report()


def _in_plain_words(error: Exception) -> BaseException | None:
    """Nothing for a fault of ours, which keeps its traceback, or for what is plain already."""
    text, from_worker = _STEP_NAME.subn("", "".join(traceback.format_exception_only(error)))
    if isinstance(error, UserError | RunError) and not from_worker:
        return None
    # In one process, Beam takes Ctrl-C for the failure of whichever step was running.
    if from_worker and text.startswith("RuntimeError: KeyboardInterrupt"):
        return KeyboardInterrupt()
    if from_worker and (stopped := re.match(r"RuntimeError: SystemExit: (\d+)", text)):
        return SystemExit(int(stopped[1]))
    resumes = "the next run resumes from the finished stages"
    # The last is the one that ended the work; any before it were being handled.
    for kind, message in _TOLD_PLAINLY.findall(text)[-1:]:
        return UserError(message) if kind in _USERS_FAULTS else RunError(f"{message}; {resumes}")
    if (lost := _LOST_BY_CLUSTER.search(text)) and "Traceback" not in text:
        return RunError(f"the job ended as {' '.join(lost[1].split())}; {resumes}")
    return None


def run_graph(
    build: Callable[[beam.Pipeline], None],
    flags: Sequence[str],
    useful_workers: int,
    paths: Sequence[str] = (),
    shuffle: str | None = None,
) -> Any:
    """Waits for a graph to end, and gives Beam's result. Its workers must be able to see `paths`.

    Unless the flags say otherwise, a local run has a worker a core, up to `useful_workers`.
    A cluster's workers pass large values through the folder `shuffle`.
    """
    try:
        with _pipeline(flags, useful_workers, paths, shuffle) as pipeline:
            build(pipeline)
            result = pipeline.run()
            clusters.wait(result, pipeline.options)
    except Exception as error:
        if (plain := _in_plain_words(error)) is None:
            raise
        raise plain from error
    return result


def run_and_copy(
    job: Job,
    result: Stage[Any],
    names: Sequence[str],
    flags: Sequence[str],
    useful_workers: int,
    paths: Sequence[str],
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Makes a job's stages, and copies these files of its `result` to the top of its folder."""
    tasks, shuffle = list(job.tasks.values()), job.shuffle.folder
    vital, finish = frozenset(job.tasks), partial(_end, partial(_copy, result, names), shuffle)
    with _reporting(tasks, progress):
        run_graph(
            lambda pipeline: wire(pipeline | Begin(), tasks, finish, vital),
            flags,
            useful_workers if tasks else 1,
            [job.store.root, *paths],
            shuffle,
        )


def _end(finish: Callable[[], None], shuffle: str) -> None:
    finish()
    files.remove(shuffle)


def _copy(stage: Stage[Any], names: Sequence[str]) -> None:
    for name in names:
        files.copy(stage.path(name), files.join(stage.root, name))


def launch(
    job: Job,
    plans: Sequence[Plan],
    flags: Sequence[str],
    progress: Callable[[str], None],
    others: Mapping[str, Row] = {},
) -> Any:
    """Makes the plans' stages, and publishes them. `others` describes the remaining languages."""
    tasks = job.needed(stage for plan in plans for stage in plan.stages.values())
    vital = frozenset.intersection(*(plan.vital() for plan in plans))
    paths = [*{file.path: None for plan in plans for file in plan.inputs.read_by_workers}]
    paths += [plan.store.run_path(plan.run) for plan in plans]

    shuffle = job.shuffle.folder
    finish = partial(_end, partial(publish, plans, others), shuffle)

    def build(pipeline: beam.Pipeline) -> None:
        begun = pipeline | Begin(list(filter(files.is_local, paths)))
        wire(begun, tasks, finish, vital, _is_local(pipeline.options))

    # A worker takes seconds to start, which is more than it would save on a tiny corpus.
    translators = sum(task.stage.key.startswith("translator-") for task in tasks)
    read = (plan.stages.get(role) for plan in plans for role in ("source.train", "target.text"))
    useful = max(translators, *(stage.shards for stage in read if stage)) if tasks else 1
    progress(f"run {job.run}: {len(tasks)} stages to make")
    with _reporting(tasks, progress):
        return run_graph(build, flags, useful, paths, shuffle)
