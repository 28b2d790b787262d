"""The recogniser that `train-speech` stores, as an acoustic model."""

import hashlib
from pathlib import Path

from safetensors import numpy as safetensors

from sluport.engines.speech.audio import Samples
from sluport.engines.speech.phones.frames import FrontEnd
from sluport.engines.speech.phones.grammar import grammars_of
from sluport.engines.speech.phones.graph import search_graph
from sluport.engines.speech.phones.graph_cache import cached_graph
from sluport.engines.speech.phones.hmm import Integers
from sluport.engines.speech.phones.network import Network
from sluport.engines.speech.phones.search import Search, main_language, written
from sluport.engines.speech.rescoring import Rescorer
from sluport.schemas.acoustic import ARRAYS, CARD, Card
from sluport.schemas.errors import DamagedError, UserError
from sluport.schemas.speech import Hypothesis
from sluport.schemas.storage import files
from sluport.schemas.storage.store import fingerprint
from sluport.schemas.version import build

_AGAIN = "run `sluport train-speech` again"
# The score of a language that was searched only because it was asked for.
_PASSED_OVER = -10.0
# The search pays for a change of language before it hears the gain. At the full penalty of
# rescoring, every change would fall out of the beam.
_PENALTY_SCALE = 1 / 3


def save_arrays(folder: Path, network: Network, tying: Integers) -> str:
    """Gives their digest."""
    content = safetensors.save({**network._asdict(), "tying": tying})
    (folder / ARRAYS).write_bytes(content)
    return hashlib.sha256(content).hexdigest()


class PhoneModel:
    def __init__(self, name: str) -> None:
        self.name, self.card = name, Card.load(files.join(name, CARD))
        content = files.exists(path := files.join(name, ARRAYS)) and files.read_bytes(path)
        if not content or hashlib.sha256(content).hexdigest() != self.card.arrays_digest:
            raise DamagedError("the file is missing or damaged", _AGAIN, path)
        arrays = safetensors.load(content)
        self.tying, self.network = arrays.pop("tying"), Network(**arrays)
        self.front_end = FrontEnd(self.card.frames)

    def recogniser(self, rescorer: Rescorer) -> "PhoneRecogniser":
        if unknown := [one for one in rescorer.languages if one not in self.card.languages]:
            cause = (
                f"the acoustic model knows {', '.join(self.card.languages)}, and not {unknown[0]}"
            )
            raise UserError(cause, f"{_AGAIN}, with all these models", self.name)
        phones, penalty = self.card.phones, _PENALTY_SCALE * rescorer.weights.switch_penalty
        corpora = [model.digest for model in rescorer.language_models]
        graph = cached_graph(
            fingerprint([build(), self.card.model_dump(), rescorer.languages, corpora, penalty]),
            lambda: search_graph(grammars_of(rescorer), phones, self.tying, penalty),
        )
        return PhoneRecogniser(self, Search(graph, phones, self.tying), rescorer)


class PhoneRecogniser:
    def __init__(self, model: PhoneModel, search: Search, rescorer: Rescorer) -> None:
        self._model, self._search = model, search
        self._loaded = rescorer.interpreter.find_language

    def hear(self, samples: Samples, only: str | None, also: str | None) -> list[Hypothesis]:
        scores = self._model.network.scores(self._model.front_end.frames(samples))
        found = []
        if words := self._search.words(scores, only and self._loaded(only)):
            found.append(Hypothesis(written(words), main_language(words)))
        language = also and self._loaded(also)
        if found and language and language != found[0].language:
            words = self._search.words(scores, language)
            found.append(Hypothesis(written(words), language, language_score=_PASSED_OVER))
        return found
