"""Sending turns to an engine: in batches, at its pace, within the budget, and on the record."""

import json
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import count

from sluport.engines.translation.external.client import (
    Answer,
    BusyError,
    Client,
    LostError,
    RefusedError,
)
from sluport.engines.translation.external.tags import one_line, with_tags
from sluport.schemas.errors import OutageError, UserError
from sluport.schemas.identity import content_id
from sluport.schemas.progress import tracked
from sluport.schemas.settings.engine import EngineSettings
from sluport.schemas.storage.purchases import Bought, Purchase, Purchases
from sluport.schemas.turn import Turn

# The wait after a first failure. It doubles with each, unless the service names one.
BACKOFF_SECONDS = 1.0
# An engine that has not yet answered is more likely to be misnamed than to be busy.
_ATTEMPTS, _ATTEMPTS_AT_FIRST = 8, 3
_LONGEST_WAIT = 600
# How long an interruption waits for the answers that are on their way.
GRACE_SECONDS = 10.0
# So many requests in a row without a translation are not the fault of a few odd turns.
_FRUITLESS, _FRUITLESS_AT_FIRST = 30, 12

Batch = Sequence[Turn]


class Buyer:
    """`purchases` is what `folder` holds. `check_lock` raises if another buyer may be at work."""

    def __init__(
        self,
        client: Client,
        settings: EngineSettings,
        folder: str,
        purchases: Purchases,
        check_lock: Callable[[], None],
    ) -> None:
        self._client, self._settings, self._check_lock = client, settings, check_lock
        self._folder, self._purchases = folder, purchases
        self._mutex, self._stopping = threading.Lock(), threading.Event()
        self._not_before = 0.0
        self._has_answered = False
        # Why each request since the last translation gave none.
        self._failures: list[UserError] = []
        # The turns that were refused even on their own.
        self._refused: list[Turn] = []

    def buy(self, groups: Sequence[Sequence[Turn]]) -> None:
        """No request has turns of two groups. Whatever stops the buying, the requests that are on
        their way are awaited and recorded."""
        batches = [batch for turns in groups for batch in self._batches(turns)]
        fresh = tracked(batches, f"translating {sum(map(len, groups)):,} turns")
        running, again = set[Future[list[Batch]]](), deque[Batch]()
        concurrency = self._settings.concurrency or self._client.limits.concurrency
        try:
            while True:
                # A bad key or setting should cost one request, not several.
                while len(running) < (concurrency if self._has_answered else 1) and (
                    batch := again.pop() if again else next(fresh, None)
                ):
                    running.add(self._start(batch))
                if not running:
                    break
                done, running = wait(running, return_when=FIRST_COMPLETED)
                again.extend(part for future in done for part in future.result())
                most = _FRUITLESS if self._has_answered else _FRUITLESS_AT_FIRST
                if len(self._failures) >= most:
                    raise self._failures[-1]
        except BaseException as error:
            self._stopping.set()
            wait(running, None if isinstance(error, Exception) else GRACE_SECONDS)
            raise
        if self._failures and not self._purchases.answers:
            raise self._failures[-1]
        if self._refused and self._has_answered:
            # Or a later run would begin with these alone, and take the engine for broken.
            self._keep(self._purchase(self._refused, 0), Answer([""] * len(self._refused)))

    def _start(self, batch: Batch) -> Future[list[Batch]]:
        """An executor's threads would keep an interrupted process alive until they time out."""
        future = Future[list[Batch]]()

        def work() -> None:
            try:
                future.set_result(self._buy_batch(batch))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future

    def _text(self, turn: Turn) -> str:
        return with_tags(turn) if self._settings.sends_tags else one_line(turn.text)

    def _batches(self, turns: Sequence[Turn]) -> Iterator[Batch]:
        limits, batch, size = self._client.limits, list[Turn](), 0
        most = min(self._settings.batch or limits.batch, limits.most_texts)
        for turn in turns:
            length = len(json.dumps(self._text(turn))) + 2
            if batch and (len(batch) == most or size + length > limits.most_bytes):
                yield batch
                batch, size = [], 0
            batch.append(turn)
            size += length
        if batch:
            yield batch

    def _buy_batch(self, batch: Batch) -> list[Batch]:
        """Gives the turns that are still untranslated, in halves, to find the one at fault."""
        for attempt in count(1):
            try:
                left = self._request(batch) if self._await_turn() else ()
                break
            except RefusedError as error:
                self._failures.append(error)
                self._refused += batch if len(batch) == 1 else ()
                left = batch
                break
            except BusyError as error:
                self._hold_off(error, attempt)
        halves = left[len(left) // 2 :], left[: len(left) // 2]
        return [half for half in halves if half and len(batch) > 1]

    def _await_turn(self) -> bool:
        """False if the buying has been stopped meanwhile."""
        rate = self._settings.requests_per_minute
        while not self._stopping.wait(max(self._not_before - time.monotonic(), 0)):
            with self._mutex:
                if (now := time.monotonic()) >= self._not_before:
                    self._not_before = now + (60 / rate if rate else 0)
                    return True
        return False

    def _hold_off(self, error: BusyError, attempt: int) -> None:
        """Makes all threads wait, or gives up."""
        is_patient = self._has_answered or error.is_rate_limit or error.seconds is not None
        if attempt >= (_ATTEMPTS if is_patient else _ATTEMPTS_AT_FIRST):
            raise error
        if (asked := error.seconds or 0) > _LONGEST_WAIT:
            outage = OutageError(error.cause, f"it asks for a pause of {asked / 60:,.0f} minutes")
            outage.seconds = asked
            raise outage
        backoff = BACKOFF_SECONDS * 2 ** (attempt - 1) * random.uniform(1, 1.25)
        with self._mutex:
            self._not_before = max(self._not_before, time.monotonic() + max(backoff, asked))

    def _charge(self, characters: int) -> bool:
        with self._mutex:
            fits = self._purchases.characters + characters <= self._settings.budget
            self._purchases.characters += characters * fits
        return fits

    def _purchase(self, batch: Batch, characters: int) -> Purchase:
        tags = self._settings.sends_tags
        turns = (Bought(key=content_id(t.text), source=self._text(t), tags=tags) for t in batch)
        return Purchase(engine=self._settings.identity(), characters=characters, turns=tuple(turns))

    def _request(self, batch: Batch) -> Batch:
        """Gives the turns that the answer passed over."""
        purchase = self._purchase(batch, sum(len(turn.text) for turn in batch))
        self._check_lock()
        if not self._charge(purchase.characters):
            return ()
        purchase.save(self._folder)
        try:
            answer = self._client.send([bought.source for bought in purchase.turns])
        except UserError as error:
            if not isinstance(error, LostError):
                purchase.cancel(self._folder)
                self._charge(-purchase.characters)
            raise
        self._record(purchase, answer)
        return [t for t, found in zip(batch, answer.translations, strict=True) if found is None]

    def _record(self, purchase: Purchase, answer: Answer) -> None:
        if any(answer.translations):
            self._has_answered = True
            self._failures.clear()
        else:
            cause = "the engine's answers hold no translations"
            self._failures.append(UserError(cause, "check its settings, or try another model"))
            # An engine that works, and fails a turn on its own, is not paid to fail it again.
            is_final = (size := len(purchase.turns)) == 1 and bool(self._purchases.answers)
            answer = answer._replace(translations=["" if is_final else None] * size)
        self._keep(purchase, answer)

    def _keep(self, purchase: Purchase, answer: Answer) -> None:
        turns = tuple(
            # Half of a surrogate pair could not be stored.
            bought.model_copy(update={"translation": found and one_line(found)})
            for bought, found in zip(purchase.turns, answer.translations, strict=True)
        )
        answered = purchase.model_copy(update={"turns": turns, "billed": dict(answer.billed)})
        answered.save(self._folder)
        with self._mutex:
            self._purchases.add_answers(answered)
