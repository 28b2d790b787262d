"""Finding a Whisper model's files, and reading them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from sluport.schemas.defaults import DEFAULT_ACOUSTIC_MODEL
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files

_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
CURE = f"name a multilingual Whisper model, such as {DEFAULT_ACOUSTIC_MODEL}, or its folder"


def find_whisper(name: str, owner: object) -> Path:
    """A local folder with the model's files, of which none can hold code."""
    if files.exists(name) or not files.is_local(name):
        return files.local_folder(name, owner)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # What is in the cache is used without a word to the network.
        cached = [try_to_load_from_cache(name, file) for file in _FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        _check_config(json.loads(Path(hf_hub_download(name, _FILES[0])).read_bytes()), name)
        return [Path(hf_hub_download(name, file)) for file in _FILES][-1].parent
    except (OSError, ValueError) as error:
        cause = f"there is no such folder, and no model could be fetched ({type(error).__name__})"
        raise UserError(cause, CURE, name) from None


def _check_config(config: dict[str, object], name: str) -> None:
    if config.get("model_type") != "whisper":
        raise UserError("this is not a Whisper model", CURE, name)


class Checkpoint:
    def __init__(self, name: str) -> None:
        self.name, self.folder = name, find_whisper(name, self)
        if missing := [file for file in _FILES if not (self.folder / file).is_file()]:
            raise UserError(f"the folder lacks {', '.join(missing)}", CURE, name)
        self.config, self.generation = map(self._settings, _FILES[:2])
        _check_config(self.config, name)

    def _settings(self, file: str) -> dict[str, Any]:
        with self.reading():
            return dict(json.loads((self.folder / file).read_bytes()))

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, TypeError, SafetensorError):
            raise UserError("the model is damaged", "fetch it again", self.name) from None

    def size(self, name: str) -> int:
        """A number of the configuration."""
        with self.reading():
            return int(self.config[name])

    def weight(self, name: str) -> NDArray[np.float32]:
        # Opened each time, or the whole file would stay in memory.
        with self.reading(), safe_open(self.folder / "model.safetensors", "np") as stored:
            key = name if name in stored.keys() else f"model.{name}"  # noqa: SIM118
            return np.asarray(stored.get_tensor(key), np.float32)
