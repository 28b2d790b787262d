"""Prints t5-small's French for MASSIVE's English training turns. Needs the `seq2seq` extra."""

import json
import tempfile

import ctranslate2
import transformers
from corpora import massive

from sluport.schemas.formats.corpus import read_turns

MODEL, PROMPT = "google-t5/t5-small", "translate English to French: "

if __name__ == "__main__":
    turns = read_turns(massive("en-US", "train"))
    tokeniser = transformers.AutoTokenizer.from_pretrained(MODEL)
    pieces = [tokeniser.convert_ids_to_tokens(tokeniser.encode(PROMPT + t.text)) for t in turns]
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(MODEL)
        translator = ctranslate2.Translator(
            converter.convert(folder, quantization="int8", force=True)
        )
        found = translator.translate_batch(
            pieces, max_batch_size=64, beam_size=2, max_decoding_length=80
        )
    for turn, result in zip(turns, found, strict=True):
        numbers = tokeniser.convert_tokens_to_ids(result.hypotheses[0])
        text = tokeniser.decode(numbers, skip_special_tokens=True)
        print(json.dumps({"id": turn.id, "text": text}, ensure_ascii=False))
