"""Clean speech as it might reach a microphone: another throat, a room, and noise."""

import numpy as np
from numpy.random import Generator
from scipy.signal import fftconvolve

from sluport.engines.speech.audio import RATE, Samples

_PAUSE_SECONDS = 0.1, 0.7
_DECIBELS = 3, 35


def between_pauses(samples: Samples, chance: Generator) -> Samples:
    """Faster or slower, and so higher or lower, with silence before and after."""
    import soxr

    changed = soxr.resample(samples, RATE * chance.uniform(0.88, 1.14), RATE)
    return np.pad(changed, (chance.uniform(*_PAUSE_SECONDS, 2) * RATE).astype(int))


def degraded(samples: Samples, chance: Generator) -> Samples:
    """As long as before, and at any loudness."""
    sound = _coloured(samples, chance, 5)
    if chance.random() < 0.6:
        echoes = _decaying(chance.normal(size=RATE // 3), chance.uniform(0.02, 0.08))
        echoes *= chance.uniform(0.2, 1) / np.linalg.norm(echoes)
        sound = sound + fftconvolve(sound, echoes)[: len(sound)]
    noise = _coloured(chance.normal(size=len(sound)), chance, 10)
    for _ in range(chance.poisson(chance.uniform(0, 4) * len(sound) / RATE)):
        start, knock = chance.integers(len(sound)), _knock(chance)
        noise[start : start + len(knock)] += knock[: len(sound) - start]
    sound = sound + noise * _level(sound) / _level(noise) / 10 ** (chance.uniform(*_DECIBELS) / 20)
    return np.asarray(sound * 10 ** chance.uniform(-1.3, 0) / abs(sound).max(), np.float32)


def _coloured(sound: np.ndarray, chance: Generator, decibels: float) -> np.ndarray:
    """Through a random, smooth filter, and then of unit power."""
    spectrum = np.fft.rfft(sound)
    places = np.sqrt(np.linspace(0, 1, len(spectrum)))
    gains = np.interp(places, np.linspace(0, 1, 7), chance.normal(0, decibels, 7))
    filtered = np.fft.irfft(spectrum * 10 ** (gains / 20), len(sound))
    return np.asarray(filtered / (filtered.std() + 1e-9))


def _knock(chance: Generator) -> np.ndarray:
    """A clink, which rings at a few pitches, or a thud."""
    times = np.arange(RATE // 2) / RATE
    ringing = np.sin(2 * np.pi * np.outer(times, chance.uniform(300, 7000, 4))).sum(axis=1)
    sound = (
        ringing if chance.random() < 0.5 else _coloured(chance.normal(size=len(times)), chance, 10)
    )
    return _decaying(sound * 10 ** chance.uniform(0, 1.3), chance.uniform(0.005, 0.1))


def _decaying(sound: np.ndarray, seconds: float) -> np.ndarray:
    return np.asarray(sound * np.exp(-np.arange(len(sound)) / (seconds * RATE)))


def _level(sound: np.ndarray) -> float:
    """Of its loudest eighth of a second."""
    energy, width = np.cumsum(np.square(sound)), min(RATE // 8, len(sound) - 1)
    return float(np.sqrt((energy[width:] - energy[:-width]).max())) + 1e-9
