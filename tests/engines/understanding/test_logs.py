import json
import subprocess
import sys

import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to

from sluport.pipelines import api
from sluport.schemas.arrow import to_batch, to_turns
from sluport.schemas.turn import Turn
from sluport.transforms.tag import TagLines, TagTurns

LOG = [b"deux nuits", b"caf\xe9", b"due notti", b"a" * 5001, b"", b"b" * 2_000_000, b"tre notti"]
FAILS = [False, True, False, True, False, True, False]


def tag(model, given, *options):
    command = [sys.executable, "-X", "importtime", "-c", "from sluport.cli.main import *; main()"]
    done = subprocess.run([*command, "tag", model, *options], input=given, capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()], done


def test_a_bad_line_has_its_answer_and_stops_nothing(bilingual):
    answers, done = tag(bilingual, b"\n".join(LOG))
    assert ["error" in answer for answer in answers] == FAILS
    assert [answers[index]["language"] for index in (0, 2, 6)] == ["fr", "it", "it"]
    assert list(answers[0]) == ["text", "language", "intent", "out_of_scope", "concepts"]
    assert done.returncode == 2
    assert b"standard input:2: the text is not UTF-8" in done.stderr
    assert b"standard input:6: the line is over the limit" in done.stderr
    assert b" apache_beam\n" not in done.stderr


def test_lines_are_a_dialogue_only_when_that_is_said(bilingual):
    given = "deux nuits à Rome\r\n12\r\nsiamo tre persone\r\n\r\n12\r\n".encode("utf-16")
    apart, _ = tag(bilingual, given, "--frame")
    assert apart[1] == apart[4]
    assert "state" not in apart[0]
    answers, _ = tag(bilingual, given, "--dialogue")
    assert [answer["language"] for answer in answers] == ["fr", "fr", "it", None, "it"]
    assert answers[2]["state"]["slots"].items() >= {"city": "Roma", "people": "3"}.items()
    assert "city" not in answers[4]["state"]["slots"]


def test_requests_carry_the_systems_questions(bilingual):
    given = b'{"text": "due notti"}\n{"txt": 1}\n{"text": "trois", "asked": "people"}\n[\n'
    answers, _ = tag(bilingual, given, "--dialogue", "--requests")
    assert "did you mean 'text'" in answers[1]["error"]
    assert answers[2]["state"]["slots"] == {"nights": "2", "people": "3"}
    assert "not valid JSON" in answers[3]["error"]


def test_one_language_loads_nothing_to_choose_with(ported):
    (answer,), done = tag(ported, b"due notti")
    assert answer["language"] == "it"
    assert not any(name in done.stderr for name in (b"ngrams.scoring", b"understanding.languages"))


@pytest.mark.parametrize("name", ["folder", "model.zip"])
def test_beam_tags_a_log_as_the_command_does(bilingual, interpreter, tmp_path, name):
    api.export(bilingual, tmp_path / name)
    (tmp_path / "log.txt").write_bytes(b"\n".join(LOG))
    with beam.Pipeline("FnApiRunner") as pipeline:
        _ = (
            pipeline
            | beam.io.ReadFromText(str(tmp_path / "log.txt"), coder=beam.coders.BytesCoder())
            | TagLines(tmp_path / name, frame=True)
            | beam.io.WriteToText(str(tmp_path / "tagged"), shard_name_template="")
        )
    answers = [json.loads(line) for line in (tmp_path / "tagged").read_bytes().splitlines()]
    good = [line.decode() for line, fails in zip(LOG, FAILS, strict=True) if not fails]
    assert [a for a in answers if "error" not in a] == interpreter.tag_many(good, frame=True)
    assert len(answers) == len(LOG)


def test_beam_tags_turns_in_their_own_language_or_the_likeliest(bilingual):
    turns = [Turn("1", "und", "deux nuits"), Turn("2", "und", "tre notti"), Turn("3", "fr", "4")]
    with beam.Pipeline("FnApiRunner") as pipeline:
        tagged = pipeline | beam.Create([to_batch(turns)]) | TagTurns(bilingual)
        found = tagged | beam.FlatMap(to_turns) | beam.Map(lambda turn: (turn.id, turn.language))
        assert_that(found, equal_to([("1", "fr"), ("2", "it"), ("3", "fr")]))
