"""Where in audio someone speaks, by Silero's voice activity detector."""

from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sluport.engines.speech.audio import RATE, Samples

FRAME, _CONTEXT = 512, 64
# The detector is late for soft beginnings, and early for soft endings.
_BEFORE, _AFTER = int(0.3 * RATE), int(0.2 * RATE)
SPEECH = 0.4
# A quarter of a second at this probability is no knock or beep.
_SURE, _SURE_FRAMES = 0.9, 8
# The detector misses quiet recordings, so they are first brought to this peak.
PEAK = 0.5


@cache
def _session() -> Any:
    import onnxruntime

    # Importing its package would import torch, which takes seconds.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


class Detector:
    """Takes one recording, in parts of any length."""

    def __init__(self) -> None:
        self._session = _session()
        self._left = np.zeros(_CONTEXT, np.float32)
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)

    def probabilities(self, samples: Samples) -> NDArray[np.float32]:
        """That of speech, for each frame that these samples complete."""
        waiting = np.concatenate([self._left, samples], dtype=np.float32)
        count = (len(waiting) - _CONTEXT) // FRAME
        self._left = waiting[count * FRAME :]
        if not count:
            return np.zeros(0, np.float32)
        frames = np.lib.stride_tricks.sliding_window_view(waiting, _CONTEXT + FRAME)[::FRAME]
        inputs = {"input": frames.copy(), "h": self._hidden, "c": self._cell}
        found, self._hidden, self._cell = self._session.run(["speech_probs", "hn", "cn"], inputs)
        return np.asarray(found).ravel()


def _probabilities(samples: Samples) -> NDArray[np.float32]:
    return Detector().probabilities(samples * (PEAK / abs(samples).max(initial=1e-9)))


def is_surely_speech(samples: Samples) -> bool:
    return int(np.count_nonzero(_probabilities(samples) > _SURE)) >= _SURE_FRAMES


def trim(samples: Samples) -> Samples:
    """Less the silence or noise at each end. If no speech is found, the recogniser is to judge."""
    speech = np.flatnonzero(_probabilities(samples) > SPEECH) * FRAME
    return (
        samples[max(speech[0] - _BEFORE, 0) : speech[-1] + FRAME + _AFTER]
        if len(speech)
        else samples
    )
