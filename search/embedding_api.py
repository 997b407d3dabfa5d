"""The requests of OpenAI's embeddings API, and what their answers mean.

No error holds any of an answer's body, which may echo the input, or has a cause that does.
"""

import json
import math
import os
import socket
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urlsplit, urlunsplit

import httpx2
import orjson

from postroom.core.config import certificates, proxies
from postroom.core.config.settings import Settings, variable
from search import background

URL, MODEL, API_KEY = (variable(f"embedding_{name}") for name in ("url", "model", "api_key"))

# What servers answer to too many texts, or to one too long. llama.cpp's answer is 500, and TEI's 424
# says that its model failed on the input.
_MAY_BE_THE_INPUT = (400, 413, 422, 424, 500)
_LONGEST_RETRY_AFTER_SECONDS = 3600
# Many servers close an idle connection after 5 s, which is just when the next probe would use it.
_KEEP_ALIVE_SECONDS = 3


class Failure(Exception):
    """`problem` goes on from "The embedding server"."""

    def __init__(self, problem: str, *, status: int | None = None, retry_after_seconds: float = 0) -> None:
        super().__init__(problem)
        self.problem = problem
        # None if there was no answer.
        self.status = status
        self.retry_after_seconds = retry_after_seconds


class Refusal(Failure):
    """The server may take fewer texts, or shorter ones."""


class EmbeddingApi:
    """Thread-safe. Every call ends within its `seconds`, and raises only Failure."""

    def __init__(self, settings: Settings) -> None:
        self._model, self._api_key = settings.embedding_model, settings.embedding_api_key
        given = urlsplit(settings.require("embedding_url"))
        # The client logs its URLs, so a password must not be in them.
        self.address = given.netloc.rpartition("@")[2]
        self._login = (unquote(given.username or ""), unquote(given.password or ""))
        path = given.path.rstrip("/")
        base = path.removesuffix("/embeddings") if path else "/v1"
        self._embeddings_url, self._models_url = (
            urlunsplit((given.scheme, self.address, f"{base}/{name}", given.query, ""))
            for name in ("embeddings", "models")
        )
        self.has_account = bool(self._api_key or any(self._login) or given.query)

    def embed(self, texts: Sequence[str], seconds: float) -> list[list[float]]:
        body = json.dumps({"model": self._model, "input": list(texts), "encoding_format": "float"})
        response = self._request("POST", self._embeddings_url, body, seconds)
        if not response.is_success:
            raise _failure(response)
        try:
            return _vectors(orjson.loads(response.content)["data"], len(texts))
        except (ValueError, TypeError, LookupError, AttributeError):
            raise Failure(
                "did not answer with one vector of finite numbers for each text. Check that "
                f"{URL} is an OpenAI-compatible API, and that {MODEL} is an embedding model.",
                status=response.status_code,
            ) from None

    def ping(self, seconds: float) -> int:
        """The status of a request that costs nothing. Not every server lists its models, nor to every key."""
        return self._request("GET", self._models_url, None, seconds).status_code

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> httpx2.Client:
        return httpx2.Client(
            headers={"content-type": "application/json"}
            | ({"authorization": f"Bearer {self._api_key}"} if self._api_key else {}),
            auth=self._login if any(self._login) else None,
            verify=certificates.trusted(),
            trust_env=not proxies.is_local(self._embeddings_url),
            follow_redirects=False,
            limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
        )

    def _request(self, method: str, url: str, body: str | None, seconds: float) -> httpx2.Response:
        # The client's own timeout covers neither the look-up of a name nor an answer that trickles.
        answer = background.start(
            "embedding-request", lambda: self._client.request(method, url, content=body, timeout=seconds)
        )
        try:
            return answer.result(seconds)
        except (TimeoutError, httpx2.TimeoutException):
            raise Failure(
                f"did not answer within {seconds:g} s. "
                f"If it is only slow, lower {variable('embedding_batch_size')}."
            ) from None
        except Exception as error:
            raise Failure(_unreached(error)) from None


def _unreached(error: BaseException) -> str:
    reason = type(error).__name__
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"has a certificate that does not verify. Check {URL}, or name its authority in SSL_CERT_FILE."
        if isinstance(cause, ssl.SSLError):
            reason = "TLS failed"
        elif isinstance(cause, socket.gaierror):
            reason = "its name does not resolve"
        elif isinstance(cause, FileNotFoundError):
            return "was not called, because SSL_CERT_FILE names no file."
        elif isinstance(cause, ConnectionError) and cause.errno:
            reason = os.strerror(cause.errno)
        cause = cause.__cause__ or cause.__context__
    return f"cannot be reached ({reason}). Check {URL}."


def _failure(response: httpx2.Response) -> Failure:
    match status := response.status_code:
        case 401 | 403:
            advice = f"Check {API_KEY}."
        case 402 | 429:
            advice = f"It is overloaded, or {API_KEY} is over its rate limit or quota."
        case 404 | 405:
            advice = f"Check the path of {URL}, and that it has the model in {MODEL}."
        case _ if 300 <= status < 400:
            advice = f"Redirects are not followed: set {URL} to the final address."
        case _ if status == 408 or status >= 500:
            advice = "Its log should say why."
        case _:
            advice = f"Check that {MODEL} names one of its embedding models."
    wait_seconds = _retry_after_seconds(response.headers.get("retry-after", ""))
    kind = Refusal if status in _MAY_BE_THE_INPUT and not wait_seconds else Failure
    return kind(f"answered {status}. {advice}", status=status, retry_after_seconds=wait_seconds)


def _retry_after_seconds(header: str) -> float:
    try:
        seconds = float(header)
    except ValueError:
        try:
            moment = parsedate_to_datetime(header)
        except ValueError:
            return 0
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return min(seconds, _LONGEST_RETRY_AFTER_SECONDS) if seconds > 0 else 0


def _vectors(data: Any, count: int) -> list[list[float]]:
    # Some servers leave out an index of 0, or every index.
    by_index = {item.get("index", place): item["embedding"] for place, item in enumerate(data)}
    if len(data) != count:
        raise ValueError("wrong count")
    return [unit(by_index[index]) for index in range(count)]


def unit(vector: Sequence[float]) -> list[float]:
    """Zeros stay zeros: some models give them for a text that has no word they know."""
    if not vector or not math.isfinite(length := math.hypot(*vector)):
        raise ValueError("not a vector")
    return [number / (length or 1) for number in vector]
