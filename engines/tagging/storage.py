"""A tagger's folder: a versioned description, and nested tables of arrays and JSON values."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from sluport.schemas.errors import UserError

VERSION = 2
DESCRIPTION_FILE = "tagger.json"
_WEIGHTS_FILE = "weights.npz"
_VALUES = "values"
_CURE = "train or export the model again"


def save(folder: Path, stored: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def set_aside(array: Any) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = array
        return {"$array": name}

    arrays[_VALUES] = np.frombuffer(json.dumps(stored, default=set_aside).encode(), np.uint8)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / _WEIGHTS_FILE, **arrays)
    (folder / DESCRIPTION_FILE).write_text(json.dumps({"version": VERSION}))


def load(folder: Path) -> dict[str, Any]:
    """The archive's checksums cover everything but the version."""
    path = folder / DESCRIPTION_FILE
    try:
        version = json.loads(path.read_bytes())["version"]
        if version > VERSION:
            cause = (
                f"the tagger has format version {version}, and this sluport reads up to {VERSION}"
            )
            raise UserError(cause, "upgrade sluport", str(path))
        path = folder / _WEIGHTS_FILE
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            stored: dict[str, Any] = json.loads(
                arrays[_VALUES].tobytes(),
                object_hook=lambda table: arrays[table["$array"]] if _is_array(table) else table,
            )
        if version == 1:
            # It knew neither how common words are, nor how rich its manual turns were.
            stored |= {"counts": {}, "excess": 0.0}
    except FileNotFoundError:
        raise UserError("a file of the tagger is missing", _CURE, str(path)) from None
    except (UserError, MemoryError, PermissionError):
        raise
    except Exception as error:
        # A damaged archive fails in zipfile, NumPy or json, each with errors of several kinds.
        raise UserError("the tagger's file is damaged", _CURE, str(path)) from error
    return stored


def _is_array(table: dict[str, Any]) -> bool:
    return isinstance(table.get("$array"), str)
