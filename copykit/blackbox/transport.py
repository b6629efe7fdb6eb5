"""JSON over HTTP, with patience, at a bounded rate and size, and with a token that goes nowhere else."""

import json
import os
import re
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, quote_plus, urljoin, urlsplit

import requests
import tenacity
import urllib3
from urllib3.exceptions import NewConnectionError

from copykit._core.errors import BoxError, InputError, RefusedError
from copykit._core.progress import Cancelled

MOST_REPLY_BYTES = 20_000_000
_LONGEST_WAIT, _MOST_REDIRECTS = 300, 3
#: With these a server says that it did not work on a request, and with those that the rows may be at fault.
_TURNED_AWAY, _ABOUT_ROWS = (408, 429, 503), (400, 422, 500)
_SECRET_HEADER = re.compile(r"(?i)auth|key|token|secret|cookie|password|signature")


class _Passing(Exception):
    """A fault that may not come again. Unless the server turned the request away, it may be `charged` for."""

    def __init__(self, cause: str, *, charged: bool = True, status: int = 0) -> None:
        super().__init__(cause)
        self.charged, self.status = charged, status


class _SameOriginSession(requests.Session):
    """Follows only the redirects that keep the request as it is, and stay on the same scheme, host and port."""

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        target = super().get_redirect_target(resp)
        stays = target and urlsplit(urljoin(resp.url, target))[:2] == urlsplit(resp.url)[:2]
        return target if stays and resp.status_code in (307, 308) else None

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """The token stays, and .netrc is not read."""


