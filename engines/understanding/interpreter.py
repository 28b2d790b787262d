"""The models of several languages as one: utterances in, one formal language out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from sluport.engines.tagging.protocol import Tagging
from sluport.engines.text.tokens import fold
from sluport.engines.understanding.anchoring import ends_range
from sluport.engines.understanding.borrowing import around_values
from sluport.engines.understanding.dialogue import Context
from sluport.engines.understanding.model import Model
from sluport.engines.understanding.scope import Scope, Verdict
from sluport.engines.understanding.utterance import Utterance
from sluport.engines.values.methods import is_day
from sluport.schemas.errors import UserError
from sluport.schemas.invisible import Visible, has_invisible, visible
from sluport.schemas.storage.files import StrPath
from sluport.schemas.storage.model_files import ModelFiles, find_all_models
from sluport.schemas.turn import Concept, Turn, base_language, check_text

if TYPE_CHECKING:
    from sluport.engines.understanding.languages import LanguageChooser

Answer = dict[str, Any]
# How many times likelier a dialogue is to keep its language than to change to a given other.
_SAME_LANGUAGE_ODDS = 9.0
_UNREAD = {"text": "", "language": None, "intent": None, "out_of_scope": True}
_SURROGATE = re.compile("[\ud800-\udfff]")


class Interpreter:
    """What is needed only for several languages, or for doubtful turns, is loaded on first use."""

    def __init__(self, models: Sequence[ModelFiles], scope_threshold: float | None = None) -> None:
        self.models = {files.language: Model(files) for files in models}
        self.languages = list(self.models)
        self._other_values = {
            language: [other.values for other in self.models.values() if other is not model]
            for language, model in self.models.items()
        }
        # The rules of the first model that has any hold for all languages.
        ruled = (files.local("frames") for files in models if "frames" in files.parts)
        self.context = Context(next(ruled, None))
        self.scope = Scope(list(self.models.values()), self.context, scope_threshold)

    @classmethod
    def load(cls, *paths: StrPath, scope_threshold: float | None = None) -> Self:
        """Each path is a project, its output, or an exported model."""
        return cls(find_all_models(paths), scope_threshold)

    def prepare(self) -> None:
        """Loads all that is loaded on first use, so that the model's files may then go."""
        for language, model in self.models.items():
            _ = model.profile.letters, model.names, self.scope.other_languages.recognises(model)
            # Punctuation and numbers make the tokeniser and the rules of values load.
            text = "l'a, 2."
            self.tag(text, language=language, frame=True)
            for name in model.values.methods.concepts:
                model.values.fill(text, [Concept(name, 5, 6)])
        self.probabilities([Utterance("")])

    @cached_property
    def concepts_of_kinds(self) -> set[str]:
        """The names of the concepts that rules read as dates, amounts and the like."""
        methods = (model.values.methods.concepts.items() for model in self.models.values())
        return {name for each in methods for name, method in each if method.kinds}

    @cached_property
    def _chooser(self) -> "LanguageChooser":
        from sluport.engines.understanding.languages import LanguageChooser

        return LanguageChooser([model.profile for model in self.models.values()])

    def find_language(self, code: str) -> str | None:
        """The loaded language that a code stands for: `it-IT` and `it` find each other."""
        if code in self.models:
            return code
        akin = [each for each in self.languages if base_language(each) == base_language(code)]
        exact = [each for each in akin if each.lower() == code.lower().replace("_", "-")]
        return next(iter(exact or akin), None)

    def check(self, utterance: Utterance) -> None:
        """Raises `UserError` for an utterance that cannot be answered."""
        check_text(utterance.text)
        if not utterance.text.isascii() and _SURROGATE.search(utterance.text):
            raise UserError("the text is not valid Unicode", "give it as UTF-8")
        if utterance.language is not None and not self.find_language(utterance.language):
            cause = f"there is no model for the language {utterance.language!r}"
            raise UserError(cause, f"use one of {', '.join(self.languages)}")
        if utterance.asked:
            self.context.check(utterance.asked, self.models.values())

    def probabilities(self, utterances: Sequence[Utterance]) -> list[list[float]]:
        """For each utterance, the probability of each of `languages`."""
        if len(self.languages) == 1:
            return [[1.0] for _ in utterances]
        texts = ["" if utterance.language else utterance.text for utterance in utterances]
        odds, models = self._chooser.likelihoods(texts), list(self.models.values())
        for index, best in enumerate(odds.argmax(1).tolist()):
            if rest := around_values(texts[index], models[best], models):
                odds[index] = self._chooser.likelihoods([rest])[0]
        for index, utterance in enumerate(utterances):
            if utterance.language or utterance.state or utterance.prior:
                odds[index] *= self._prior(utterance)
        return list((odds / odds.sum(1, keepdims=True)).tolist())

    def _prior(self, utterance: Utterance) -> list[float]:
        given = {utterance.language: 1.0} if utterance.language else utterance.prior or {}
        known = {self.find_language(code): weight for code, weight in given.items()}
        weights = [known.get(language, 0.0) for language in self.languages]
        last = self.find_language((utterance.state or {}).get("language") or "")
        return [
            (weight if any(weights) else 1.0) * (_SAME_LANGUAGE_ODDS if language == last else 1.0)
            for language, weight in zip(self.languages, weights, strict=True)
        ]

    def tag(
        self,
        text: str,
        reference_time: datetime | None = None,
        confidence: bool = False,
        frame: bool = False,
        **known: Any,
    ) -> Answer:
        """What `sluport tag` prints for one utterance. `known` takes the fields of `Utterance`."""
        self.check(utterance := Utterance(text, **known))
        if has_invisible(text) and (shown := visible(text, self._is_word)).text != text:
            answer = self.tag(shown.text, reference_time, confidence, frame, **known)
            return _as_given(answer, text, shown)
        [chances] = self.probabilities([utterance])
        model = self._likeliest(chances)
        [tagging] = model.tagger.tag([text], confidence)
        weights = chances if confidence else None
        return self._answer(model, utterance, tagging, reference_time, weights, frame)

    def tag_many(
        self,
        texts: Iterable[str | Utterance],
        reference_time: datetime | None = None,
        confidence: bool = False,
        frame: bool = False,
    ) -> list[Answer]:
        """One answer for each, independent of the others. A state or a question implies `frame`."""
        if isinstance(texts, str):
            raise TypeError("tag_many takes several texts; tag takes one")
        utterances = [Utterance(text) if isinstance(text, str) else text for text in texts]
        for utterance in utterances:
            self.check(utterance)
        hidden = {at: each.text for at, each in enumerate(utterances) if has_invisible(each.text)}
        shown = {at: visible(text, self._is_word) for at, text in hidden.items()}
        for at, each in shown.items():
            utterances[at] = utterances[at]._replace(text=each.text)
        chances = self.probabilities(utterances)
        answers: list[Answer] = [{}] * len(utterances)
        for model, indices in self._by_model(chances):
            taggings = model.tagger.tag([utterances[index].text for index in indices], confidence)
            for index, tagging in zip(indices, taggings, strict=True):
                utterance, weights = utterances[index], chances[index] if confidence else None
                time = utterance.reference_time or reference_time
                answers[index] = self._answer(model, utterance, tagging, time, weights, frame)
        for at, text in hidden.items():
            answers[at] = _as_given(answers[at], text, shown[at])
        return answers

    def _is_word(self, letters: str) -> bool:
        usages = (model.profile.usage(fold(letters)) for model in self.models.values())
        return letters.isdecimal() or any(map(any, usages))

    def tag_each(self, utterances: Sequence[Utterance | UserError], **options: Any) -> list[Answer]:
        """As `tag_many`, for logs: what cannot be answered has an `error`, and stops nothing."""
        checked = [self._checked(utterance) for utterance in utterances]
        answers = iter(self.tag_many([u for u in checked if isinstance(u, Utterance)], **options))
        return [
            next(answers)
            if isinstance(each, Utterance)
            else {**_UNREAD, "concepts": [], "error": str(each)}
            for each in checked
        ]

    def _checked(self, utterance: Utterance | UserError) -> Utterance | UserError:
        try:
            if isinstance(utterance, Utterance):
                self.check(utterance)
        except UserError as error:
            return error
        return utterance

    def tag_turns(self, turns: Sequence[Turn]) -> list[Turn]:
        """The turns, tagged in their own language or, if no model has that, in the likeliest."""
        shown = {
            at: visible(turn.text, self._is_word)
            for at, turn in enumerate(turns)
            if has_invisible(turn.text)
        }
        utterances = [
            Utterance(
                shown[at].text if at in shown else turn.text, self.find_language(turn.language)
            )
            for at, turn in enumerate(turns)
        ]
        tagged = list(turns)
        for model, indices in self._by_model(self.probabilities(utterances)):
            taggings = model.tagger.tag([utterances[index].text for index in indices])
            for index, tagging in zip(indices, taggings, strict=True):
                verdict, _ = self._judge(model, utterances[index], tagging, turns[index].time)
                concepts = verdict.concepts
                if index in shown:
                    concepts = tuple(_placed(concept, shown[index]) for concept in concepts)
                tagged[index] = replace(
                    turns[index],
                    language=model.language if verdict.foreign <= 0.5 else turns[index].language,
                    intent=verdict.intent,
                    concepts=concepts,
                    tagged=True,
                )
        return tagged

    def _by_model(self, chances: Sequence[list[float]]) -> list[tuple[Model, list[int]]]:
        indices = defaultdict(list)
        for index, row in enumerate(chances):
            indices[self._likeliest(row)].append(index)
        return list(indices.items())

    def _likeliest(self, chances: list[float]) -> Model:
        return self.models[self.languages[chances.index(max(chances))]]

    def _judge(
        self,
        model: Model,
        utterance: Utterance,
        tagging: Tagging,
        time: datetime | None,
        confidence: bool = False,
    ) -> tuple[Verdict, Tagging]:
        """A turn that forbids a request is what the rest of it says, and is tagged again."""
        rest = self.scope.without_bans(model, utterance.text, tagging.intent)
        if rest is not None:
            if not model.markers.rest(rest, "sorry", "but"):
                return Verdict(out_of_scope=True), tagging._replace(ranking=())
            utterance, [tagging] = (
                utterance._replace(text=rest),
                model.tagger.tag([rest], confidence),
            )
        others = self._other_values[model.language]
        concepts = model.values.read(utterance.text, tagging.concepts, time, others)
        return self.scope.judge(model, utterance, tagging, concepts, time), tagging

    def _answer(
        self,
        model: Model,
        utterance: Utterance,
        tagging: Tagging,
        time: datetime | None,
        chances: Sequence[float] | None,
        frame: bool,
    ) -> Answer:
        text = utterance.text
        verdict, tagging = self._judge(model, utterance, tagging, time, chances is not None)
        intent, concepts, out_of_scope, foreign, has_language = verdict
        # Noise says nothing of the language, but the caller or the dialogue may.
        is_told = utterance.language or (utterance.state and utterance.state.get("language"))
        language = model.language if has_language or (is_told and foreign <= 0.5) else None
        spans: list[Answer] = [
            {
                "name": concept.name,
                "start": concept.start,
                "end": concept.end,
                "text": text[concept.start : concept.end],
                "value": concept.value,
            }
            for concept in concepts
        ]
        answer: Answer = {
            "text": text,
            "language": language,
            "intent": intent,
            "out_of_scope": out_of_scope,
            "concepts": spans,
        }
        if chances is not None:
            for span, concept in zip(spans, concepts, strict=True):
                span["confidence"] = concept.confidence
            ranking = tagging.ranking if has_language else ()
            shares = zip(self.languages, chances, strict=True)
            answer |= {
                "intent_confidence": tagging.intent_confidence if intent else None,
                "intent_ranking": [{"name": name, "confidence": p} for name, p in ranking],
                "scope_score": tagging.scope_score,
                "languages": {code: round(p * (1 - foreign), 4) for code, p in shares},
            }
        if frame or utterance.state is not None or utterance.asked or utterance.offered:
            slotted = model.values.for_slots(concepts)
            days = [each for each in slotted if utterance.state and is_day(each.value)]
            ends = [str(each.value) for each in days if ends_range(model, text, each)]
            answer |= self.context.meaning(utterance, language, intent, slotted, out_of_scope, ends)
        return answer


def _placed(concept: Concept, shown: Visible) -> Concept:
    start, end = shown.span(concept.start, concept.end)
    return replace(concept, start=start, end=end)


def _as_given(answer: Answer, text: str, shown: Visible) -> Answer:
    """The answer to what a text shows, with the text itself and offsets into it."""
    for concept in answer["concepts"]:
        start, end = shown.span(concept["start"], concept["end"])
        concept.update(start=start, end=end, text=text[start:end])
    return answer | {"text": text}
