"""Tables of recordings, and their n-best lists, which are stored so that each is made once."""

import hashlib
import posixpath
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from sluport.engines.speech.audio import read_audio_file
from sluport.engines.speech.evaluation import Trial
from sluport.engines.speech.listener import SEARCH_VERSION, Listener, load_acoustic_model
from sluport.engines.speech.rescoring import Rescorer
from sluport.schemas.acoustic import is_trained
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.formats.records import UNKNOWN_LANGUAGE, plain_key
from sluport.schemas.speech import Hypothesis, parse_nbest
from sluport.schemas.storage import files
from sluport.schemas.storage.store import fingerprint, read_record, write_record
from sluport.schemas.turn import Turn

_AUDIO_COLUMNS = ("audio", "path", "file")


class Recording(NamedTuple):
    """A reference, with the path of its audio or else another recogniser's list."""

    reference: Turn
    audio: str | None
    nbest: Sequence[Hypothesis] = ()


def read_recordings(table: str, rescorer: Rescorer) -> list[Recording]:
    """Any corpus whose rows have `audio`, a path from the table's folder, or `nbest`."""
    folder, recordings = posixpath.dirname(files.absolute(table)), []
    for turn in read_turns(table):
        try:
            recordings.append(_recording(turn, folder, rescorer))
        except UserError as error:
            raise UserError(f"turn {turn.id!r}: {error.cause}", error.cure, table) from None
    if not recordings:
        raise UserError("the table has no rows", "list each recording with its text", table)
    return recordings


def _recording(turn: Turn, folder: str, rescorer: Rescorer) -> Recording:
    readers = rescorer.readers(None if turn.language == UNKNOWN_LANGUAGE else turn.language)
    if len(readers) != 1:
        cause = "its language is not given" if readers else f"no model is for {turn.language!r}"
        raise UserError(cause, f"give each row a language among {', '.join(rescorer.languages)}")
    others = {plain_key(name): value for name, value in turn.extra.items()}
    reference = replace(turn, language=rescorer.languages[readers[0]], extra={})
    if (nbest := others.get("nbest")) is not None:
        return Recording(reference, None, parse_nbest(nbest))
    audio = next(filter(None, map(others.get, _AUDIO_COLUMNS)), None)
    if not isinstance(audio, str):
        raise UserError("it names no audio", "give the file's path in a column `audio`")
    return Recording(reference, audio if "://" in audio else posixpath.join(folder, audio.strip()))


class TrialCache:
    """Loads the acoustic model only if some recording has not been heard with these models."""

    def __init__(self, rescorer: Rescorer, acoustic_model: str, folder: str) -> None:
        self.rescorer, self._acoustic_model, self._folder = rescorer, acoustic_model, folder

    @cached_property
    def _listener(self) -> Listener:
        return Listener(self.rescorer, load_acoustic_model(self._acoustic_model))

    @cached_property
    def _recipe(self) -> list[object]:
        filesystem, weights = files.locate(files.join(self._acoustic_model, "model.safetensors"))
        language_models = [model.digest for model in self.rescorer.language_models]
        stamp = filesystem.exists(weights) and filesystem.ukey(weights)
        # Only a search of phones pays the penalty as it goes.
        penalty = is_trained(self._acoustic_model) and self.rescorer.weights.switch_penalty
        return [SEARCH_VERSION, self._acoustic_model, stamp, sorted(language_models), penalty]

    def trial(self, recording: Recording) -> Trial | str:
        """A recording with its hypotheses, or the reason why its audio cannot be read."""
        reference, path, nbest = recording
        if path is None:
            return Trial(reference, [list(nbest)])
        try:
            audio = read_audio_file(path)
        except UserError as error:
            return str(error)
        key = fingerprint([*self._recipe, reference.language, _digest(audio)])
        stored = files.join(self._folder, f"{key}.json")
        if not files.exists(stored):
            listener = self._listener
            try:
                write_record(stored, {"heard": listener.hear(audio, also=reference.language)})
            except UserError as error:
                return str(error.at(path))
        pieces = read_record(stored)["heard"]
        return Trial(reference, [[Hypothesis(*entry) for entry in piece] for piece in pieces])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
