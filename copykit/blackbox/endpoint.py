"""A model behind an HTTP address."""

import re
import threading
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

from copykit.blackbox import protocols
from copykit.errors import BoxError, InputError, RefusedError, check_count, choose

_SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|password|passwd|pwd|signature|credentials?|jwt)$|^(auth\w*|sig|code)$"
)
_PATHS = {"mlflow": r".*/invocations/?", "oip": r".*/v2/models/.+"}


def is_address(name: str) -> bool:
    return name.lstrip().lower().startswith(("http://", "https://"))


class Endpoint:
    """MLflow's `/invocations`, the Open Inference Protocol's `/v2/models/NAME/infer`, or a JSON shape of your own.

    The address tells the `protocol`. For your own, `encode` turns a DataFrame into the request, and `decode`
    turns the reply into labels. `token_env` names the environment variable that holds a token. Up to
    `concurrency` requests of `batch_size` rows are out at once, and at most `rate` start in a second.
    """

    def __init__(
        self,
        url: str,
        *,
        protocol: str | None = None,
        encode: Callable[[pd.DataFrame], Any] | None = None,
        decode: Callable[[Any], Any] | None = None,
        token_env: str | None = None,
        token_header: str = "Authorization",
        batch_size: int = 500,
        concurrency: int = 4,
        rate: float | None = None,
        timeout: float = 30,
        retries: int = 6,
    ) -> None:
        from copykit.blackbox.transport import Transport  # requests is slow to import

        self.url = _checked(url, token_env)
        address = urlsplit(self.url)
        if (encode is None) != (decode is None) or (encode and protocol):
            raise InputError("Give encode and decode together, and then no protocol.")
        found = (name for name, pattern in _PATHS.items() if re.fullmatch(pattern, address.path))
        self.protocol = "own" if encode else protocol or next(found, None)
        if self.protocol is None:
            raise InputError(
                f"The address {self.url} ends neither in /invocations nor in /v2/models/NAME/infer. Name the "
                "protocol, mlflow or oip, or give Endpoint the functions encode and decode."
            )
        choose("protocol", protocol or "oip", dict.fromkeys(["mlflow", "oip", "oip-matrix"]))
        if self.protocol.startswith("oip"):
            path = address.path.removesuffix("/").removesuffix("/infer")
            self._about, self.url = (address._replace(path=path + end).geturl() for end in ("", "/infer"))
        for name, value in {"rate": 1 if rate is None else rate, "timeout": timeout}.items():
            if not isinstance(value, Real) or not 0 < float(value) < 1e6:
                raise InputError(f"{name} must be a number above 0, not {value!r}.")
        self.batch_size = check_count("batch_size", batch_size)
        self.concurrency = check_count("concurrency", concurrency, most=64)
        retries = check_count("retries", retries, least=0, most=100)
        self._encode, self._decode = encode, decode
        self._transport = Transport(token_env, token_header, rate, timeout, retries, self.concurrency)

    @cached_property
    def _declared(self) -> list[dict[str, Any]] | None:
        """The inputs in the server's metadata, or None if it has none to give."""
        try:
            return self._transport.request(self._about).get("inputs") or []
        except RefusedError as error:
            if error.status in (404, 405, 501):
                return None
            raise

    @property
    def feature_names_in_(self) -> list[str] | None:
        return protocols.oip_names(self._declared) if self.protocol == "oip" else None

    def predict(self, rows: pd.DataFrame, halt: threading.Event | None = None) -> Any:
        """The answer to one request. A BlackBox does the batching and the checking."""
        if self._encode and self._decode:
            body, decode = self._encode(protocols.plain_values(rows)), self._decode
        elif self.protocol == "mlflow":
            body, decode = protocols.mlflow_request(rows), protocols.mlflow_answer
        else:
            body = protocols.oip_request(rows, self._declared, self.protocol == "oip-matrix")
            decode = protocols.oip_answer
        reply = self._transport.request(self.url, body, halt)
        try:
            return decode(reply)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise BoxError(
                f"The reply of {self.url} has an unexpected shape ({type(error).__name__}: {error}): {reply!r:.200}"
            ) from None

    def __repr__(self) -> str:
        return f"Endpoint({self.url!r})"


def _checked(url: str, token_env: str | None) -> str:
    """An address is shown in reports and errors, so one that holds a secret is refused, and not repeated."""
    try:
        address = urlsplit(url := url.strip())
        sound = is_address(url) and address.hostname and address.port != 0
    except (ValueError, AttributeError):
        sound = False
    if not sound:
        raise InputError("An endpoint's address must begin with http:// or https:// and a host.")
    if "@" in address.netloc or any(
        _SECRET_NAME.search(k) and v != "{token}" for k, v in parse_qsl(address.query)
    ):
        raise InputError(
            "The address seems to hold a password or a key, which reports would show. Put that in an environment "
            "variable and name the variable as token_env. If it must be in the address, write {token} there."
        )
    if "{token}" in url and token_env is None:
        raise InputError("The address holds {token}, so token_env must name the variable that holds it.")
    return url
