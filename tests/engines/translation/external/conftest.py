"""A service on loopback that speaks both APIs, translates into capitals, and fails on request."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sluport.engines.translation.external import buyer
from sluport.engines.translation.external.engine import OutsideEngine, with_endpoint
from sluport.engines.translation.external.translator import OutsideTranslator
from sluport.schemas.settings.engine import EngineSettings


def shout(text):
    return re.sub(r"<[^>]*>|&\w+;|(\w+)", lambda m: m[0].upper() if m[1] else m[0], text)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, {"glossaries": list(self.server.glossaries.values())})

    def do_DELETE(self):
        del self.server.glossaries[self.path.rpartition("/")[2]]
        self.reply(200)

    def add_glossary(self):
        if self.server.is_full:
            return self.reply(456)
        made = self.body | {"glossary_id": "new", "creation_time": "2026-01-01T12:00:00.000Z"}
        made["dictionaries"][0]["entry_count"] = 1
        self.server.glossaries["new"] = self.server.last_glossary = made
        return self.reply(201, made)

    def do_POST(self):
        service = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/glossaries"):
            self.add_glossary()
            return
        self.began = time.monotonic()
        if "messages" in self.body:
            self.given = json.JSONDecoder().raw_decode(self.body["messages"][-1]["content"])[0]
            self.texts = list(self.given["texts"].values())
        else:
            self.texts = self.body["text"]
        service.requests.append(self)
        (service.script.pop(0) if service.script else service.usual)(self)

    def reply(self, status, body=None, headers=()):
        content = body.encode() if isinstance(body, str) else json.dumps(body or {}).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def say(self, content):
        usage = {"prompt_tokens": 7, "completion_tokens": 3}
        self.reply(200, {"choices": [{"message": {"content": content}}], "usage": usage})

    def translate(self):
        self.server.translated += self.texts
        if "messages" in self.body:
            self.say(json.dumps({n: shout(text) for n, text in self.given["texts"].items()}))
        else:
            found = [{"text": shout(t), "billed_characters": len(t)} for t in self.texts]
            self.reply(200, {"translations": found})

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def _isolated(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "DEEPL_AUTH_KEY", "DEEPL_SERVER_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TEST_KEY", "sk-very-secret")
    monkeypatch.setattr(buyer, "BACKOFF_SECONDS", 0.001)


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.translated, server.script = [], [], []
        server.glossaries, server.is_full = {}, False
        server.usual, server.url = Handler.translate, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def outside(tmp_path):
    """Makes a translator with these settings. All of one test share an output folder."""

    def make(guidance=None, languages=("en", "fr"), output=f"{tmp_path}/out", **settings):
        located = with_endpoint(EngineSettings(**settings))
        engine = OutsideEngine(located, languages, str(tmp_path), output, is_allowed=True)
        return OutsideTranslator(engine, guidance)

    return make


@pytest.fixture
def chat(outside, service):
    pytest.importorskip("openai")
    usual = {"kind": "openai", "model": "m", "url": service.url, "key_variable": "TEST_KEY"}
    return lambda **settings: outside(**usual | settings)


@pytest.fixture
def deepl(outside, service):
    pytest.importorskip("deepl")
    usual = {"kind": "deepl", "url": service.url, "key_variable": "TEST_KEY"}
    return lambda **settings: outside(**usual | settings)


@pytest.fixture(params=["chat", "deepl"])
def paid(request):
    return request.getfixturevalue(request.param)
