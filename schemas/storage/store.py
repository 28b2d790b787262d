"""An output folder: stages kept under their fingerprints, runs, and the current run's name."""

import hashlib
import json
import posixpath
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, Generic, TypeVar

from sluport.schemas.errors import DamagedError, OutageError, UserError
from sluport.schemas.storage import files
from sluport.schemas.storage.checksums import Checksums, checksums, first_damaged, is_checksums

# What sluport keeps in an output folder.
OWN_NAMES = ("runs", "stages", "sent", "seen", "bought", "refused", "languages", "current.json")
STAGE_FILE, RUN_FILE, PLAN_FILE = "_stage.json", "run.json", "plan.json"
REPORT_FILE = "report.html"
RUN_AGAIN = "`sluport run` makes it again"
# Version 2 added checksums to both.
_STAGE_VERSION = _RUN_VERSION = 2
_NO_POINTER = {"run": "", "settled": ""}
_RUN_TIME = "%Y%m%d-%H%M%S-%f"
_FAILURE_FILE, _PROGRESS_FILE = "_failure.json", "_progress.txt"

Kind = TypeVar("Kind", covariant=True)


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:20]


def new_run_id() -> str:
    """Ids sort in the order in which their runs began."""
    return f"{datetime.now(UTC):{_RUN_TIME}}"[:-3] + secrets.token_hex(2)


def is_run_id(name: str) -> bool:
    return re.fullmatch(r"\d{8}-\d{6}-\d{3}[0-9a-f]{4}", name) is not None


def run_began(run: str) -> datetime:
    return datetime.strptime(run[:-4], _RUN_TIME).replace(tzinfo=UTC)


def write_record(path: str, record: Mapping[str, Any], version: int = 1) -> None:
    files.write_json(path, {"format": version, **record})


def read_record(
    path: str, version: int = 1, cure: str = "restore it, or delete it"
) -> dict[str, Any]:
    """`version` is the newest that the caller can read, and `cure` what mends a damaged file."""
    try:
        record = dict(files.read_json(path))
        found = int(record.pop("format"))
    except (ValueError, TypeError, KeyError):
        raise damaged(path, cure) from None
    if found > version:
        cause = f"the file has format {found}, and this sluport reads up to {version}"
        raise UserError(cause, "upgrade sluport", path)
    return record


def damaged(path: str, cure: str) -> DamagedError:
    return DamagedError(f"the file is {'damaged' if files.exists(path) else 'missing'}", cure, path)


def write_sealed(path: str, record: Mapping[str, Any], version: int) -> None:
    """With a checksum of its own, for a record that no other record vouches for."""
    as_read = json.loads(json.dumps(record))
    write_record(path, {**record, "checksum": fingerprint(as_read)}, version)


def read_sealed(path: str, version: int) -> dict[str, Any]:
    try:
        record = read_record(path, version, RUN_AGAIN)
    except FileNotFoundError:
        raise damaged(path, RUN_AGAIN) from None
    if "checksum" in record and record.pop("checksum") != fingerprint(record):
        raise damaged(path, RUN_AGAIN)
    return record


def read_stage_record(folder: str) -> tuple[Checksums, dict[str, Any]]:
    """The checksums of a stage's files, and its summary."""
    record = read_sealed(path := files.join(folder, STAGE_FILE), _STAGE_VERSION)
    listed, summary = record.get("files"), record.get("summary")
    if isinstance(listed, dict):
        listed = {name: {"size": s} if isinstance(s, int) else s for name, s in listed.items()}
        if is_checksums(listed) and isinstance(summary, dict):
            return listed, summary
    raise damaged(path, RUN_AGAIN)


def is_card(card: Any) -> bool:
    """Whether this is a model's `language` and `parts`, all of which lie below its root."""
    return (
        isinstance(card, dict)
        and isinstance(card.get("language"), str)
        and isinstance(card.get("parts"), dict)
        and "tagger" in card["parts"]
        and all(
            isinstance(part, str) and not posixpath.isabs(part) and ".." not in part.split("/")
            for pair in card["parts"].items()
            for part in pair
        )
    )


