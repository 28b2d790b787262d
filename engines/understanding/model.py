"""One language's model: its tagger, its values, and how its corpus uses words."""

from functools import cached_property
from typing import TYPE_CHECKING

from sluport.engines.tagging.tagger import load_tagger
from sluport.engines.understanding.markers import Markers
from sluport.engines.values.reader import Values
from sluport.schemas.storage.model_files import ModelFiles
from sluport.schemas.turn import Concept

if TYPE_CHECKING:
    from sluport.engines.understanding.names import Names
    from sluport.engines.understanding.profile import Profile


class Model:
    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self.language = files.language
        self.tagger = load_tagger(files.local("tagger"))
        self.values = Values.load(files.local("values"))
        methods = self.values.methods.concepts.items()
        # The concepts with values that no rule gives, as cities may have.
        self.valued_names = frozenset(name for name, m in methods if m.valued and not m.kinds)

    @cached_property
    def markers(self) -> Markers:
        return Markers.load(self.language, self.values.resources.rules)

    @cached_property
    def profile(self) -> "Profile":
        """Needed only to choose among languages, and for turns that are bare or in doubt."""
        from sluport.engines.understanding.profile import Profile

        return Profile(self.files.local("profile"))

    @cached_property
    def names(self) -> "Names":
        """Needed only for a new name in answer to a question."""
        from sluport.engines.understanding.names import Names

        return Names(self.language, self.profile)

    def is_no_name(self, text: str, concept: Concept) -> bool:
        """Whether the tagger took for a new name what is a number, a date or an "instead of"."""
        words = text[concept.start : concept.end]
        if concept.name not in self.valued_names or self.values.knows(concept.name, words):
            return False
        own = self.profile.within.get(concept.name, ())
        if words.isdecimal():
            return not any(map(str.isdecimal, own))
        # "Domenica" and "April" are names too.
        if not words.islower() or words in own:
            return False
        markers = self.markers.find(text)
        is_marker = any(m.start <= concept.start and concept.end <= m.end for m in markers)
        return is_marker or self.values.rules.read(words, "date") is not None
