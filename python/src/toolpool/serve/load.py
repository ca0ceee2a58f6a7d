"""Finds the tools of a module."""

import importlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from ..decorator import declaration_of, is_langchain_tool
from .functions import from_function
from .tool import NotServableError, Tool


class LoadError(Exception):
    """A mistake in what was asked to be served."""


def load(modules: Iterable[str]) -> dict[str, Tool]:
    """Return the modules' tools by name, and say on stderr which are left out."""
    tools: dict[str, Tool] = {}
    seen: set[int] = set()
    for module in map(_import, modules):
        for name, value in _candidates(module):
            if id(value) in seen:
                continue
            seen.add(id(value))
            tool = _tool_of(value, name, module)
            if tool and tools.setdefault(tool.name, tool) is not tool:
                raise LoadError(f"two tools are named {tool.name}: rename one")
    if not tools:
        raise LoadError("found no tools: write a @tool, or a public function with type hints")
    return _with_shared_session_limits(tools)


def make_tool(value: Any, name: str, *, declared: bool = True) -> Tool:
    """Make a tool of a function or a LangChain tool."""
    if is_langchain_tool(value):
        from .langchain_tools import from_langchain

        return from_langchain(value)
    return from_function(name, value, declared=declared)


def _import(name: str) -> ModuleType:
    if name.endswith(".py"):
        return _import_file(Path(name).resolve())
    if not name or name.startswith("."):
        raise LoadError(f"{name!r} is neither a module's name nor a .py file")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):  # the module's own import failed
            raise
        raise LoadError(
            f"there is no module {name} in {Path.cwd()}, nor installed for {sys.executable}"
        ) from None


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise LoadError(f"there is no file {path}")
    if "." in path.stem:
        raise LoadError(f"{path} cannot be imported, since its name has two dots: rename it")
    sys.path.insert(0, str(path.parent))
    module = importlib.import_module(path.stem)
    found = getattr(module, "__file__", None)
    if not found or Path(found).resolve() != path:
        raise LoadError(
            f"{path} cannot be imported, since {found or 'a part of Python'} has its name: "
            "rename it, or name it with its package, as in shop.tools"
        )
    return module


def _candidates(module: ModuleType) -> list[tuple[str, Any]]:
    """Return what a module offers. One that uses the decorator offers no other plain function."""
    decorated = {name for name, value in vars(module).items() if declaration_of(value)}
    shown = [name for name in vars(module) if not name.startswith("_") or name in decorated]
    found = list(_members(module, getattr(module, "__all__", shown)))
    only_tools = decorated or any(declaration_of(value) for _, value in found)
    return [
        (name, value)
        for name, value in found
        if _is_tool(value) or (not only_tools and _is_own_function(value, module))
    ]


def _members(module: ModuleType, names: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """Yield the named values, and in place of a list the tools in it, as a toolkit gives them."""
    for name in names:
        value = getattr(module, name)
        if type(value) in (list, tuple):
            yield from ((f"{name}[{i}]", item) for i, item in enumerate(value) if _is_tool(item))
        else:
            yield name, value


def _is_tool(value: object) -> bool:
    return is_langchain_tool(value) or declaration_of(value) is not None


def _is_own_function(value: object, module: ModuleType) -> bool:
    if not callable(value) or not inspect.isfunction(inspect.unwrap(value)):
        return False
    return value.__module__ == module.__name__ or hasattr(module, "__all__")


def _tool_of(value: object, name: str, module: ModuleType) -> Tool | None:
    declaration = declaration_of(value)
    try:
        tool = make_tool(
            value, declaration.name if declaration else name, declared=bool(declaration)
        )
    except NotServableError as reason:
        if declaration:
            raise LoadError(f"tool {declaration.name} cannot be served: {reason}") from None
        print(f"leaving out {name}: {reason}", file=sys.stderr)
        return None
    if not declaration:
        return tool
    return replace(
        tool,
        name=declaration.name,
        description=declaration.description,
        settings=declaration.settings,
        process_module=module.__name__ if declaration.process else None,
    )


def _with_shared_session_limits(tools: dict[str, Tool]) -> dict[str, Tool]:
    """Tools that have a session share their sessions, so give each the limits that any sets."""
    in_sessions = [tool for tool in tools.values() if "session" in tool.settings]
    limits: dict[str, Any] = {}
    for limit in ("session_idle", "max_sessions"):
        setters = [tool for tool in in_sessions if limit in tool.settings]
        for tool in setters:
            if limits.setdefault(limit, tool.settings[limit]) != tool.settings[limit]:
                raise LoadError(
                    f"tools {setters[0].name} and {tool.name} share sessions, "
                    f"but differ in {limit}: set it on one of them only"
                )
    return tools | {t.name: replace(t, settings={**t.settings, **limits}) for t in in_sessions}
