"""One piece of audio, encoded once: its language, its transcripts, and the score of any text."""

from collections.abc import Mapping, Sequence

from scipy.special import log_softmax, softmax

from sluport.engines.speech.audio import RATE, Samples
from sluport.engines.speech.interruption import stop_if_unwanted
from sluport.engines.speech.whisper.decoder import ROOT, Tree
from sluport.engines.speech.whisper.graph import Array
from sluport.engines.speech.whisper.guide import Guide
from sluport.engines.speech.whisper.model import Whisper
from sluport.engines.speech.whisper.search import Found, Next, Search, Tokens

# Faster than anyone speaks: a text that outruns it is made up.
_LETTERS_A_SECOND = 28
# For a token that the search may not use.
_LEAST_SCORE = -30.0


class Clip:
    """At most 30 s of audio. Languages are known by their tokens."""

    def __init__(self, whisper: Whisper, samples: Samples) -> None:
        self.whisper, self.seconds = whisper, len(samples) / RATE
        self._heard = whisper.decoder.hear(*whisper.encoder.encode(samples, whisper.encoder.layers))
        self._begun = Tree(whisper.decoder, self._heard)
        (self._first,) = self._begun.grow([whisper.start], [ROOT])
        self.no_speech = float(softmax(self._first)[whisper.no_speech])

    def language_scores(self, languages: list[int]) -> list[float]:
        return list(log_softmax(self._first[languages]).tolist())

    def search(self, languages: Sequence[tuple[int, Guide | None]]) -> list[Found]:
        """All the beams advance together, and a prefix that several hold is computed once."""
        whisper, length = self.whisper, 12 + int(_LETTERS_A_SECOND * self.seconds)
        searches = [
            Search((language, *whisper.task), whisper.pieces, length, guide)
            for language, guide in languages
        ]
        tree, rows = self._begun.copy(), dict[Tokens, int]({(): 0})
        # In some scripts each byte of a letter is a token.
        for _ in range(min(3 * length, whisper.max_tokens)):
            if not (live := sorted({tokens for search in searches for tokens in search.live()})):
                break
            rows, scores = self._grow(tree, rows, live)
            following = {tokens: Next(scores[rows[tokens]]) for tokens in live}
            for search in searches:
                search.advance(following)
        return [search.found() for search in searches]

    def score(self, language: int, texts: Sequence[str]) -> list[float]:
        """What the search would have given each text, had it found it."""
        if not texts:
            return []
        prompt = (language, *self.whisper.task)
        targets = [prompt + self.whisper.encode(text) for text in texts]
        rows, scores = self._grow(self._begun.copy(), {(): 0}, targets)
        return [
            sum(
                max(float(scores[rows[target[:at]], token]), _LEAST_SCORE)
                for at, token in enumerate((*target[len(prompt) :], self.whisper.end), len(prompt))
            )
            for target in targets
        ]

    def _grow(
        self, tree: Tree, latest: Mapping[Tokens, int], wanted: Sequence[Tokens]
    ) -> tuple[dict[Tokens, int], Array]:
        """Leads the tree's latest prefixes on to those wanted: the row of each that is new, and the
        scores of what follows them."""
        stop_if_unwanted()
        rows, parents = dict[Tokens, int](), []
        for tokens in wanted:
            known = next(at for at in range(len(tokens), -1, -1) if tokens[:at] in latest)
            for prefix in (tokens[:at] for at in range(known + 1, len(tokens) + 1)):
                if prefix not in rows:
                    before = prefix[:-1]
                    parents.append(
                        latest[before] if before in latest else len(latest) + rows[before]
                    )
                    rows[prefix] = len(rows)
        logits = tree.grow([prefix[-1] for prefix in rows], parents)
        return rows, self.whisper.log_probabilities(logits)
