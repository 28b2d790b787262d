"""Translates turns with a trained model, keeping every concept."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress, starmap
from math import exp, log
from pathlib import Path
from typing import NamedTuple

from sluport.engines.text.tokens import Token
from sluport.engines.translation.phrase_based.decoding.load import load_decoder
from sluport.engines.translation.phrase_based.drafting import Draft, Placed
from sluport.engines.translation.phrase_based.memory import MEMORY_FILE, MOSES_INI, Memory
from sluport.engines.translation.phrase_based.search import Hypothesis, Sentence
from sluport.engines.translation.phrase_based.unknown import UnknownWords
from sluport.engines.translation.templates import (
    Template,
    is_number,
    name_of,
    opener,
    outline,
    placeholders,
    template_of,
    tokens_of,
)
from sluport.engines.translation.terms import Terms
from sluport.schemas.formats.glossary import Entry
from sluport.schemas.gc import gc_paused
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.turn import Turn

_MAX_CACHED_TEMPLATES = 200_000
# What Moses takes off a hypothesis's score for each unknown word.
_UNKNOWN_PENALTY = 100.0
# Confidence follows how close translations of held-out turns came to the human ones.
_COPY_CONFIDENCE = 0.4

_Key = tuple[str, ...]


class _Outcome(NamedTuple):
    words: Sequence[str]
    confidence: float
    # The words that the decoder did not know, and left as they were.
    unknown: Collection[str] = ()


_COPY = _Outcome((), _COPY_CONFIDENCE)


class _Part(NamedTuple):
    """A template with its translation, or with the words to decode for it."""

    template: Template
    children: dict[str, "_Part"]
    outcome: _Outcome | _Key


class PhraseBasedTranslator:
    def __init__(self, folder: Path, decoder: DecoderSettings) -> None:
        self._memory = memory = Memory.load(folder / MEMORY_FILE)
        self._decoder = load_decoder(folder / MOSES_INI, decoder)
        self.source_language = memory.source_language
        self._known = frozenset(memory.known_words)
        self._unknown = UnknownWords(memory.known_words, memory.cognates)
        languages = memory.source_language, memory.target_language
        self._terms = Terms(starmap(Entry, memory.terms), languages)
        self._outcomes: dict[_Key, _Outcome] = {}

    @gc_paused()
    def translate(self, turns: Sequence[Turn]) -> list[Turn]:
        """A translation of each turn, in order, which does not depend on the other turns."""
        if len(self._outcomes) > _MAX_CACHED_TEMPLATES:
            self._outcomes.clear()
        planned = []
        wanted: dict[_Key, None] = {}
        for turn in turns:
            tokens = tokens_of(turn)
            words = [token.word for token in tokens]
            guessed = words if self._known.issuperset(words) else self._relatives(turn, tokens)
            root = self._plan(template_of(turn, tokens), words, guessed, wanted)
            planned.append((Draft(turn), tokens, root))
        decoded = self._decoder.decode([self._sentence(key) for key in wanted])
        for key, hypotheses in zip(wanted, decoded, strict=True):
            self._outcomes[key] = _outcome(key, hypotheses[0])
        self._enforce_terms(wanted)
        spelling, language = self._memory.spelling, self._memory.target_language
        return [
            draft.turn(spelling, language, self._expand(root, tokens, draft))
            for draft, tokens, root in planned
        ]

    def close(self) -> None:
        self._decoder.close()

    def _enforce_terms(self, keys: Iterable[_Key]) -> None:
        """Decodes again what lacks a term, with the term's translation put into the source."""
        forced = {}
        for key in keys:
            if missing := self._terms.missing(key, self._outcomes[key].words):
                words, copied = (
                    list(key),
                    [at in self._sentence(key).copied for at in range(len(key))],
                )
                for place, target in reversed(missing.items()):
                    words[place.start : place.stop] = target
                    copied[place.start : place.stop] = [True] * len(target)
                forced[key] = Sentence(words, copied=list(compress(range(len(words)), copied)))
        decoded = self._decoder.decode(list(forced.values())) if forced else []
        for (key, sentence), (best, *_) in zip(forced.items(), decoded, strict=True):
            unknown = [sentence.words[at] for _, at in best.unknown if at not in sentence.copied]
            self._outcomes[key] = self._outcomes[key]._replace(words=best.words, unknown=unknown)

    def _relatives(self, turn: Turn, tokens: Sequence[Token]) -> list[str]:
        """The words, with a known form in place of each unknown one that has any."""
        return [
            word if word in self._known or _is_name(turn, start) else self._unknown.relative(word)
            for word, start, _ in tokens
        ]

    def _plan(
        self,
        template: Template,
        words: Sequence[str],
        guessed: Sequence[str],
        wanted: dict[_Key, None],
    ) -> _Part:
        name, memory = name_of(template), self._memory
        if name and not template.children:
            phrase = " ".join(words[template.first : template.last])
            if remembered := memory.phrases.get(name, {}).get(phrase):
                is_same = " ".join(remembered[0]) == phrase and name in memory.name_concepts
                return _Part(
                    template, {}, _Outcome(() if is_same else remembered[0], remembered[1])
                )
            if name in memory.copied_concepts and phrase.split() not in self._terms:
                return _Part(template, {}, _COPY)
        children = placeholders(template.children)
        items = outline(
            template, words if name in memory.name_concepts else guessed, children.items()
        )
        key = (opener(name), *items) if name in memory.phrases else tuple(items)
        if key not in self._outcomes:
            wanted[key] = None
        parts = {token: self._plan(c, words, guessed, wanted) for token, c in children.items()}
        return _Part(template, parts, key)

    def _sentence(self, key: _Key) -> Sentence:
        numbers = [i for i, word in enumerate(key) if is_number(word)]
        return Sentence(key, copied=numbers if self._memory.keeps_digits else ())

    def _expand(self, part: _Part, tokens: Sequence[Token], draft: Draft) -> float:
        """Appends the part's translation to the draft, and gives the confidence in it."""
        template, children, outcome = part
        if not isinstance(outcome, _Outcome):
            outcome = self._outcomes[outcome]
        first, slot = len(draft.surfaces), len(draft.concepts)
        skipped = template.concept and opener(template.concept.name)
        forms, confidence = self._memory.spelling.forms, outcome.confidence
        for word in outcome.words:
            if word in children:
                child = children[word]
                share = (child.template.last - child.template.first) / (
                    template.last - template.first
                )
                confidence += share * (self._expand(child, tokens, draft) - outcome.confidence)
            elif word in outcome.unknown:
                token = next(t for t in tokens[template.first : template.last] if t.word == word)
                self._add_unknown(token, draft)
            elif word != skipped:
                draft.add(word, forms.get(word, word))
        if len(draft.surfaces) == first and template.first < template.last:
            draft.copy(tokens[template.first], tokens[template.last - 1])
        if template.concept:
            draft.concepts.insert(
                slot, Placed(template.concept, first, len(draft.surfaces), confidence)
            )
        return confidence

    def _add_unknown(self, token: Token, draft: Draft) -> None:
        """Adds the word's cognate if it seems to have one, and otherwise the word as it stood."""
        word, start, _ = token
        respelt = word if _is_name(draft.source, start) else self._unknown.respelt(word)
        if respelt == word:
            draft.copy(token, token)
        else:
            draft.add(respelt, respelt)
        draft.unknown_words += 1


def _is_name(turn: Turn, start: int) -> bool:
    return start > 0 and turn.text[start].isupper()


def _outcome(key: _Key, best: Hypothesis) -> _Outcome:
    """The confidence is a logistic curve over the score, length and share of unknown words."""
    size = len(key) + 1
    score = (best.score + _UNKNOWN_PENALTY * len(best.unknown)) / size
    odds = 1.6 + 0.5 * score - 3 * len(best.unknown) / size - 0.2 * log(size)
    unknown = [key[index] for _, index in best.unknown]
    return _Outcome(best.words, 1 / (1 + exp(min(-odds, 50))), unknown)
