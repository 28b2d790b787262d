"""Fetching a pretrained encoder, and building one again from its stored description."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, AutoTokenizer, logging
from transformers.initialization import no_init_weights

from sluport.engines.tagging.transformer.finding import CURE, ENDINGS, encoder_files, is_hub_name
from sluport.engines.tagging.transformer.hardware import TORCH, choose_device
from sluport.schemas.errors import UserError
from sluport.schemas.progress import tell
from sluport.schemas.settings.tagger import TaggerSettings
from sluport.schemas.storage import files

# On texts as short as turns, plain attention is the quickest on a processor.
_PLAINLY: dict[str, Any] = {
    "trust_remote_code": False,
    "attn_implementation": "eager",
    "dtype": torch.float32,
}
_MAX_WINDOW = 128


class Pretrained(NamedTuple):
    encoder: Any
    layers: torch.nn.ModuleList
    tokenizer: Tokenizer
    mask: int
    window: int


def fetch(settings: TaggerSettings) -> Pretrained:
    """`settings` have been through `locate_encoder`."""
    # A GPU that is missing is told now, not after the CRF's training.
    choose_device(settings.neural.device)
    name = settings.neural.encoder
    if is_hub_name(name):
        return _load(_download(name, settings.neural.revision), name)
    if files.is_local(name):
        return _load(name, name)
    with TemporaryDirectory(prefix="sluport-") as folder:
        for path in encoder_files(settings):
            files.copy(path, files.join(folder, posixpath.basename(path)))
        return _load(folder, name)


def _download(name: str, revision: str | None) -> str:
    tell(f"fetching {name}")
    wanted = [f"*{ending}" for ending in ENDINGS]
    try:
        return snapshot_download(
            name, revision=revision, allow_patterns=wanted, ignore_patterns="*/*"
        )
    except (OSError, ValueError) as error:
        cause = f"there is no such folder, and no model could be fetched ({type(error).__name__})"
        raise UserError(cause, CURE, name) from None


def _load(folder: str, name: str) -> Pretrained:
    if not any(file.endswith(".safetensors") for file in files.names(folder)):
        cause = "the encoder has no safetensors weights, and other kinds can run code"
        raise UserError(cause, "convert it with `save_pretrained`, and name that folder", name)
    try:
        with TORCH, quiet():
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            encoder, loading = AutoModel.from_pretrained(
                folder, use_safetensors=True, output_loading_info=True, **_PLAINLY
            )
    except MemoryError:
        raise
    except Exception as error:
        # transformers, tokenizers and safetensors each have errors of several kinds.
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"the encoder cannot be loaded ({reason})", CURE, name) from error
    config = encoder.config
    lists = (part for part in encoder.modules() if isinstance(part, torch.nn.ModuleList))
    layers = next((each for each in lists if len(each) == config.num_hidden_layers), None)
    if config.is_encoder_decoder or layers is None or tokenizer.mask_token_id is None:
        raise UserError("this is not an encoder of BERT's kind", CURE, name)
    # Where files are missing, transformers makes up the weights or the vocabulary.
    lacks_weights = any(not key.startswith("pooler") for key in loading["missing_keys"])
    if lacks_weights or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise UserError("the encoder lacks weights or a vocabulary", "fetch all its files", name)
    for unused in loading["missing_keys"]:
        torch.nn.init.zeros_(encoder.get_parameter(unused))
    # RoBERTa counts its positions from 2.
    window = min(_MAX_WINDOW, config.max_position_embeddings - 2)
    return Pretrained(encoder, layers, tokenizer.backend_tokenizer, tokenizer.mask_token_id, window)


@contextmanager
def quiet() -> Iterator[None]:
    """transformers would draw a progress bar, and list the weights of heads that are not used."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    hook = logging.set_tqdm_hook(lambda bar, given, named: bar(*given, **named | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def describe(encoder: Any) -> dict[str, Any]:
    return inert(encoder.config.to_diff_dict())


def rebuild(description: dict[str, Any]) -> Any:
    """An encoder whose weights are still to be filled in."""
    config = AutoConfig.for_model(**inert(description))
    with no_init_weights():
        return AutoModel.from_config(config, **_PLAINLY)  # type: ignore[no-untyped-call]


def inert(description: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that name a path, or code to fetch and run."""
    return {
        key: value
        for key, value in description.items()
        if not (key.startswith("_") or key.endswith(("_implementation", "auto_map")))
    }
