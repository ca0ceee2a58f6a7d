"""Keeps whatever one tool raises from ending the server, and so the calls beside it."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

_T = TypeVar("_T")


def run_despite_exits(main: Coroutine[Any, Any, None]) -> None:
    """Like asyncio.run, which stops as soon as any task raises SystemExit or KeyboardInterrupt.

    Such a task keeps its exception for whoever awaits it, so the loop can simply go on.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a real Ctrl-C must still end the process
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        task = loop.create_task(main)
        while not task.done():
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_until_complete(task)
        task.result()


async def finished_task(work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
    """Run `work` in a task of its own, and return that task once it is done.

    This raises only if the caller is cancelled, which cancels `work` too. A plain await could not
    tell that from a CancelledError of the work's own, and a GeneratorExit would close the caller.
    """
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        task.cancel()
        raise
    return task
