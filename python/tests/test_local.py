"""toolpool.local, toolpool dev and toolpool worker."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from first_run import EXAMPLE, run_example
from fleet import ROOT, programs, until

import toolpool

MARKET = """
import os, subprocess, time, toolpool

@toolpool.tool(effect="read_only")
def price() -> int:
    print("looking it up")
    return 30

@toolpool.tool
def variables() -> dict:
    return dict(os.environ)

@toolpool.tool
def linger() -> None:
    child = subprocess.Popen(["sleep", "600"])
    open("lingering", "a").close()
    child.wait()
"""
LOCAL = """
import json, time, toolpool
pool = toolpool.local("market")
print(json.dumps({"url": pool.url, "token": pool.token}), flush=True)
time.sleep(600)
"""
ODD = """
from __future__ import annotations
import datetime, os, pydantic, toolpool

os.write(1, b"loading... ")  # as a C library does

class Stay(pydantic.BaseModel, strict=True):
    first: datetime.date
    guests: tuple[int, int]

@toolpool.tool
def book(stay: Stay) -> OnlyForTheTypeChecker:
    return {"year": stay.first.year, "mean": float("nan"), "limits": [float("-inf")]}

class Full(toolpool.ToolError):
    def __init__(self):
        self.rooms = 0

@toolpool.tool
def refuse(wait: str | None) -> None:
    raise Full() if wait == "" else toolpool.ToolError("full", retry_after=wait)
"""
MARK = "TOOLPOOL_TEST_FOLDER"


@pytest.fixture(scope="module")
def path():
    return f"{programs()}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def market(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", path)
    monkeypatch.setenv("TOOLPOOL_TOKEN", "token")
    monkeypatch.setenv(MARK, str(tmp_path))
    (tmp_path / "market.py").write_text(MARKET)
    return tmp_path / "market.py"


def processes():
    """Return the ids of the processes that this test has started, however indirectly."""
    mark, found = f"{MARK}={os.environ[MARK]}".encode(), []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark in environment.read_bytes().split(b"\0"):
                found.append(int(environment.parent.name))
    return found


@contextmanager
def started(*words):
    """Yield a Python process that prints a pool's address first, and a client of that pool."""
    with subprocess.Popen([sys.executable, *words], stdout=subprocess.PIPE) as process:
        try:
            banner = json.loads(process.stdout.readline())
            with toolpool.Pool(banner["url"], token=banner.get("token")) as pool:
                yield process, pool
        finally:
            process.kill()


DEV = ["-m", "toolpool", "dev", "market", "--json", "--listen", "127.0.0.1:0"]


def test_the_example_is_in_the_readme_and_runs(tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) <= 20
    assert EXAMPLE.read_text() in (ROOT / "README.md").read_text()
    assert run_example(sys.executable, tmp_path, os.environ) == "It costs 30 euros.\n"
    assert not processes()


def test_a_local_pool_keeps_its_calls_and_gives_tools_the_environment(monkeypatch, capsys, nowhere):
    monkeypatch.setenv("MARKET_KEY", "k")
    monkeypatch.setenv("NATS_URL", nowhere)  # the application's own
    monkeypatch.setenv("REDIS_URL", nowhere)
    with toolpool.local("market") as pool:
        assert {spec.name for spec in pool.specs()} == {"price", "variables", "linger"}
        first = pool.call("price", id="once")
        seen = pool.call("variables").value
    assert (seen["MARKET_KEY"], seen["REDIS_URL"]) == ("k", nowhere)
    assert pool.token not in seen.values()
    assert not processes()
    with toolpool.local("market.py") as pool:
        assert pool.call("price", id="once") == first
    assert capsys.readouterr().err == "looking it up\n"


def test_an_odd_module_in_an_odd_place_is_served(tmp_path, monkeypatch):
    folder = tmp_path / "my src"
    folder.mkdir()
    (folder / "odd.py").write_text(ODD, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))  # as /usr is, for a program in /usr/src
    with toolpool.local("odd") as pool:
        booked = pool.call("book", {"stay": {"first": "2031-05-04", "guests": [2, 1]}})
        for wait in (None, "3", "Wed, 21 Oct 2031 07:28:00 GMT", ""):
            assert pool.call("refuse", {"wait": wait}, deadline=20).error["kind"] == "failed"
    assert booked.value == {"year": 2031, "mean": "NaN", "limits": ["-Infinity"]}


@pytest.mark.parametrize(
    ("source", "says"),
    [
        (None, "there is no module market"),
        ("import no_such_package", "No module named 'no_such_package'"),
        ("import toolpool\ntoolpool.local('market')", 'if __name__ == "__main__"'),
        ("input('key? ')", "EOFError"),
    ],
)
def test_a_module_that_cannot_be_served_says_why(market, source, says):
    market.unlink()
    if source:
        market.write_text(source)
    with pytest.raises(toolpool.PoolError, match=says):
        toolpool.local("market")
    assert not processes()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("words", [["-c", LOCAL], DEV], ids=["local", "dev"])
def test_a_kill_leaves_no_process(words):
    with started(*words) as (process, pool):
        pool.call("linger", wait=False)
        until(Path("lingering").exists)
        assert len(processes()) >= 3
        process.kill()
        until(lambda: not processes(), seconds=60)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_worker_joins_a_pool_and_leaves_no_process():
    Path("other.py").write_text("def other() -> int: return 1")
    with toolpool.local("other") as pool:
        own = set(processes())
        with subprocess.Popen([sys.executable, "-m", "toolpool", "worker", "market"]) as worker:
            until(
                lambda: {spec.name for spec in pool.specs() if spec.workers} > {"price", "linger"}
            )
            assert pool.call("price").content == "30"
            pool.call("linger", wait=False)
            until(Path("lingering").exists)
            worker.send_signal(signal.SIGKILL)
        until(lambda: set(processes()) == own, seconds=60)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_cancel_ends_the_programs_that_a_process_started(market):
    apart = MARKET.replace("tool\ndef linger", "tool(process=True)\ndef linger")
    market.write_text(apart.replace('"a").close()', '"a").write(str(child.pid))'))
    Path("lingering").touch()
    with toolpool.local("market") as pool:
        handle = pool.submit("linger")
        child = int(until(Path("lingering").read_text))
        assert child in processes()
        handle.cancel()
        until(lambda: child not in processes())


def test_dev_serves_each_edit_and_outlives_a_mistake(market):
    def served():
        return {spec.name for spec in pool.specs() if spec.workers}

    with started(*DEV) as (_, pool):
        assert pool.call("price").content == "30"
        thread = "import threading; threading.Thread(target=time.sleep, args=[600]).start()"
        market.write_text(MARKET.replace("30", "31") + thread)
        until(lambda: pool.call("price").content == "31")
        market.write_text(MARKET + "def (")
        until(lambda: not served())
        market.write_text(MARKET.replace("price", "cost"))
        until(lambda: "cost" in served())
        assert pool.call("cost").content == "30"
