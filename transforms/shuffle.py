"""Passing large values between workers, on a runner that may not be able to hold them."""

import hashlib
import os
import pickle
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.pvalue import PCollection

from sluport.schemas.storage import files

# Gives what `pickle.loads` makes the value of: the value itself, or where it waits.
Pack = Callable[[Any], bytes]
# A record must fit one of Flink's sort buffers, and all the steps of a job share out their memory.
_LARGEST_RECORD = 2**15


class ShuffleOptions(PipelineOptions):
    @classmethod
    def _add_argparse_args(cls, parser: Any) -> None:
        parser.add_argument("--shuffle_folder", help="Set by sluport for its local runner.")
        parser.add_argument("--shared_shuffle_folder", help="Set by sluport for a cluster.")


def packer(collection: PCollection[Any]) -> Pack:
    options = collection.pipeline.options.view_as(ShuffleOptions)
    if options.shuffle_folder:
        return partial(_append, options.shuffle_folder)
    if options.shared_shuffle_folder:
        return partial(_store, options.shared_shuffle_folder)
    return pickle.dumps


@dataclass(frozen=True)
class _Elsewhere:
    load: Callable[..., Any]
    place: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.load, self.place


def _append(folder: str, value: Any) -> bytes:
    """The local runner would keep even small values in its launcher's memory."""
    path = os.path.join(folder, f"{os.getpid()}-{threading.get_ident()}")
    with open(path, "ab") as file:
        place = path, file.tell()
        pickle.dump(value, file)
    return pickle.dumps(_Elsewhere(_load_appended, place))


def _load_appended(path: str, offset: int) -> Any:
    with open(path, "rb") as file:
        file.seek(offset)
        return pickle.load(file)


def _store(folder: str, value: Any) -> bytes:
    if len(content := pickle.dumps(value)) <= _LARGEST_RECORD:
        return content
    digest = hashlib.sha256(content).hexdigest()
    files.write_bytes(files.join(folder, digest), content)
    return pickle.dumps(_Elsewhere(_load_stored, (folder, digest)))


def _load_stored(folder: str, digest: str) -> Any:
    content = files.read_bytes(path := files.join(folder, digest))
    # Or whoever can write to the output could run code on the workers.
    if hashlib.sha256(content).hexdigest() != digest:
        raise OSError(f"{path} was changed during the job")
    return pickle.loads(content)


def _pack(element: tuple[int, Any], pack: Pack) -> tuple[int, bytes]:
    return element[0], pack(element[1])


def _unpack(group: tuple[int, Iterable[bytes]]) -> tuple[int, Iterable[Any]]:
    return group[0], list(map(pickle.loads, group[1]))


class Shuffle(
    beam.PTransform[PCollection[tuple[int, Any]], PCollection[tuple[int, Iterable[Any]]]]
):
    """`GroupByKey`, for a whole corpus."""

    def expand(self, keyed: PCollection[tuple[int, Any]]) -> Any:
        return keyed | beam.Map(_pack, packer(keyed)) | beam.GroupByKey() | beam.Map(_unpack)
