"""Whether the libraries that listening needs are installed, found without importing them."""

from importlib.util import find_spec

from sluport.schemas.errors import UserError

_MODULES = (
    *("huggingface_hub", "onnx", "onnxruntime", "safetensors", "silero_vad"),
    *("soundfile", "soxr", "tokenizers", "websockets"),
    *("kaldi_decoder", "kaldifst", "panphon"),
)


def has_extra() -> bool:
    return all(map(find_spec, _MODULES))


def require_extra() -> None:
    if not has_extra():
        raise UserError("listening needs the speech extra", "in a clone, pip install '.[speech]'")
