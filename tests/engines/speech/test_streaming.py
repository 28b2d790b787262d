import time
from contextlib import ExitStack
from threading import Event

import numpy as np
import pytest

pytest.importorskip("soxr", reason="the speech extra is not installed")

from starlette.testclient import TestClient, WebSocketDenialResponse

from sluport.cli.server import streaming
from sluport.cli.server.app import create_app
from sluport.cli.server.service import Service
from sluport.cli.server.speech import Ears
from sluport.engines.speech import listener
from sluport.engines.speech.activity import trim
from sluport.engines.speech.audio import RATE, decode_audio
from sluport.engines.speech.interruption import UnwantedError, stop_if_unwanted, until
from sluport.engines.speech.streaming import Stream
from sluport.pipelines import api
from sluport.schemas.speech import Hypothesis

SAID = "please enter your password followed by the pound key"
URL = "ws://localhost/listen/stream"


@pytest.fixture(scope="module")
def speech(tiny, sounds):
    return decode_audio((sounds / "en/agent-pass.wav").read_bytes())


def pcm(*parts):
    """Numbers stand for so many seconds of silence."""
    joined = [np.zeros(int(part * RATE)) if np.isscalar(part) else part for part in parts]
    return (np.concatenate(joined) * 32767).astype("<i2").tobytes()


@pytest.fixture
def connect(telephone, monkeypatch):
    def start(acoustic_model, hosts=()):
        monkeypatch.setattr(listener, "load_acoustic_model", lambda _: acoustic_model)
        app = create_app(Service([str(telephone[0])]), hosts, ears=Ears("any"))
        return stack.enter_context(TestClient(app)).websocket_connect

    with ExitStack() as stack:
        yield start


def last(socket):
    while (message := socket.receive_json()).get("final") is False:
        pass
    return message


class Scripted:
    """An acoustic model that answers as `script` does."""

    def __init__(self, script=lambda samples: SAID):
        self.script = script

    def recogniser(self, rescorer):
        return self

    def hear(self, samples, only, also):
        return [Hypothesis(text, "en")] if (text := self.script(samples)) else []


@pytest.mark.parametrize("gain", [1, 0.01])
def test_noise_is_trimmed_and_speech_is_not(speech, gain):
    padded = np.pad(speech, 3 * RATE)
    noisy = gain * (padded + np.random.default_rng(0).normal(0, 0.01, len(padded)))
    kept = trim(noisy := noisy.astype(np.float32))
    start = (kept.ctypes.data - noisy.ctypes.data) // 4
    loud = np.flatnonzero(abs(padded) > 0.03)
    assert loud[0] - RATE / 2 < start <= loud[0]
    assert loud[-1] <= start + len(kept) < loud[-1] + RATE / 2


def test_a_short_pause_does_not_end_a_turn_however_the_bytes_are_cut(speech):
    content, stream, fed = pcm(2, speech, 0.3, speech, 3), Stream(), 0
    sizes = np.random.default_rng(0)
    while not stream.is_over:
        stream.feed(content[fed : (fed := fed + int(sizes.integers(1500)))])
    assert fed / 2 / RATE == pytest.approx(2.3 + 2 * len(speech) / RATE + 1, abs=0.3)
    assert pcm(stream.take() * 32768 / 32767 + 1e-6 * np.sign(stream.take())) in content


