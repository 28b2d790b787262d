"""Audio as one channel at 16 kHz, in pieces that the acoustic model can take."""

import io

import numpy as np
from numpy.typing import NDArray

from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_AUDIO_BYTES, MAX_AUDIO_SECONDS
from sluport.schemas.storage import files

Samples = NDArray[np.float32]
RATE = 16_000
_RATES = range(4_000, 192_001)
_FRAME = RATE // 50
# From 250 to 2,500 Hz.
_SPEECH_BINS = slice(5, 51)
# In frames: the longest piece, the earliest cut, and the length of a pause.
_LONGEST, _SHORTEST, _PAUSE = 1400, 500, 15


def read_audio_file(path: str) -> bytes:
    filesystem, inner = files.locate(path)
    try:
        with filesystem.open(inner, "rb") as file:
            return bytes(file.read(MAX_AUDIO_BYTES + 1))
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise UserError(error.strerror or "there is no such file", "check the path", path) from None


def decode_audio(content: bytes) -> Samples:
    """The samples of a file's bytes. No format of libsndfile can name another file or a URL."""
    import soundfile
    import soxr

    if len(content) > MAX_AUDIO_BYTES:
        raise UserError(f"the file is over the limit of {MAX_AUDIO_BYTES:,} bytes", "split it")
    blocks, length = [np.zeros(0, np.float32)], 0
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as sound:
            rate = sound.samplerate
            check_rate(rate)
            # Block by block, since a header can understate the length or leave it out.
            while len(block := sound.read(2**20 // sound.channels, "float32", always_2d=True)):
                blocks.append(block.mean(axis=1))
                length += len(block)
                check_length(length, rate)
    except soundfile.SoundFileError:
        cause = "this is not audio that can be read"
        raise UserError(cause, "give WAV, FLAC, MP3 or Ogg (Vorbis or Opus)") from None
    samples = np.concatenate(blocks)
    if not np.isfinite(samples).all():
        raise UserError("the audio holds samples that are not numbers", "export it again")
    # Floating-point files may be on any scale.
    samples /= np.abs(samples).max(initial=1)
    return np.asarray(soxr.resample(samples, rate, RATE), np.float32)


def check_rate(rate: int) -> None:
    if rate not in _RATES:
        cure = f"resample it to between {_RATES[0]:,} and {_RATES[-1]:,} Hz"
        raise UserError(f"the audio is sampled at {rate:,} Hz", cure)


def check_length(length: int, rate: int) -> None:
    if length > MAX_AUDIO_SECONDS * rate:
        cause = f"the audio is over the limit of {MAX_AUDIO_SECONDS} seconds"
        raise UserError(cause, "split it into turns")


def split_at_pauses(samples: Samples) -> list[Samples]:
    """Pieces of at most 28 s, each cut where it is quietest. Together they are the whole."""
    quiet = -np.convolve(np.append(_power(samples), 0), np.hanning(_PAUSE), "same")
    cuts = [0]
    while len(samples) > (cuts[-1] + _LONGEST) * _FRAME:
        last = cuts[-1] + _LONGEST - 1
        cuts.append(last - int(np.argmax(quiet[last : cuts[-1] + _SHORTEST : -1])))
    return np.split(samples, [cut * _FRAME for cut in cuts[1:]])


def may_be_speech(samples: Samples) -> bool:
    """Speech rises and falls by the syllable. Silence, hiss and hum, on which Whisper makes up
    words, do not."""
    power = _power(samples)
    if len(power) < 8:
        return False
    levels = np.sort(np.convolve(power, np.ones(3) / 3, "valid"))
    return bool(levels[-3] > max(2 * levels[len(levels) // 10], 1e-9))


def is_voiced(samples: Samples) -> bool:
    """Whether a few frames repeat at the pitch of a voice, which no rustle or knock does."""
    frames = samples[: len(samples) // (2 * _FRAME) * 2 * _FRAME].reshape(-1, 2 * _FRAME)
    power = np.square(abs(np.fft.rfft(frames * np.hanning(2 * _FRAME), 4 * _FRAME)))
    power[:, : 4 * _SPEECH_BINS.start] = power[:, 4 * _SPEECH_BINS.stop :] = 0
    # Tilted upwards, or rumble would pass for one low note.
    likeness = np.fft.irfft(power * np.arange(power.shape[1]))
    repeats = likeness[:, RATE // 400 : RATE // 60].max(axis=1)
    return int(np.count_nonzero(repeats > 0.5 * likeness[:, 0])) >= 2


def _power(samples: Samples) -> NDArray[np.float64]:
    """Each frame's power in the band where speech is strong, and rumble and hiss are weak."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    spectra = np.fft.rfft(frames * np.hanning(_FRAME), norm="forward")
    return np.asarray(np.square(abs(spectra[:, _SPEECH_BINS])).sum(axis=1))
