"""A target's outside engine, as the launcher describes it to workers. It holds no key."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from ipaddress import ip_address
from urllib.parse import urlsplit

from sluport.engines.translation.external.client import Client, Endpoint
from sluport.engines.translation.external.command import Command
from sluport.engines.translation.external.guidance import Guidance
from sluport.schemas.errors import UserError
from sluport.schemas.settings.engine import DEEPL_URL, OPENAI_URL, EngineSettings, checked_url
from sluport.schemas.storage import files
from sluport.schemas.storage.purchases import purchases_folder
from sluport.schemas.storage.store import fingerprint

# For each kind that has an extra, of the same name: what that installs.
_LIBRARIES = {
    "openai": ["openai"],
    "deepl": ["deepl"],
    "seq2seq": ["ctranslate2", "sentencepiece", "torch", "transformers"],
}
# For each service: the variables that its maker's tools read, and its address.
_MAKERS = {
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL", OPENAI_URL),
    "deepl": ("DEEPL_AUTH_KEY", "DEEPL_SERVER_URL", DEEPL_URL),
}


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def with_endpoint(settings: EngineSettings) -> EngineSettings:
    """Fills in a service's `url` and `key_variable`.

    The maker's usual key goes only to the maker, or where the user's own environment sends it. A
    project that names another address gets no key without naming that too.
    """
    if settings.kind not in _MAKERS:
        return settings
    key_variable, url_variable, makers = _MAKERS[settings.kind]
    try:
        usual = checked_url(os.environ.get(url_variable) or makers)
    except ValueError as error:
        raise UserError(f"{url_variable}: {error}") from None
    url = settings.url or usual
    if url != usual and settings.kind == "deepl" and not settings.key_variable:
        raise UserError("an engine of DeepL's with a `url` needs `key_variable`", "add it")
    key_variable = settings.key_variable or (key_variable if url == usual else "")
    parts = urlsplit(url)
    is_exposed = parts.scheme == "http" and not _is_loopback(parts.hostname or "")
    if key_variable and is_exposed and url != usual:
        cure = f"use https or, if you trust that network, set {url_variable} to it"
        raise UserError(f"the key in {key_variable} would go unencrypted to {url}", cure)
    return settings.model_copy(update={"url": url, "key_variable": key_variable})


@dataclass(frozen=True)
class OutsideEngine:
    # They have been through `with_endpoint`.
    settings: EngineSettings = field(hash=False)
    languages: tuple[str, str]
    project_folder: str
    output: str
    # Whether the user has agreed to it. What is on record may be read either way.
    is_allowed: bool = False

    @property
    def fingerprint(self) -> str:
        """Only this can change what a stage gets from the record of purchases."""
        return fingerprint([self.settings.identity(), self.settings.budget, self.languages])

    @property
    def purchases(self) -> str:
        return purchases_folder(self.output, self.languages, self.settings.identity())

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.settings.url, self.settings.key_variable, self.settings.timeout)

    def __str__(self) -> str:
        settings = self.settings
        if settings.kind == "command":
            return f"the command `{shlex.join(settings.command)}`"
        if settings.kind == "seq2seq":
            return f"the local model {settings.model}"
        key = f"the key in {settings.key_variable}" if settings.key_variable else "no key"
        return f"{settings.model or 'DeepL'} at {settings.url}, with {key}"

    def require_extra(self) -> None:
        kind = self.settings.kind
        if not all(map(find_spec, _LIBRARIES.get(kind, ()))):
            cure = f"in a clone, pip install '.[{kind}]'"
            raise UserError(f"this engine needs the {kind} extra", cure)

    def connect(self, guidance: Guidance, texts: Sequence[str]) -> Client:
        """`texts` are all that will be sent, without their tags."""
        settings = self.settings
        if not self.is_allowed:
            raise UserError(f"you have not allowed {self}", "`sluport allow` does so")
        self.require_extra()
        if settings.kind == "openai":
            from sluport.engines.translation.external.chat import Chat

            return Chat(settings, self.endpoint, self.languages, guidance)
        if settings.kind == "deepl":
            from sluport.engines.translation.external.deepl_api import DeepL

            name = f"sluport {fingerprint(self.purchases)}"
            return DeepL(settings, self.endpoint, self.languages, guidance.terms.among(texts), name)
        if settings.kind == "seq2seq":
            from sluport.engines.translation.external.seq2seq import Seq2Seq

            return Seq2Seq(settings, self.project_folder, self.languages)
        is_here = files.is_local(self.project_folder) and files.exists(self.project_folder)
        return Command(settings, self.project_folder if is_here else None)
