"""What a recogniser is to learn from: people's recordings, and turns for voices to speak."""

import random
from collections.abc import Mapping, Sequence
from itertools import cycle, islice

from sluport.engines.speech.phones.examples import Script
from sluport.engines.speech.phones.grammar import Grammar, check_size
from sluport.engines.speech.phones.voices import Voice
from sluport.engines.speech.pronunciation import pronounce, require_voice
from sluport.engines.speech.recordings import Recording
from sluport.engines.speech.words import spoken_words, written_words
from sluport.schemas.acoustic import SpeechSettings
from sluport.schemas.errors import UserError
from sluport.schemas.turn import base_language

# For each language: more than the trainer could hold the frames of.
_MAX_RECORDINGS = 5_000


def scripts_of(
    grammars: Mapping[str, Grammar], recordings: Sequence[Recording], settings: SpeechSettings
) -> dict[str, list[Script]]:
    if silent := next((one.reference for one in recordings if not one.audio), None):
        raise UserError(f"turn {silent.id!r} has an n-best list", "training needs its audio")
    voices = {name: Voice(name).language for name in settings.voices}
    for name, spoken in voices.items():
        if spoken not in map(base_language, grammars):
            raise UserError(f"the voice speaks {spoken}, and no model is for it", path=name)
    scripts = {}
    for language, grammar in grammars.items():
        require_voice(language)
        # The languages need not be loaded together, but one too large alone could never be heard.
        check_size({language: grammar})
        own = [
            Script(language, turn.text, audio)
            for turn, audio, _ in recordings
            if turn.language == language
        ]
        if not own and not settings.synthesised:
            raise UserError(f"there is no recording in {language}", "let some turns be synthesised")
        scripts[language] = random.Random(0).sample(own, min(len(own), _MAX_RECORDINGS))
        named = [name for name, spoken in voices.items() if spoken == base_language(language)]
        turns = enumerate(islice(grammar.sentences(language), settings.synthesised))
        scripts[language] += [
            Script(language, written_words(words), None, voice, take)
            for (take, words), voice in zip(turns, cycle([None, *named]))
            # A turn may be a mere emoji or question mark.
            if words
        ]
        _check_sayable(scripts[language], language)
    return scripts


def _check_sayable(scripts: Sequence[Script], language: str) -> None:
    """A turn with a word that has no phones teaches nothing, and could never be recognised."""
    turns = [spoken_words(script.text) for script in scripts]
    words = sorted({word for turn in turns for word in turn})
    mute = {word for word, way in zip(words, pronounce(words, language), strict=True) if not way}
    if 2 * sum(map(mute.isdisjoint, filter(None, turns))) <= len(turns):
        cause = f"espeak-ng cannot pronounce most turns in {language!r}"
        raise UserError(cause, "leave its model out, and use Whisper for it")