@dataclass(frozen=True)
class Stage(Generic[Kind]):
    """One step's output. Each run writes to a folder of its own, so no two can collide."""

    root: str
    key: str
    run: str
    # Of a corpus in a job: how many workers can share it.
    shards: int = field(default=1, compare=False)
    # What later stages know it by, where that is less than its key covers.
    known_by: str = field(default="", compare=False)

    @property
    def fingerprint(self) -> str:
        return self.known_by or self.key

    @property
    def relative(self) -> str:
        return files.join("stages", self.key, self.run)

    @property
    def folder(self) -> str:
        return files.join(self.root, self.relative)

    def path(self, *parts: str) -> str:
        return files.join(self.folder, *parts)

    def finish(self, summary: Mapping[str, Any]) -> None:
        """Written last: a stage without this record does not count."""
        files.remove(self.path(_PROGRESS_FILE))
        listed = checksums(self.folder)
        listed.pop(STAGE_FILE, None)
        write_sealed(self.path(STAGE_FILE), {"files": listed, "summary": summary}, _STAGE_VERSION)

    def fail(self, error: UserError) -> None:
        """Leaves the mistake that stopped it, for the launcher to tell."""
        outage = {"retry_after": error.seconds} if isinstance(error, OutageError) else {}
        write_record(self.path(_FAILURE_FILE), {"error": error.args, **outage})

    def failure(self) -> UserError | None:
        if not files.exists(path := self.path(_FAILURE_FILE)):
            return None
        if "retry_after" not in (record := read_record(path)):
            return UserError(*record["error"])
        outage = OutageError(*record["error"])
        outage.seconds = record["retry_after"]
        return outage

    def tell(self, progress: str) -> None:
        """Leaves word of how far its worker has come. The work matters more than the word."""
        with suppress(OSError):
            files.write_bytes(self.path(_PROGRESS_FILE), progress.encode())

    def progress(self) -> str | None:
        with suppress(OSError):
            return files.read_bytes(self.path(_PROGRESS_FILE)).decode()
        return None

    def summary(self) -> dict[str, Any]:
        return read_stage_record(self.folder)[1]

    def is_finished(self) -> bool:
        return files.exists(self.path(STAGE_FILE))

    def damage(self) -> str | None:
        """The path of a file that is missing or has changed, if there is one."""
        try:
            return first_damaged(self.folder, read_stage_record(self.folder)[0])
        except DamagedError as error:
            return error.path

    def is_whole(self) -> bool:
        return self.damage() is None


@dataclass(frozen=True)
class Run:
    """What a finished run was made from, and where its parts are."""

    id: str
    # Covers the inputs, the settings and the code.
    fingerprint: str
    version: str
    settings: dict[str, Any]
    # The fingerprint of each input file, by its path from the project.
    inputs: dict[str, str]
    # By role: the stage's `key`, the `run` that made it, and the `recipe` behind the key.
    stages: dict[str, dict[str, Any]]
    # For each language, the target first: its model's `language` and `parts`.
    models: list[dict[str, Any]]
    # Why the run was not made current, if it was significantly worse.
    held: str | None = None
    # Covers the inputs' content and the user's settings, and not the code. Version 1 has none.
    inputs_key: str = ""
    # The checksums of the results in its own folder.
    files: Checksums = field(default_factory=dict)

    @property
    def model_roles(self) -> list[str]:
        """The roles of the stages that its models consist of."""
        parts = {part for card in self.models for part in card["parts"].values()}
        return [
            r for r, s in self.stages.items() if Stage("", s["key"], s["run"]).relative in parts
        ]


def _is_sound(run: Run) -> bool:
    tables = run.settings, run.inputs, run.stages
    return (
        all(isinstance(table, dict) for table in tables)
        and isinstance(run.models, list)
        and all(map(is_card, run.models))
        and all({"key", "run", "recipe"} <= set(stage) for stage in run.stages.values())
    )


