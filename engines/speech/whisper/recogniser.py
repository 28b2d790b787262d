"""Whisper's transcripts of one piece of audio, and their repairs."""

from sluport.engines.speech.activity import is_surely_speech
from sluport.engines.speech.audio import Samples, is_voiced
from sluport.engines.speech.language_model import surprise
from sluport.engines.speech.prediction import Predictor
from sluport.engines.speech.protocol import likely_languages
from sluport.engines.speech.repairs import Repairer
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.speech.whisper.clip import Clip
from sluport.engines.speech.whisper.guide import Guide
from sluport.engines.speech.whisper.model import Whisper
from sluport.engines.speech.whisper.search import Found, Prefix
from sluport.engines.speech.words import spoken_words
from sluport.schemas.speech import Hypothesis

# How many of each language's best transcripts are repaired.
_REPAIRED = 3
# Whisper's probabilities of no speech, and its score for a token that it has merely guessed.
_SUSPECT, _NO_SPEECH, _GUESSED = 0.5, 0.7, -2.4
_FEW_WORDS = 2
# A predictable corpus all but rules out what it lacks, and would turn "without milk" into "with
# milk". So it may choose only among the texts that Whisper believes: those within this of its
# best, and a share of the best's own score, which is low where the speech is unclear.
_BELIEVED, _DOUBT = 4.0, 0.75


def _is_noise(clip: Clip, samples: Samples, best: Prefix) -> bool:
    """Whisper may answer noise, with confidence, by the credits of a subtitler; in English it
    gives a word or two. Unclear speech can give as little, so that alone decides nothing."""
    is_guess = best.score / (len(best.tokens) + 1) < _GUESSED
    if is_guess and clip.no_speech > _SUSPECT and len(best.text.split()) <= _FEW_WORDS:
        return True
    if (clip.no_speech < _NO_SPEECH and is_voiced(samples)) or is_surely_speech(samples):
        return False
    english = clip.whisper.language_token("en")
    return len(clip.search([(english, None)])[0].own[0].text.split()) <= _FEW_WORDS


class WhisperModel:
    def __init__(self, name: str) -> None:
        self.name, self.whisper = name, Whisper(name)

    def recogniser(self, rescorer: Rescorer) -> "WhisperRecogniser":
        return WhisperRecogniser(rescorer, self.whisper)


class WhisperRecogniser:
    def __init__(self, rescorer: Rescorer, whisper: Whisper) -> None:
        self.rescorer = rescorer
        self.whisper = whisper
        self._tokens = list(map(whisper.language_token, rescorer.languages))
        self._repairers = list(map(Repairer, rescorer.language_models, rescorer.languages))
        self._guides = [
            Guide(Predictor(speller.model.folder), speller.numbers, whisper.tokens_by_text)
            for speller in rescorer.spellers
        ]

    def hear(self, samples: Samples, only: str | None, also: str | None) -> list[Hypothesis]:
        clip, allowed = Clip(self.whisper, samples), self.rescorer.readers(only)
        impressions = clip.language_scores([self._tokens[number] for number in allowed])
        priors = dict(zip(allowed, impressions, strict=True))
        searched = sorted(
            {*likely_languages(priors), *(self.rescorer.readers(also) if also else ())}
        )
        found = clip.search([(self._tokens[number], self._guides[number]) for number in searched])
        lists = dict(zip(searched, found, strict=True))
        best = lists[max(priors, key=priors.__getitem__)].own[0]
        if _is_noise(clip, samples, best):
            return []
        temperature = best.temperature()
        return [
            Hypothesis(
                text,
                self.rescorer.languages[number],
                round(score / temperature, 3),
                round(priors[number], 3),
                repaired=index >= len(found.own),
            )
            for number, found in lists.items()
            for index, (text, score) in enumerate(self._transcripts(clip, number, found))
        ]

    def _transcripts(self, clip: Clip, language: int, found: Found) -> list[tuple[str, float]]:
        """With their scores: Whisper's own, then those of the guided search, then repairs."""
        scored: dict[tuple[str, ...], tuple[str, float]] = {}
        for prefix in found.own + found.guided:
            text = self.whisper.decode(prefix.tokens)
            scored.setdefault(tuple(spoken_words(text)), (text, prefix.score))
        own, guided = (
            list(scored.values())[: len(found.own)],
            list(scored.values())[len(found.own) :],
        )
        best, model = found.own[0].score, self.rescorer.language_models[language]
        least = best - (_BELIEVED - _DOUBT * best) / max(model.predictability, 1e-3)
        if not (found.guided and self._is_settled(language, found.guided[0], best)):
            repairs = self._repairers[language].repairs([text for text, _ in own[:_REPAIRED]])
            repairs = [text for text in repairs if tuple(spoken_words(text)) not in scored]
            guided += zip(repairs, clip.score(self._tokens[language], repairs), strict=True)
        return own + [(text, score) for text, score in guided if score > least]

    def _is_settled(self, language: int, guided: Prefix, best: float) -> bool:
        """Whether the guided search ended on words that Whisper believes and the corpus expects."""
        speller = self.rescorer.spellers[language]
        words = spoken_words(speller.spell(self.whisper.decode(guided.tokens)))
        is_expected = not any(map(surprise, speller.model.word_scores(words)))
        return is_expected and guided.score > best - _BELIEVED
