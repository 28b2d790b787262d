"""The `engine` table of a target: an outside translator."""

import re
import shlex
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from sluport.schemas.settings.table import Table

Kind = Literal["openai", "deepl", "seq2seq", "command"]
# The record of purchases is read whole, and takes about 1 GB at this size.
MAX_BUDGET = 50_000_000
OPENAI_URL, DEEPL_URL = "https://api.openai.com/v1", "https://api.deepl.com"

_CODES = {"source_code", "target_code"}
_SERVICE = {"url", "key_variable", "glossary", "concurrency", "requests_per_minute", "timeout"}
# The keys that only some kinds have.
_KEYS: dict[Kind, set[str]] = {
    "openai": {*_SERVICE, "model", "instructions", "examples", "options", "tags"},
    "deepl": {*_SERVICE, *_CODES, "formality", "tags"},
    "seq2seq": {*_CODES, "model", "revision", "prefix"},
    "command": {"command", "blank_lines", "concurrency", "requests_per_minute", "timeout", "tags"},
}
# These say how requests are made, and change no translation.
_PACING = {"batch", "concurrency", "requests_per_minute", "timeout"}


class EngineSettings(Table):
    kind: Kind
    model: str = ""
    revision: str = ""
    command: Annotated[
        tuple[str, ...], BeforeValidator(lambda c: shlex.split(c) if isinstance(c, str) else c)
    ] = ()
    url: str = ""
    key_variable: str = ""
    # In characters of source text, over all runs.
    budget: int = Field(default=500_000, ge=0, le=MAX_BUDGET)
    # Another value has everything translated anew.
    edition: int = Field(default=1, ge=1)

    # Whether concepts go out as XML tags. None: they do, except to a command.
    tags: bool | None = None
    # Whether a command gets an empty line after each turn. None: only Apertium does.
    blank_lines: bool | None = None
    glossary: bool = True
    examples: int = Field(default=2, ge=0, le=10)
    instructions: str = Field(default="", max_length=4000)
    options: dict[str, JsonValue] = Field(default_factory=dict)
    formality: Literal["default", "more", "less"] = "default"
    source_code: str = ""
    target_code: str = ""
    prefix: str | None = None

    # None leaves these two to the kind.
    batch: int | None = Field(default=None, ge=1, le=10_000)
    concurrency: int | None = Field(default=None, ge=1, le=64)
    requests_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=300, gt=0, le=86_400)

    @model_validator(mode="before")
    @classmethod
    def _from_kind_alone(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key.lower() in ("key", "api_key", "auth_key", "token"):
                cure = "put it in an environment variable, and name that as `key_variable`"
                raise ValueError(f"a key does not belong in this file; {cure}")
        return {"kind": given} if isinstance(given, str) else given

    @field_validator("url")
    @classmethod
    def _is_plain_url(cls, url: str) -> str:
        return url and checked_url(url)

    @field_validator("key_variable")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not re.fullmatch(r"([A-Z_][A-Z0-9_]*)?", name):
            raise ValueError("give the name of an environment variable, in capitals, not the key")
        return name

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        own = _KEYS[self.kind]
        for key in self.model_dump(exclude_defaults=True):
            if key not in own and any(key in keys for keys in _KEYS.values()):
                raise ValueError(f"`{key}` does not apply to the kind {self.kind!r}; remove it")
        for key in own & {"model", "command"}:
            if not getattr(self, key):
                raise ValueError(f"the kind {self.kind!r} needs `{key}`; add it")
        for key in self.options.keys() & {"model", "messages", "n", "stream", "tools"}:
            raise ValueError(f"`options` cannot set {key!r}; remove it")
        return self

    @property
    def sends_tags(self) -> bool:
        return self.kind in ("openai", "deepl") if self.tags is None else self.tags

    @property
    def shows_examples(self) -> bool:
        return self.kind == "openai" and self.examples > 0

    @property
    def shows_glossary(self) -> bool:
        return self.glossary and "glossary" in _KEYS[self.kind]

    @property
    def is_free(self) -> bool:
        """Whether it is sure to cost nothing, send nothing and run nobody's code."""
        return self.kind == "seq2seq"

    def identity(self) -> dict[str, Any]:
        """Which translator this is. Purchases are stored under its hash, so it must not change."""
        keys = {"kind", "model", "revision", "command", "edition", "instructions", "formality"}
        named = keys | _CODES | {"prefix"}
        return self.model_dump(mode="json", include=named, exclude_defaults=True)

    def terms(self) -> dict[str, Any]:
        """All that decides what is sent, where to, and how much of it."""
        given = self.model_dump(mode="json", exclude=_PACING, exclude_defaults=True)
        return given | {"budget": self.budget}


def checked_url(url: str) -> str:
    """The messages leave the URL out, as a faulty one may hold a key."""
    parts = urlsplit(url)
    if parts.username is not None or parts.query or parts.fragment:
        raise ValueError("the URL has a password or a query; name a key with `key_variable`")
    is_plain = re.fullmatch(r"[!-\[\]-~]+", url) and parts.hostname and parts.port != 0
    if parts.scheme not in ("http", "https") or not is_plain:
        raise ValueError("this is no URL; write one such as http://localhost:8080/v1")
    return url.rstrip("/")
