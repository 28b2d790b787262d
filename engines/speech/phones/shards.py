"""Examples on their way from the workers that make them to the one that trains."""

import io
import json
from collections.abc import Iterator, Sequence

import numpy as np

from sluport.engines.speech.phones.examples import Example, Script
from sluport.schemas.storage import files

_ENDING = ".npz"


def write_examples(examples: Sequence[Example], folder: str, number: int) -> None:
    index = json.dumps([(one.script, one.start, one.end) for one in examples])
    np.savez(content := io.BytesIO(), *(one.frames for one in examples), index=np.array(index))
    files.write_bytes(files.join(folder, f"{number:06}{_ENDING}"), content.getvalue())


def read_examples(folder: str) -> Iterator[Example]:
    for name in sorted(name for name in files.names(folder) if name.endswith(_ENDING)):
        with np.load(io.BytesIO(files.read_bytes(files.join(folder, name)))) as stored:
            for number, (script, start, end) in enumerate(json.loads(str(stored["index"]))):
                yield Example(Script(*script), stored[f"arr_{number}"], start, end)
