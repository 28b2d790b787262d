"""What each kind of engine does, and the ways in which a request can fail."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, Protocol

from sluport.schemas.errors import OutageError, UserError

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)


class Answer(NamedTuple):
    # One for each text, or None for a text that the engine passed over.
    translations: Sequence[str | None]
    billed: Mapping[str, int] = {}


class Limits(NamedTuple):
    """How much goes out at once, unless the project says otherwise."""

    batch: int
    concurrency: int
    # What the service refuses more of, in one request.
    most_texts: int = 10_000
    most_bytes: int = 2**24


class Client(Protocol):
    limits: Limits

    def send(self, texts: Sequence[str]) -> Answer:
        """One request, never repeated. A `UserError` other than `LostError` means no charge."""

    def close(self) -> None: ...


class BusyError(OutageError):
    """It is worth another try in this run."""

    is_rate_limit = False


class RefusedError(UserError):
    """The request's size or one of its texts may be to blame, so a part of it may pass."""


class LostError(UserError):
    """No usable answer came, but the engine may have charged for one."""


class DroppedError(LostError, BusyError):
    """Lost on the way back, which is worth another try."""


class LateError(LostError, OutageError):
    """No answer came in time. Another try at once would wait as long, and cost as much."""


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait. RFC 9110 allows a number or a date, and OpenAI adds milliseconds."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def quoted(message: object, key: str = "") -> str:
    """An engine's own words, cut short, without the secrets that it may repeat."""
    secrets = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    text = str(message)
    for secret in sorted([key, *(s for s in secrets if len(s) >= 8)], key=len, reverse=True):
        text = text.replace(secret, "[hidden]") if secret else text
    text = " ".join(text.split())
    return text if len(text) <= 200 else f"{text[:200]}…"


class Endpoint(NamedTuple):
    """A service's address, and the name of the variable that holds its key, if it has one."""

    url: str
    key_variable: str
    timeout: float

    def key(self) -> str:
        if not self.key_variable:
            return ""
        key = os.environ.get(self.key_variable, "").strip()
        if not key:
            cause = f"{self.key_variable} is not set where the engine is called"
            raise UserError(cause, "set it to your key; on a cluster, set it on the workers")
        # HTTP libraries would quote it in their complaint.
        if not re.fullmatch("[!-~]+", key):
            cause = f"{self.key_variable} holds spaces or characters that no key has"
            raise UserError(cause, "set it to the key alone")
        return key

    def unreachable(self, reason: object) -> BusyError:
        cause = f"{self.url} cannot be reached ({quoted(reason, self.key())})"
        return BusyError(cause, "check the engine's `url`, and that the service is up")

    def dropped(self) -> DroppedError:
        return DroppedError(f"{self.url} broke off the connection", "run again")

    def timed_out(self) -> LateError:
        cause = f"{self.url} gave no answer in {self.timeout:g} s"
        return LateError(cause, "raise the engine's `timeout`, or lower its `batch`")

    def misfit(self) -> LostError:
        return LostError(f"{self.url} does not answer as this kind of engine", "check its `url`")

    def out_of_credit(self) -> UserError:
        return UserError(f"the quota at {self.url} is used up", "raise it, and run again")

    def failure(self, status: int, headers: Mapping[str, str], message: object) -> UserError:
        """What an HTTP status of 300 or more means."""
        if status in (401, 403):
            # Its own message is left out, as it may show a part of the key.
            if not self.key_variable:
                cure = "name the variable that holds it as the engine's `key_variable`"
                return UserError(f"{self.url} wants a key (HTTP {status})", cure)
            cause = f"{self.url} refused the key in {self.key_variable} (HTTP {status})"
            return UserError(cause, "check the key, and that it may use this service")
        if status in (402, 456):
            return self.out_of_credit()
        said = quoted(message, self.key())
        cause = f"{self.url} answered HTTP {status}" + (f" ({said})" if said else "")
        if status in (408, 429) or status >= 500:
            # A gateway that gave up waiting does not stop the work behind it.
            busy = (DroppedError if status in (504, 524) else BusyError)(cause, "run again later")
            busy.seconds, busy.is_rate_limit = retry_after(headers), status in (429, 529)
            return busy
        if status < 400:
            return UserError(cause, "redirects are not followed, so give the final `url`")
        kind = RefusedError if status in (400, 413, 422) else UserError
        return kind(cause, "check the engine's settings")
