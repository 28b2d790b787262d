import io
import json
import shutil
import subprocess
import urllib.error
import urllib.request
from functools import partial

import numpy as np
import pytest

from sluport.engines.metrics.alignment import mismatches
from sluport.engines.speech.audio import RATE, decode_audio
from sluport.engines.speech.listener import Listener, load_acoustic_model
from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from tests.browser import QUIET
from tests.cli.server.conftest import serving  # noqa: F401

SAID = {
    "en/conf-onlyperson": "you are currently the only person in this conference",
    "en/agent-pass": "please enter your password followed by the pound key",
    "fr/agent-loginok": "vous êtes maintenant en ligne",
    "fr/agent-pass": "composez votre mot de passe suivi du dièse",
}


@pytest.fixture(scope="module")
def listener(telephone, acoustic_model):
    return Listener(api.load_rescorer(*telephone), acoustic_model)


def wav(samples):
    import soundfile

    soundfile.write(file := io.BytesIO(), samples, RATE, format="WAV")
    return file.getvalue()


def test_scores_agree_with_the_reference_implementation(whisper, tiny, sounds, monkeypatch):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    from sluport.engines.speech.whisper.clip import Clip

    samples = decode_audio((sounds / "fr/agent-pass.wav").read_bytes())
    extractor = transformers.WhisperFeatureExtractor()
    features = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    assert np.allclose(whisper.encoder.spectrogram(samples), features[0], atol=1e-3)

    clip, french = Clip(whisper, samples), whisper.language_token("fr")
    found = clip.search([(whisper.language_token("en"), None), (french, None)])[1].own
    best, prompt = found[0], [whisper.start, french, *whisper.task]
    assert whisper.decode(best.tokens) == whisper.tokenizer.decode(list(best.tokens)).strip()
    reference = transformers.WhisperForConditionalGeneration.from_pretrained(tiny)
    with torch.inference_mode():
        tokens = torch.tensor([[*prompt, *best.tokens]])
        outputs = reference(features, decoder_input_ids=tokens, output_hidden_states=True)
    scores = whisper.log_probabilities(outputs.logits[0, len(prompt) - 1 :].numpy().copy())
    wanted = float(scores[range(len(scores)), [*best.tokens, whisper.end]].sum())
    assert clip.score(french, [whisper.decode(p.tokens) for p in found])[0] == pytest.approx(
        best.score, abs=0.3
    )
    frames = whisper.encoder.frames(samples, 2)
    exact_frames = outputs.encoder_hidden_states[2][0, : len(samples) // 320].numpy()
    assert np.linalg.norm(frames - exact_frames) < 0.1 * np.linalg.norm(exact_frames)
    # Sampling the padding moves a score a little; without it, only rounding does.
    assert best.score == pytest.approx(wanted, abs=0.2 * len(best.tokens))
    monkeypatch.setattr(whisper.encoder, "encode", partial(whisper.encoder.encode, exact=True))
    exact = Clip(whisper, samples).score(french, [whisper.decode(best.tokens)])
    assert exact == pytest.approx([wanted], abs=0.6)


def resaved(tiny, folder, name, content):
    """The model, with one of its JSON files changed."""
    from sluport.engines.speech.whisper.checkpoint import find_whisper

    for path in find_whisper(tiny, None).iterdir():
        if path.name == name:
            (folder / name).write_text(json.dumps(content(json.loads(path.read_text()))))
        else:
            (folder / path.name).symlink_to(path.resolve())
    return load_acoustic_model(str(folder)).whisper


@pytest.mark.parametrize("generation", [{}, {"suppress_tokens": None}, {"suppress_tokens": []}])
def test_a_fine_tuned_model_may_lack_its_generation_settings(tiny, sounds, tmp_path, generation):
    from sluport.engines.speech.whisper.clip import Clip

    original = {}
    model = resaved(
        tiny, tmp_path, "generation_config.json", lambda old: original.update(old) or generation
    )
    french = model.language_token("fr")
    assert [model.start, french, *model.task, model.end] == [
        original["decoder_start_token_id"],
        original["lang_to_id"]["<|fr|>"],
        original["task_to_id"]["transcribe"],
        original["no_timestamps_token_id"],
        original["eos_token_id"],
    ]
    clip = Clip(model, decode_audio((sounds / "fr/agent-loginok.wav").read_bytes()))
    assert "maintenant" in model.decode(clip.search([(french, None)])[0].own[0].tokens)


def test_an_english_only_model_is_refused(tiny, tmp_path):
    with pytest.raises(UserError, match="knows only English"):
        resaved(tiny, tmp_path, "config.json", lambda config: config | {"vocab_size": 51864})


def test_a_configuration_that_lacks_a_size_is_refused(tiny, tmp_path):
    with pytest.raises(UserError, match="damaged"):
        resaved(tiny, tmp_path, "config.json", lambda old: old | {"encoder_attention_heads": None})


def test_listen_goes_on_after_a_bad_file(sluport, telephone, tiny, sounds, tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    names = ["en/agent-pass.wav", tmp_path / "notes.wav", "en/silence/2.wav", "gone.wav"]
    files = [sounds / name for name in [*names, "fr/agent-loginok.wav"]]
    models = [f"--model={model}" for model in telephone]
    done = sluport("listen", *models, "--acoustic-model", tiny, *files, status=2)
    english, bad, silence, missing, french = map(json.loads, done.stdout.splitlines())
    assert english == api.load(*telephone).tag(SAID["en/agent-pass"])
    assert [concept["text"] for concept in english["concepts"]] == ["password"]
    assert (french["text"], french["language"]) == (SAID["fr/agent-loginok"], "fr")
    assert (silence["text"], silence["concepts"], "error" in silence) == ("", [], False)
    assert "notes.wav: this is not audio" in bad["error"]
    assert "gone.wav: No such file" in missing["error"]
    assert bad["error"] in done.stderr


def test_noise_gives_no_words(listener, sounds):
    time, noise = np.arange(3 * RATE) / RATE, np.random.default_rng(1).normal(0, 0.1, 3 * RATE)
    made = [
        noise * (abs(time - 1.5) < 0.5),
        noise * time / 3,
        noise * (1 + np.sin(20 * time)),
        noise[:0],
    ]
    recorded = [sounds / f"en/{name}.wav" for name in ("beeperr", "confbridge-join")]
    for audio in [*map(wav, made), *(path.read_bytes() for path in recorded)]:
        answer = listener.listen(audio)
        assert (answer["text"], answer["concepts"]) == ("", [])


def test_unclear_speech_is_not_taken_for_noise(listener, bilingual):
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not on PATH")
    for turn in read_turns(bilingual / "fr.test.jsonl")[:4]:
        speak = ["espeak-ng", "-v", "fr", "--stdout", "--stdin"]
        audio = subprocess.run(speak, input=turn.text.encode(), capture_output=True, check=True)
        assert listener.listen(audio.stdout, "fr")["text"]


def test_speech_past_thirty_seconds_is_heard(listener, sounds):
    first, last = (decode_audio((sounds / f"{name}.wav").read_bytes()) for name in list(SAID)[:2])
    answer = listener.listen(wav(np.concatenate([first, np.zeros(60 * RATE), last])))
    assert len(mismatches(" ".join(list(SAID.values())[:2]).split(), answer["text"].split())) <= 1


def test_a_given_language_is_kept_to(listener, sounds):
    assert listener.listen((sounds / "en/agent-pass.wav").read_bytes(), "fr-FR")["language"] == "fr"


def test_the_job_scores_a_table_and_hears_each_clip_once(
    telephone, tiny, sounds, tmp_path, monkeypatch
):
    shutil.copy(sounds / "en/conf-onlyperson.wav", tmp_path / "near.wav")
    audio = ["near.wav", *(sounds / f"{name}.wav" for name in list(SAID)[1:])]
    rows = [
        f"{path}\t{name[:2]}\t{text}"
        for path, (name, text) in zip(audio, SAID.items(), strict=True)
    ]
    table = tmp_path / "table.tsv"
    table.write_text("\n".join(["Audio\tlanguage\ttext", *rows, "gone.wav\ten\tgone"]))
    scores = api.score_speech(table, telephone, tmp_path / "out", tiny)
    overall = {row["condition"]: row for row in scores["rows"] if row["language"] == "all"}
    joint = overall["joint with the penalty"]
    assert (joint["turns"], joint["language_accuracy"]) == (4, 100)
    assert joint["wer"] <= overall["language given"]["wer"] < overall["recogniser alone"]["wer"]
    assert ["gone.wav" in reason for reason in scores["rejects"]] == [True]
    monkeypatch.delattr(Listener, "hear")
    # Or the finished stage would be used, and not the stored lists.
    (tmp_path / "near.wav").touch()
    assert api.score_speech(table, telephone, tmp_path / "out", tiny) == scores


def test_a_model_from_a_folder_and_what_is_not_one(whisper, tiny, tmp_path):
    from sluport.engines.speech.whisper.checkpoint import find_whisper

    with pytest.raises(UserError, match=r"lacks .*model\.safetensors"):
        load_acoustic_model(str(tmp_path))
    folder = shutil.copytree(find_whisper(tiny, None), tmp_path / "whisper")
    assert load_acoustic_model(str(folder)).whisper.pieces == whisper.pieces
    with pytest.raises(UserError, match="does not know 'zu'"):
        whisper.language_token("zu")
    for name in ("tokenizer.json", "model.safetensors"):
        (folder / name).write_text("{")
        with pytest.raises(UserError, match="damaged"):
            load_acoustic_model(str(folder))
    with pytest.raises(UserError, match="no such folder"):
        load_acoustic_model(str(tmp_path / "gone"))


def post(url, body, type="audio/wav"):
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": type}))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


def test_the_service_and_its_microphone(serving, telephone, tiny, sounds):  # noqa: F811
    audio = sounds / "en/agent-pass.wav"
    with serving(*telephone, "--acoustic-model", tiny) as url:
        state = '{"slots":{"key":"1"}}'
        status, answer = post(f"{url}/listen?state={state}", audio.read_bytes())
        assert (status, answer["text"]) == (200, SAID["en/agent-pass"])
        assert answer["state"]["slots"] == {"key": "1", "item": "password"}
        nbest = json.dumps({"nbest": ["entrez le mode passe", "Entrez le mot de passe."]}).encode()
        answer = post(f"{url}/parse/nbest", nbest, "application/json")[1]
        assert (answer["text"], answer["language"]) == ("entrez le mot de passe", "fr")
        for query, cause in [("", "not audio"), ("?state={", "JSON"), ("?language=de", "no model")]:
            status, answer = post(f"{url}/listen{query}", bytes(2**21))
            assert (status, cause in answer["detail"]) == (422, True)

        if not (chromium := shutil.which("chromium")):
            pytest.skip("chromium is not on PATH")
        fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        flags = [*QUIET, *fake, f"--use-file-for-fake-audio-capture={audio}%noloop"]
        with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
            page.goto(url)
            page.get_by_role("button", name="Speak").click()
            page.locator(".pending .said", has_text="please").wait_for(timeout=120_000)
            # Nobody presses Stop: the silence ends the turn.
            assert "password" in page.locator(".answered .said").inner_text(timeout=120_000)
            page.get_by_role("button", name="Speak").wait_for()
