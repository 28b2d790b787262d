"""A Whisper model: its two networks, and its tokens."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from tokenizers import Tokenizer

from sluport.engines.speech.whisper.checkpoint import CURE, Checkpoint
from sluport.engines.speech.whisper.decoder import Decoder
from sluport.engines.speech.whisper.encoder import Encoder
from sluport.engines.speech.whisper.graph import Array
from sluport.engines.text.tokens import fold
from sluport.schemas.errors import UserError
from sluport.schemas.turn import base_language

_SPECIAL_TOKENS = ("startoftranscript", "endoftext", "transcribe", "notimestamps")
# The English-only models have one token fewer, which is how Whisper's own code tells them apart.
_MULTILINGUAL = 51865
_WHISPER_CODES = {"nb": "no", "fil": "tl", "jv": "jw"}


class Whisper:
    def __init__(self, name: str) -> None:
        checkpoint = Checkpoint(name)
        with checkpoint.reading():
            self.tokenizer = Tokenizer.from_buffer(
                (checkpoint.folder / "tokenizer.json").read_bytes()
            )
        if checkpoint.size("vocab_size") < _MULTILINGUAL:
            raise UserError("this model knows only English", CURE, name)
        # A fine-tuned model's generation_config.json may lack any key, so the tokenizer is asked.
        found = (self.tokenizer.token_to_id(f"<|{token}|>") for token in _SPECIAL_TOKENS)
        tokens = [token for token in found if token is not None]
        if len(tokens) < len(_SPECIAL_TOKENS):
            raise UserError("the model's tokenizer is not Whisper's", CURE, name)
        self.name = name
        self.start, self.end, *self.task = tokens
        # It is named <|nocaptions|> or <|nospeech|>, and stands here in every release.
        self.no_speech = self.task[1] - 1
        suppressed = checkpoint.generation.get("suppress_tokens") or ()
        self._suppressed = [token for token in suppressed if 0 <= token < self.end]
        self.max_tokens = checkpoint.size("max_target_positions") - 4
        self.pieces = _token_bytes(self.tokenizer, self.end)
        self.encoder, self.decoder = Encoder(checkpoint), Decoder(checkpoint)
        self.encoder.load(self.encoder.layers)

    @cached_property
    def tokens_by_text(self) -> dict[str, list[int]]:
        """The tokens of whole characters, by their folded text with any space before it."""
        found = defaultdict(list)
        for token, piece in enumerate(self.pieces):
            text = piece.decode(errors="replace")
            found[" " * text.startswith(" ") + fold(text.removeprefix(" "))].append(token)
        return dict(found)

    def language_token(self, language: str) -> int:
        base = base_language(language)
        token = self.tokenizer.token_to_id(f"<|{_WHISPER_CODES.get(base, base)}|>")
        if token is None:
            raise UserError(f"the acoustic model does not know {language!r}", path=self.name)
        return int(token)

    def decode(self, tokens: Sequence[int]) -> str:
        return b"".join(self.pieces[token] for token in tokens).decode(errors="ignore").strip()

    def encode(self, text: str) -> tuple[int, ...]:
        tokens = self.tokenizer.encode(f" {text}", add_special_tokens=False).ids
        # Users' words stay words, even one that is spelt like a token of Whisper's own.
        return tuple(token for token in tokens if token < self.end)[: self.max_tokens]

    def log_probabilities(self, logits: Array) -> Array:
        """Over the tokens of text, and the end. Overwrites the logits."""
        scores = logits[:, : self.end + 1]
        scores[:, self._suppressed] = -np.inf
        for row in scores:
            row -= row.max()
            row -= np.log(np.exp(row).sum())
        return scores


def _token_bytes(tokenizer: Tokenizer, count: int) -> list[bytes]:
    """A token may end inside a character, so the tokenizer cannot decode it on its own."""
    # In GPT-2's alphabet a visible byte is its own character, and the rest follow from 256.
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    table = dict(enumerate(sorted(set(range(256)) - set(visible)), 256))
    return [str(tokenizer.id_to_token(n)).translate(table).encode("latin-1") for n in range(count)]
