"""A model behind an HTTP address."""

import math
import re
import threading
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from numbers import Real
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import pandas as pd

from copykit._core.errors import BoxError, InputError, RefusedError
from copykit._core.validation import check_count, choose
from copykit.blackbox import protocols
from copykit.blackbox.tensors import padded, without_zero_decimals

_SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|password|passwd|pwd|signature|credentials?|jwt)$|^(auth\w*|sig|code)$"
)
_PATHS = {"mlflow": r".*/invocations/?", "oip": r".*/v2/models/.+"}


def is_address(name: str) -> bool:
    return name.lstrip().lower().startswith(("http://", "https://"))


class Endpoint:
    """A model behind MLflow's `/invocations`, the Open Inference Protocol's `/v2/models/NAME/infer`, or your own API.

    Parameters
    ----------
    url : str
        The address. It may hold `{token}`, but no secret.
    protocol : {"mlflow", "oip", "oip-matrix"}, optional
        None takes it from the address.
    encode : callable, optional
        For your own API, turns a DataFrame into the request's JSON.
    decode : callable, optional
        For your own API, turns the reply's JSON into labels.
    token_env : str, optional
        The name of the environment variable that holds a token.
    token_header : str, default="Authorization"
        The token's header.
    headers : dict of str and str, optional
        Further headers.
    output : str, optional
        Which of several named outputs is the answer, if that is not plain.
    batch_size : int, default=500
        The most rows in a request.
    concurrency : int, default=4
        The most requests that are out at once.
    rate : float, optional
        The most requests that start in a second.
    timeout : float, default=30
        Seconds for a whole reply.
    retries : int, default=6
        How often a passing fault is tried again.
    """

    def __init__(
        self,
        url: str,
        *,
        protocol: str | None = None,
        encode: Callable[[pd.DataFrame], object] | None = None,
        decode: Callable[[Any], object] | None = None,
        token_env: str | None = None,
        token_header: str = "Authorization",
        headers: Mapping[str, str] | None = None,
        output: str | None = None,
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
            self._about, self._config, self.url = (
                address._replace(path=path + end).geturl() for end in ("", "/config", "/infer")
            )
        for name, value in {"rate": 1 if rate is None else rate, "timeout": timeout}.items():
            if not isinstance(value, Real) or not 0 < float(value) < 1e6:
                raise InputError(f"{name} must be a number above 0, not {value!r}.")
        self.batch_size = check_count("batch_size", batch_size)
        self.concurrency = check_count("concurrency", concurrency, most=64)
        retries = check_count("retries", retries, least=0, most=100)
        self._encode, self._decode = encode, decode
        self.output = output
        self._transport = Transport(
            token_env, token_header, _checked_headers(headers or {}), rate, timeout, retries, self.concurrency
        )
        #: What stands for a missing number in an Open Inference request.
        self._missing: float | None = None

    def _described(self, url: str) -> dict[str, Any] | None:
        """What the server says of its model at `url`, or None if it has nothing to give there."""
        try:
            reply = self._transport.request(url)
        except RefusedError as error:
            if error.status in (404, 405, 501) or url == self._config:
                return None
            raise
        return reply if isinstance(reply, dict) else None

    @cached_property
    def _declared(self) -> list[dict[str, Any]] | None:
        """The inputs in an Open Inference server's metadata."""
        about = self._described(self._about) if str(self.protocol).startswith("oip") else None
        return None if about is None else about.get("inputs") or []

    @cached_property
    def most_rows(self) -> int:
        """Rows in a request: `batch_size`, unless the server declares fewer. Triton does so in its configuration."""
        most = protocols.oip_fixed_rows(self._declared)
        if self._declared and not most:
            most = (self._described(self._config) or {}).get("max_batch_size")
        return min(self.batch_size, most) if isinstance(most, int) and most > 0 else self.batch_size

    @property
    def feature_names_in_(self) -> list[str] | None:
        return protocols.oip_names(self._declared) if self.protocol == "oip" else None

    @property
    def n_features_in_(self) -> int | None:
        return protocols.oip_width(self._declared)

    def predict(
        self,
        rows: pd.DataFrame,
        halt: threading.Event | None = None,
        on_failure: Callable[[int, bool], None] = lambda n_rows, charged: None,
    ) -> Any:
        """The answer to one request. A BlackBox does the batching, the counting and the checking."""
        failed = partial(on_failure, len(rows))
        post = partial(self._transport.request, self.url, halt=halt, on_failure=failed)
        decode: Callable[[Any], object]
        if self._encode and self._decode:
            reply, decode = post(self._encode(protocols.plain_values(rows))), self._decode
        elif self.protocol == "mlflow":
            reply, decode = post(protocols.mlflow_request(self._codes_as_text(rows))), protocols.mlflow_answer
        else:
            fixed = protocols.oip_fixed_rows(self._declared)
            reply = self._infer(padded(rows, fixed or len(rows)), post, failed)
            decode = partial(protocols.oip_answer, n_rows=len(rows) if fixed else None)
        try:
            return decode(reply)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise BoxError(
                f"The reply of {self.url} has an unexpected shape ({type(error).__name__}: {error}): {reply!r:.200}"
            ) from None

    def _codes_as_text(self, rows: pd.DataFrame) -> pd.DataFrame:
        """MLflow reads whole numbers beside a null as floats, and gives a model that takes text "10.0" for 10."""
        holed = [
            name
            for name, each in rows.items()
            if each.hasnans and without_zero_decimals(each).dtype.kind == "i"
        ]
        texts = [name for name in holed if f"{name!r}: string" in self._signature]
        return rows.assign(**{name: without_zero_decimals(rows[name]).astype("str") for name in texts})

    @cached_property
    def _signature(self) -> str:
        """MLflow's own server, which has a /version, tells a model's signature only in refusing an empty table."""
        try:
            if self._transport.offers(self.url.replace("/invocations", "/version")):
                self._transport.request(self.url, {"dataframe_split": {"columns": [], "data": []}})
        except BoxError as refusal:
            return getattr(refusal, "text", "")
        return ""

    def _infer(self, rows: pd.DataFrame, post: Callable[[Any], Any], failed: Callable[[bool], None]) -> Any:
        """JSON has no NaN, so most servers take only null for a missing number. Triton takes only NaN."""
        request = partial(protocols.oip_request, rows, self._declared, self.protocol == "oip-matrix")
        missing = self._missing
        try:
            return post(request(missing))
        except RefusedError as refusal:
            if (
                missing is not None
                or not refusal.about_rows
                or not rows.select_dtypes("number").isna().any(axis=None)
            ):
                raise
            failed(False)
            try:
                reply = post(request(math.nan))
            except RefusedError:
                raise refusal from None
        self._missing = math.nan
        return reply

    def __repr__(self) -> str:
        return f"Endpoint({self.url!r})"


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """A value may be a secret, so none is repeated."""
    texts = [*headers, *headers.values()] if isinstance(headers, Mapping) else [None]
    if not all(isinstance(text, str) and text.isascii() and text.isprintable() for text in texts):
        raise InputError("headers must map names to values, each one line of ASCII text.")
    return {name.strip(): value.strip() for name, value in headers.items()}


def _checked(url: str, token_env: str | None) -> str:
    """An address is shown in reports and errors, so one that holds a secret is refused, and not repeated."""
    try:
        address = urlsplit(url := url.strip())
        sound = is_address(url) and address.hostname and address.port != 0
    except ValueError, AttributeError:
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
