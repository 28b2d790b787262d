"""An ensemble's record as an archive of arrays and JSON, and the migrations of older ones."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from sluport.engines.tagging.description import read_description, refusing_damage
from sluport.engines.tagging.model import EnsembleModel

_FILE = "weights.npz"
_VALUES = "values"
# A dataclass takes no configuration of its own, but does take that of a list around it.
_RECORDS = TypeAdapter(list[EnsembleModel], config=ConfigDict(arbitrary_types_allowed=True))


def save_model(folder: Path, model: EnsembleModel) -> None:
    arrays: dict[str, Any] = {}

    def to_json(part: Any) -> dict[str, Any]:
        if not isinstance(part, np.ndarray):
            return {field: getattr(part, field) for field in part.__dataclass_fields__}
        arrays[name := str(len(arrays))] = part
        return {"$array": name}

    arrays[_VALUES] = np.frombuffer(json.dumps(model, default=to_json).encode(), np.uint8)
    np.savez(folder / _FILE, **arrays)


def load_model(folder: Path) -> EnsembleModel:
    """The archive's checksums cover all of the model."""
    version, path = read_description(folder).version, folder / _FILE
    with (
        refusing_damage(path),
        path.open("rb") as file,
        np.load(file, allow_pickle=False) as arrays,
    ):

        def with_arrays(table: dict[str, Any]) -> Any:
            return arrays[table["$array"]] if isinstance(table.get("$array"), str) else table

        stored = json.loads(arrays[_VALUES].tobytes(), object_hook=with_arrays)
        for migrate in (_from_version_1, _from_version_2)[version - 1 :]:
            stored = migrate(stored)
        return _RECORDS.validate_python([stored])[0]


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """It knew neither how common words are, nor how rich its manual turns were."""
    return old | {"counts": {}, "excess": 0.0}


def _from_version_2(old: dict[str, Any]) -> dict[str, Any]:
    """Its constants stood in the code. They are written out here, since the defaults may change."""

    def layer(part: dict[str, Any]) -> dict[str, Any]:
        cnn = {"layers": part["network"], "pieces": part["pieces"]} if "network" in part else None
        names = len(part["names"])
        labels = np.minimum(np.arange(1 + 2 * names), names + 1)
        return part | {"crfs": [part | {"labels": labels}], "cnn": cnn}

    constants = {
        "crf_alone_weight": 8.0, "crf_weight": 1.5, "cnn_weight": 0.7,
        "own_weight": 0.45, "encoder_weight": 0.7,
        "own_intent_weight": 0.5, "encoder_intent_weight": 0.5,
        "outside_penalty": 0.3, "outside_bias_per_excess": 2.0,
        "excess_smoothing": 600, "max_excess": 0.6,
        "name_share": 0.25, "min_merit": 0.34, "min_exact": 0.12,
        "intent_sharpness": 6.0, "surface_weight": 0.5,
        "scope_threshold": None, "concept_calibration": (0.0, 1.0, 0.0),
    }  # fmt: skip
    intents = None
    if names := old["intents"]:
        intents = {"names": names, "weights": old["intent_weights"], "bias": old["intent_bias"]}
    if own := old.get("neural"):
        own |= {"config": own["encoder"], "surface": own["clues"], "checksums": own["files"]}
    return old | {
        "constants": constants,
        "feature_sets": old["features"],
        "word_counts": old["counts"],
        "intents": intents,
        "outer": layer(old["outer"]),
        "inner": layer(old["inner"]) if "inner" in old else None,
        "encoder": own,
    }
