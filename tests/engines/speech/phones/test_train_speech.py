import json
import shutil
import subprocess

import numpy as np
import pytest

pytest.importorskip("kaldifst", reason="the speech extra is not installed")

import soundfile

from sluport.engines.speech.audio import decode_audio
from sluport.engines.speech.phones import examples
from sluport.engines.speech.phones.examples import Example, Script, thinned
from sluport.pipelines import api, train_speech
from sluport.schemas.acoustic import Frames
from sluport.schemas.errors import UserError

pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
RECORDED = [
    ("en", "agent-pass", "Please enter your password followed by the pound key."),
    ("en", "conf-onlyperson", "You are currently the only person in this conference."),
    ("en", "conf-locked", "This conference is locked!"),
    ("fr", "agent-user", "Accueil agent. Composez votre numéro d'agent suivi du dièse."),
    ("fr", "conf-onlyperson", "Vous êtes présentement le seul participant de cette conférence."),
    ("fr", "missing", "Au revoir."),
]
HERE = ["--direct_num_workers=1"]


def spoken(language, text):
    """By a guise of espeak-ng that training never uses."""
    command = ["espeak-ng", "-v", f"{language}+m8", "--stdout", text]
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
        yield


@pytest.fixture(scope="module")
def trained(executable, tmp_path_factory, telephone, tiny, sounds):
    folder = tmp_path_factory.mktemp("recogniser")
    rows = (
        f"{sounds}/{language}/{name}.wav\t{language}\t{text}" for language, name, text in RECORDED
    )
    (folder / "recordings.tsv").write_text("\n".join(["audio\tlanguage\ttext", *rows, ""]))
    command = [executable, "train-speech", "--json", "--synthesised=60", f"--encoder={tiny}", *HERE]
    command += [f"--recordings={folder}/recordings.tsv", f"--output={folder}/model"]
    done = subprocess.run([*command, *(f"--model={one}" for one in telephone)], capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_one_recogniser_learns_two_languages(trained, telephone, sounds):
    english, french = trained["languages"]
    assert 10 < english["shared_units"] == french["shared_units"] < french["units"]
    assert english["recorded_minutes"] > 0 < french["synthesised_minutes"]
    assert trained["tied_states"] == 3 * (trained["units"] + 2) + trained["questions"]
    assert [reject for reject in trained["rejects"] if "missing.wav" in reject]

    listener = api.load_listener(*telephone, acoustic_model=trained["path"])
    answer = listener.listen(spoken("en-us", "please enter the password"))
    assert (answer["text"], answer["language"]) == ("please enter the password", "en")
    answer = listener.listen(spoken("fr", "appuyez sur un pour quitter la conférence"))
    assert [concept["text"] for concept in answer["concepts"]] == ["un", "conférence"]
    heard = listener.transcribe((sounds / "en/agent-pass.wav").read_bytes())
    assert heard.text == "please enter your password followed by the pound key"
    both = [spoken("fr", "entrez le mot de passe"), spoken("en-us", "please enter the password")]
    heard = listener.transcribe(np.concatenate(list(map(decode_audio, both))))
    assert heard.text == "entrez le mot de passe please enter the password"
    # Asked for, a language is searched even where another is likelier.
    (piece,) = listener.hear(spoken("fr", "entrez le mot de passe"), also="en")
    assert [hypothesis.language for hypothesis in piece] == ["fr", "en"]


@pytest.mark.slow
def test_a_recogniser_that_does_not_fit_is_refused(
    trained, bilingual, telephone, executable, tmp_path
):
    with pytest.raises(UserError, match="knows en, fr, and not it"):
        api.load_listener(bilingual, acoustic_model=trained["path"])
    serve = [executable, "serve", bilingual, "--port=0", f"--acoustic-model={trained['path']}"]
    refused = subprocess.run(serve, capture_output=True, text=True, timeout=100)
    assert (refused.returncode, "and not it" in refused.stderr) == (2, True)
    shutil.copytree(trained["path"], copy := tmp_path / "copy", ignore=lambda *_: ["stages"])
    card = json.loads((copy / "recogniser.json").read_text())
    card["frames"]["digest"] = "another's"
    (copy / "recogniser.json").write_text(json.dumps(card))
    with pytest.raises(UserError, match="not the encoder that the recogniser was trained on"):
        api.load_listener(*telephone, acoustic_model=str(copy))
    (copy / "model.safetensors").write_bytes(b"")
    with pytest.raises(UserError, match="missing or damaged"):
        api.load_listener(*telephone, acoustic_model=str(copy))


@pytest.mark.slow
def test_too_little_speech_is_refused(telephone, tiny, tmp_path):
    with pytest.raises(UserError, match="under a minute of speech in en"):
        api.train_speech(telephone[:1], tmp_path, synthesised=2, encoder=tiny, beam_options=HERE)
    assert not (tmp_path / "recogniser.json").exists()


def test_mistakes_are_told_before_any_work(telephone, tiny, tmp_path):
    voice = {"espeak": {"voice": "de"}, "audio": {"sample_rate": 22050}}
    (tmp_path / "v.onnx.json").write_text(
        json.dumps(voice | {"num_speakers": 1, "phoneme_id_map": {}})
    )
    (tmp_path / "v.onnx").touch()
    for options, cause in [
        ({"synthesised": 0}, "no recording in en"),
        ({"voices": [str(tmp_path / "v.onnx")]}, "the voice speaks de"),
        ({"voices": ["nowhere.onnx"]}, "no such file"),
    ]:
        with pytest.raises(UserError, match=cause):
            api.train_speech(telephone, tmp_path / "out", encoder=tiny, **options)
    assert not (tmp_path / "out").exists()


def test_speech_is_synthesised_again_when_a_voices_settings_change(tmp_path):
    (voice := tmp_path / "v.onnx").touch()
    scripts = [Script("en", "ah", voice=str(voice))]
    frames = Frames(encoder="a/b", layer=1, digest="")
    (settings := tmp_path / "v.onnx.json").write_text('{"num_speakers": 1}')
    before = train_speech._workload(scripts, frames).fingerprint
    assert train_speech._workload(scripts, frames).fingerprint == before
    settings.write_text('{"num_speakers": 12}')
    assert train_speech._workload(scripts, frames).fingerprint != before


def test_a_recording_is_heard_clean_and_degraded_and_alike_each_time(tmp_path):
    tone = np.sin(np.arange(16000) / 5) / 2
    soundfile.write(path := tmp_path / "a.wav", np.pad(tone, 8000), 16000)
    script = Script("en", "ah", str(path))
    (clean, start, end), (degraded, *span) = examples.sounds(script)
    assert (len(clean), start, end) == (32000, 25, 75)
    assert 42 <= span[1] - span[0] <= 59
    assert degraded[:1000].any()
    assert np.array_equal(degraded, list(examples.sounds(script))[1][0])
    soundfile.write(path, np.tile(tone, 26), 16000)
    with pytest.raises(UserError, match="longer than 25 seconds"):
        list(examples.sounds(script))


def test_too_much_speech_is_thinned_evenly(monkeypatch):
    monkeypatch.setattr(examples, "_MAX_FRAMES", 1000)
    many = [Example(Script("en" if n < 300 else "fr", ""), np.zeros(10), 0, 0) for n in range(400)]
    assert [one.script.language for one in thinned(many, 4000)] == ["en"] * 75 + ["fr"] * 25
    assert len(list(thinned(many[:100], 1000))) == 100
