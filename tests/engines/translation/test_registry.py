import json
from dataclasses import replace

import pytest
from pydantic import ValidationError

from sluport.engines.translation.registry import load_translator, load_word_table, train_translator
from sluport.engines.values.methods import Methods
from sluport.engines.values.resources import Resources
from sluport.engines.values.training import ValueExamples
from sluport.pipelines import api
from sluport.schemas.errors import UserError
from sluport.schemas.settings.decoder import DecoderSettings
from sluport.schemas.settings.translation import ENGINES, TranslationSettings
from sluport.schemas.storage.model_files import find_models

# A whole translator, in a file of its own.
LOOKUP = """
import json
from dataclasses import replace

class Lookup:
    source_language = "fr"

    def train(self, pairs, folder, settings, more):
        (folder / "table.json").write_text(json.dumps({s.text: t.text for s, t in pairs}))
        return {"pairs": len(pairs)}

    def load(self, folder, decoder):
        self.table = json.loads((folder / "table.json").read_text())
        return self

    def word_table(self, folder):
        return {"oui": {"sì": 1}}

    def translate(self, turns):
        return [replace(turn, language="it", text=self.table[turn.text]) for turn in turns]

    def close(self):
        pass
"""


def test_a_new_translator_needs_one_line_in_the_registry(hotel, tmp_path, monkeypatch):
    (tmp_path / "lookup_translator.py").write_text(LOOKUP, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(ENGINES, "lookup", "lookup_translator:Lookup")

    folder, (source, target) = tmp_path / "model" / "translator", hotel[0]
    summary = train_translator(hotel[:2], folder, TranslationSettings(engine="lookup"))
    assert summary == {"pairs": 2}
    assert load_word_table(str(folder)) == {"oui": {"sì": 1}}
    (found,) = load_translator(folder, DecoderSettings()).translate([replace(source, concepts=())])
    assert (found.language, found.text) == ("it", target.text)

    ValueExamples(Methods({})).train(folder.parent / "values", Resources(), "it")
    card = {"language": "it", "parts": {part: part for part in ("tagger", "translator", "values")}}
    (folder.parent / "model.json").write_text(json.dumps({"format": 1, "models": [card]}))
    assert api.translate(folder.parent, [source.text]) == [target.text]

    monkeypatch.delitem(ENGINES, "lookup")
    with pytest.raises(UserError, match="has no translator 'lookup'"):
        load_translator(folder, DecoderSettings())


def test_an_unknown_engine_is_refused_with_the_known_ones():
    with pytest.raises(ValidationError, match="no translator 'phrases'; use one of phrase_based"):
        TranslationSettings(engine="phrases")


def test_the_word_table_has_the_translators_words(hotel, tmp_path):
    train_translator(hotel, tmp_path, TranslationSettings())
    table = load_word_table(str(tmp_path))
    assert [max(table[w], key=table[w].get) for w in ("chambre", "lundi")] == ["camera", "lunedì"]


def test_a_stored_folder_that_names_no_engine_is_phrase_based(old_project, turn):
    folder = find_models(old_project / "out")[0].local("translator")
    (found,) = load_translator(folder, DecoderSettings()).translate([turn("pour deux nuits")])
    assert "notti" in found.text
    has_table = old_project.name != "66142a7"
    assert ("notti" in load_word_table(str(folder)).get("nuits", ())) == has_table
