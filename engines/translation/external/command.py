"""Any program that reads lines and writes their translations."""

import os
import shlex
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from sluport.engines.translation.external.client import Answer, Limits, LostError, quoted
from sluport.schemas.errors import UserError
from sluport.schemas.settings.engine import EngineSettings


class Command:
    """It is started for each batch, with no shell, so it need not flush after each line."""

    limits = Limits(batch=500, concurrency=1)

    def __init__(self, settings: EngineSettings, folder: str | None) -> None:
        self._command, self._folder, self._timeout = settings.command, folder, settings.timeout
        written = shlex.join(settings.command)
        self._name = f"`{quoted(written)}`"
        # Apertium reads on across a single line's end, and moves words from one turn to the next.
        blank = "apertium" in written if settings.blank_lines is None else settings.blank_lines
        self._lines_a_turn = 1 + blank
        self._running: set[int] = set()

    def send(self, texts: Sequence[str]) -> Answer:
        given = "".join(text + "\n" * self._lines_a_turn for text in texts)
        status, output, complaints = self._run(given.encode())
        if status:
            said = quoted(complaints.decode(errors="replace").strip().rpartition("\n")[2])
            cause = f"{self._name} ended with status {status}" + (f" ({said})" if said else "")
            is_lost = status < 0 or output.strip()
            raise (LostError if is_lost else UserError)(cause, "try it on a line of text")
        try:
            lines = output.decode("utf-8-sig").removesuffix("\n").split("\n") if output else []
        except UnicodeDecodeError:
            raise LostError(f"{self._name} did not write UTF-8", "make it do so") from None
        wanted = len(texts) * self._lines_a_turn
        if len(lines) < wanted + 1 - self._lines_a_turn or "".join(lines[wanted:]).strip():
            cause = f"{self._name} wrote {len(lines):,} lines for {wanted:,}"
            raise LostError(cause, "it must write one line for each, and nothing else")
        return Answer([line.strip() for line in lines[: wanted : self._lines_a_turn]])

    def _run(self, given: bytes) -> tuple[int, bytes, bytes]:
        pipe = subprocess.PIPE
        try:
            # In a session of its own, so that a script's children can be ended with it.
            process = subprocess.Popen(
                self._command,
                cwd=self._folder,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError as error:
            cause = f"{self._name} cannot be started ({error.strerror})"
            raise UserError(cause, "install it, or give its path from the project") from None
        with process:
            self._running.add(process.pid)
            try:
                output, complaints = process.communicate(given, self._timeout)
            except subprocess.TimeoutExpired:
                _end(process.pid)
                cause = f"{self._name} did not end in {self._timeout:g} s"
                raise LostError(cause, "raise the engine's `timeout`, or lower `batch`") from None
            finally:
                self._running.discard(process.pid)
        return process.returncode, output, complaints

    def close(self) -> None:
        for group in list(self._running):
            _end(group)


def _end(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
