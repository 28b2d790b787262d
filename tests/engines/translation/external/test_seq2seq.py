"""Tiny models of each family, trained to translate only when they are addressed as theirs is."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from sluport.schemas.errors import UserError
from sluport.schemas.settings.engine import EngineSettings
from sluport.schemas.turn import Turn

pytestmark = pytest.mark.slow
SIZES = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "dropout": 0.0}
SIZES |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "max_position_embeddings": 64}
SIZES |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "scale_embedding": True}
SIZES |= {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0, "attention_dropout": 0.0}
WORDS = ["Gift", "x", "y", "z", "translate", "English", "to", "French:", "German:"]
# The same word, from and to different languages.
LESSONS = [("en", "fr", "x"), ("en", "de", "y"), ("de", "fr", "z")]


@pytest.fixture(scope="module")
def hf():
    pytest.importorskip("ctranslate2")
    return pytest.importorskip("transformers")


def pieces(folder):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(WORDS),
        model_prefix=folder / "pieces",
        model_type="word",
        vocab_size=len(WORDS) + 3,
        minloglevel=2,
    )
    return str(folder / "pieces.model")


def vocabulary(folder, tokens):
    (path := folder / "words.json").write_text(json.dumps({t: n for n, t in enumerate(tokens)}))
    return str(path)


def marian(hf, folder):
    tokens = ["</s>", "<unk>", ">>fra<<", ">>deu<<", *(f"▁{word}" for word in WORDS), "<pad>"]
    tokenizer = hf.MarianTokenizer(*[pieces(folder)] * 2, vocabulary(folder, tokens))
    ids = {"pad_token_id": len(tokens) - 1, "decoder_start_token_id": len(tokens) - 1}
    config = hf.MarianConfig(vocab_size=len(tokens), eos_token_id=0, **ids, **SIZES)
    codes = {"fr": "fra", "de": "deu"}
    rows = [tokenizer(f">>{codes[t]}<< Gift", text_target=word) for _, t, word in LESSONS[:2]]
    return tokenizer, config, rows


def forcing(hf, tokenizer, codes):
    rows = []
    for source, target, word in LESSONS:
        tokenizer.src_lang, tokenizer.tgt_lang = codes[source], codes[target]
        rows.append(tokenizer("Gift", text_target=word))
    size = max(tokenizer.get_vocab().values()) + 1 + getattr(tokenizer, "num_madeup_words", 0)
    return tokenizer, hf.M2M100Config(vocab_size=size, **SIZES), rows


def m2m(hf, folder):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *(f"▁{word}" for word in WORDS)]
    given = vocabulary(folder, tokens), pieces(folder)
    languages = list(hf.M2M100Tokenizer(*given).lang_token_to_id)
    tokenizer = hf.M2M100Tokenizer(*given, additional_special_tokens=languages)
    return forcing(hf, tokenizer, {code: code for code in ("en", "fr", "de")})


def nllb(hf, folder):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *"▁Giftxyz"]
    tokenizer = hf.NllbTokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=[])
    return forcing(hf, tokenizer, {"en": "eng_Latn", "fr": "fra_Latn", "de": "deu_Latn"})


def t5(hf, folder):
    tokens = ["<pad>", "</s>", "<unk>", *(f"▁{word}" for word in WORDS)]
    tokenizer = hf.T5Tokenizer(vocab=[(token, 0.0) for token in tokens], extra_ids=0)
    tasks = {"translation_en_to_fr": {}, "translation_en_to_de": {}}
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    sizes |= {"dropout_rate": 0.0, "decoder_start_token_id": 0, "vocab_size": len(tokens)}
    names = {"fr": "French", "de": "German"}
    asked = [(f"translate English to {names[t]}: Gift", word) for _, t, word in LESSONS[:2]]
    rows = [tokenizer(text, text_target=word) for text, word in asked]
    return tokenizer, hf.T5Config(task_specific_params=tasks, **sizes), rows


def taught(hf, family, folder):
    import torch

    torch.manual_seed(0)
    folder.mkdir()
    tokenizer, config, rows = family(hf, folder)
    model = hf.AutoModelForSeq2SeqLM.from_config(config)
    batch = hf.DataCollatorForSeq2Seq(tokenizer)(rows)
    if config.model_type == "m2m_100":
        # The output's first token, its language, is given and not predicted.
        batch["decoder_input_ids"] = batch["labels"].roll(1, 1)
        batch["labels"][:, 0] = -100
    optimiser = torch.optim.Adam(model.parameters(), 0.003)
    while (loss := model(**batch).loss) > 0.05:
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        # As in the published models, whose decoders start from this row.
        if family is marian:
            model.get_input_embeddings().weight.data[config.pad_token_id] = 0
        assert next(iter(optimiser.state.values()))["step"] < 1000
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return model, LESSONS[: len(rows)]


def translation(outside, source, target, **settings):
    translator = outside(kind="seq2seq", model="mt", languages=(source, target), **settings)
    return translator.translate([Turn("1", source, "gift")])[0].text


@pytest.mark.parametrize("family", [marian, m2m, nllb, t5])
def test_each_family_is_told_its_languages(hf, family, outside, tmp_path):
    _, lessons = taught(hf, family, tmp_path / "mt")
    assert [(s, t, translation(outside, s, t)) for s, t, _ in lessons] == lessons
    with pytest.raises(UserError, match=r"no language 'tlh'|lists only en to"):
        translation(outside, "en", "tlh")


def test_no_letter_is_lost_that_the_model_lacks(hf, tmp_path):
    from sluport.engines.translation.external.seq2seq import Seq2Seq

    def unwritable(hf, folder):
        tokenizer, config, _ = t5(hf, folder)
        asked = "translate English to French: Gift"
        return tokenizer, config, [tokenizer(asked, text_target="Ê")]

    taught(hf, unwritable, tmp_path / "mt")
    engine = Seq2Seq(EngineSettings(kind="seq2seq", model="mt"), str(tmp_path), ("en", "fr"))
    model, written = engine._model, []

    def translate_batch(*given, **options):
        written.extend(results := model.translate_batch(*given, **options))
        return results

    engine._model = SimpleNamespace(translate_batch=translate_batch)
    assert engine.send(["gift", "gift Łódź"]).translations[1] == ""
    assert ["<unk>" in result.hypotheses[0] for result in written] == [False]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_loading_runs_no_code(hf, outside, tmp_path):
    import torch

    folder, sprung = tmp_path / "mt", str(tmp_path / "sprung")
    model, _ = taught(hf, t5, folder)
    (folder / "model.safetensors").unlink()
    (folder / "own.py").write_text(f"import os; os.mkdir({sprung!r})")
    for name, auto in (("config", "AutoConfig"), ("tokenizer_config", "AutoTokenizer")):
        path, own = folder / f"{name}.json", ["own.Own"] * 2 if "Tok" in auto else "own.Own"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"auto_map": {auto: own}}))
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    assert translation(outside, "en", "fr") == "x"
    torch.save({**model.state_dict(), "trap": Trap(sprung)}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match="cannot be loaded"):
        translation(outside, "en", "de")
    assert not Path(sprung).exists()
