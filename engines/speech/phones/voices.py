"""Speech from text: by espeak-ng in many guises, or by Piper's neural voices."""

import json
import re
import unicodedata
from functools import lru_cache
from pathlib import PurePosixPath

import numpy as np
from numpy.random import Generator

from sluport.engines.speech.audio import RATE, Samples, decode_audio
from sluport.engines.speech.pronunciation import espeak, plain_text, voice_of
from sluport.schemas.errors import UserError
from sluport.schemas.storage import files

_GUISES = (*(f"m{n}" for n in range(1, 8)), *(f"f{n}" for n in range(1, 6)), "klatt", "klatt2")
_REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(([a-z]+)_[A-Z]+)-(\w+)-(\w+)")
_CURE = "give a Piper voice's name, such as en_US-ljspeech-medium, or its .onnx file"


def speak(text: str, language: str, voice: str | None, chance: Generator) -> Samples:
    """With no `voice`, by espeak-ng. Speed and pitch vary."""
    if voice:
        return _piper(voice).speak(text, chance)
    guise = f"{voice_of(language)}+{chance.choice(_GUISES)}"
    style = ("-s", str(chance.integers(130, 200)), "-p", str(chance.integers(25, 75)))
    return decode_audio(
        espeak("-b1", "-v", guise, *style, "--stdin", "--stdout", text=plain_text(text))
    )


def _voice_file(voice: str, ending: str = "") -> bytes:
    if files.exists(voice):
        return files.read_bytes(voice + ending)
    if not (parts := _NAME.fullmatch(voice)):
        raise UserError("there is no such file", _CURE, voice)
    from huggingface_hub import hf_hub_download

    inner = PurePosixPath(*parts.group(2, 1, 3, 4), f"{voice}.onnx{ending}")
    try:
        return files.read_bytes(hf_hub_download(_REPOSITORY, str(inner)))
    except (OSError, ValueError) as error:
        cause = f"the voice could not be fetched ({type(error).__name__})"
        raise UserError(cause, _CURE, voice) from None


class Voice:
    """What the .onnx.json file beside a Piper voice says of it."""

    def __init__(self, name: str) -> None:
        try:
            config = json.loads(_voice_file(name, ".json"))
            self.espeak_voice = str(config["espeak"]["voice"])
            self.language = self.espeak_voice.partition("-")[0]
            self.rate, self.speakers = (
                int(config["audio"]["sample_rate"]),
                int(config["num_speakers"]),
            )
            self.numbers: dict[str, list[int]] = dict(config["phoneme_id_map"])
            self.language = str(config.get("language", {}).get("family", self.language))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise UserError(
                "its .onnx.json file is missing, or is not Piper's", _CURE, name
            ) from None


class _Piper(Voice):
    def __init__(self, name: str) -> None:
        import onnxruntime

        super().__init__(name)
        options = onnxruntime.SessionOptions()
        # Each core has a worker of its own.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        network = _voice_file(name)
        try:
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        # Its errors have no base of their own.
        except Exception:
            raise UserError("this is not a voice that can be loaded", _CURE, name) from None

    def speak(self, text: str, chance: Generator) -> Samples:
        import soxr

        said = espeak("-q", "-b1", "--ipa", "-v", self.espeak_voice, text=plain_text(text)).decode()
        phonemes = unicodedata.normalize("NFD", " ".join(re.sub(r"\(\S+?\)", "", said).split()))
        known = (p for p in f"^{phonemes}{chance.choice(['.', '?', ''])}" if p in self.numbers)
        numbers = [n for p in known for n in self.numbers[p] + self.numbers["_"]] + self.numbers[
            "$"
        ]
        # Of the noise in the sound, of the length, and of the noise in the lengths.
        scales = chance.uniform((0.5, 0.8, 0.6), (0.9, 1.25, 1.1)).astype(np.float32)
        inputs = {
            "input": np.array([numbers]),
            "input_lengths": np.array([len(numbers)]),
            "scales": scales,
        }
        if self.speakers > 1:
            inputs["sid"] = chance.integers(self.speakers, size=1)
        sound = self._session.run(None, inputs)[0].ravel()
        return np.asarray(soxr.resample(sound, self.rate, RATE), np.float32)


_piper = lru_cache(maxsize=2)(_Piper)
