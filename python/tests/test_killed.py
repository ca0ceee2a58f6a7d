"""A call that is repeated after its agent was killed runs once, in every framework."""

import os
import subprocess
import sys

import durable_agent
import pytest
from durable_agent import AGENTS
from fleet import until
from mcp import ClientSession


@pytest.fixture(scope="module")
def killed(fleet, tmp_path_factory):
    """The folders of agents that were killed during their calls. They share one slow start."""
    root = tmp_path_factory.mktemp("killed")
    logs = [root / name / "log" for name in AGENTS]
    for log in logs:
        log.parent.mkdir()
        log.touch()
    env = {**fleet.env, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, durable_agent.__file__, fleet.url, root]
    with subprocess.Popen(command, env=env) as agents:
        try:
            until(lambda: all(log.read_text() for log in logs) or agents.poll() is not None)
        finally:
            agents.kill()
    return root


@pytest.mark.parametrize("name", AGENTS)
def test_a_killed_agent_gets_its_calls_result(fleet, killed, name):
    folder = killed / name
    assert (folder / "log").read_text() == "1\n"
    (folder / "gate").touch()
    assert "charged 1" in AGENTS[name](fleet.url, folder)
    assert (folder / "log").read_text() == "1\n"


def test_an_mcp_client_that_times_out_and_retries_makes_one_call(fleet, log, tmp_path, monkeypatch):
    sent = []
    send = ClientSession.call_tool

    async def counting(*args, **options):
        sent.append(args)
        if len(sent) == 2:
            (tmp_path / "gate").touch()
        return await send(*args, **options)

    monkeypatch.setattr(ClientSession, "call_tool", counting)
    retries = {"max_retry_attempts": 20, "retry_backoff_seconds_base": 0.01}
    answer = durable_agent.openai_agents_over_mcp(
        fleet.url, tmp_path, client_session_timeout_seconds=2, **retries
    )
    assert (answer, log.read_text()) == ("charged 1", "1\n")
