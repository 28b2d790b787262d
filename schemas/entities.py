"""Rasa's entity, role and group as one concept's name: `city@to`, `topping#2`."""

import re
from typing import NamedTuple

_NAME = re.compile(r"([^@#]+)(?:@([^@#]+))?(?:#([^@#]+))?")


class Entity(NamedTuple):
    entity: str
    role: str | None = None
    group: str | None = None

    @property
    def concept(self) -> str:
        role, group = f"@{self.role}" if self.role else "", f"#{self.group}" if self.group else ""
        return self.entity + role + group


def entity_of(concept: str) -> Entity:
    """A name of any other form is the entity's own."""
    parts = _NAME.fullmatch(concept)
    return Entity(*parts.groups()) if parts else Entity(concept)