class Transport:
    """The token is read from the environment for each request, and is never held."""

    def __init__(
        self,
        token_env: str | None,
        token_header: str,
        headers: dict[str, str],
        rate: float | None,
        timeout: float,
        retries: int,
        threads: int,
    ) -> None:
        self._variable, self._header, self._timeout, self._retries = token_env, token_header, timeout, retries
        self._headers = {"Content-Type": "application/json", "Accept": "application/json"} | headers
        self._spacing, self._lock = 1 / rate if rate else 0, threading.Lock()
        #: When the next request may start, by the rate and by the server's Retry-After.
        self._next = self._resume = 0.0
        self._session = _SameOriginSession()
        self._session.max_redirects = _MOST_REDIRECTS
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=threads))
        self._token()

    def request(
        self,
        url: str,
        body: object = None,
        halt: threading.Event | None = None,
        on_failure: Callable[[bool], None] = lambda charged: None,
    ) -> Any:
        """The JSON reply to a POST of `body`, or to a GET without one.

        `halt` ends any wait. `on_failure` is told of each try that fails and may be repeated.
        """
        stop = halt or threading.Event()
        content = None if body is None else json.dumps(body, default=lambda value: value.tolist()).encode()
        trying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=tenacity.wait_exponential(multiplier=0.25, max=30),
            sleep=lambda seconds: _pause(seconds, stop),
            after=lambda state: on_failure(state.outcome.exception().charged),  # type: ignore[union-attr]
            reraise=True,
        )
        try:
            return trying(self._try, url, content, stop)
        except _Passing as fault:
            failure = BoxError(
                self._hidden(
                    f"The endpoint {url} failed {self._retries + 1} times in a row. The last time, {fault}"
                )
            )
            failure.about_rows = fault.status in _ABOUT_ROWS
        except BoxError as error:
            error.args = (self._hidden(str(error)),)  # a redirect may have put the token in the address
            raise
        raise failure

    def offers(self, url: str) -> bool:
        """Whether a GET succeeds at the first try."""
        try:
            return self._exchange(url, None)[0] == 200
        except _Passing:
            return False

    def _try(self, url: str, content: bytes | None, halt: threading.Event) -> Any:
        self._await_turn(halt)
        status, headers, text = self._exchange(url, content)
        words = " ".join(self._hidden(text).split()) or "nothing more"
        # Servers such as MLflow's give the cause last, after the rows or a traceback.
        said = f"it replied {status}: {words if len(words) < 500 else f'{words[:150]} … {words[-350:]}'}"
        if status in _TURNED_AWAY or (status >= 500 and status != 501):
            self._hold_off(headers.get("retry-after"), url)
            raise _Passing(said, charged=status not in _TURNED_AWAY, status=status)
        if status >= 300:
            elsewhere = self._hidden(headers.get("location", "")).partition("?")[0]
            hint = " Name the variable that holds a valid token as token_env." if status in (401, 403) else ""
            moved = f"it redirects to {elsewhere}, where rows and tokens are not sent unless you name that address"
            error = RefusedError(
                f"The endpoint {url} gave no answer: {moved if status < 400 else said}.{hint}"
            )
            error.status, error.text, error.about_rows = status, words, status in _ABOUT_ROWS
            raise error
        try:
            # A short token might be a piece of an honest answer.
            return json.loads(self._hidden(text) if len(self._token()) >= 8 else text)
        except ValueError, RecursionError:
            broken = not text or text.lstrip().startswith(("{", "["))
        raise (
            _Passing("its reply was cut short.")
            if broken
            else BoxError(f"The endpoint {url} gave no JSON: {said}")
        )

    def _exchange(self, url: str, content: bytes | None) -> tuple[int, Any, str]:
        deadline = time.monotonic() + self._timeout
        body = bytearray()
        token = self._token()

        def sign(
            request: requests.PreparedRequest,
        ) -> requests.PreparedRequest:  # given as `auth`, which also keeps requests from reading .netrc
            if token and "{token}" not in url:
                bare = self._header.lower() == "authorization" and " " not in token
                request.headers[self._header] = f"Bearer {token}" if bare else token
            return request

        try:
            with self._session.request(
                "GET" if content is None else "POST",
                url.replace("{token}", quote(token, safe="")),
                data=content,
                headers=self._headers,
                auth=sign,
                timeout=self._timeout,
                stream=True,
            ) as reply:
                while piece := reply.raw.read1(2**16, decode_content=True):
                    body += piece
                    if len(body) > MOST_REPLY_BYTES:
                        raise BoxError(
                            f"The endpoint {url} sent more than {MOST_REPLY_BYTES:,} bytes, which is the limit."
                        )
                    if time.monotonic() > deadline:
                        raise requests.Timeout
                return reply.status_code, reply.headers, body.decode("utf-8-sig", errors="replace")
        except requests.ConnectTimeout:
            fault: Exception = _Passing(f"it could not be reached within {self._timeout:g} s.", charged=False)
        except requests.Timeout, urllib3.exceptions.ReadTimeoutError:
            fault = _Passing(f"it gave no whole reply within the timeout of {self._timeout:g} s.")
        except requests.TooManyRedirects:
            fault = BoxError(f"The endpoint {url} redirects more than {_MOST_REDIRECTS} times in a row.")
        except requests.exceptions.SSLError as error:
            fault = BoxError(f"The endpoint {url} has no secure connection to offer: {self._root(error)}")
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            unsent = any(isinstance(getattr(each, "reason", None), NewConnectionError) for each in error.args)
            fault = _Passing(f"the connection failed: {self._root(error)}", charged=not unsent)
        raise fault  # outside the handlers, so that it carries no request with it

    def _await_turn(self, halt: threading.Event) -> None:
        while True:
            with self._lock:
                if (wait := max(self._next, self._resume) - time.monotonic()) <= 0:
                    self._next = time.monotonic() + self._spacing
            _pause(max(wait, 0), halt)
            if wait <= 0:
                return

    def _hold_off(self, retry_after: str | None, url: str) -> None:
        """Retry-After holds back every request, and not just the one that met it."""
        try:
            plain = re.fullmatch(r"\s*\d+\.\d+\s*", retry_after or "")  # some servers give fractions
            seconds = float(plain[0]) if plain else urllib3.Retry().parse_retry_after(retry_after or "0")
        except urllib3.exceptions.InvalidHeader:
            return
        if seconds > _LONGEST_WAIT:
            raise BoxError(
                f"The endpoint {url} asks for a pause of {seconds:,.0f} s. Run the same call again after that."
            )
        self._resume = max(self._resume, time.monotonic() + seconds)

    def _token(self) -> str:
        token = os.environ.get(self._variable, "").strip() if self._variable else ""
        if self._variable is not None and not (token and token.isascii() and token.isprintable()):
            # A value that looks unlike a variable's name is not repeated: it may be the token, given by mistake.
            if not token and re.fullmatch(r"[A-Z]+(_[A-Z]+)+|TOKEN", self._variable):
                raise InputError(
                    f"The environment variable {self._variable} is not set. Put the token in it."
                )
            raise InputError(
                "token_env must be the name of an environment variable that is set, to one line of ASCII."
            )
        return token

    def _hidden(self, text: str) -> str:
        """`text` without the token, in any form in which a server might echo it."""
        given = [
            value for name, value in self._headers.items() if _SECRET_HEADER.search(name) and len(value) >= 8
        ]
        for secret in {
            part for each in [self._token(), *given] for part in (each, each.rpartition(" ")[2]) if part
        }:
            escaped = json.dumps(secret)[1:-1]
            for form in (
                secret,
                quote(secret, safe=""),
                quote_plus(secret),
                escaped,
                escaped.replace("/", "\\/"),
            ):
                text = text.replace(form, "***")
        return text

    def _root(self, error: BaseException) -> str:
        while cause := error.__cause__ or error.__context__:
            error = cause
        return f"{self._hidden(str(error))[:200]}."


def _pause(seconds: float, halt: threading.Event) -> None:
    if halt.wait(seconds):
        raise Cancelled
