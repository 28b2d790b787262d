"""The `[values]` table of project.toml."""

from datetime import datetime

from pydantic import Field

from sluport.schemas.settings.table import OneOrMore, Paths, Table


class ValueSettings(Table):
    # What "tomorrow" counts from in a turn that has no time of its own.
    reference_time: datetime | None = None
    # Rule files, which add to the built-in rules.
    rules: Paths = ()
    # By concept: the files that list its values.
    lists: dict[str, Paths] = Field(default_factory=dict)
    # By concept: "list", "classifier", "none", or the kinds to read it as.
    methods: dict[str, OneOrMore] = Field(default_factory=dict)
    # By a name that the corpus need not tag: the kinds of phrase to find under it.
    find: dict[str, OneOrMore] = Field(default_factory=dict)
