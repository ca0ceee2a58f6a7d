"""Requests that act on one stored call.

The pool answers a repeat with a conflict, and a request whose answer was lost is repeated. So each
step also says whether a call shows that it has been taken, which makes that conflict a success.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ..errors import ConflictError
from ..records import Record
from .api import API

Life = dict[str, Any]


def path_of(key: str) -> str:
    if not key.strip("."):  # it would name another route
        raise ValueError(f"{key!r} is not a call's key, which looks like r8k2.0.1")
    return f"/v1/calls/{quote(key, safe='')}"


@dataclass(frozen=True)
class Step:
    action: str
    fields: dict[str, Any]
    was_taken: Callable[[Life], bool] | None = None

    def take(self, api: API, key: str) -> Record:
        try:
            life = api.send(api.request("POST", f"{path_of(key)}/{self.action}", body=self._body()))
        except ConflictError:
            if not self.was_taken:
                raise
            life = api.send(api.request("GET", path_of(key)))
            if not self.was_taken(life):
                raise
        return Record.from_json(life)

    async def atake(self, api: API, key: str) -> Record:
        request = api.request("POST", f"{path_of(key)}/{self.action}", body=self._body())
        try:
            life = await api.asend(request)
        except ConflictError:
            if not self.was_taken:
                raise
            life = await api.asend(api.request("GET", path_of(key)))
            if not self.was_taken(life):
                raise
        return Record.from_json(life)

    def _body(self) -> dict[str, Any]:
        return {name: value for name, value in self.fields.items() if value is not None}


def approval(args: Mapping[str, Any] | None) -> Step:
    def was_taken(life: Life) -> bool:
        if not any(event["type"] == "approved" for event in life["events"]):
            return False
        if args is None:
            return not life.get("edited")
        return bool(life["args"] == life["args"] | dict(args))  # the pool adds defaults

    return Step("approve", {"args": None if args is None else dict(args)}, was_taken)


def rejection(reason: str | None) -> Step:
    def was_taken(life: Life) -> bool:
        return _ended_by_hand(life) and not life["attempts"] and _kind(life) == "denied"

    return Step("reject", {"reason": reason}, was_taken)


def completion(content: str | None, error: str | None) -> Step:
    if (content is None) == (error is None):
        raise TypeError("complete takes either content or error")

    def was_taken(life: Life) -> bool:
        if not _ended_by_hand(life) or not life["attempts"]:
            return False
        if error is None:
            return _kind(life) is None and life["content"] == content
        return _kind(life) is not None and error.strip() in life["error"]["message"]

    return Step("complete", {"content": content, "error": error}, was_taken)


def _ended_by_hand(life: Life) -> bool:
    return any(event["type"] == "finished" and event.get("by") for event in life["events"])


def _kind(life: Life) -> str | None:
    return life["error"]["kind"] if life.get("error") else None
