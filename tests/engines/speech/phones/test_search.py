"""The search, on scores that are made to say exactly what a test wants said."""

import random
import shutil
from itertools import islice, pairwise

import numpy as np
import pytest

pytest.importorskip("kaldifst", reason="the speech extra is not installed")

from sluport.engines.corpus.sampling import filled
from sluport.engines.speech.language_model import LanguageModel
from sluport.engines.speech.phones import grammar
from sluport.engines.speech.phones.alignment import align, transcript_graph
from sluport.engines.speech.phones.examples import Script
from sluport.engines.speech.phones.graph import Word, search_graph
from sluport.engines.speech.phones.graph_cache import cached_graph
from sluport.engines.speech.phones.hmm import SILENCE, Topology, numbering
from sluport.engines.speech.phones.scripts import scripts_of
from sluport.engines.speech.phones.search import Search, main_language, written
from sluport.engines.speech.phones.training import lexicons, merge_phones
from sluport.engines.speech.phones.trees import untied
from sluport.engines.speech.pronunciation import pronounce
from sluport.engines.speech.training import LanguageModelCounts
from sluport.engines.speech.words import spoken_words
from sluport.schemas.acoustic import SpeechSettings
from sluport.schemas.errors import UserError
from sluport.schemas.formats.inline import parse_inline
from sluport.schemas.turn import Turn

pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
CORPORA = {
    "en": [
        "i want <tag c=n>two</tag> rooms in <tag c=city>new york</tag>",
        "i want <tag c=n>five</tag> rooms in <tag c=city>leeds</tag> too",
        "go to <tag c=city>paris</tag> please",
    ],
    "fr": [
        "je veux <tag c=n>deux</tag> chambres à <tag c=city>lyon</tag>",
        "à quelle heure est l'avion pour <tag c=city>nantes</tag>",
    ],
}


def grammar_of(language, lines, folder):
    turns = [Turn("", language, *parse_inline(line)) for line in lines]
    filled(LanguageModelCounts(len(turns)), turns).write(folder)
    return grammar.Grammar(LanguageModel(folder), language)


class World:
    def __init__(self, folders):
        self.grammars, scripts = {}, []
        for language, lines in CORPORA.items():
            self.grammars[language] = grammar_of(language, lines, folders.mktemp("lm"))
            scripts += [Script(language, parse_inline(line)[0]) for line in lines] * 10
        self.phones = merge_phones(scripts, lexicons(scripts))
        self.tying = untied(self.phones)
        self.graph = search_graph(self.grammars, self.phones, self.tying, 5)
        self.search = Search(self.graph, self.phones, self.tying)

    def said(self, language, text):
        numbers = numbering(self.phones)
        return [n for way in pronounce(text.split(), language) for n in numbers(language, way)]

    def scores(self, phones, frames=2):
        states = np.repeat(self.tying[[SILENCE, *phones, SILENCE], 0].ravel(), frames)
        return np.where(states[:, None] == range(self.tying.max() + 1), 0, -8).astype(np.float32)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grammar, "_EVERYDAY_WORDS", 300)
        yield World(tmp_path_factory)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        # Only the grammar tells these homophones apart.
        ("en", "i want two rooms in leeds too"),
        ("en", "go to leeds please"),
        # A phrase of a class in a turn that never had it; words that only the language has.
        ("en", "go to new york please"),
        ("en", "i want five people in paris"),
        ("fr", "à quelle heure est l' avion pour lyon"),
    ],
)
def test_what_is_said_is_found_with_its_language(world, language, text):
    words = world.search.words(world.scores(world.said(language, text)))
    assert written(words) == text.replace("' ", "'")
    assert {word.language for word in words} == {language}


def test_a_speaker_may_change_language_inside_a_turn_at_a_cost(world):
    scores = world.scores(world.said("fr", "je veux deux chambres") + world.said("en", "please"))
    words = world.search.words(scores)
    assert written(words) == "je veux deux chambres please"
    assert (main_language(words), words[-1].language) == ("fr", "en")
    assert {word.language for word in world.search.words(scores, "fr")} == {"fr"}
    dear = search_graph(world.grammars, world.phones, world.tying, 500)
    assert {w.language for w in Search(dear, world.phones, world.tying).words(scores)} == {"fr"}


def test_what_is_no_word_is_left_out_and_not_forced_into_one(world):
    sounds = sorted(set(world.said("en", "rooms five go please") + world.said("fr", "chambres")))
    babble = random.Random(0).choices(sounds, k=12)
    turn = world.said("en", "i want five rooms in new york")
    assert (
        written(world.search.words(world.scores(turn + babble))) == "i want five rooms in new york"
    )
    assert world.search.words(world.scores(babble * 3 + world.said("en", "please"))) == []
    assert world.search.words(world.scores([SILENCE] * 5)) == []


