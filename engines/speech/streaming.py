"""A turn whose audio is still arriving: when it is worth hearing, and when it is over."""

import numpy as np

from sluport.engines.speech.activity import FRAME, PEAK, SPEECH, Detector
from sluport.engines.speech.audio import RATE, Samples, check_length, check_rate
from sluport.schemas.defaults import DEFAULT_PAUSE_SECONDS

# After this much silence the turn may be over, and is heard at once in case it is.
_BREATH = 3 * FRAME
# It takes more to begin speech than to go on with it, or a clatter would prolong the turn.
_ONSET = 0.6
# While speech goes on it is heard after each second, or this share of its length if that is more.
_GROWTH = 0.25
# Quiet audio is raised for the detector, but not so far that a silent room would be loud.
_LEAST_PEAK = 0.02


class Stream:
    """Takes one channel of 16-bit little-endian PCM. Positions are in samples at 16 kHz."""

    def __init__(self, rate: int = RATE, pause: float = DEFAULT_PAUSE_SECONDS) -> None:
        import soxr

        check_rate(rate)
        self._rate, self._pause = rate, pause * RATE
        self._resampler, self._detector = soxr.ResampleStream(rate, RATE, 1), Detector()
        self._audio, self._odd_byte, self._received = bytearray(), b"", 0
        self._peak, self._is_closed = _LEAST_PEAK, False
        # How far the detector has got, and where the last speech ended: now, and when last taken.
        self._judged = self._spoken = self._taken = 0

    def feed(self, content: bytes) -> None:
        content = self._odd_byte + content
        count = len(content) // 2
        self._odd_byte, self._received = content[2 * count :], self._received + count
        check_length(self._received, self._rate)
        self._add(np.frombuffer(content, "<i2", count) / np.float32(2**15))

    def close(self) -> None:
        """No more will come. If the detector has found nothing new, the recogniser is to judge."""
        self._add(np.zeros(0, np.float32), is_last=True)
        self._is_closed, self._spoken = True, self._spoken or self._judged

    def resume(self) -> None:
        """What was taken for speech held no words, so the turn has yet to begin."""
        self._spoken = self._taken = 0

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def is_over(self) -> bool:
        return self._is_closed or self._silence >= self._pause

    @property
    def may_be_whole(self) -> bool:
        """Whether there is new speech, and it has stopped."""
        return self._spoken > self._taken and (self._is_closed or self._silence >= _BREATH)

    @property
    def has_grown(self) -> bool:
        return self._spoken - self._taken >= max(RATE, _GROWTH * self._spoken)

    def take(self) -> Samples:
        """All the audio so far. Speech that has not stopped will be new again when it does."""
        self._taken = self._spoken if self.may_be_whole else self._spoken - 1
        return np.frombuffer(self._audio, np.float32).copy()

    @property
    def _silence(self) -> int:
        return self._judged - self._spoken if self._spoken else 0

    def _add(self, received: Samples, is_last: bool = False) -> None:
        samples = self._resampler.resample_chunk(received, is_last)
        self._audio += samples.tobytes()
        self._peak = abs(samples).max(initial=self._peak)
        for probability in self._detector.probabilities(samples * (PEAK / self._peak)):
            self._judged += FRAME
            if probability > (SPEECH if self._spoken and self._silence <= _BREATH else _ONSET):
                # The first partial result is due a second after speech begins.
                self._taken = self._taken if self._spoken else self._judged - FRAME
                self._spoken = self._judged
