import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet import TOKEN, until

import toolpool


def test_url_and_token_come_from_the_environment(fleet, monkeypatch):
    monkeypatch.setenv("TOOLPOOL_URL", fleet.url + "/")
    monkeypatch.setenv("TOOLPOOL_TOKEN", f"\ufeff{TOKEN}\r\n")
    assert toolpool.Pool().call("price", {"item": "kettle"}).content == "30"


def test_a_batch_keeps_its_order_and_enters_the_history(pool):
    calls = [
        {"id": "a", "name": "price", "args": {"item": "teapot"}},
        {"id": "b", "type": "function", "function": {"name": "nope", "arguments": "{}"}},
    ]
    first, second = pool.batch(calls, id="ordered", scope="acme")
    assert (first.tool_call_id, first.content) == ("a", "18")
    assert (second.tool_call_id, second.error["kind"]) == ("b", "unknown_tool")
    [record] = pool.history(run="ordered", status="ok")
    assert (record.key, record.args, record.scope) == (first.key, {"item": "teapot"}, "acme")
    assert pool.batch([]) == []


def test_a_call_keeps_its_priority(pool):
    keys = [pool.call("price", {"item": "cup"}, priority=p).key for p in ("high", "normal")]
    assert [record.priority for record in pool.history(key=keys)] == ["high", "normal"]


def test_the_same_id_attaches_and_other_calls_under_it_conflict(pool, log):
    for _ in range(2):
        assert pool.call("charge", {"log": str(log)}, id="once").status == "ok"
    with pytest.raises(toolpool.ConflictError):
        pool.call("charge", {"log": str(log), "amount": 2}, id="once")
    assert log.read_text() == "1\n"


def test_one_pool_serves_one_event_loop_after_another(pool):
    async def use():
        result = await pool.acall("price", {"item": "kettle"})
        [record] = await pool.ahistory(key=[result.key])
        assert {t.name for t in await pool.atools()} == {s.name for s in await pool.aspecs()}
        return record.content

    assert [asyncio.run(use()) for _ in range(2)] == ["30", "30"]


@pytest.mark.parametrize("number", [2**53 + 1, 10**30 + 1])
def test_big_integers_keep_their_digits(pool, number):
    result = pool.call("report", {"number": number})
    assert (result.content, result.artifact) == (f"number {number}", {"number": number})


def test_a_server_killed_during_a_call_does_not_repeat_it(fleet, log, tmp_path):
    gate = tmp_path / "gate"
    with fleet.another_server() as other, ThreadPoolExecutor() as threads:
        args = {"log": str(log), "gate": str(gate)}
        call = threads.submit(other.pool(patience=120).call, "charge", args)
        until(log.read_text)
        other.server.kill()
        other.server.wait()
        other.serve()
        gate.touch()
        assert call.result().content == "charged 1"
    assert log.read_text() == "1\n"


def test_a_call_outlasts_the_read_limit_and_the_patience(fleet, log, tmp_path, monkeypatch):
    monkeypatch.setattr("toolpool._client.api._READ_SECONDS", 0.2)
    monkeypatch.setattr("toolpool._client.api._HELD_SECONDS", 0.1)
    gate = tmp_path / "gate"
    with ThreadPoolExecutor() as threads:
        args = {"log": str(log), "gate": str(gate)}
        call = threads.submit(fleet.pool(patience=0).call, "charge", args)
        with pytest.raises(TimeoutError):
            call.result(timeout=0.7)
        gate.touch()
        assert call.result().content == "charged 1"
    assert log.read_text() == "1\n"


def test_an_unreachable_pool_is_named(nowhere):
    pool = toolpool.Pool(nowhere, patience=0.1)
    with pytest.raises(toolpool.UnreachableError, match=f"{nowhere}.*orchestrator serve"):
        pool.specs()


@pytest.mark.parametrize("token", ["wrong", None])
def test_a_bad_token_says_where_the_right_one_is(fleet, token, monkeypatch):
    monkeypatch.delenv("TOOLPOOL_TOKEN", raising=False)
    with pytest.raises(toolpool.PoolError, match="http-token") as refusal:
        toolpool.Pool(fleet.url, token=token).specs()
    assert refusal.value.status == 401


@pytest.mark.parametrize("url", ["localhost:8080", "nats://localhost", "http://a:secret@localhost"])
def test_a_bad_url_is_refused_unquoted(url):
    with pytest.raises(ValueError, match="must look like") as refusal:
        toolpool.Pool(url)
    assert "secret" not in str(refusal.value)


def test_langchain_is_optional():
    code = """import sys
sys.modules.update(langchain=None, langchain_core=None, langgraph=None)
import toolpool.serve.load, toolpool.serve.server
toolpool.Pool().middleware()"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stderr.endswith("install toolpool with its [langchain] extra\n")
