"""An engine in a project: consent, what is said beforehand, and what a run buys."""

import shutil
from itertools import pairwise
from types import SimpleNamespace

import pytest

from sluport.engines.translation.external.client import BusyError
from sluport.pipelines import api
from sluport.pipelines.commands import watch
from sluport.pipelines.commands.run import LanguagesError
from sluport.pipelines.demo.project import write_demo
from sluport.pipelines.project.decoder import allowed_decoder
from sluport.pipelines.project.engine import engine_of, shortfall
from sluport.schemas.errors import UserError
from sluport.schemas.formats.corpus import read_turns
from sluport.schemas.identity import content_id, wording
from sluport.schemas.project import read_project
from sluport.schemas.storage.store import Stage
from sluport.schemas.turn import Turn

HEAD = '[source]\nlanguage = "fr"\ntrain = "fr.jsonl"\n[[target]]\nlanguage = "it"\n'
COMMAND = 'engine = { kind = "command", command = "tee -a seen" }'


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in ("SLUPORT_ALLOW", "OPENAI_BASE_URL", "DEEPL_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def small(tmp_path):
    def write(target=COMMAND, name="small"):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        rows = (f'{{"id": "{n}", "text": "chambre {n}", "intent": "book"}}\n' for n in range(5))
        (folder / "fr.jsonl").write_text("".join(rows))
        (folder / "project.toml").write_text(HEAD + target)
        return folder

    return write


def seen(folder):
    return (folder / "seen").read_text().splitlines() if (folder / "seen").exists() else []


def is_allowed(folder):
    return api.status(folder)["engine"]["allowed"]


def test_nothing_is_called_until_the_user_allows_it(small):
    folder = small()
    told = r"would send 5 turns \(45 characters\) to the command `tee -a seen`.*sluport allow"
    for command in (api.run, api.buy):
        with pytest.raises(UserError, match=told):
            command(folder)
    assert api.check(folder)["engine"]["turns_to_send"] == 5
    assert not seen(folder)

    api.allow(folder)
    said = []
    report = api.buy(folder, lambda line: said.append((line, seen(folder))))["it"]
    assert said[0] == (
        "it: sending 5 turns (45 characters) to the command `tee -a seen`; "
        "0 of the budget's 500,000 characters are spent",
        [],
    )
    assert (report["bought_turns"], report["spent"], report["sends"]) == (5, 45, None)

    api.allow(folder, revoke=True)
    assert not is_allowed(folder)
    assert api.buy(folder, pytest.fail)["it"]["bought_turns"] == 5


def test_the_buyer_itself_needs_consent(small):
    with pytest.raises(UserError, match="you have not allowed the command"):
        engine_of(read_project(small())).connect(None, [])


def test_consent_covers_one_engine_and_budget_in_one_place(small, monkeypatch):
    code = api.allow(small())["it"]["code"]
    assert is_allowed(small(COMMAND.replace("}", ", batch = 2 }")))
    for change in (", budget = 500_001 }", ", edition = 2 }", '}\n[output]\npath = "new"'):
        assert not is_allowed(small(COMMAND.replace("}", change)))
    assert not is_allowed(small(COMMAND.replace("seen", "other")))
    assert not is_allowed(small(name="copy"))
    monkeypatch.setenv("SLUPORT_ALLOW", f"another,{code}")
    assert is_allowed(small(name="copy"))
    assert not is_allowed(small(COMMAND.replace("seen", "other")))

    service = 'engine = { kind = "openai", model = "m", url = "https://a.example" }'
    assert api.allow(small(service))["it"]["engine"] == "m at https://a.example, with no key"
    assert not is_allowed(small(service.replace("a.example", "b.example")))
    assert not is_allowed(small(service.replace("}", ', key_variable = "HOME" }')))


@pytest.mark.parametrize(
    "binary",
    ["./moses", "bin/moses", "sh", "/bin/sh", "{}/moses", "{}/../x/moses", "/proc/1/moses"],
)
def test_a_decoder_that_a_project_could_bring_needs_consent(small, tmp_path, monkeypatch, binary):
    table = '[decoder]\nengine = "moses"\nbinary = "{}"'
    folder = small(table.format(binary.format(tmp_path / "small")))
    commands = (lambda: api.run(folder), lambda: api.select(folder, 4, tmp_path / "next.csv"))
    for command in commands:
        with pytest.raises(UserError, match=r"would run the program .*sluport allow"):
            command()
    code = api.allow(folder)["decoder"]["code"]
    assert commands[1]()["turns"] == 2
    api.allow(folder, revoke=True)
    with pytest.raises(UserError, match="would run"):
        allowed_decoder(read_project(folder))
    monkeypatch.setenv("SLUPORT_ALLOW", code)
    assert allowed_decoder(read_project(folder)).engine == "moses"
    with pytest.raises(UserError, match="would run"):
        allowed_decoder(read_project(small(table.format("./other"))))


@pytest.mark.parametrize("binary", ["moses", "/opt/moses/bin/moses", "~/mosesdecoder/bin/moses"])
def test_an_installed_moses_needs_no_consent(small, binary):
    project = read_project(small(f'[decoder]\nengine = "moses"\nbinary = "{binary}"'))
    assert allowed_decoder(project).binary == binary


def test_watch_tries_again_after_an_outage_ever_more_slowly(small, monkeypatch, tmp_path):
    def as_told_by_a_worker(error, seconds=None):
        error.seconds = seconds
        (stage := Stage(str(tmp_path), "bought-0", "0")).fail(error)
        return stage.failure()

    def run_project(*_):
        runs.append(clock[0])
        raise failures.pop(0)

    def sleep(_):
        clock[0] += 60
        assert clock[0] < 20_000, "it has stopped trying"

    busy, runs, clock = BusyError("down"), [], [0]
    failures = [
        as_told_by_a_worker(busy),
        LanguagesError({"de": UserError("a bad row"), "it": as_told_by_a_worker(busy)}),
        as_told_by_a_worker(busy, 3600),
        as_told_by_a_worker(UserError("a bad key")),
    ]
    monkeypatch.setattr(watch, "run_project", run_project)
    monkeypatch.setattr(watch, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: clock[0]))
    with pytest.raises(AssertionError, match="stopped trying"):
        list(api.watch(small()))
    assert [later - first - 60 for first, later in pairwise(runs)] == [300, 600, 3600]


