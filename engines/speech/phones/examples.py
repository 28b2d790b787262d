"""What the recogniser learns from: transcripts with the encoder's frames of their speech."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sluport.engines.speech.audio import RATE, Samples, decode_audio, read_audio_file
from sluport.engines.speech.phones.augmentation import between_pauses, degraded
from sluport.engines.speech.phones.voices import speak
from sluport.schemas.errors import UserError

FRAME = RATE // 50
# With pauses and a change of speed, it must fit the encoder's 30 seconds.
MAX_SECONDS = 25
# A minute in each language, and four hours in all.
LEAST_FRAMES, _MAX_FRAMES = 3_000, 720_000


class Script(NamedTuple):
    """Something said, in a recording or else to be said by a voice."""

    language: str
    text: str
    audio: str | None = None
    voice: str | None = None
    # Tells apart the scripts that are the same otherwise.
    take: int = 0


class Example(NamedTuple):
    script: Script
    frames: NDArray[np.float16]
    # The frames from the first loud one to the last.
    start: int
    end: int


def sounds(script: Script) -> Iterator[tuple[Samples, int, int]]:
    """A recording as it is, and degraded; synthesised speech, mostly degraded. Each comes with the
    frames at which its speech starts and ends."""
    chance = np.random.default_rng(zlib.crc32(repr(script._replace(audio=None)).encode()))
    if script.audio:
        clean = decode_audio(read_audio_file(script.audio))
    else:
        clean = speak(script.text, script.language, script.voice, chance)
    is_long, is_silent = len(clean) > MAX_SECONDS * RATE, len(clean) < 5 * FRAME or not clean.any()
    if script.audio:
        if is_long:
            raise UserError(f"it is longer than {MAX_SECONDS} seconds", "split it into sentences")
        if is_silent:
            raise UserError("it is silent")
        yield clean, *_speech(clean)
    elif is_long or is_silent:
        return
    padded = between_pauses(clean, chance)
    is_degraded = script.audio or chance.random() < 0.85
    yield degraded(padded, chance) if is_degraded else padded, *_speech(padded)


def thinned(examples: Iterable[Example], frames: int) -> Iterator[Example]:
    """Of examples with so many frames in all, an even share that one worker can hold."""
    seen = kept = 0
    for example in examples:
        seen += len(example.frames)
        if kept * frames < seen * _MAX_FRAMES:
            kept += len(example.frames)
            yield example


def minutes(examples: Iterable[Example]) -> dict[str, float]:
    """By language. The copies of a recording count as one."""
    lengths = Counter[str]()
    for script, frames in {e.script: len(e.frames) for e in reversed(list(examples))}.items():
        lengths[script.language] += frames
    return {language: round(n * FRAME / RATE / 60, 1) for language, n in sorted(lengths.items())}


def _speech(samples: Samples) -> tuple[int, int]:
    power = np.square(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    above_noise = np.clip(4 * np.quantile(power, 0.05), power.max() / 1000, power.max() / 10)
    loud = np.flatnonzero(power >= above_noise)
    return int(loud[0]), int(loud[-1]) + 1
