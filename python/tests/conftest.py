import asyncio
import socket
from pathlib import Path

import pytest
from fleet import OF_EACH_SERVER, Fleet


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    config = Path(__file__).with_name("toolpool.yaml")
    with Fleet(tmp_path_factory.mktemp("pool"), config, 2, OF_EACH_SERVER) as running:
        yield running


@pytest.fixture
def pool(fleet):
    with fleet.pool() as client:
        yield client


@pytest.fixture
def log(tmp_path):
    """A file to which a tool adds a line each time that it runs."""
    path = tmp_path / "log"
    path.touch()
    return path


@pytest.fixture
def nowhere():
    """The URL of a port that is taken, and refuses connections."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{taken.getsockname()[1]}"


@pytest.fixture(params=["invoke", "ainvoke"])
def run(request):
    """Runs an agent, either way, and returns its state."""

    def run(agent, given=..., config=None, **options):
        given = {"messages": [("user", "Go.")]} if given is ... else given
        state = getattr(agent, request.param)(given, config, **options)
        return asyncio.run(state) if request.param == "ainvoke" else state

    return run
