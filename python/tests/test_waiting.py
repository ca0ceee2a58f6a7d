"""A long wait keeps its one request, whose results a crowded pool may not have for a second."""

import asyncio
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fleet import OF_EACH_SERVER, Fleet, until

from toolpool._client import api

READ_SECONDS = 3


@pytest.fixture(scope="module")
def brisk(tmp_path_factory):
    """A pool whose servers say twice a second that a request goes on."""
    config = Path(__file__).with_name("toolpool.yaml")
    with Fleet(tmp_path_factory.mktemp("brisk"), config, 1, OF_EACH_SERVER) as running:
        running.orchestrator("pool", "--lease", "250ms")
        yield running


@pytest.mark.parametrize("sync", [True, False])
def test_only_a_silent_server_is_asked_again(brisk, sync, log, tmp_path, monkeypatch):
    repeats = []
    monkeypatch.setattr(api, "_READ_SECONDS", READ_SECONDS)
    monkeypatch.setattr(api.Outage, "pause_after", lambda _, error: repeats.append(error) or 0)
    gate = tmp_path / "gate"
    args = {"log": str(log), "gate": str(gate)}
    with ThreadPoolExecutor() as threads, brisk.another_server() as other:
        pool = other.pool()
        repeats.clear()
        call = threads.submit(
            lambda: pool.call("charge", args) if sync else asyncio.run(pool.acall("charge", args))
        )
        try:
            time.sleep(READ_SECONDS + 1)
            assert not repeats
            other.server.send_signal(signal.SIGSTOP)
            until(lambda: repeats)
        finally:
            other.server.send_signal(signal.SIGCONT)
            gate.touch()
            result = call.result()
    assert result.content == "charged 1"
