"""Whisper's transcripts of one piece of audio, and their repairs."""

from sluport.engines.speech.audio import Samples, is_voiced
from sluport.engines.speech.protocol import likely_languages
from sluport.engines.speech.repairs import Repairer
from sluport.engines.speech.rescoring import Rescorer
from sluport.engines.speech.whisper.model import Clip, Whisper
from sluport.engines.speech.whisper.search import Prefix
from sluport.schemas.speech import Hypothesis

# How many of each language's best transcripts are repaired.
_REPAIRED = 3
# The less sure Whisper is of its best transcript, by the letter, the less its scores say about
# the others. Dividing them so lets one set of weights suit both clear and unclear speech.
_TEMPERATURE_SLOPE = 20
# Whisper's probabilities of no speech, and its score for a token that it has merely guessed.
_SUSPECT, _NO_SPEECH, _GUESSED = 0.5, 0.7, -2.4
_FEW_WORDS = 2


def _is_noise(clip: Clip, samples: Samples, best: Prefix) -> bool:
    """Whisper may answer noise, with confidence, by the credits of a subtitler; in English it
    gives a word or two. Unclear speech can give as little, so that alone decides nothing."""
    is_guess = best.score / (len(best.tokens) + 1) < _GUESSED
    if is_guess and clip.no_speech > _SUSPECT and len(best.text.split()) <= _FEW_WORDS:
        return True
    if clip.no_speech < _NO_SPEECH and is_voiced(samples):
        return False
    english = clip.whisper.language_token("en")
    return len(clip.search([english])[english][0].text.split()) <= _FEW_WORDS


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
        self._repairers = list(map(Repairer, rescorer.language_models))

    def hear(self, samples: Samples, only: str | None, also: str | None) -> list[Hypothesis]:
        clip, allowed = Clip(self.whisper, samples), self.rescorer.readers(only)
        impressions = clip.language_scores([self._tokens[number] for number in allowed])
        priors = dict(zip(allowed, impressions, strict=True))
        searched = sorted(
            {*likely_languages(priors), *(self.rescorer.readers(also) if also else ())}
        )
        found = clip.search(list(dict.fromkeys(self._tokens[number] for number in searched)))
        lists = {number: found[self._tokens[number]] for number in searched}
        best = lists[max(priors, key=priors.__getitem__)][0]
        if _is_noise(clip, samples, best):
            return []
        temperature = 1 + _TEMPERATURE_SLOPE * min(-best.score / (len(best.text) + 1), 1)
        hypotheses = []
        for number, nbest in lists.items():
            texts = [self.whisper.decode(prefix.tokens) for prefix in nbest]
            repairs = self._repairers[number].repairs(texts[:_REPAIRED])
            scores = [prefix.score for prefix in nbest] + clip.score(self._tokens[number], repairs)
            language, prior = self.rescorer.languages[number], round(priors[number], 3)
            hypotheses += [
                Hypothesis(
                    text,
                    language,
                    round(score / temperature, 3),
                    prior,
                    repaired=index >= len(texts),
                )
                for index, (text, score) in enumerate(zip(texts + repairs, scores, strict=True))
            ]
        return hypotheses
