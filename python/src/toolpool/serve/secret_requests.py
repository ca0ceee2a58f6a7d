"""Asks the worker for secrets. The worker knows each call's scope, and hides what it has given."""

import itertools
from concurrent.futures import Future
from typing import Any

from .request import Request
from .stdio import Stdio

_PATIENCE_SECONDS = 30  # the worker gives up on its source well before


class SecretRequests:
    def __init__(self, stdio: Stdio) -> None:
        self._stdio, self._ids = stdio, itertools.count(1)
        self._waiting: dict[Any, Future[dict[str, Any]]] = {}

    def ask(self, request: Request, name: str) -> dict[str, Any]:
        """Wait for the worker's answer, which has a value or a failure."""
        if not request.meta.get("toolpool/secrets"):
            return _failure("its server is not one that a worker gives secrets to")
        request_id = f"secret-{next(self._ids)}"
        answer = self._waiting[request_id] = Future()
        params = {"progressToken": request.meta.get("progressToken"), "name": name}
        try:
            self._stdio.send(id=request_id, method="toolpool/secret", params=params)
            return answer.result(_PATIENCE_SECONDS)
        except TimeoutError:
            return _failure("the worker did not answer")
        finally:
            self._waiting.pop(request_id, None)

    def take(self, request_id: Any, result: dict[str, Any] | None) -> None:
        """Pass on a response from the worker."""
        if answer := self._waiting.pop(request_id, None):
            answer.set_result(result or _failure("the worker refused"))


def _failure(reason: str) -> dict[str, Any]:
    return {"failure": {"kind": "failed", "message": f"cannot ask for a secret: {reason}"}}
