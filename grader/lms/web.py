"""Talking to one LMS over HTTPS. The token goes to that LMS alone, and is never part of an address."""

import ipaddress
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
import tenacity

from grader.distribution import DISTRIBUTION
from grader.errors import GradeError
from grader.limits import MB
from grader.lms.site import NoReply, Refused

HEADER = "Authorization"
PATIENCE = 60  # seconds of silence
TRIES = 5
TRIES_WHEN_THROTTLED = 12
LONGEST_PAUSE = 60  # seconds
MOST_REDIRECTS = 5
LARGEST_REPLY = 250 * MB
BACKING_OFF = tenacity.wait_random_exponential(multiplier=0.25, max=LONGEST_PAUSE)


class Throttled(NoReply):
    """The request was not carried out."""

    def __init__(self, host: str, pause: str) -> None:
        super().__init__(f"{host} keeps asking for fewer requests. Try again later.")
        self.pause = min(int(pause), LONGEST_PAUSE) if pause.isdecimal() else 0


@dataclass
class Answer:
    url: str
    status: int
    content: bytes
    location: str
    next_page: str

    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.content)
        except ValueError:
            host = urlsplit(self.url).hostname
            raise Refused(f"{host} did not answer as an LMS does (HTTP {self.status}). Check the address.") from None


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def origin_of(url: str) -> str:
    """Refuses an address to which nothing of a student's, and no token, may go."""
    parts = urlsplit(url)
    if "@" in parts.netloc or "\\" in parts.netloc:
        raise GradeError("Give the address without a user name or password in it.")
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname or "")):
        raise Refused(f"{parts.scheme}://{parts.netloc} is not an https:// address, so nothing was sent to it.")
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(':443')}"


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(BACKING_OFF(state), error.pause if isinstance(error, Throttled) else 0)


def _has_tried_enough(state: tenacity.RetryCallState) -> bool:
    is_throttled = isinstance(state.outcome and state.outcome.exception(), Throttled)
    return state.attempt_number >= (TRIES_WHEN_THROTTLED if is_throttled else TRIES)


def retrying(errors: type[NoReply] = NoReply) -> tenacity.Retrying:
    wanted = tenacity.retry_if_exception_type(errors)
    return tenacity.Retrying(retry=wanted, wait=_pause, stop=_has_tried_enough, reraise=True)


class Web:
    def __init__(self, url: str, token: str) -> None:
        self.origin, self.host, self.token = origin_of(url), urlsplit(url).hostname or "", token
        self._session = requests.Session()
        self._session.headers["User-Agent"] = DISTRIBUTION
        self._session.trust_env = self.origin.startswith("https")  # a proxy could read plain HTTP

    def ask(
        self,
        method: str,
        url: str,
        fields: Mapping[str, object] | None = None,
        *,
        token_in: str | None = HEADER,
        files: Mapping[str, tuple[str, bytes, str]] | None = None,
        may_repeat: bool = True,
    ) -> Answer:
        """`token_in` names the header, or a field of the form. No redirect is followed."""
        return retrying(NoReply if may_repeat else Throttled)(self._once, method, url, fields or {}, token_in, files)

    def followed(self, answer: Answer, *, token_in: str | None = HEADER) -> Answer:
        """Always by GET, so that no form with a token is sent again."""
        for _ in range(MOST_REDIRECTS):
            if answer.location:
                answer = self.ask("GET", answer.location, token_in=token_in)
        return answer

    def _once(
        self,
        method: str,
        url: str,
        fields: Mapping[str, object],
        token_in: str | None,
        files: Mapping[str, tuple[str, bytes, str]] | None,
    ) -> Answer:
        token_in, host = token_in if origin_of(url) == self.origin else None, urlsplit(url).hostname or ""
        form: dict[str, Any] = {**fields, token_in: self.token} if token_in and token_in != HEADER else {**fields}
        try:
            with self._session.request(
                method,
                url,
                params=form if method == "GET" else None,
                data=None if method == "GET" else form,
                files=files,
                headers={HEADER: f"Bearer {self.token}"} if token_in == HEADER else None,
                auth=lambda request: request,  # and not a password from ~/.netrc
                allow_redirects=False,
                stream=True,
                timeout=PATIENCE,
            ) as response:
                content = _content_of(response, host)
        except requests.exceptions.SSLError:
            raise GradeError(f"The certificate of {host} cannot be verified, so nothing was sent to it.") from None
        except requests.RequestException as error:
            raise NoReply(f"{host} did not answer ({type(error).__name__}). Try again.") from None
        status = response.status_code
        if status == 429 or (status == 403 and b"Rate Limit Exceeded" in content):
            raise Throttled(host, response.headers.get("Retry-After", ""))
        if status >= 500:
            raise NoReply(f"{host} had a fault (HTTP {status}). Try again.")
        location = urljoin(url, response.headers["Location"]) if response.is_redirect else ""
        return Answer(url, status, content, location, response.links.get("next", {}).get("url", ""))


def _content_of(response: requests.Response, host: str) -> bytes:
    content = bytearray()
    for chunk in response.iter_content(MB):
        content += chunk
        if len(content) > LARGEST_REPLY:
            raise Refused(f"{host} sent more than {LARGEST_REPLY // MB} MB at once.")
    return bytes(content)
