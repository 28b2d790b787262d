"""A pretrained translation model on this machine: T5, Marian, M2M100, NLLB, and their kin.

CTranslate2 runs it, in 8-bit integers on a processor.
"""

import re
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars
from transformers import AutoConfig, AutoTokenizer

from sluport.engines.tagging.transformer.finding import ENDINGS, is_hub_name
from sluport.engines.tagging.transformer.hardware import TORCH
from sluport.engines.tagging.transformer.pretrained import inert, quiet
from sluport.engines.translation.external.client import Answer, Limits, quoted
from sluport.engines.translation.external.codes import closest_code, english_name
from sluport.schemas.errors import UserError
from sluport.schemas.progress import tell
from sluport.schemas.settings.engine import EngineSettings
from sluport.schemas.storage import files
from sluport.schemas.turn import base_language

_CURE = "set the engine's `model` to one such as Helsinki-NLP/opus-mt-en-de, or to its folder"
# The tokens by which each family of models names languages.
_MARIAN, _MADLAD = r">>[a-z]{2,3}(_\w+)?<<", r"<2[a-z]{2,3}(_\w+)?>"
_M2M, _NLLB_OR_MBART = r"__[a-z]{2,3}__", r"[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2}"
_MOST_TOKENS = 500


class _Converter(ctranslate2.converters.TransformersConverter):  # type: ignore[misc]
    def __init__(self, folder: str, tokenizer: Any) -> None:
        super().__init__(folder)
        self._tokenizer = tokenizer

    def load_tokenizer(self, *given: Any, **options: Any) -> Any:
        return self._tokenizer

    def load_model(self, model_class: Any, folder: str, **options: Any) -> Any:
        """Most translation models come only as PyTorch's pickles; just their tensors are read."""
        config = AutoConfig.for_model(**inert(files.read_json(files.join(folder, "config.json"))))
        return model_class.from_pretrained(
            folder, config=config, weights_only=True, trust_remote_code=False
        )


def _fetch(name: str, revision: str) -> str:
    wanted = [f"*{ending}" for ending in (*ENDINGS, ".spm")]
    named: dict[str, Any] = {"revision": revision or None, "ignore_patterns": "*/*"}
    try:
        with disable_progress_bars():
            folder = snapshot_download(name, allow_patterns=wanted, **named)
            if not any(file.endswith(".safetensors") for file in files.names(folder)):
                snapshot_download(name, allow_patterns="pytorch_model*.bin", **named)
    except (OSError, ValueError) as error:
        cause = f"there is no such folder, and no model could be fetched ({type(error).__name__})"
        raise UserError(cause, _CURE, name) from None
    return str(folder)


class Seq2Seq:
    limits = Limits(batch=256, concurrency=1)

    def __init__(self, settings: EngineSettings, base: str, languages: tuple[str, str]) -> None:
        self._name = name = settings.model.replace("\\", "/")
        if files.exists(files.join(path := files.below(base, name), "config.json")):
            folder = str(files.local_folder(path, self))
        elif is_hub_name(name):
            tell(f"fetching {name}")
            folder = _fetch(name, settings.revision)
        else:
            raise UserError("there is no folder with a model's config.json here", _CURE, path)
        try:
            with TORCH, quiet(), TemporaryDirectory(prefix="sluport-") as converted:
                config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
                if not config.is_encoder_decoder:
                    raise UserError("this is no sequence-to-sequence model", _CURE, name)
                self._tokenizer: Any = AutoTokenizer.from_pretrained(
                    folder, trust_remote_code=False
                )
                self._address(settings, config, *languages)
                _Converter(folder, self._tokenizer).convert(converted, force=True)
                self._model = ctranslate2.Translator(converted, compute_type="int8")
        except (MemoryError, UserError):
            raise
        except Exception as error:
            # Each of the libraries has errors of several kinds.
            reason = quoted(str(error).strip().partition("\n")[0])
            raise UserError(f"the model cannot be loaded ({reason})", _CURE, name) from error

    def _address(self, settings: EngineSettings, config: Any, source: str, target: str) -> None:
        """Finds how this model is told the languages: before the text, or before its output."""
        vocabulary = self._tokenizer.get_vocab()

        def codes(pattern: str) -> list[str]:
            return list(filter(re.compile(pattern).fullmatch, vocabulary))

        def code(language: str, key: str, known: list[str]) -> str:
            given = getattr(settings, key)
            named = (c for c in known if given in (c, c.strip("<>_2")))
            if found := next(named, None) if given else closest_code(language, known):
                return found
            cure = f"set the engine's `{key}` to one of its codes, such as {min(known)}"
            raise UserError(f"the model has no language {given or language!r}", cure, self._name)

        self._prefix, self._forced = settings.prefix or "", list[str]()
        if known := codes(_M2M) or codes(_NLLB_OR_MBART):
            self._tokenizer.src_lang = code(source, "source_code", known).strip("_")
            self._forced = [code(target, "target_code", known)]
        elif settings.prefix is None and (known := codes(_MARIAN) or codes(_MADLAD)):
            self._prefix = f"{code(target, 'target_code', known)} "
        elif settings.prefix is None and "t5" in config.model_type:
            self._prefix = self._task(config, base_language(source), base_language(target))

    def _task(self, config: Any, source: str, target: str) -> str:
        """Asked for a language that it lacks, T5 writes another."""
        tasks = getattr(config, "task_specific_params", None) or {}
        pairs = [task.removeprefix("translation_") for task in tasks if "translation_" in task]
        prefix = f"translate {english_name(source)} to {english_name(target)}: "
        if pairs and f"{source}_to_{target}" not in pairs:
            cause = f"the model lists only {', '.join(pairs).replace('_', ' ')}"
            cure = f'if it knows more, set the engine\'s `prefix = "{prefix}"`'
            raise UserError(cause, cure, self._name)
        return prefix

    def send(self, texts: Sequence[str]) -> Answer:
        tokenizer = self._tokenizer
        # These models learnt from prose, and translate a transcript better with a capital.
        asked = [self._prefix + text[:1].title() + text[1:] for text in texts]
        encoded = tokenizer(asked, verbose=False)["input_ids"]
        # A turn would lose its end if it is too long, and any letters that the model lacks.
        fitting = {
            at: ids
            for at, ids in enumerate(encoded)
            if len(ids) <= _MOST_TOKENS and tokenizer.unk_token_id not in ids
        }
        longest = max(map(len, fitting.values()), default=0)
        results = self._model.translate_batch(
            [tokenizer.convert_ids_to_tokens(ids) for ids in fitting.values()],
            target_prefix=[self._forced] * len(fitting) if self._forced else None,
            max_batch_size=64,
            beam_size=2,
            # Or T5, which has no "Ê", would write "tes-vous".
            disable_unk=True,
            max_decoding_length=min(3 * longest + 10, _MOST_TOKENS),
        )
        translations = [""] * len(texts)
        for at, result in zip(fitting, results, strict=True):
            ids = tokenizer.convert_tokens_to_ids(result.hypotheses[0][len(self._forced) :])
            found = tokenizer.decode(ids, skip_special_tokens=True).strip()
            is_ours = texts[at][:1].islower() and not found[1:2].isupper()
            translations[at] = found[:1].lower() + found[1:] if is_ours else found
        return Answer(translations)

    def close(self) -> None:
        """The model is freed with this object."""
