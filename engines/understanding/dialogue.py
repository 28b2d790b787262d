"""A tagged turn in its dialogue: its frame, and the state after it."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from sluport.engines.understanding.answers import Reply
from sluport.engines.understanding.frames import compose, concepts_of, formal
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.rules import read_rules
from sluport.engines.understanding.state import advance, with_starts
from sluport.engines.understanding.utterance import Utterance
from sluport.engines.values.grammar import suggest
from sluport.schemas.errors import UserError
from sluport.schemas.formats.trees import INTENT
from sluport.schemas.turn import Concept


def _several(asked: str | Sequence[str]) -> Sequence[str]:
    return list(filter(None, [asked])) if isinstance(asked, str) else asked


class Context:
    def __init__(self, folder: Path | None) -> None:
        self.rules = read_rules(folder)

    def slots(self, models: Iterable[Model]) -> list[str]:
        """The names of the slots that a system may ask for."""
        names = {name for model in models for name in model.values.methods.concepts}
        names.update(self.rules.groups, (role.slot for role in self.rules.roles))
        names.difference_update(self.rules.ignore, self.rules.context.answers)
        return sorted(name for name in names if not name.startswith(INTENT))

    def check(self, asked: str | Sequence[str], models: Iterable[Model]) -> None:
        slots = self.slots(models)
        for slot in _several(asked):
            if slot not in slots:
                raise UserError(f"there is no slot {slot[:80]!r} to ask for", suggest(slot, slots))

    def answer(
        self, reply: Reply, utterance: Utterance, concepts: tuple[Concept, ...]
    ) -> tuple[tuple[Concept, ...], list[str]]:
        """The turn's concepts in the light of the question, and the names that would answer it."""
        slots = _several(utterance.asked)
        wanted = list(dict.fromkeys(name for s in slots for name in concepts_of(s, self.rules)))
        return reply.concepts(concepts, wanted, self.rules.context.answers), wanted

    def forgets(self, utterance: Utterance, intent: str | None) -> bool:
        """Whether the intent would take slots out of the utterance's state."""
        if not (utterance.state and utterance.state.get("slots")):
            return False
        context = self.rules.context
        return intent in (*context.reset, *context.clear, *context.remove)

    def meaning(
        self,
        utterance: Utterance,
        language: str | None,
        intent: str | None,
        concepts: tuple[Concept, ...],
        out_of_scope: bool,
        ends: Collection[str] = (),
    ) -> dict[str, Any]:
        """The keys to add to the turn's answer. `ends` are the dates that follow an "until"."""
        rules, state, asked = self.rules, dict(utterance.state or {}), _several(utterance.asked)
        slots = {} if out_of_scope else compose(utterance.text, intent, concepts, rules, asked)
        frame = {"intent": intent, "slots": slots}
        if utterance.state is None and not asked and not utterance.offered:
            return {"frame": frame, "formal": formal(frame)}
        if out_of_scope:
            language = state.get("language") or language
            after = {"intent": state.get("intent"), "slots": dict(state.get("slots") or {})}
        else:
            said = frame | {"slots": with_starts(state, slots, ends, rules)}
            after = advance(state, said, dict(utterance.offered or {}), rules)
            frame["intent"] = intent or after["intent"]
        return {"frame": frame, "formal": formal(frame), "state": {"language": language, **after}}