@dataclass(frozen=True)
class Store:
    """One language's runs in an output folder, and the stages that all its languages share."""

    root: str
    # Empty for the language whose runs are at the top.
    branch: str = ""

    @classmethod
    def of(cls, root: str, language: str, is_only: bool) -> "Store":
        """A project's only language is at the top, and stays there when others join it."""
        if files.names(files.join(root, "languages", language, "runs")):
            return cls(root, language)
        return cls(root) if is_only or cls(root).language() == language else cls(root, language)

    @classmethod
    def all_in(cls, root: str) -> list["Store"]:
        """Those that have runs or, if there are none, the one at the top."""
        names = files.names(files.join(root, "languages"))
        branches = [store for name in names if (store := cls(root, name)).begun()]
        is_used = cls(root).begun() and cls(root).language() not in names
        return [cls(root), *branches] if not branches or is_used else branches

    def language(self) -> str:
        """Empty while no run tells it."""
        latest = None if self.branch else self.latest()
        return str(latest.models[0]["language"]) if latest and latest.models else self.branch

    def path(self, *parts: str) -> str:
        return files.join(self.root, *(("languages", self.branch) if self.branch else ()), *parts)

    def stored(self, key: str) -> Stage[Any] | None:
        folder = files.join(self.root, "stages", key)
        attempts: Iterator[Stage[Any]]
        attempts = (Stage(self.root, key, r) for r in files.names(folder) if is_run_id(r))
        return next((stage for stage in attempts if stage.is_whole()), None)

    def stage_of(self, run: Run, role: str) -> Stage[Any]:
        return Stage(self.root, run.stages[role]["key"], run.stages[role]["run"])

    def run_path(self, run: str, *parts: str) -> str:
        return self.path("runs", run, *parts)

    def begun(self) -> list[str]:
        """The ids of all runs, finished or not, the oldest first."""
        return list(filter(is_run_id, files.names(self.path("runs"))))

    def is_finished(self, run: str) -> bool:
        return files.exists(self.run_path(run, RUN_FILE))

    def read_run(self, run: str) -> Run:
        path = self.run_path(run, RUN_FILE)
        with suppress(TypeError):
            found = Run(**read_sealed(path, _RUN_VERSION))
            if found.id == run and _is_sound(found):
                return found
        raise damaged(path, RUN_AGAIN)

    def write_run(self, run: Run) -> None:
        write_sealed(self.run_path(run.id, RUN_FILE), asdict(run), _RUN_VERSION)

    def _readable(self, runs: Iterable[str]) -> Iterator[Run]:
        for run in runs:
            with suppress(DamagedError):
                yield self.read_run(run)

    def runs(self) -> list[Run]:
        """The finished runs whose records can be read, the oldest first."""
        return list(self._readable(self.begun()))

    def latest(self) -> Run | None:
        return next(self._readable(reversed(self.begun())), None)

    def current_id(self) -> str:
        """Empty if no run is current."""
        return str(self._pointer()["run"])

    def current(self) -> Run | None:
        current = self.current_id()
        return self.read_run(current) if current else None

    def damage(self, run: Run, roles: Iterable[str] | None = None) -> str | None:
        """The path of a damaged file in these stages of a run, or anywhere in it."""
        stages = dict.fromkeys(
            self.stage_of(run, r) for r in (run.stages if roles is None else roles)
        )
        found = next(filter(None, (stage.damage() for stage in stages)), None)
        return found or (first_damaged(self.run_path(run.id), run.files) if roles is None else None)

    def check(self, run: Run, roles: Iterable[str]) -> None:
        """Raises `DamagedError` unless these stages of a run are whole."""
        if path := self.damage(run, roles):
            raise damaged(path, self.cure(run))

    def cure(self, run: Run) -> str:
        """Only the inputs of the latest run can be taken to be still there."""
        if run.id == (self.latest() or run).id:
            return RUN_AGAIN
        if run.id == self._pointer_or_none()["run"]:
            return "restore it, or make the latest run current with `sluport accept`"
        return "restore it, or name another run"

    def mend(self, run: Run) -> Run:
        """The run with each damaged stage replaced by a whole one of its key, if one is kept."""
        stages, moved = dict(run.stages), {}
        for role in run.stages:
            old = self.stage_of(run, role)
            if not old.is_whole() and (new := self.stored(old.key)):
                stages[role], moved[old.relative] = stages[role] | {"run": new.run}, new.relative
        if moved:
            models = [
                card | {"parts": {name: moved.get(p, p) for name, p in card["parts"].items()}}
                for card in run.models
            ]
            self.write_run(run := replace(run, stages=stages, models=models))
        return run

    def publish(self, run: Run) -> None:
        """Makes a run current, unless it is held, or a later run or choice has overtaken it."""
        if not run.held and not self.is_settled(run):
            self.point_at(run)

    def point_at(self, run: Run) -> None:
        self._point(run.id, settled=run.id)

    def choose(self, run: Run) -> None:
        """Makes a run current on the user's word, which holds against all runs begun so far."""
        self._point(run.id, settled=self.begun()[-1])

    def is_settled(self, run: Run) -> bool:
        return bool(run.id <= self._pointer_or_none()["settled"])

    def earlier(self) -> list[str]:
        """The kept runs that were current on the way to this one, the oldest first."""
        begun = set(self.begun())
        return [run for run in self._pointer().get("earlier", ()) if run in begun]

    def trail(self) -> list[str]:
        """`earlier`, and the current run; nothing if their record is lost."""
        current = self._pointer_or_none()["run"]
        return [*self.earlier(), current] if current else []

    def _pointer(self) -> dict[str, Any]:
        path = self.path("current.json")
        try:
            pointer = read_record(path, cure=RUN_AGAIN)
        except FileNotFoundError:
            return dict(_NO_POINTER)
        earlier = pointer.get("earlier", [])
        if not isinstance(earlier, list) or not all(
            is_run_id(str(run)) for run in (pointer.get("run"), pointer.get("settled"), *earlier)
        ):
            raise damaged(path, RUN_AGAIN)
        return pointer

    def _pointer_or_none(self) -> dict[str, Any]:
        try:
            return self._pointer()
        except DamagedError:
            return dict(_NO_POINTER)

    def _point(self, run: str, settled: str) -> None:
        # Going back to a run forgets those after it, so no rollback returns to a rejected one.
        earlier = list(takewhile(lambda other: other != run, self.trail()))
        pointer = {"run": run, "settled": settled, "earlier": earlier}
        write_record(self.path("current.json"), pointer)
