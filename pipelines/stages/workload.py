"""A stage's argument that is dealt among the workers in batches, and names files that they read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from sluport.pipelines.project.inputs import stamp
from sluport.schemas.storage import files
from sluport.schemas.storage.store import fingerprint

Item = TypeVar("Item")
Setup = TypeVar("Setup")


@dataclass(frozen=True)
class Workload(Generic[Item, Setup]):
    items: Sequence[Item]
    at_once: int
    # What a worker needs for any batch.
    setup: Setup
    # Files, and models' folders. Some may be missing.
    paths: Sequence[str]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint([self.items, self.setup, list(map(_stamps, self.paths))])

    @property
    def batches(self) -> list[Sequence[Item]]:
        starts = range(0, len(self.items), self.at_once)
        return [self.items[start : start + self.at_once] for start in starts]


def _stamps(path: str) -> dict[str, str]:
    # A folder's own stamp stays the same when a file in it is overwritten.
    inside = [files.join(path, name) for name in files.names(path)] if files.is_folder(path) else []
    return {one: stamp(one) for one in inside or [path] if files.exists(one)}
