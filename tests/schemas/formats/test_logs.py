import gzip
import json

import pytest

from sluport.schemas.errors import UserError
from sluport.schemas.formats.logs import read_log, split_log

LINES = ["perché no", "due notti, a Roma", "[forse] {domani}", "che ora è"]
TEXT = "\n".join(LINES) + "\n"


def texts(path, size=2**20):
    return [text for piece in split_log(str(path), path.name, size) for text in read_log(piece)]


@pytest.mark.parametrize("size", [16, 2**20])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bot.log", TEXT.encode()),
        ("2024-05-31", TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("notepad.txt", TEXT.encode("utf-16")),
        ("bot.log.2.gz", gzip.compress(TEXT.encode(), mtime=0)),
        ("timed.log", "".join(f"2024-05-31T18:30:02.5+02:00\t{x}\n" for x in LINES).encode()),
        ("timed.txt", "".join(f"[2024-05-31 18:30:02,120] - {x}\n" for x in LINES).encode()),
        ("json.log", "".join(json.dumps({"text": x, "intent": {}}) + "\n" for x in LINES).encode()),
        ("export.csv", "".join(f'7,"{x}"\n' for x in ["text", *LINES]).encode()),
    ],
)
def test_logs_as_they_are_saved_give_the_same_lines(tmp_path, name, content, size):
    (tmp_path / name).write_bytes(content)
    assert texts(tmp_path / name, size) == LINES


def test_a_bad_line_spoils_no_other_and_is_never_given_a_wrong_number(tmp_path):
    (path := tmp_path / "bot.log").write_bytes(b'{"event": 1}\nuno\nperch\xe9\ndue\n')
    _, first, bad, second = texts(path)
    assert (first, bad.line, second) == ("uno", 3, "due")
    assert "not UTF-8" in bad.reason
    assert texts(path, 8)[2].line is None


def test_a_table_with_no_column_of_text_is_refused(tmp_path):
    (path := tmp_path / "bot.csv").write_text("when,who\n1,2\n")
    with pytest.raises(UserError, match="text"):
        texts(path)
