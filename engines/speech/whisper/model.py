"""The acoustic model: finding it, and an n-best list for each language from one encoding."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from tokenizers import Tokenizer
from torch import Tensor

from sluport.engines.speech.audio import RATE, Samples
from sluport.engines.speech.whisper.checkpoint import CURE, Checkpoint
from sluport.engines.speech.whisper.decoder import Decoder
from sluport.engines.speech.whisper.encoder import Encoder
from sluport.engines.speech.whisper.search import BRANCHING, Beam, Prefix
from sluport.schemas.errors import UserError
from sluport.schemas.turn import base_language

_SPECIAL_TOKENS = ("startoftranscript", "endoftext", "transcribe", "notimestamps")
# The English-only models have one token fewer, which is how Whisper's own code tells them apart.
_MULTILINGUAL = 51865
_WHISPER_CODES = {"nb": "no", "fil": "tl", "jv": "jw"}
# Faster than anyone speaks: a text that outruns it is made up.
_LETTERS_A_SECOND = 28
# For a token that the search may not use.
_LEAST_SCORE = -30.0


class Whisper:
    def __init__(self, name: str) -> None:
        checkpoint = Checkpoint(name)
        config, generation = checkpoint.config, checkpoint.generation
        self.encoder, self.decoder = Encoder(checkpoint), Decoder(checkpoint, "decoder")
        with checkpoint.reading():
            self.tokenizer = Tokenizer.from_buffer(
                (checkpoint.folder / "tokenizer.json").read_bytes()
            )
            is_multilingual, longest = (
                config["vocab_size"] >= _MULTILINGUAL,
                config["max_target_positions"],
            )
        if not is_multilingual:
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
        self.allowed = torch.zeros(self.end + 1)
        suppressed = generation.get("suppress_tokens") or ()
        self.allowed[[token for token in suppressed if 0 <= token < self.end]] = -math.inf
        self.max_tokens = longest - 4
        self.pieces = _token_bytes(self.tokenizer, self.end)

    def language_token(self, language: str) -> int:
        base = base_language(language)
        token = self.tokenizer.token_to_id(f"<|{_WHISPER_CODES.get(base, base)}|>")
        if token is None:
            raise UserError(f"the acoustic model does not know {language!r}", path=self.name)
        return int(token)

    def decode(self, tokens: Sequence[int]) -> str:
        return b"".join(self.pieces[token] for token in tokens).decode(errors="ignore").strip()

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Over the tokens of text, and the end."""
        return (logits[:, : self.end + 1] + self.allowed).log_softmax(1)


class Clip:
    """At most 30 s of audio, encoded once for all languages, which are known by their tokens."""

    @torch.inference_mode()
    def __init__(self, whisper: Whisper, samples: Samples) -> None:
        self.whisper, self.seconds = whisper, len(samples) / RATE
        self._begun = whisper.decoder.begin(*whisper.encoder.encode(samples))
        self._first = whisper.decoder.step(self._begun, [0], [[whisper.start]])[0]
        self.no_speech = float(self._first.softmax(0)[whisper.no_speech])

    def language_scores(self, languages: list[int]) -> list[float]:
        return self._first[languages].log_softmax(0).tolist()

    @torch.inference_mode()
    def search(self, languages: Sequence[int]) -> dict[int, list[Prefix]]:
        """An n-best list for each language. They advance together, which is nearly free."""
        whisper, decoding = self.whisper, replace(self._begun)
        length = 12 + int(_LETTERS_A_SECOND * self.seconds)
        beams, parents = [Beam(length) for _ in languages], [0] * len(languages)
        tokens = [[language, *whisper.task] for language in languages]
        # In some scripts each byte of a letter is a token.
        for _ in range(min(3 * length, whisper.max_tokens)):
            scores = whisper.log_probabilities(whisper.decoder.step(decoding, parents, tokens))
            endings, top = scores[:, -1].tolist(), scores[:, :-1].topk(BRANCHING)
            options = [
                [(score, token, whisper.pieces[token]) for score, token in zip(*row, strict=True)]
                for row in zip(top.values.tolist(), top.indices.tolist(), strict=True)
            ]
            parents, first = [], 0
            for beam in beams:
                rows = slice(first, first := first + len(beam.live))
                parents += [rows.start + row for row in beam.advance(options[rows], endings[rows])]
            if not (tokens := [[prefix.tokens[-1]] for beam in beams for prefix in beam.live]):
                break
        return {language: beam.nbest() for language, beam in zip(languages, beams, strict=True)}

    @torch.inference_mode()
    def score(self, language: int, texts: Sequence[str]) -> list[float]:
        """What the search would have given each text, had it found it."""
        if not texts:
            return []
        whisper, network = self.whisper, self.whisper.decoder
        encode = partial(whisper.tokenizer.encode, add_special_tokens=False)
        # Users' words stay words, even one that is spelt like a token of Whisper's own.
        encoded = ([t for t in encode(f" {text}").ids if t < whisper.end] for text in texts)
        targets = [(*tokens[: whisper.max_tokens], whisper.end) for tokens in encoded]
        longest = max(map(len, targets))
        rows = [
            [language, *whisper.task, *target[:-1], *[whisper.end] * (longest - len(target))]
            for target in targets
        ]
        states = network.states(replace(self._begun), [0] * len(rows), rows)[:, len(whisper.task) :]
        # Texts that begin alike share those rows of the largest product of all.
        places = {t[:at]: (row, at) for row, t in enumerate(targets) for at in range(len(t))}
        numbers = {prefix: number for number, prefix in enumerate(places)}
        distinct = states[tuple(torch.tensor(list(places.values())).T)]
        scores = whisper.log_probabilities(network.logits(distinct)).clamp(min=_LEAST_SCORE)
        return [
            float(scores[[numbers[target[:at]] for at in range(len(target))], list(target)].sum())
            for target in targets
        ]


def _token_bytes(tokenizer: Tokenizer, count: int) -> list[bytes]:
    """A token may end inside a character, so the tokenizer cannot decode it on its own."""
    # In GPT-2's alphabet a visible byte is its own character, and the rest follow from 256.
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    table = dict(enumerate(sorted(set(range(256)) - set(visible)), 256))
    return [str(tokenizer.id_to_token(n)).translate(table).encode("latin-1") for n in range(count)]