def test_a_turn_that_is_cut_off_keeps_the_words_before_the_cut(world):
    scores = world.scores(world.said("fr", "je veux deux chambres"), frames=4)
    assert written(world.search.words(scores[:-30])).startswith("je veux deux")


@pytest.mark.parametrize("seed", range(5))
def test_alignment_finds_each_frame_s_phone_and_the_one_before(world, seed):
    chance = random.Random(seed)
    words = [tuple(chance.choices(range(2, 12), k=chance.randint(1, 4))) for _ in range(4)]
    phones = [*words[0], *words[1], SILENCE, *words[2], *words[3]]
    topology, scores = Topology(world.tying), world.scores(phones)
    graph = topology.expand(transcript_graph([[(13, 14), word] for word in words]))
    path = align(topology, graph, scores)
    assert path.phones.tolist() == np.repeat([SILENCE, *phones, SILENCE], 6).tolist()
    assert path.lefts.tolist() == np.repeat([SILENCE, SILENCE, *phones], 6).tolist()
    assert align(topology, graph, scores[:5]) is None


def test_sentences_to_speak_are_like_the_corpus_s_and_the_same_each_time(world):
    first, second = (list(islice(world.grammars["en"].sentences("a"), 40)) for _ in range(2))
    assert first == second
    assert ["go", "to", "new", "york", "please"] in first
    assert {words[0] for words in first} == {"i", "go"}
    assert all(b == "in" for words in first for a, b in pairwise(words) if a == "rooms")


def spoken_turns(language, lines, folder):
    grammars = {language: grammar_of(language, lines, folder)}
    scripts = scripts_of(grammars, [], SpeechSettings("", 20, (), True))
    return {script.text for script in scripts[language]}


def test_a_turn_without_words_is_not_spoken(tmp_path):
    assert spoken_turns("en", ["yes please", "👍", "?"], tmp_path) == {"yes please"}


@pytest.mark.parametrize(
    ("language", "turn"), [("ja", "東京のホテルを予約"), ("th", "จองห้องพัก"), ("en", "👍")]
)
def test_a_language_whose_turns_cannot_be_pronounced_is_refused(tmp_path, language, turn):
    with pytest.raises(UserError, match=f"cannot pronounce most turns in '{language}'"):
        spoken_turns(language, [turn], tmp_path)


@pytest.mark.parametrize(("limit", "most"), [("WORDS", 20), ("NGRAMS", 70)])
def test_too_large_a_graph_is_refused_before_any_word_is_pronounced(
    world, monkeypatch, limit, most
):
    monkeypatch.setattr(grammar, f"MAX_GRAPH_{limit}", most)
    settings = SpeechSettings("", 1, (), True)
    assert scripts_of(world.grammars, [], settings).keys() == {"en", "fr"}
    monkeypatch.delattr("sluport.engines.speech.pronunciation._read")
    with pytest.raises(UserError, match=f"for en, fr .* limit of {most}.*fewer languages"):
        search_graph(world.grammars, world.phones, world.tying, 5)
    monkeypatch.setattr(grammar, f"MAX_GRAPH_{limit}", 5)
    with pytest.raises(UserError, match=r"for en would .* limit of 5.*lists"):
        scripts_of(world.grammars, [], settings)


def test_everyday_words_may_have_vowels_that_are_marks(tmp_path):
    assert {"नहीं", "पानी"} <= grammar_of("hi", ["मुझे कमरा चाहिए"], tmp_path).everyday.keys()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en-GB", "don't book the boss's table in the kids' area at five o'clock"),
        ("en", "i ain't goin' to rock'n'roll"),
        ("it", "e' un po' alto per un'ora"),
        ("fr", "aujourd'hui j'ai l'heure"),
        ("tr", "izmir'de bir oda"),
        ("uk", "на п'ять ночей"),
        ("en", ""),
    ],
)
def test_an_apostrophe_joins_words_where_the_language_does(language, text):
    assert written([Word(language, word) for word in spoken_words(text)]) == text


def test_a_graph_is_made_once_unless_its_file_is_damaged(world, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    made, scores = [], world.scores(world.said("en", "go to leeds"))

    def heard(key):
        graph = cached_graph(key, lambda: made.append(key) or world.graph)
        return written(Search(graph, world.phones, world.tying).words(scores))

    assert [heard("a"), heard("a"), made] == ["go to leeds", "go to leeds", ["a"]]
    (tmp_path / "sluport/graphs/a.fst").write_bytes(b"\xd6\xfd\xb2\x7e")
    assert [heard("a"), heard("a"), made] == ["go to leeds", "go to leeds", ["a", "a"]]
    for key in "bcdefghij":
        cached_graph(key, lambda: world.graph)
    assert len(list((tmp_path / "sluport/graphs").iterdir())) == 2 * 8
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    assert heard("k") == "go to leeds"
