"""A whole pool on this machine, for as long as this process lives."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType

from . import _programs
from .errors import PoolError
from .pool import Pool

Folder = str | os.PathLike[str]
Module = str | os.PathLike[str] | ModuleType

_LINES_HELD = 200
_RECORD = '{"level"'  # how a line of the log begins
# Set for the pool's processes, where a module that starts a pool as it is imported would never end.
_INSIDE = "TOOLPOOL_INSIDE_LOCAL"


def local(
    *modules: Module, data_dir: Folder | None = None, secrets_dir: Folder | None = None
) -> "LocalPool":
    """Start a broker, a server and a worker for the modules' tools, and return once they are up.

    A module is a name, a .py file or the module itself. With none, it is the running script, which
    the worker imports again. The pool's calls are kept in `data_dir`, by default .toolpool.
    `secrets_dir` has a file SCOPE/NAME for each secret that a tool may ask for.
    """
    if os.environ.get(_INSIDE):
        raise PoolError(
            "toolpool.local() was called inside a local pool's worker, which imports the tools' "
            'module: put the call under `if __name__ == "__main__":`'
        )
    names = [_name_of(m) for m in modules or [sys.modules["__main__"]]]
    return LocalPool(names, data_dir, secrets_dir)


class LocalPool(Pool):
    """A Pool whose processes end when it is closed, or when this process ends in any way."""

    url: str
    token: str
    """It opens the pool to another process."""
    console: str
    """A link that signs a browser in."""

    def __init__(
        self, modules: Iterable[str], data_dir: Folder | None, secrets_dir: Folder | None = None
    ) -> None:
        # NATS_URL and REDIS_URL may be the application's own, so the empty flags set them aside.
        words = ["serve", "--json", "--listen=127.0.0.1:0", "--nats=", "--redis="]
        words += [f"--parent={os.getpid()}", *([f"--data-dir={data_dir}"] if data_dir else [])]
        words += [f"--secrets-dir={secrets_dir}"] if secrets_dir else []
        self.token = secrets.token_hex(16)
        process = subprocess.Popen(
            _programs.command("orchestrator", modules, *words),
            env={**_programs.environment(), "TOOLPOOL_TOKEN": self.token, _INSIDE: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C is for the caller to handle
        )
        log = _Log(process)
        self._stop = weakref.finalize(self, _stop, process, log, os.getpid())
        try:
            assert process.stdout
            with process.stdout:
                banner = process.stdout.readline()
            if not banner:
                raise PoolError(f"the local pool did not start: {log.reason_for_exit()}")
        except BaseException:
            self._stop()
            raise
        log.show()
        self.url, self.console = (json.loads(banner)[name] for name in ("url", "sign_in"))
        super().__init__(self.url, token=self.token)

    def close(self) -> None:
        """Stop the pool, once its running calls have ended. Queued ones wait in its data folder."""
        super().close()
        self._stop()

    async def aclose(self) -> None:
        await super().aclose()
        await asyncio.to_thread(self._stop)


def _stop(process: subprocess.Popen[str], log: "_Log", owner: int) -> None:
    if os.getpid() != owner:  # a fork that exits must leave the pool to its parent
        return
    process.terminate()
    try:
        process.wait()
    except KeyboardInterrupt:
        process.terminate()  # a second signal cuts the running tools short
        process.wait()
        raise
    log.wait()


class _Log:
    """Passes the tools' prints and the pool's warnings to sys.stderr, where a notebook shows them.

    It holds them back until `show`, since the reason for a failed start repeats them.
    """

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._held: deque[str] | None = deque(maxlen=_LINES_HELD)
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._read, args=[process], daemon=True)
        self._reader.start()

    def show(self) -> None:
        with self._lock:
            held, self._held = self._held, None
            for line in held or ():
                _print(line)

    def reason_for_exit(self) -> str:
        self.wait()
        return "".join(line for line in self._held or () if not line.startswith(_RECORD)).strip()

    def wait(self) -> None:
        self._reader.join()

    def _read(self, process: subprocess.Popen[str]) -> None:
        assert process.stderr
        with process.stderr:
            for line in process.stderr:
                with self._lock:
                    if self._held is None:
                        _print(line)
                    else:
                        self._held.append(line)


def _print(line: str) -> None:
    with suppress(OSError, ValueError):  # the log must be read on, or the pool would wait
        if text := _plain(line):
            print(text, file=sys.stderr)


def _plain(line: str) -> str:
    """Return a line of the pool's log as text, or nothing if it only tells that all is well."""
    match json.loads(line) if line.startswith(_RECORD) else None:
        case {"stderr": printed} | {"stdout": printed}:
            text = printed
        case {"level": "info"}:
            text = ""
        case {"level": _, "time": _, "message": message, **fields}:
            text = " ".join([f"toolpool: {message}", *(f"{k}={v}" for k, v in fields.items())])
        case _:
            text = line.rstrip()
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def _name_of(module: Module) -> str:
    if not isinstance(module, ModuleType):
        if not isinstance(module, str | os.PathLike):
            raise TypeError(f"local takes modules, their names or .py files, not {module!r}")
        if os.fspath(module) != "__main__":
            return os.fspath(module)
        module = sys.modules["__main__"]
    if module.__spec__ and module.__spec__.name != "__main__":
        return module.__spec__.name
    if (file := getattr(module, "__file__", "")).endswith(".py"):
        return os.path.abspath(file)
    raise PoolError(
        "a worker cannot import what was typed into a notebook or a shell: "
        'save the tools as, say, shop.py, and call toolpool.local("shop")'
    )
