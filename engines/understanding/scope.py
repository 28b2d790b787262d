"""What a tagged turn comes to: a request, a bare value, or nothing that was understood."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sluport.engines.tagging.protocol import Tagging
from sluport.engines.understanding.anchoring import anchored
from sluport.engines.understanding.answers import Reply
from sluport.engines.understanding.closed import ClosedConcepts
from sluport.engines.understanding.corrections import Corrections
from sluport.engines.understanding.counts import Counts
from sluport.engines.understanding.dialogue import Context
from sluport.engines.understanding.foreign import OtherLanguages
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.names import is_mashed
from sluport.engines.understanding.utterance import Utterance
from sluport.engines.understanding.words import split
from sluport.schemas.errors import UserError
from sluport.schemas.turn import Concept

# Under these confidences a turn of values states no intent: with a few more words, and with none.
_DOUBTFUL, _DOUBTFUL_ALONE = 0.5, 0.9
# A turn with a plain value needs only this share of the fitted threshold, if the corpus has that
# share of its other words.
_NEARLY, _FAMILIAR = 0.5, 0.6
# The stems of a corpus about many things.
_BROAD = 1_000
# More characters than this outside its concepts, and a turn is no bare value.
_MAX_AROUND = 22


class Verdict(NamedTuple):
    intent: str | None = None
    concepts: tuple[Concept, ...] = ()
    out_of_scope: bool = False
    # The probability that the turn is in no loaded language.
    foreign: float = 0.0
    # Whether it is in one: noise is in none.
    has_language: bool = True


_NOISE = Verdict(out_of_scope=True, has_language=False)


class Scope:
    """`threshold` overrules the rules' own, which overrules each model's."""

    def __init__(self, models: Sequence[Model], context: Context, threshold: float | None) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise UserError(f"the scope threshold is {threshold}", "give a number from 0 to 1")
        self._context, self._rules = context, context.rules.scope
        self._threshold = self._rules.threshold if threshold is None else threshold
        self._languages = [model.language for model in models]
        self._closed = {model: ClosedConcepts(model) for model in models}
        self._corrections = {model: Corrections(model) for model in models}
        self._counts = {model: Counts(model) for model in models}
        self.other_languages = OtherLanguages(models)

    def without_bans(self, model: Model, text: str, intent: str | None) -> str | None:
        """What is left to understand of a turn that forbids its intent; None for any other."""
        markers = model.markers
        if intent is None or self._threshold == 0 or not (markers.find(text) or markers.endings):
            return None
        is_removal = intent in self._context.rules.context.remove
        return None if is_removal else self._corrections[model].without_bans(text, intent)

    def judge(
        self,
        model: Model,
        utterance: Utterance,
        tagging: Tagging,
        concepts: tuple[Concept, ...],
        time: datetime | None,
    ) -> Verdict:
        """`concepts` are the tagging's, with their values."""
        text, intent = utterance.text, tagging.intent
        if not text or text.isspace():
            return _NOISE
        reply = Reply(model, text, time, self._languages)
        concepts, is_answer = self._in_context(reply, utterance, concepts)
        corrected, rules = concepts, self._context.rules
        if concepts:
            concepts = anchored(model, text, concepts, utterance.state, rules.ranges, is_answer)
            # An intent that removes values needs those that the turn denies.
            corrected = (
                concepts
                if intent in rules.context.remove
                else self._corrections[model].applied(text, intent, concepts, time)
            )
        refuses, is_low = self._threshold != 0, self._is_low(model, text, tagging)
        spoken = model.values.addresses.blanked(text)
        foreign = self.other_languages.probability(model, spoken, tagging) if refuses else 0.0
        # A name or a value is an answer in any language, unless other words come with it.
        is_bare = is_answer and reply.is_bare(concepts, strictly=is_low)
        if is_bare and (foreign <= 0.5 or reply.is_in_no_language(concepts)):
            return Verdict(None, corrected)

        confidence = 1.0 if tagging.intent_confidence is None else tagging.intent_confidence
        is_denial = corrected != concepts and (is_low or confidence < _DOUBTFUL_ALONE)
        if is_denial and foreign <= 0.5 and self._corrections[model].is_denial(text, concepts):
            return Verdict(None, corrected, refuses and not model.values.for_slots(corrected))
        forgets = self._context.forgets(utterance, intent)
        if concepts and (is_low or confidence < _DOUBTFUL_ALONE):
            around = len(text) - sum(concept.end - concept.start for concept in concepts)
            is_doubtful = is_low or forgets or confidence < _DOUBTFUL or around <= 2
            if is_doubtful and around <= _MAX_AROUND and reply.is_values(concepts):
                # Only a question can tell what a number on its own counts.
                is_out = refuses and reply.is_number()
                return Verdict(None, () if is_out else corrected, is_out)

        if foreign > 0.5 or (is_low and not _has_known_word(model, text)):
            return _NOISE._replace(foreign=foreign)
        if is_low and self._is_nearly_in_scope(reply, utterance, tagging, corrected, is_answer):
            is_clear = confidence >= _DOUBTFUL and not forgets
            return Verdict(intent if is_clear else None, corrected, False, foreign)
        # A doubtful turn must not clear the state, or change the subject in the face of a question.
        is_risky = forgets and confidence < self._rules.confidence_to_forget
        if refuses and confidence < _DOUBTFUL and not concepts:
            is_risky = is_risky or bool(utterance.asked) or not any(map(str.isalpha, text))
        if refuses and utterance.asked and not is_answer:
            is_unsure = bool(concepts or tagging.concepts) or confidence < _DOUBTFUL_ALONE
            is_idle = is_unsure and reply.is_idle(concepts)
            is_risky = is_risky or is_idle or (forgets and reply.is_fillers())
        is_out = is_low or is_risky or intent in self._rules.intents
        return Verdict(None if is_out else intent, corrected, is_out, foreign)

    def _in_context(
        self, reply: Reply, utterance: Utterance, concepts: tuple[Concept, ...]
    ) -> tuple[tuple[Concept, ...], bool]:
        """The concepts in the light of the rules and the question, and whether one answers it."""
        rules = self._context.rules
        closed, answers = rules.closed, rules.context.answers if utterance.asked else ()
        if closed or answers:
            concepts = self._closed[reply.model].completed(reply.text, concepts, closed, answers)
        counts = self._counts[reply.model]
        if reply.model.valued_names:
            concepts = tuple(c for c in concepts if not reply.model.is_no_name(reply.text, c))
        if not utterance.asked:
            return counts.checked(reply.text, concepts), False
        # Words that fill no slot must not stand in the way of an answer.
        usable = tuple(c for c in concepts if c.value is not None or c.name not in closed)
        answered, wanted = self._context.answer(reply, utterance, usable)
        checked = counts.checked(reply.text, answered, wanted)
        return checked, any(concept.name in wanted for concept in checked)

    def _is_nearly_in_scope(
        self,
        reply: Reply,
        utterance: Utterance,
        tagging: Tagging,
        concepts: Sequence[Concept],
        is_answer: bool,
    ) -> bool:
        """A plain value is itself a sign that a turn is meant for this bot, as is a name that was
        asked for. That is too little to overwrite a slot, or to overrule the user's threshold."""
        if self._threshold is not None or tagging.intent in self._rules.intents:
            return False
        if (tagging.scope_score or 0.0) < _NEARLY * tagging.scope_threshold:
            return False
        text, values = reply.text, reply.model.values
        if is_answer and all(text[each.start].isupper() for each in concepts):
            return True
        if utterance.state and utterance.state.get("slots"):
            return False
        read = [c for c in concepts if c.value is not None and values.methods[c.name].kinds]
        is_plain = any(p.touches(c.start, c.end) for p in values.phrases(text) for c in read)
        if not is_plain and values.addresses.blanked(text) == text:
            return False
        # To a narrow bot, most turns with a date are other requests.
        is_broad = len(reply.model.profile.stems) >= _BROAD
        return reply.known_share(concepts) >= (_FAMILIAR if is_broad else 1)

    def _is_low(self, model: Model, text: str, tagging: Tagging) -> bool:
        if self._threshold == 0:
            return False
        if tagging.scope_score is not None:
            if self._threshold is None:
                return tagging.out_of_scope
            return tagging.scope_score < self._threshold
        # A tagger with no score can only be told noise: no known word, and nothing like a name.
        if tagging.familiar or _has_known_word(model, text):
            return False
        return not tagging.concepts or all(is_mashed(token.word) for token in split(text))


def _has_known_word(model: Model, text: str) -> bool:
    return any(any(model.profile.usage(token.word)) for token in split(text))
