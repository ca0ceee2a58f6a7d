"""Finds the tools of a module."""

import importlib
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from ..decorator import is_langchain_tool
from .functions import from_function
from .tool import NotServableError, Tool


class LoadError(Exception):
    """A mistake in what was asked to be served."""


def load(modules: Iterable[str]) -> dict[str, Tool]:
    """Return the modules' tools by name, and say on stderr which are left out."""
    tools: dict[str, Tool] = {}
    seen: set[int] = set()
    for module in map(_import, modules):
        public = [name for name in vars(module) if not name.startswith("_")]
        for name in getattr(module, "__all__", public):
            value = getattr(module, name)
            if id(value) in seen:
                continue
            try:
                tool = _tool_of(value, name, module)
            except NotServableError as reason:
                print(f"leaving out {name}: {reason}", file=sys.stderr)
                continue
            if tool:
                seen.add(id(value))
                if tools.setdefault(tool.name, tool) is not tool:
                    raise LoadError(f"two tools are named {tool.name}: rename one")
    if not tools:
        raise LoadError("found no tools: write a @tool, or a public function with type hints")
    return tools


def _import(name: str) -> ModuleType:
    if name.endswith(".py"):
        path = Path(name).resolve()
        if not path.is_file():
            raise LoadError(f"there is no file {path}")
        sys.path.insert(0, str(path.parent))
        name = path.stem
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


def _tool_of(value: object, name: str, module: ModuleType) -> Tool | None:
    # A module with no @tool need not have LangChain, nor wait for its import.
    langchain = sys.modules.get("langchain_core.tools.base")
    if langchain and isinstance(value, langchain.BaseTool):
        from .langchain_tools import from_langchain

        return from_langchain(value)
    if not callable(value) or not inspect.isfunction(inspect.unwrap(value)):
        return None
    imported = value.__module__ != module.__name__ and not hasattr(module, "__all__")
    return None if imported else from_function(name, value)


def make_tool(value: Any, name: str) -> Tool:
    """Make a tool of a function or a LangChain tool."""
    if is_langchain_tool(value):
        from .langchain_tools import from_langchain

        return from_langchain(value)
    return from_function(name, value)
