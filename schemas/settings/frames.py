"""The `[frames]` table of project.toml: rules over concepts, which hold in every language."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from sluport.schemas.settings.table import OneOrMore, Table


class Role(Table):
    """`concept` fills `slot` where all the conditions that are given hold."""

    concept: str
    slot: str = Field(min_length=1)
    intents: OneOrMore = ()
    # The concept just before it, as `name` or `name=value`. The role uses that concept up.
    after: str | None = None
    # Its place among the turn's mentions of the concept, from 1.
    position: int | None = Field(default=None, ge=1)


class ContextSettings(Table):
    # Concepts that fill whichever slot was asked for, as a bare number does.
    answers: OneOrMore = ()
    # Slots that the next turn does not inherit.
    transient: OneOrMore = ()
    # By slot: those that are forgotten when its value changes.
    invalidates: dict[str, OneOrMore] = Field(default_factory=dict)
    # Intents that forget everything.
    reset: OneOrMore = ()
    # By intent: the slots that it forgets.
    clear: dict[str, OneOrMore] = Field(default_factory=dict)
    # Intents that take the values they name out of the state.
    remove: OneOrMore = ()
    # Intents that take up what the system offered.
    accept: OneOrMore = ()


class ScopeSettings(Table):
    # In place of the threshold that was fitted for each model; 0 takes any words in any language.
    threshold: float | None = Field(default=None, ge=0, le=1)
    # Intents whose turns are examples of what is out of scope.
    intents: OneOrMore = ()
    # Under this confidence, a turn whose intent would take slots out of the state is refused.
    confidence_to_forget: float = Field(default=0.7, ge=0, le=1)


class FrameSettings(Table):
    # Concepts that stay out of frames.
    ignore: OneOrMore = ()
    # Concepts that stay out where they have no value, so that no words stand in for one.
    closed: OneOrMore = ()
    roles: tuple[Role, ...] = ()
    # Slots in which two mentions are the ends of a range.
    ranges: OneOrMore = ()
    # Slots and groups that are always sorted lists, to which later turns add.
    lists: OneOrMore = ()
    # By name: the slots that together describe one thing.
    groups: dict[str, OneOrMore] = Field(default_factory=dict)
    context: ContextSettings = Field(default_factory=ContextSettings)
    scope: ScopeSettings = Field(default_factory=ScopeSettings)
    # Turns that the service's page offers to try.
    examples: OneOrMore = ()

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        members = [member for group in self.groups.values() for member in group]
        for member in members:
            if members.count(member) > 1:
                raise ValueError(f"{member!r} is in a group twice; keep one")
            if member in self.groups and member not in self.groups[member]:
                raise ValueError(f"the group {member!r} is inside another; groups do not nest")
        for slot in self.ranges:
            if slot in self.lists:
                raise ValueError(f"{slot!r} is in both `ranges` and `lists`; keep one")
        return self

    @property
    def is_default(self) -> bool:
        return not self.model_dump(exclude_defaults=True)

    def names(self) -> Iterator[tuple[str, str]]:
        """Each name that the rules use, after its kind: concept, slot or intent."""
        context = self.context
        concepts = [*self.ignore, *self.closed, *context.answers]
        intents = [*context.reset, *context.clear, *context.remove, *context.accept]
        intents += self.scope.intents
        for role in self.roles:
            concepts += filter(None, [role.concept, (role.after or "").partition("=")[0]])
            intents += role.intents
        slots = [*self.ranges, *self.lists, *context.transient, *context.invalidates]
        for table in (self.groups, context.invalidates, context.clear):
            slots += [slot for listed in table.values() for slot in listed]
        for kind, names in (("concept", concepts), ("slot", slots), ("intent", intents)):
            yield from ((kind, name) for name in names)
