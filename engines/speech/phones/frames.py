"""What stands in for cepstra: the frames of Whisper's encoder, which is not trained further."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from sluport.engines.speech.audio import Samples
from sluport.engines.speech.whisper.checkpoint import Checkpoint
from sluport.engines.speech.whisper.encoder import Encoder
from sluport.schemas.acoustic import Frames
from sluport.schemas.errors import UserError

# Of the layers. The last ones turn from sounds to words, and cost as much as the others.
_DEPTH = 5 / 6


def frames_of(encoder: str) -> Frames:
    checkpoint = Checkpoint(encoder)
    layer = round(_DEPTH * checkpoint.size("encoder_layers"))
    return Frames(encoder=encoder, layer=layer, digest=_digest(checkpoint, layer))


def _digest(checkpoint: Checkpoint, layers: int) -> str:
    """Of weights that even the lightest fine-tuning changes."""
    names = (f"encoder.layers.{n}.self_attn.v_proj.weight" for n in range(layers))
    return hashlib.sha256(b"".join(checkpoint.weight(n).tobytes() for n in names)).hexdigest()


class FrontEnd:
    def __init__(self, settings: Frames) -> None:
        checkpoint = Checkpoint(settings.encoder)
        self._encoder, self._layer = Encoder(checkpoint), settings.layer
        if _digest(checkpoint, min(self._layer, self._encoder.layers)) != settings.digest:
            cause = "this is not the encoder that the recogniser was trained on"
            raise UserError(cause, "run `sluport train-speech` again", settings.encoder)
        self._encoder.load(self._layer)

    def frames(self, samples: Samples) -> NDArray[np.float16]:
        """One for each 20 ms, of mean 0 and variance 1, as the encoder's next layer sees it."""
        frames = self._encoder.frames(samples, self._layer)
        centred = frames - frames.mean(axis=1, keepdims=True)
        return np.asarray(centred / (centred.std(axis=1, keepdims=True) + 1e-5), np.float16)
