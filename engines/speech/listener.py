"""Audio in; the transcript, its language, intent and concepts out."""

from typing import Any

import numpy as np

from sluport.engines.speech.activity import trim
from sluport.engines.speech.audio import Samples, decode_audio, may_be_speech, split_at_pauses
from sluport.engines.speech.extra import require_extra
from sluport.engines.speech.interruption import stop_if_unwanted
from sluport.engines.speech.protocol import AcousticModel
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.understanding.interpreter import Answer
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.acoustic import is_trained
from sluport.schemas.speech import Heard

# Raise it when the same audio and models would give other lists: stored ones are then made anew.
SEARCH_VERSION = 3


def load_acoustic_model(name: str) -> AcousticModel:
    require_extra()
    if is_trained(name):
        from sluport.engines.speech.phones.model import PhoneModel

        return PhoneModel(name)
    from sluport.engines.speech.whisper.recogniser import WhisperModel

    return WhisperModel(name)


class Listener:
    """Transcribes and tags audio. Use it from one thread at a time."""

    def __init__(self, rescorer: Rescorer, acoustic_model: AcousticModel) -> None:
        self.rescorer = rescorer
        self.recogniser = acoustic_model.recogniser(rescorer)

    def hear(
        self, audio: bytes | Samples, only: str | None = None, also: str | None = None
    ) -> Heard:
        """`audio` is a file's content, or samples at 16 kHz. Keeps to the language `only`; tries
        `also` in any case."""
        samples = audio if isinstance(audio, np.ndarray) else decode_audio(audio)
        heard: Heard = []
        for piece in filter(may_be_speech, split_at_pauses(samples)):
            stop_if_unwanted()
            heard.append(self.recogniser.hear(trim(piece), only, also))
        return heard

    def transcribe(self, audio: bytes | Samples, language: str | None = None) -> Utterance:
        self.rescorer.interpreter.check(Utterance("", language))
        return self.rescorer.best(self.hear(audio, language), language)

    def listen(self, audio: bytes, language: str | None = None, **options: Any) -> Answer:
        """What `sluport listen` prints for one file. `options` are those of `Interpreter.tag`."""
        heard = self.transcribe(audio, language)
        return self.rescorer.interpreter.tag(heard.text, language=heard.language, **options)
