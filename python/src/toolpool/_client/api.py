"""Requests to the HTTP API. None has an effect twice, so one that gets no answer is sent again."""

import asyncio
import os
import re
import time
from typing import Any

import httpx

from ..errors import ConflictError, PoolError, UnreachableError
from .connections import Connections

NDJSON = "application/x-ndjson"

_DEFAULT_URL = "http://127.0.0.1:8080"
_NO_ANSWER = (502, 503, 504)
_CONNECT_SECONDS = 5.0
# A server says every 20 s that a request goes on. After this much silence it is sent again.
_READ_SECONDS = 60.0
_HELD_SECONDS = 5.0
_LONGEST_PAUSE = 2.0


class API:
    def __init__(self, url: str | None, token: str | None, patience: float) -> None:
        self.url = _parse_url(url or os.environ.get("TOOLPOOL_URL") or _DEFAULT_URL)
        self._calls_url = httpx.URL(self.url + "/v1/calls")
        token = (token or os.environ.get("TOOLPOOL_TOKEN", "")).lstrip("\ufeff").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise ValueError("the pool's token must be one word of ASCII")
        self._headers = {"Prefer": "processing"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._patience = patience
        self.connections = Connections()

    def request(
        self, method: str, path: str, *, body: Any = None, query: dict[str, Any] | None = None
    ) -> httpx.Request:
        return httpx.Request(
            method,
            self.url + path,
            headers=self._headers,
            json=body,
            params=query,
            extensions=_limits(),
        )

    def submission(self, body: bytes) -> httpx.Request:
        """Return a request that runs calls, and asks for their results as they come."""
        headers = {**self._headers, "Accept": NDJSON, "Content-Type": "application/json"}
        return httpx.Request(
            "POST", self._calls_url, headers=headers, content=body, extensions=_limits()
        )

    def outage(self, *, submits: bool) -> "Outage":
        return Outage(self.url, self._patience, submits)

    def send(self, request: httpx.Request) -> Any:
        outage = self.outage(submits=_submits(request))
        while True:
            try:
                with self.connections.borrow() as client:
                    return self.read(client.send(request))
            except (httpx.TransportError, UnreachableError) as error:
                time.sleep(outage.pause_after(error))

    async def asend(self, request: httpx.Request) -> Any:
        outage = self.outage(submits=_submits(request))
        while True:
            try:
                async with self.connections.aborrow(slow=_submits(request)) as client:
                    return self.read(await client.send(request))
            except (httpx.TransportError, UnreachableError) as error:
                await asyncio.sleep(outage.pause_after(error))

    def read(self, response: httpx.Response) -> Any:
        status = response.status_code
        try:
            answer = response.json()
            if response.is_success:
                return answer
            message = answer["error"]["message"]
        except (ValueError, LookupError, TypeError):
            message = f"{self.url} answered with status {status}, and not as a pool does"
        raise self.error(status, message)

    def error(self, status: int, message: str) -> PoolError:
        if status in _NO_ANSWER:
            return UnreachableError(message, status)
        if status == httpx.codes.UNAUTHORIZED:
            message = (
                f"the pool at {self.url} needs its token: set TOOLPOOL_TOKEN or pass token=, with "
                "the server's TOOLPOOL_TOKEN or else the file http-token of its data folder"
            )
        return (ConflictError if status == httpx.codes.CONFLICT else PoolError)(message, status)


class Outage:
    """Paces the repeats of one request, and gives up once the pool has been away too long."""

    def __init__(self, url: str, patience: float, submits: bool) -> None:
        self.url, self._patience, self._submits = url, patience, submits
        self.sent = time.monotonic()
        self._since: float | None = None

    def pause_after(self, error: Exception) -> float:
        now = time.monotonic()
        connected = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
        # A submit that was held open was waiting for its call: the read limit or a proxy cut it.
        waited = self._submits and connected and now - self.sent > _HELD_SECONDS
        if self._since is None or (waited and not _says_unavailable(error)):
            self._since = now
        away = now - self._since
        if away >= self._patience and not (waited and isinstance(error, httpx.ReadTimeout)):
            raise UnreachableError(self._explain(error)) from error
        pause = max(0, min(0.05 + away / 2, _LONGEST_PAUSE, self._patience - away))
        self.sent = now + pause
        return pause

    def _explain(self, error: Exception) -> str:
        message = (
            f"cannot reach the pool at {self.url} ({str(error) or type(error).__name__}): "
            "check that `orchestrator serve` runs there, or set TOOLPOOL_URL."
        )
        if self._submits:  # a middleware may hand this text to the model
            message += " The call may or may not have taken effect. Check before making a new one."
        return message


def _limits() -> dict[str, Any]:
    return {"timeout": httpx.Timeout(_READ_SECONDS, connect=_CONNECT_SECONDS).as_dict()}


def _submits(request: httpx.Request) -> bool:
    return request.url.path.endswith("/replay")


def _says_unavailable(error: Exception) -> bool:
    return isinstance(error, PoolError) and error.status == httpx.codes.SERVICE_UNAVAILABLE


def _parse_url(text: str) -> str:
    advice = f"the pool's URL must look like {_DEFAULT_URL}, with the token given apart"
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        raise ValueError(advice) from None
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise ValueError(advice)
    return str(url).rstrip("/")
