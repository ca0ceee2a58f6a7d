"""A real pool: `orchestrator serve` and its workers, each a process."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import toolpool

ROOT = Path(__file__).resolve().parents[2]
TOKEN = "test-token"
# A tool of each MCP server in toolpool.yaml.
OF_EACH_SERVER = ("fail", "quote")


def programs():
    """Return the folder TOOLPOOL_TEST_BIN, or else build the programs."""
    if prebuilt := os.environ.get("TOOLPOOL_TEST_BIN"):
        return Path(prebuilt).resolve()
    subprocess.run(["make", "-s", "build"], cwd=ROOT, check=True)
    return ROOT / "bin"


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


class Fleet:
    def __init__(self, folder, config, workers, awaited=()):
        """awaited names a tool of each MCP server, as a worker starts without one that is slow."""
        self.folder, self.url, self._awaited = Path(folder), None, set(awaited)
        self._config, self._count, self._programs = config, workers, programs()
        self._processes = []
        inherited = {k: v for k, v in os.environ.items() if k in ("HOME", "PATH", "TMPDIR")}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = {**inherited, "PATH": path, "TOOLPOOL_TOKEN": TOKEN}

    def __enter__(self):
        try:
            self.serve()
            workers = [self._start("toolworker") for _ in range(self._count)]

            def ready():
                assert all(worker.poll() is None for worker in workers), "a worker exited"
                served = {spec.name: spec.workers for spec in pool.specs()}
                return self._awaited <= set(served) and set(served.values()) == {self._count}

            with self.pool() as pool:
                until(lambda: not workers or ready())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes):
            process.kill()
            process.communicate()

    def serve(self):
        """Start a server, at the last one's address if there was one."""
        listen = self.url.removeprefix("http://") if self.url else "127.0.0.1:0"
        self.server = self._start(
            "orchestrator", "serve", "--no-worker", "--json", "--listen", listen
        )
        self.url = self.env["TOOLPOOL_URL"] = json.loads(self.server.stdout.readline())["url"]

    def another_server(self):
        """Return a second server of this pool, which can be killed with no harm to the broker."""
        return Fleet(self.folder, self._config, workers=0)

    def pool(self, **options):
        return toolpool.Pool(self.url, token=TOKEN, **options)

    def orchestrator(self, *args):
        """Run a command to its end, and return what it printed."""
        return self._start("orchestrator", *args).stdout.read()

    def _start(self, program, *args):
        command = [self._programs / program, *args, "--config", self._config]
        command += ["--data-dir", self.folder / "data", "--log-level", "error"]
        process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE)
        self._processes.append(process)
        return process
