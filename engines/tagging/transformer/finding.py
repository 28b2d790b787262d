"""What can be known about the encoder without importing torch."""

import re
from importlib.util import find_spec

from sluport.schemas.errors import UserError
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage import files

# Tokenizers come as JSON, as a list of words or as a SentencePiece model. None of these is code.
ENDINGS = (".safetensors", ".json", ".txt", ".model")
CURE = "set `tagger.neural.encoder` to a model such as FacebookAI/xlm-roberta-base, or its folder"
# Trained on translations, it puts a word near its own far more often than XLM-R does.
_WORD_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise UserError("this tagger needs the neural extra", "in a clone, pip install '.[neural]'")


def locate_encoder(settings: TaggerSettings, base: str) -> TaggerSettings:
    """Checks what can be checked before a run, and makes a folder below `base` absolute."""
    require_extra()
    neural = settings.neural.model_copy(update={"encoder": _located(settings.neural.encoder, base)})
    return settings.model_copy(update={"neural": neural})


def locate_word_encoder(located: TaggerSettings, base: str) -> TaggerSettings:
    """An encoder in a folder finds near words too, as workers may be unable to fetch another."""
    encoder, table = located.neural.encoder, located.distillation
    given = table.word_encoder or (_WORD_ENCODER if is_hub_name(encoder) else encoder)
    table = table.model_copy(update={"word_encoder": _located(given, base)})
    return located.model_copy(update={"distillation": table})


def with_word_encoder(located: TaggerSettings) -> TaggerSettings:
    """The settings by which to fetch the model that finds near words."""
    if (name := located.distillation.word_encoder) in (None, located.neural.encoder):
        return located
    neural = located.neural.model_copy(update={"encoder": name, "revision": None})
    return located.model_copy(update={"neural": neural})


def _located(encoder: str, base: str) -> str:
    given = encoder.replace("\\", "/")
    path = files.below(base, given)
    if files.exists(files.join(path, "config.json")):
        return files.absolute(path)
    if not is_hub_name(given):
        raise UserError("there is no folder with an encoder's config.json here", CURE, path)
    return encoder


def is_hub_name(encoder: str) -> bool:
    return _HUB_NAME.fullmatch(encoder) is not None


def encoder_files(located: TaggerSettings) -> list[str]:
    """The files that training will read, if the encoder is a folder."""
    folder = located.neural.encoder
    if is_hub_name(folder):
        return []
    return [files.join(folder, name) for name in files.names(folder) if name.endswith(ENDINGS)]
