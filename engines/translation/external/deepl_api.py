"""DeepL's API, which carries XML tags through a translation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import deepl
import requests
from deepl.api_data import MultilingualGlossaryDictionaryEntries
from urllib3.exceptions import ProtocolError, ReadTimeoutError

from sluport.engines.translation.external.client import (
    Answer,
    BusyError,
    Endpoint,
    Limits,
    LostError,
    quoted,
)
from sluport.engines.translation.external.codes import deepl_source, deepl_target
from sluport.schemas.errors import UserError
from sluport.schemas.settings.engine import DEEPL_URL, EngineSettings

_FORMALITY = {"default": None, "more": "prefer_more", "less": "prefer_less"}
_TERM_BYTES = 1024


class _OneAttempt(requests.adapters.HTTPAdapter):
    """Raises each failure as ours, which DeepL's client does not retry.

    Left to itself, it ignores Retry-After, and sends a request again if its answer takes 10 s.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(pool_maxsize=64)
        self._endpoint = endpoint

    def send(self, request: Any, *given: Any, **named: Any) -> requests.Response:
        endpoint, named["timeout"] = self._endpoint, (10, self._endpoint.timeout)
        try:
            response = super().send(request, *given, **named)
            body = response.content
        except requests.RequestException as error:
            cause = error.args[0] if error.args else error
            if isinstance(cause, ReadTimeoutError):
                raise endpoint.timed_out() from None
            if isinstance(cause, ProtocolError):
                raise endpoint.dropped() from None
            reason = getattr(cause, "reason", cause)
            raise endpoint.unreachable(reason.__cause__ or reason) from None
        if response.status_code < 300:
            return response
        message = body.decode(errors="replace")
        with suppress(ValueError, LookupError, TypeError):
            message = response.json()["message"]
        raise endpoint.failure(response.status_code, response.headers, message)


class DeepL:
    # A request may have 128 KiB in all.
    limits = Limits(batch=50, concurrency=2, most_texts=50, most_bytes=120_000)

    def __init__(
        self,
        settings: EngineSettings,
        endpoint: Endpoint,
        languages: tuple[str, str],
        terms: Mapping[str, Sequence[str]],
        glossary_name: str,
    ) -> None:
        """The account has a glossary of this name until `close`, and no other is touched."""
        self._settings, self._endpoint, self._glossary_name = settings, endpoint, glossary_name
        self._source = settings.source_code or deepl_source(languages[0])
        self._target = settings.target_code or deepl_target(languages[1])
        self._entries = {
            term: senses[0]
            for term, senses in terms.items()
            if all(0 < len(side.encode()) <= _TERM_BYTES for side in (term, senses[0]))
        }
        self._glossary: str | None = None
        # The client knows a free account by its key, and those have a host of their own.
        url = None if endpoint.url == DEEPL_URL else f"{endpoint.url.removesuffix('/v2')}/"
        self._client = deepl.DeepLClient(endpoint.key(), server_url=url, send_platform_info=False)
        for scheme in ("http://", "https://"):
            self._client._client._session.mount(scheme, _OneAttempt(endpoint))

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except deepl.DeepLException as error:
            if isinstance(error.__cause__, UserError):
                raise error.__cause__ from None
            said = quoted(error, self._endpoint.key())
            raise UserError(f"DeepL's client stopped ({said})", "check the engine") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._endpoint.misfit() from None

    def _remove_glossaries(self) -> None:
        """Also one that a killed run left."""
        for glossary in self._client.list_multilingual_glossaries():
            if glossary.name == self._glossary_name:
                self._client.delete_multilingual_glossary(glossary)

    def _make_glossary(self) -> str:
        source, target = (code.partition("-")[0] for code in (self._source, self._target))
        entries = MultilingualGlossaryDictionaryEntries(source, target, self._entries)
        with self._calling():
            self._remove_glossaries()
        try:
            with self._calling():
                made = self._client.create_multilingual_glossary(self._glossary_name, [entries])
        except BusyError:
            raise
        except UserError as error:
            cure = "to do without, set the engine's `glossary = false`"
            raise UserError(f"no glossary could be made: {error.cause}", cure) from None
        return made.glossary_id

    def send(self, texts: Sequence[str]) -> Answer:
        # The first request goes out alone.
        if self._entries and not self._glossary:
            try:
                self._glossary = self._make_glossary()
            except LostError as error:
                # No turn has been sent, so nothing can have been charged.
                raise BusyError(error.cause, error.cure) from None
        # With outline detection, a turn's tags could pass for a document's structure, and split it.
        xml: dict[str, Any] = {
            "tag_handling": "xml",
            "tag_handling_version": "v2",
            "outline_detection": False,
        }
        with self._calling():
            results = self._client.translate_text(
                texts,
                source_lang=self._source,
                target_lang=self._target,
                preserve_formatting=True,
                formality=_FORMALITY[self._settings.formality],
                glossary=self._glossary,
                **(xml if self._settings.sends_tags else {}),
            )
        if not isinstance(results, list) or len(results) != len(texts):
            raise self._endpoint.misfit()
        billed = sum(result.billed_characters for result in results)
        return Answer([result.text for result in results], {"characters": billed})

    def close(self) -> None:
        if self._glossary:
            # If DeepL is away, the next purchase removes it.
            with suppress(UserError), self._calling():
                self._client.delete_multilingual_glossary(self._glossary)
        self._client.close()  # type: ignore[no-untyped-call]
