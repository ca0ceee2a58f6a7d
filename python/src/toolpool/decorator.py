"""@toolpool.tool, which makes a function a tool and gives it settings."""

import difflib
import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, TypedDict, TypeVar, Unpack, overload

Duration = float | timedelta | str
"""Seconds, a timedelta, or text such as "5m"."""

_T = TypeVar("_T")
_DURATIONS = ("timeout", "deadline", "cache", "session_idle", "delay", "max_delay")


class Retry(TypedDict, total=False):
    attempts: int
    delay: Duration
    max_delay: Duration
    on: Sequence[str]


class Settings(TypedDict, total=False):
    """The tool settings of toolpool.yaml, and `name` and `process`."""

    name: str
    description: str
    process: bool
    parameters: Mapping[str, Any]
    output: Mapping[str, Any]
    effect: Literal["read_only", "idempotent", "side_effects"]
    timeout: Duration
    deadline: Duration
    concurrency: int
    fleet_concurrency: int
    rate: str
    scope_concurrency: int
    scope_rate: str
    serial: str
    retry: Retry
    cache: Duration
    version: str
    invalidates: Sequence[str]
    on_demand: bool
    approval: bool
    callback: bool
    session: str
    session_idle: Duration
    max_sessions: int


@dataclass(frozen=True, eq=False)
class Declaration:
    """What the decorator knows of a tool. It is the tool's attribute `__toolpool__`."""

    target: Any
    """The function or LangChain tool that was decorated."""
    given: Mapping[str, Any]

    @property
    def name(self) -> str:
        own = self.target.name if is_langchain_tool(self.target) else self.target.__name__
        return str(self.given.get("name", own))

    @property
    def description(self) -> str:
        target = self.target
        own = target.description if is_langchain_tool(target) else inspect.getdoc(target)
        return str(self.given.get("description") or own or self.name)

    @functools.cached_property
    def parameters(self) -> dict[str, Any]:
        """The JSON Schema of the arguments. Type hints are first read here, so may look ahead."""
        from .serve.load import make_tool

        return dict(self.given.get("parameters") or make_tool(self.target, self.name).parameters)

    @property
    def process(self) -> bool:
        return bool(self.given.get("process"))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that a worker applies, in the form of toolpool.yaml."""
        own = ("name", "description", "process")
        settings = {key: value for key, value in self.given.items() if key not in own}
        if self.process:
            settings.setdefault("concurrency", _cores())
        return settings


@overload
def tool(function: _T, /, **settings: Unpack[Settings]) -> _T: ...
@overload
def tool(**settings: Unpack[Settings]) -> Callable[[_T], _T]: ...
def tool(function: Any = None, /, **settings: Any) -> Any:
    """Make a tool of a function with type hints, or give settings to a LangChain tool.

    Either can still be called as before. Such a call runs here, and no setting applies to it.
    """
    if function is None:
        return functools.partial(tool, **settings)
    if is_langchain_tool(function):
        decorated = function.model_copy()
    elif inspect.isroutine(inspect.unwrap(function)):
        decorated = _wrap(function)
    else:
        raise TypeError(
            f"toolpool.tool takes a function or a LangChain tool, not {function!r:.80}: "
            'give settings by name, as in @toolpool.tool(name="price")'
        )
    earlier = declaration_of(function)
    try:
        given = {**(earlier.given if earlier else {}), **_as_json(settings, Settings)}
        declaration = Declaration(function, given)
        _check(declaration)
    except (TypeError, ValueError) as error:
        name = Declaration(function, {}).name
        raise ValueError(f"tool {name}: {error}") from None
    vars(decorated)["__toolpool__"] = declaration
    return decorated


def declaration_of(value: object) -> Declaration | None:
    """Return what the decorator said of `value`, even if it stands below LangChain's @tool."""
    if is_langchain_tool(value):
        if own := vars(value).get("__toolpool__"):
            return Declaration(value, own.given)
        inner = declaration_of(getattr(value, "func", None) or getattr(value, "coroutine", None))
        return Declaration(value, inner.given) if inner else None
    if not callable(value):
        return None
    function = value.__func__ if inspect.ismethod(value) else value
    found = inspect.getattr_static(function, "__toolpool__", None)  # a proxy may raise at getattr
    return found if isinstance(found, Declaration) else None


def is_langchain_tool(value: object) -> bool:
    # A program with no such tool need not have LangChain, nor wait for its import.
    langchain = sys.modules.get("langchain_core.tools.base")
    return langchain is not None and isinstance(value, langchain.BaseTool)


def _wrap(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a new function, so that two tools can be made of one."""

    def blocking(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)

    wrapper = awaiting if inspect.iscoroutinefunction(function) else blocking
    return functools.wraps(function)(wrapper)


def _as_json(settings: Mapping[str, Any], known: type) -> dict[str, Any]:
    """Check the settings' names, and write their values as toolpool.yaml has them."""
    names, written = list(known.__annotations__), {}
    for name, value in settings.items():
        if name not in names:
            close = difflib.get_close_matches(name, names, 1)
            advice = f"did you mean {close[0]}?" if close else f"use one of {', '.join(names)}"
            raise ValueError(f"unknown setting {name}: {advice}")
        if value is None:
            continue
        if name == "retry" and isinstance(value, Mapping):
            value = _as_json(value, Retry)
        if name in _DURATIONS and isinstance(value, timedelta):
            value = value.total_seconds()
        if name in _DURATIONS and type(value) in (int, float):
            value = f"{value:.9f}".rstrip("0").removesuffix(".") + "s"
        try:
            written[name] = json.loads(json.dumps(value, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name}: {error}") from None
    return written


def _check(declaration: Declaration) -> None:
    """Check what only Python knows. The worker checks the other values, as it does a file's."""
    given = declaration.given
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", given.get("name", "unset")):
        raise ValueError("name: use 1 to 64 letters, digits, _ or -")
    for name in ("process", "approval"):
        if not isinstance(given.get(name, False), bool):
            raise ValueError(f"{name}: expected True or False, but found {given[name]!r}")
    if declaration.process and "session" in given:
        raise ValueError("each session has a process of its own already: drop process")


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
