"""What the calls of one step of a graph share.

create_agent gives each call a step of its own. A ToolNode, or a node written by hand, makes many
calls in one. A step starts afresh when the graph resumes.
"""

import threading
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from langgraph.runtime import ExecutionInfo


@dataclass
class Step:
    lock: threading.Lock = field(default_factory=threading.Lock)
    calls: set[str] = field(default_factory=set)
    """The ids of the calls that it has made."""
    has_siblings: bool = False
    """It is a ToolNode's step for a message with several calls, which may not have started yet."""
    repeats: Counter[str] = field(default_factory=Counter)
    """How many calls it has made that nothing else tells apart."""
    failures: Counter[str] = field(default_factory=Counter)
    """How often each call has raised its failure."""
    answers: list[Any] = field(default_factory=list)
    """The resume values read so far. LangGraph gives each to only one call, and to any."""


_finding = threading.Lock()


def step_of(task: ExecutionInfo) -> Step:
    with _finding:  # lru_cache alone may give two threads a Step each
        return _recent_step(task)


# LangGraph has no place for such state, and does not say when a step ends. The key holds the time
# at which the step started, so a resume gets a new one.
@lru_cache(maxsize=8192)
def _recent_step(task: ExecutionInfo) -> Step:
    return Step()
