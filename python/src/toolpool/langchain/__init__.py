"""The pool in a LangChain agent. `Pool.tools` and `Pool.middleware` are the way in."""

from importlib.util import find_spec

if find_spec("langchain") is None:
    raise ModuleNotFoundError(
        "this needs LangChain: install toolpool with its [langchain] extra", name="langchain"
    )

from .call import CallFailedError

__all__ = ["CallFailedError"]
