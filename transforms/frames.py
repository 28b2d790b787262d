"""Turning recordings and synthesised speech into the frames that a recogniser is trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import PCollection

from sluport.engines.speech.phones.examples import Example, Script, sounds
from sluport.engines.speech.phones.frames import FrontEnd
from sluport.engines.speech.phones.shards import write_examples
from sluport.schemas.acoustic import Frames
from sluport.schemas.errors import UserError
from sluport.transforms.combining import Merge
from sluport.transforms.flow import shared

# Its number, and its scripts.
Batch = tuple[int, Sequence[Script]]


@dataclass(frozen=True)
class Encoded:
    frames: int = 0
    # Those that could be read, and why each other could not.
    recordings: int = 0
    rejects: Sequence[str] = ()

    def merge(self, other: "Encoded") -> "Encoded":
        rejects = sorted([*self.rejects, *other.rejects])
        return Encoded(self.frames + other.frames, self.recordings + other.recordings, rejects)


def encode_speech(batch: Batch, settings: Frames, folder: str) -> Encoded:
    (number, scripts), examples, rejects = batch, list[Example](), []
    with shared(FrontEnd, settings) as front_end:
        for script in scripts:
            try:
                heard = list(sounds(script))
            except UserError as error:
                if not script.audio:
                    raise
                rejects.append(str(error.at(script.audio)))
                continue
            examples += [Example(script, front_end.frames(sound), *span) for sound, *span in heard]
    write_examples(examples, folder, number)
    recordings = sum(bool(script.audio) for script in scripts) - len(rejects)
    return Encoded(sum(len(example.frames) for example in examples), recordings, rejects)


class EncodeSpeech(beam.PTransform[PCollection[Batch], PCollection[Encoded]]):
    """Batches of scripts in; one count out, once their examples are in `folder`."""

    def __init__(self, settings: Frames, folder: str) -> None:
        super().__init__()
        self.settings, self.folder = settings, folder

    def expand(self, batches: PCollection[Any]) -> Any:
        return (
            batches
            | "Encode" >> beam.Map(encode_speech, self.settings, self.folder)
            | "Merge" >> beam.CombineGlobally(Merge(Encoded))
        )
