"""The models behind the routes: answering turns together, and taking up new models."""

import asyncio
import gc
from collections.abc import Sequence

from sluport.cli.server import metrics
from sluport.cli.terminal import tell
from sluport.engines.understanding.interpreter import Answer, Interpreter
from sluport.engines.understanding.utterance import Utterance
from sluport.schemas.storage.model_files import model_version
from sluport.schemas.storage.store import fingerprint

# A long request gives way to the others after this much text.
_CHARACTERS_AT_ONCE = 1_000
# A model that fails to load may still be being copied: it is tried again after so many intervals.
_RETRY_PATIENCE = 5


class Service:
    """Models are called on the event loop's thread alone; only loading runs beside it."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = paths
        self.version = self._published()
        self.interpreter = self._load()
        metrics.WORKERS.labels(self.version).set(1)
        # Why the newest model is not the one in use.
        self.failure: str | None = None
        self._waiting: list[tuple[Utterance, asyncio.Future[Answer]]] = []

    def _published(self) -> str:
        return fingerprint([model_version(path) for path in self._paths])

    def _load(self) -> Interpreter:
        interpreter = Interpreter.load(*self._paths)
        interpreter.prepare()
        return interpreter

    async def parse(self, utterance: Utterance) -> Answer:
        """Turns that arrive together are tagged together, which is quicker, and none waits."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_waiting)
        self._waiting.append((utterance, future := loop.create_future()))
        answer: Answer = await future
        return answer

    def preview(self, utterance: Utterance) -> Answer:
        """The answer to a turn that may yet grow, which is not counted as one."""
        return _tag(self.interpreter, [utterance])[0]

    def _answer_waiting(self) -> None:
        groups, self._waiting = [self._waiting], []
        while groups:
            group = [(turn, future) for turn, future in groups.pop() if not future.done()]
            try:
                answers = _answers(self.interpreter, [turn for turn, _ in group])
            except Exception as error:
                # One caller's bad turn must not fail another's.
                if len(group) > 1:
                    groups += [[each] for each in group]
                else:
                    group[0][1].set_exception(error)
                continue
            for (_, future), answer in zip(group, answers, strict=True):
                future.set_result(answer)

    async def parse_many(self, utterances: Sequence[Utterance]) -> list[Answer]:
        """All by the same models, even if new ones arrive meanwhile."""
        interpreter, answers, size = self.interpreter, list[Answer](), 0
        for end, utterance in enumerate(utterances, 1):
            size += len(utterance.text) + 1
            if size >= _CHARACTERS_AT_ONCE or end == len(utterances):
                answers += _answers(interpreter, utterances[len(answers) : end])
                size = 0
                await asyncio.sleep(0)
        return answers

    async def refresh(self) -> None:
        """Takes up newly published models once they are wholly loaded, or keeps the old."""
        try:
            if (version := await asyncio.to_thread(self._published)) != self.version:
                self.interpreter = await asyncio.to_thread(self._load)
                metrics.WORKERS.labels(self.version).set(0)
                metrics.WORKERS.labels(version).set(1)
                self.version = version
                tell(f"took up new models, version {version}")
                # Their caches hold the old models in cycles, which might otherwise stay for long.
                gc.collect()
            self.failure = None
        except Exception as error:
            if str(error) != self.failure:
                tell(f"keeping the models in use, as the new ones failed to load: {error}")
            self.failure = str(error)
        metrics.STALE_WORKERS.set(self.failure is not None)

    async def watch(self, interval: float) -> None:
        while True:
            patience = 1 if self.failure is None else _RETRY_PATIENCE
            await asyncio.sleep(patience * interval)
            await self.refresh()


def _tag(interpreter: Interpreter, utterances: Sequence[Utterance]) -> list[Answer]:
    begun = (turn._replace(state=turn.state or {}) for turn in utterances)
    return interpreter.tag_many(begun, confidence=True)


def _answers(interpreter: Interpreter, utterances: Sequence[Utterance]) -> list[Answer]:
    metrics.count_answers(answers := _tag(interpreter, utterances))
    return answers