def test_turns_that_machine_files_have_are_not_bought(small):
    folder = small(f'machine = "old.csv"\n{COMMAND}')
    (folder / "old.csv").write_text("id,source,target\n1,,camera 1\n9,Chambre 2!,camera 2\n3,,\n")
    api.allow(folder)
    api.buy(folder)
    assert sorted(seen(folder)) == ["chambre 0", "chambre 3", "chambre 4"]


@pytest.mark.parametrize(
    ("engine", "told"),
    [
        ('"google"', "'openai', 'deepl', 'seq2seq' or 'command'"),
        ('"openai"', "needs `model`"),
        ('{ kind = "deepl", model = "m" }', "`model` does not apply"),
        ('{ kind = "deepl", budjet = 5 }', "did you mean 'budget'"),
        ('{ kind = "command", command = "a \'b" }', "closing quotation"),
        ('{ kind = "deepl", api_key = "s3cret" }', "does not belong in this file"),
        ('{ kind = "deepl", key_variable = "s3cret" }', "not the key"),
        ('{ kind = "deepl", url = "https://me:s3cret@a.example" }', "has a password"),
        ('{ kind = "deepl", url = "localhost:3000" }', "no URL"),
        ('{ kind = "deepl", url = "https://a.example" }', "needs `key_variable`"),
        ('{ kind = "deepl", url = "http://a.example", key_variable = "K" }', "unencrypted"),
        ('{ kind = "openai", model = "m", options = { n = 99 } }', "cannot set 'n'"),
    ],
)
def test_a_mistake_in_the_table_is_told_without_any_key(small, engine, told):
    with pytest.raises(UserError, match=told) as raised:
        api.check(small(f"engine = {engine}"))
    assert "project.toml" in str(raised.value)
    assert "s3cret" not in str(raised.value)


@pytest.mark.slow
def test_runs_buy_what_was_quoted_and_never_again(tmp_path, monkeypatch):
    folder = tmp_path / "hotel"
    write_demo(folder)
    lines = (folder / "fr.train.jsonl").read_text().splitlines(keepends=True)[:120]
    (folder / "fr.jsonl").write_text("".join(lines))
    (folder / "sections/2.jsonl").unlink()
    section = folder / "sections/1.jsonl"
    section.write_text("".join(section.read_text().splitlines(keepends=True)[:25]))
    (folder / "old.csv").write_text(f"id,target\n{read_turns(folder / 'fr.jsonl')[-1].id},ciao\n")
    italian = f'sections = "sections/*"\nmachine = "old.csv"\n{COMMAND}\n'
    german = '[[target]]\nlanguage = "de"\nengine = { kind = "command", command = "./broken" }\n'
    rest = '[tagger]\nengine = "crf"\n[translation]\ntune = false\n[checks]\nmax_rejects = 1\n'
    (folder / "project.toml").write_text(HEAD + italian + german + rest)
    (folder / "broken").write_text('#!/bin/sh\necho "bad key $MT_KEY" >&2\nexit 1\n')
    (folder / "broken").chmod(0o755)
    monkeypatch.setenv("MT_KEY", "a-long-secret")
    quoted = api.allow(folder)["it"]["turns_to_send"]

    with pytest.raises(
        UserError, match=r"^de: `./broken` ended .*\(bad key \[hidden\]\)"
    ) as raised:
        api.run(folder, ["--direct_num_workers=1"])
    rows = {one.maker: one.rows for one in raised.value.outcomes["it"].results.sources.outside}
    assert rows["engine"] >= quoted
    assert len(seen(folder)) == len(set(map(wording, seen(folder)))) == quoted > 90
    stored = (path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(b"a-long-secret" in content for content in stored)

    api.prune(folder, keep=0)
    for name in ("stages", "runs", "languages"):
        shutil.rmtree(folder / "out" / name, ignore_errors=True)
    added = '{"id": "new", "text": "une chambre toute neuve", "intent": "book"}\n'
    (folder / "fr.jsonl").write_text("".join([added, *reversed(lines)]))
    api.buy(folder, language="it")
    assert seen(folder)[quoted:] == ["une chambre toute neuve"]


def test_a_warning_counts_each_wording_once_as_it_was_sent(small):
    order = [Turn(str(n), "fr", text) for n, text in enumerate(["oui", "Oui !", "non", "Non."])]
    answers = {
        content_id(text): SimpleNamespace(translation=translation)
        for text, translation in (("oui", "sì"), ("non", ""))
    }
    bought = SimpleNamespace(answers=answers, characters=6)
    warnings = shortfall(engine_of(read_project(small())), order, True, bought)
    assert warnings == ["the engine gave no translation for 1 of 2 turns"]