def test_answers_come_during_speech_and_silence_ends_the_turn(connect, acoustic_model, speech):
    state = '{"slots":{"key":"1"}}'
    with connect(acoustic_model)(f"{URL}?state={state}") as socket:
        socket.send_bytes(pcm(0.5, speech[: 3 * RATE // 2]))
        partial = socket.receive_json()
        assert (partial["text"], partial["final"]) == ("please enter your password", False)
        socket.send_bytes(pcm(speech[3 * RATE // 2 :], 1.5))
        answer = last(socket)
        assert (answer["text"], answer["final"]) == (SAID, True)
        assert answer["state"]["slots"] == {"key": "1", "item": "password"}
        assert socket.receive()["code"] == 1000


def test_the_caller_may_end_the_turn_and_name_the_rate(connect, acoustic_model, sounds):
    open_socket = connect(acoustic_model)
    for content, text in [((sounds / "en/agent-pass.wav").read_bytes()[44:], SAID), (b"", "")]:
        with open_socket(f"{URL}?rate=8000&pause=60") as socket:
            socket.send_bytes(content)
            socket.send_text("end")
            assert last(socket)["text"] == text


def test_a_partial_result_gives_way_to_the_whole_turn(connect, speech):
    begun = []

    def script(samples):
        begun.append(time.monotonic())
        while len(samples) < 2.5 * RATE and time.monotonic() < begun[0] + 30:
            stop_if_unwanted()
            time.sleep(0.01)
        return SAID

    with connect(Scripted(script))(URL) as socket:
        socket.send_bytes(pcm(speech[: 5 * RATE // 4]))
        while not begun:
            time.sleep(0.01)
        socket.send_bytes(pcm(speech[5 * RATE // 4 :], 1.5))
        assert last(socket)["text"] == SAID
    assert begun[1] - begun[0] < 20


def test_any_recogniser_gives_up_between_the_pieces_of_a_long_recording(telephone, speech):
    unwanted = Event()
    ears = listener.Listener(api.load_rescorer(telephone[0]), Scripted(lambda _: unwanted.set()))
    with until(unwanted), pytest.raises(UnwantedError):
        ears.hear(np.concatenate([speech, np.zeros(28 * RATE, np.float32), speech]))


def test_a_sound_without_words_does_not_end_the_turn(connect, speech):
    with connect(Scripted(lambda samples: len(samples) > 2 * len(speech) and SAID))(URL) as socket:
        for _ in range(2):
            socket.send_bytes(pcm(speech, 1.5))
        assert last(socket)["text"] == SAID


def test_what_is_wrong_is_told(connect, monkeypatch):
    open_socket = connect(Scripted())
    for query, message, cause in [
        ("rate=1", b"", "sampled at 1 Hz"),
        ("rate=fast", b"", "rate"),
        ("pause=nan", b"", "pause"),
        ("state={", b"", "JSON"),
        ("language=de", b"", "no model"),
        ("", "hello", "not audio"),
        ("rate=4000", bytes(2 * 4000 * 181), "limit of 180 seconds"),
    ]:
        with open_socket(f"{URL}?{query}") as socket:
            (socket.send_text if isinstance(message, str) else socket.send_bytes)(message)
            refusal = last(socket)
            assert (refusal["status"], cause in refusal["detail"]) == (422, True)
    with ExitStack() as stack:
        sockets = [stack.enter_context(open_socket(URL)) for _ in range(9)]
        assert last(sockets[-1])["status"] == 503
    monkeypatch.setattr(streaming, "BODY_SECONDS", 0.01)
    with open_socket(URL) as socket:
        assert last(socket)["status"] == 408


def test_a_slow_recogniser_is_waited_for_and_a_slow_caller_is_not(connect, speech, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_AUDIO_SECONDS", 0.05 - streaming.BODY_SECONDS)
    # The audio is there already, so that the machine's speed does not matter.
    unfinished, ended = Stream(), Stream()
    for stream in (unfinished, ended):
        stream.feed(pcm(speech, 1.5))
    ended.close()
    streams = iter([ended, unfinished])
    monkeypatch.setattr("sluport.cli.server.speech.Stream", lambda *_: next(streams))
    open_socket, began = connect(Scripted(lambda _: time.sleep(0.1))), time.monotonic()
    with open_socket(URL) as socket:
        assert last(socket)["final"]
    # After a sound without words, the time runs on.
    with open_socket(URL) as socket:
        assert last(socket)["status"] == 408
    assert time.monotonic() - began < streaming.BODY_SECONDS


def test_other_requests_are_answered_while_a_stream_s_audio_is_judged(connect, monkeypatch):
    busy, answered, in_time = Event(), Event(), []
    monkeypatch.setattr(Stream, "feed", lambda *_: busy.set() or in_time.append(answered.wait(10)))
    open_socket = connect(Scripted())
    with open_socket(URL) as socket:
        socket.send_bytes(pcm(1))
        assert busy.wait(10)
        with open_socket(f"{URL}?rate=1") as other:
            assert last(other)["status"] == 422
        answered.set()
        socket.send_text("end")
        assert last(socket)["final"]
    assert in_time == [True]


def test_only_the_service_s_own_page_and_named_hosts_may_connect(connect, tiny):
    open_socket = connect(Scripted(), ["nlu.test"])
    for origin in ("http://localhost", "https://nlu.test"):
        with open_socket(URL, headers={"origin": origin}) as socket:
            socket.send_text("end")
            assert last(socket)["final"]
    origins = ("http://other.test", "http://localhost:81", "http://127.0.0.2", "null")
    for headers in [{"host": "other.test"}, *({"origin": origin} for origin in origins)]:
        with pytest.raises(WebSocketDenialResponse) as denied, open_socket(URL, headers=headers):
            pass
        assert denied.value.status_code == 403
