import tempfile
from pathlib import Path

import pytest

from sluport.engines.corpus.sampling import filled
from sluport.engines.speech.extra import has_extra
from sluport.engines.speech.language_model import LanguageModel
from sluport.engines.speech.training import LanguageModelCounts
from sluport.pipelines import api
from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.turn import Turn

SOUNDS = Path("/usr/share/asterisk/sounds")


@pytest.fixture(scope="session")
def language_model():
    """Makes one from lines with inline tags."""

    def make(*lines):
        with tempfile.TemporaryDirectory() as folder:
            turns = (Turn("", "und", *parse_inline(line)) for line in lines)
            filled(LanguageModelCounts(len(lines)), turns).write(Path(folder))
            return LanguageModel(Path(folder))

    return make


@pytest.fixture(scope="session")
def rescorer(bilingual):
    return api.load_rescorer(bilingual)


@pytest.fixture(scope="session")
def tiny():
    if not has_extra():
        pytest.skip("the speech extra is not installed")
    return "openai/whisper-tiny"


@pytest.fixture(scope="session")
def acoustic_model(tiny):
    from sluport.engines.speech.whisper.recogniser import WhisperModel

    return WhisperModel(tiny)


@pytest.fixture(scope="session")
def sounds():
    if not all((SOUNDS / language / "vm-intro.wav").exists() for language in ("en", "fr")):
        pytest.skip("Debian's asterisk-core-sounds-en-wav and -fr-wav are not installed")
    return SOUNDS


@pytest.fixture(scope="session")
def telephone(tmp_path_factory):
    """An English and a French model of what a telephone exchange says."""
    corpora = {
        "en": [
            "please enter your <tag c=item>password</tag> followed by the pound key",
            "please enter the <tag c=item>mailbox</tag> number",
            "press <tag c=key>one</tag> to leave the <tag c=item>conference</tag>",
            "you are the only person in the <tag c=item>queue</tag>",
            "your <tag c=item>message</tag> is now locked",
        ],
        "fr": [
            "composez votre <tag c=item>numéro d'agent</tag> suivi du dièse",
            "entrez le <tag c=item>mot de passe</tag>",
            "appuyez sur <tag c=key>un</tag> pour quitter la <tag c=item>conférence</tag>",
            "vous êtes maintenant la seule personne en ligne",
            "votre <tag c=item>message</tag> est maintenant verrouillé",
        ],
    }
    folder = tmp_path_factory.mktemp("telephone")
    for language, lines in corpora.items():
        corpus = folder / f"{language}.txt"
        corpus.write_text("\n".join(lines))
        api.train([corpus], folder / language, language)
    return [folder / language for language in corpora]


@pytest.fixture(scope="session")
def whisper(acoustic_model):
    return acoustic_model.whisper
