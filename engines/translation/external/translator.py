"""An outside engine as a `Translator`, which buys only what is not on record."""

from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import groupby

from sluport.engines.translation.external.buyer import Buyer
from sluport.engines.translation.external.engine import OutsideEngine
from sluport.engines.translation.external.guidance import Guidance
from sluport.engines.translation.external.order import due, rank
from sluport.engines.translation.external.tags import translation_of
from sluport.schemas.identity import content_id
from sluport.schemas.storage.locks import locked
from sluport.schemas.storage.purchases import Purchases
from sluport.schemas.turn import Turn


class OutsideTranslator:
    def __init__(self, engine: OutsideEngine, guidance: Guidance | None = None) -> None:
        self.source_language, self._language = engine.languages
        self._engine, self._guidance = engine, guidance or Guidance(engine.languages)
        self._purchases: Purchases | None = None

    @property
    def purchases(self) -> Purchases:
        self._purchases = self._purchases or Purchases.read(self._engine.purchases)
        return self._purchases

    def buy(self, turns: Sequence[Turn], lot: int = 0, lots: int = 1) -> None:
        """Buys the turns that are due or, of a free engine that several workers run, one lot."""
        engine, settings = self._engine, self._engine.settings
        with nullcontext(lambda: None) if settings.is_free else locked(engine.purchases) as check:
            # Whoever had the lock before may have bought some.
            self._purchases = purchases = Purchases.read(engine.purchases)
            wanted = [t for t in due(turns, purchases, settings.budget) if rank(t) % lots == lot]
            if wanted:
                with closing(engine.connect(self._guidance, [t.text for t in wanted])) as client:
                    buyer = Buyer(client, settings, engine.purchases, purchases, check)
                    buyer.buy(self._grouped(wanted))

    def _grouped(self, turns: Sequence[Turn]) -> list[Sequence[Turn]]:
        if not self._engine.settings.shows_examples:
            return [turns]
        key = self._guidance.group_of
        return [list(group) for _, group in groupby(sorted(turns, key=key), key)]

    def recall(self, turn: Turn) -> Turn | None:
        """The translation on record, if there is one."""
        bought = self.purchases.answers.get(content_id(turn.text))
        return translation_of(turn, bought, self._language) if bought else None

    def translate(self, turns: Sequence[Turn]) -> list[Turn]:
        """A turn that the engine failed, or that the budget does not cover, gets an empty text."""
        self.buy(turns)
        return [
            self.recall(turn)
            or replace(turn, language=self._language, text="", concepts=(), tagged=False)
            for turn in turns
        ]

    def close(self) -> None:
        """Connections end with each purchase."""
