"""`watch`: run again whenever the project's files have changed and come to rest."""

import time
from collections.abc import Iterator, Sequence

from sluport.pipelines.commands.run import LanguagesError, Outcome, Progress, run_project
from sluport.pipelines.project.inputs import stamps
from sluport.schemas.errors import OutageError, UserError
from sluport.schemas.project import read_project

# The wait after a failure that is not the files' fault, such as a full disk or an engine's outage.
# It doubles with each in a row, as a request that is lost still counts against the budget.
_FIRST_WAIT, _LONGEST_WAIT = 300, 4 * 3600


def _wait_after(error: Exception, failures: int) -> float | None:
    """In seconds, or None if only a change to the files can help."""
    errors = error.errors.values() if isinstance(error, LanguagesError) else [error]
    asked = [one.seconds or 0 for one in errors if isinstance(one, OutageError)]
    if isinstance(error, UserError) and not asked:
        return None
    return max([min(_FIRST_WAIT << failures, _LONGEST_WAIT), *asked])


def watch_project(
    path: str,
    interval: float,
    beam_options: Sequence[str],
    progress: Progress,
    language: str | None,
) -> Iterator[Outcome | Exception]:
    """Gives each run's outcome, or its failure, without end."""
    seen: object = None
    handled: object = None
    retry_at, failures = None, 0
    while True:
        before = seen
        try:
            seen = stamps(read_project(path))
        except (UserError, OSError) as error:
            seen = str(error)
        is_due = seen != handled or (retry_at is not None and time.monotonic() > retry_at)
        # Unchanged since the last look: whoever was writing has finished.
        if seen == before and is_due:
            failures = failures + 1 if seen == handled else 0
            handled, retry_at = seen, None
            outcome: Outcome | Exception
            try:
                outcome = run_project(read_project(path).each(language), beam_options, progress)
            except Exception as error:
                outcome = error
                if wait := _wait_after(error, failures):
                    retry_at = time.monotonic() + wait
            yield outcome
        time.sleep(interval)
