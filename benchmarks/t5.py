"""Prints t5-small's French for MASSIVE's English training turns. Needs the `seq2seq` extra."""

import json

from corpora import massive

from sluport.engines.translation.external.seq2seq import Seq2Seq
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.settings.engine import EngineSettings

if __name__ == "__main__":
    turns = read_turns(massive("en-US", "train"))
    engine = Seq2Seq(EngineSettings(kind="seq2seq", model="google-t5/t5-small"), ".", ("en", "fr"))
    texts = engine.send([turn.text for turn in turns]).translations
    for turn, text in zip(turns, texts, strict=True):
        print(json.dumps({"id": turn.id, "text": text}, ensure_ascii=False))
