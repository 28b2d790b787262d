"""Bare answers: "two" or "Martin" means little to a tagger, and much after a question."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import groupby, product

from sluport.engines.text.tokens import Token
from sluport.engines.understanding.markers import Marker
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.negation import stem_of
from sluport.engines.understanding.words import has_pause, small_talk, split
from sluport.engines.values.kinds import EMBEDDED_KINDS
from sluport.schemas.turn import Concept, outer_first

# A longer turn has words enough for the tagger to go by.
_MAX_WORDS, _MAX_CONCEPTS = 12, 3
_MAX_CLAUSES, _MAX_NAME_WORDS, _MAX_LEADING_WORDS = 3, 4, 2
# A concept with values and this many words, such as a city, has more than any corpus shows.
_OPEN_VOCABULARY = 40
# Kinds for which the question has said the rest: "How much?" "A hundred."
_UNITS_UNSAID = frozenset({"money", "duration", "ordinal", "rank"})
# Of a surname, where another word would have no capital: "D'Angelo", "Dell'Orto".
_PARTICLE = re.compile(r"[A-Z][a-z]{0,3}['’][A-ZÀ-Þ]")


@dataclass(frozen=True)
class Reply:
    """A turn that follows a question."""

    model: Model
    text: str
    time: datetime | None
    # All that are loaded: one word says little of which it is in.
    languages: Sequence[str] = ()

    def concepts(
        self, found: Sequence[Concept], wanted: Sequence[str], generic: Collection[str]
    ) -> tuple[Concept, ...]:
        """What was found, with an answer in it given to the first `wanted` concept that it fits.

        A `generic` concept is an answer whatever its words.
        """
        wanted = [name for name in wanted if name in self.model.values.methods.concepts]
        if len(found) == 1:
            (only,) = found
            # The question supplies the unit that the words lack.
            if only.name in wanted and only.value is None and not self._around(found):
                only = replace(only, value=self._as(only.name, only.start, only.end).value)
            found = [self._whole_name(only, wanted)]
        found = [each for each in found if each.name in generic or not self._is_no_answer(each)]
        concepts = list(found)
        missing = [name for name in wanted if all(name != concept.name for concept in found)]
        for index, concept in enumerate(found):
            if concept.name in generic and missing:
                readings = [self._as(name, concept.start, concept.end) for name in missing]
                read = next((r for r in readings if r.value is not None), readings[0])
                # Its own value is better than one that is only guessed.
                is_own = concept.value is not None and not self._is_known(read)
                value = concept.value if is_own else read.value
                concepts[index] = replace(concept, name=read.name, value=value or concept.value)
                missing.remove(read.name)
        # Once one of several questions has its answer, the rest of the turn is not a second.
        if len(missing) < len(wanted) or len(found) > _MAX_CONCEPTS:
            return outer_first(concepts)
        for index, concept in enumerate(found):
            if mended := self._mistaken(concept, missing, found):
                return (*found[:index], mended, *found[index + 1 :])
        # A tagger makes wild guesses at a name on its own. They must not hide it.
        for kept in dict.fromkeys([tuple(found), tuple(filter(self._is_known, found))]):
            for name, clause in product(missing, self._clauses(kept)):
                if answer := self._untagged(name, clause, kept):
                    others = (c for c in found if c.end <= answer.start or answer.end <= c.start)
                    return outer_first([*others, answer])
        # "No" means little to a tagger, but the corpus may know it as an answer to any question.
        for name in generic if missing and not found and (words := split(self.text)) else ():
            answer = self._as(name, words[0].start, words[-1].end)
            if answer.value is not None and self._is_known(answer):
                return self.concepts([answer], wanted, generic)
        return tuple(found)

    def is_bare(self, concepts: Sequence[Concept], strictly: bool = False) -> bool:
        """Whether the words outside the concepts are too few and too plain to state an intent.

        `strictly`, they must also be words that the corpus knows; beside known values, all but one.
        """
        rest = self._around(concepts)
        strange = sum(not self._is_plain(word) for word in rest)
        if strictly and strange > all(map(self._is_known, concepts)):
            return False
        return len(rest) <= _MAX_WORDS and self.model.profile.telling.isdisjoint(rest)

    def is_values(self, concepts: Sequence[Concept]) -> bool:
        """Whether the turn is known values, with at most a word or two to lead into them."""
        rest = self._around(concepts)
        is_plain = len(rest) <= _MAX_LEADING_WORDS and all(map(self._is_plain, rest))
        return is_plain and self.is_bare(concepts) and all(map(self._is_known, concepts))

    def is_idle(self, concepts: Sequence[Concept]) -> bool:
        """Whether it has no value, no name and no word that tells an intent: "just a moment"."""
        has_value = any(self._is_known(each) or self._is_bare_name(each) for each in concepts)
        return not has_value and self.is_bare(concepts)

    def known_share(self, concepts: Sequence[Concept]) -> float:
        """Of the words outside the concepts, the share that the corpus has in some form."""
        known = [stem_of(word) in self.model.profile.stems for word in self._around(concepts)]
        return sum(known) / len(known) if known else 1.0

    def is_fillers(self) -> bool:
        return not self._around(())

    def is_number(self) -> bool:
        return self.model.values.rules.read(self.text.strip(" .!"), "number") is not None

    def is_in_no_language(self, concepts: Sequence[Concept]) -> bool:
        """Whether the turn is only values and names, and those cannot be a foreign sentence."""

        def is_name(concept: Concept) -> bool:
            words = self.text[concept.start : concept.end].split()
            return len(words) < _MAX_NAME_WORDS or (words[0][0] + words[-1][0]).isupper()

        is_plain = all(map(self._is_plain, self._around(concepts)))
        return is_plain and all(is_name(each) or self._is_known(each) for each in concepts)

    def _around(self, concepts: Sequence[Concept]) -> list[str]:
        """The words outside the concepts, without those such as "please" and "until"."""
        tokens = split(self.text)
        fillers = small_talk(tokens, fillers_only=True)
        ends = [marker for marker in self.model.markers.find(self.text) if "until" in marker.role]
        spans: list[Concept | Marker] = [*concepts, *ends]
        return [t.word for t in tokens if t not in fillers and not _is_within(t, spans)]

    def _as(self, name: str, start: int, end: int) -> Concept:
        (concept,) = self.model.values.fill(self.text, [Concept(name, start, end)], self.time)
        if concept.value is None and _UNITS_UNSAID.intersection(
            self.model.values.methods[name].kinds
        ):
            number = self.model.values.rules.read(self.text[start:end], "number")
            return replace(concept, value=number)
        return concept

    def _whole_name(self, found: Concept, wanted: Sequence[str]) -> Concept:
        """The concept widened to the unknown words beside it, if they are a bare name together."""
        is_valued = self.model.values.methods[found.name].valued
        if self._is_known(found) and (is_valued or found.name not in wanted):
            return found
        for clause in self._clauses(()):
            for is_plain, run in groupby(clause, lambda token: self._is_plain(token.word)):
                words = list(run)
                start, end = words[0].start, words[-1].end
                holds = start <= found.start and found.end <= end
                is_wider = holds and end - start > found.end - found.start
                if is_wider and not is_plain and len(words) <= _MAX_NAME_WORDS:
                    wholes = (self._as(name, start, end) for name in wanted)
                    return next(filter(self._is_bare_name, wholes), found)
        return found

    def _mistaken(
        self, concept: Concept, wanted: Sequence[str], found: Sequence[Concept]
    ) -> Concept | None:
        """The concept under a wanted name, or None if its words or their neighbours do not fit."""
        beside = self.model.profile.beside
        neighbours = [
            token.word
            for token in split(self.text)
            if (token.end <= concept.start and not self.text[token.end : concept.start].strip())
            or (token.start >= concept.end and not self.text[concept.end : token.start].strip())
        ]

        def support(name: str) -> int:
            return sum(beside[name][word] for word in neighbours) if name in beside else 0

        is_guess = len(found) == 1 and not self._is_known(concept)
        for name in wanted:
            other = self._as(name, concept.start, concept.end)
            fits = self._is_known(other) or (is_guess and self._is_bare_name(other))
            if fits and support(concept.name) <= 3 * support(name) + 1:
                return other
        return None

    def _untagged(self, name: str, clause: list[Token], found: Sequence[Concept]) -> Concept | None:
        """The longest stretch that fits the concept and has only plain words around it."""
        content = [
            index
            for index, token in enumerate(clause)
            if not self._is_plain(token.word) or _PARTICLE.match(self.text, token.start)
        ]
        # "One" is an answer on its own, and an article in a sentence.
        first, last = (content[0], content[-1]) if content else (0, len(clause) - 1)
        spans = [(i, j) for i in range(first + 1) for j in range(last, len(clause))]
        for i, j in sorted(spans, key=lambda span: span[0] - span[1]):
            concept = self._as(name, clause[i].start, clause[j].end)
            if self._is_known(concept) and (content or not found):
                rest = (token.word for token in (*clause[:i], *clause[j + 1 :]))
                is_alone = self.model.profile.telling.isdisjoint(rest)
                return concept if is_alone and (content or self.is_bare([concept])) else None
        # A new name needs some sign of being one: a cue, a capital, or nothing else beside it.
        concept = self._as(name, clause[first].start, clause[last].end)
        cues = self.model.profile.beside.get(name, ())
        is_led = first and (self.text[concept.start].isupper() or clause[first - 1].word in cues)
        is_whole = len(content) == len(clause) or (
            # A name may have a particle inside: "Marie Le Gall".
            last - first + 1 == len(clause) and self.text[concept.start : concept.end].istitle()
        )
        is_name = len(content) <= _MAX_NAME_WORDS and (is_led or is_whole)
        is_answer = content and is_name and not found and self._is_bare_name(concept)
        return concept if is_answer else None

    def _clauses(self, found: Sequence[Concept]) -> Iterator[list[Token]]:
        """The short runs of untagged words between pauses, in the beginning of the turn."""
        clauses, position = [list[Token]()], 0
        for token in split(self.text):
            if has_pause(self.text[position : token.start + 1]):
                clauses.append([])
            clauses[-1].append(token)
            position = token.end
        for clause in clauses[:_MAX_CLAUSES]:
            for tagged, run in groupby(clause, lambda token: _is_within(token, found)):
                if not tagged and len(words := list(run)) <= _MAX_WORDS:
                    yield words

    def _is_plain(self, word: str) -> bool:
        """Whether it stands outside concepts, in the corpus or as a filler of this turn."""
        profile = self.model.profile
        return profile.is_plain(word) or (word in self._fillers and not any(profile.usage(word)))

    @cached_property
    def _fillers(self) -> set[str]:
        return {token.word for token in small_talk(split(self.text), fillers_only=True)}

    def _is_no_answer(self, concept: Concept) -> bool:
        """Whether the tagger took for a name what is said instead of one."""
        if self.model.values.methods[concept.name].kinds or self._is_known(concept):
            return False
        return not self._around([concept]) and not self._can_be_name(concept)

    def _can_be_name(self, concept: Concept) -> bool:
        return self.model.names.can_be(concept, self.text, self.languages)

    def _is_known(self, concept: Concept) -> bool:
        """Whether a rule, a list or the corpus knows the words as this concept."""
        phrase = self.text[concept.start : concept.end]
        method = self.model.values.methods[concept.name]
        own = self.model.profile.within.get(concept.name, frozenset())
        strange = [token for token in split(phrase) if token.word not in own]
        if not method.kinds:
            if self.model.values.knows(concept.name, phrase):
                return True
            return not strange and not all(self._is_plain(t.word) for t in split(phrase))
        if concept.value is None or set(method.kinds).isdisjoint(EMBEDDED_KINDS):
            return concept.value is not None
        # A count is read among any words, but "two people" is no number of nights.
        numerals = self.model.values.rules.numerals(phrase)
        return all(any(n.start <= token.start < n.end for n in numerals) for token in strange)

    def _is_bare_name(self, concept: Concept) -> bool:
        """Whether the concept takes names that no corpus shows, and is all that the turn says."""
        method = self.model.values.methods[concept.name]
        size = len(self.model.profile.within.get(concept.name, ()))
        is_name = not method.valued or concept.value is not None or size >= _OPEN_VOCABULARY
        has_letters = any(map(str.isalpha, self.text[concept.start : concept.end]))
        is_open = not method.kinds and size > 0 and is_name and (has_letters or not method.valued)
        return is_open and self.is_bare([concept]) and self._can_be_name(concept)


def _is_within(token: Token, concepts: Sequence[Concept | Marker]) -> bool:
    return any(concept.start < token.end and token.start < concept.end for concept in concepts)
