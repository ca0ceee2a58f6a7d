"""@toolpool.tool and its settings, through a pool."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import decorated
import httpx
import pytest
from fleet import TOKEN, until
from langchain_core.tools import tool as langchain_tool

import toolpool
from toolpool.serve.load import LoadError, load


@pytest.fixture
def api(fleet):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(base_url=f"{fleet.url}/v1", headers=headers, trust_env=False) as client:
        yield client


def test_a_decorated_function_is_still_a_function():
    assert asyncio.run(decorated._quote("pear")) == 4
    declared = decorated._quote.__toolpool__
    assert (declared.name, declared.parameters["required"]) == ("quote", ["item"])


def test_decorating_imports_nothing_heavy():
    code = (
        "import decorated, sys; assert not {'mcp', 'pebble', 'langchain_core'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=decorated.Path(__file__).parent, check=True)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"aproval": True}, "did you mean approval"),
        ({"retry": {"attemps": 2}}, "did you mean attempts"),
        ({"approval": "no"}, "True or False"),
        ({"name": "a b"}, "letters"),
        ({"process": True, "session": "{{call.run}}"}, "drop process"),
    ],
)
def test_a_wrong_setting_is_refused_at_once(settings, advice):
    with pytest.raises(ValueError, match=f"tool undecorated: .*{advice}"):
        toolpool.tool(**settings)(decorated.undecorated)


def test_settings_hold_on_either_side_of_langchains_decorator(monkeypatch):
    def pay(amount: int) -> str:
        """Pay."""
        return "paid"

    module = type(sys)("payments")
    module.over = toolpool.tool(approval=True, name="over")(langchain_tool(pay))
    module.under = langchain_tool("under")(toolpool.tool(approval=True)(pay))
    monkeypatch.setitem(sys.modules, "payments", module)
    assert module.over.invoke({"amount": 1}) == "paid"
    assert {name: tool.settings for name, tool in load(["payments"]).items()} == {
        "over": {"approval": True},
        "under": {"approval": True},
    }
    module.untyped = toolpool.tool(lambda x: x, name="untyped")
    with pytest.raises(LoadError, match="untyped cannot be served: it lacks type hints"):
        load(["payments"])


def test_settings_reach_the_pool_and_the_files_come_first(api, pool):
    specs = {spec["name"]: spec for spec in api.get("/tools").json()["tools"]}
    quote = specs["quote"]
    assert (quote["timeout_ns"], quote["version"]) == (120 * 10**9, "from-yaml")
    assert (quote["effect"], quote["cache_ns"]) == ("read_only", 300 * 10**9)
    assert specs["wire"]["version"] == "${HOME}"
    assert specs["echo_chained"]["return_direct"]
    assert "undecorated" not in specs
    assert pool.call("quote", {"item": "pear"}).value == 4


def test_the_file_cannot_take_an_approval_away(pool, log):
    held = pool.call("wire", {"log": str(log)})
    assert (held.state, log.read_text()) == ("held", "")
    pool.approve(held.key)
    until(lambda: log.read_text() == "wired\n")


def test_a_tool_gets_its_callback_token(api, pool, log):
    with ThreadPoolExecutor() as threads:
        result = threads.submit(pool.call, "hand_over", {"log": str(log)})
        token = until(log.read_text).strip()
        api.post(f"/callbacks/{token}", content="done").raise_for_status()
        assert result.result().content == "done"


def test_each_session_has_a_state_of_its_own(pool):
    pool.batch([{"name": "basket_add", "args": {"user": u, "item": u}} for u in ("ada", "bob")])
    assert pool.call("basket_of", {"owner": "ada"}).value == ["ada"]
    assert pool.call("shared_basket").value == []


@pytest.mark.parametrize(("name", "crash"), [("resume", False), ("resume_apart", True)])
def test_the_next_try_gets_the_checkpoint(api, pool, name, crash):
    result = pool.call(name, {"crash": crash}, id=name)
    assert result.value == {"key": result.key, "run": name, "frame": 2**63 + 1}
    events = api.get(f"/calls/{result.key}").json()["events"]
    failed = next(event for event in events if event["type"] == "failed")
    assert (failed["progress"]["done"], failed["progress"]["message"]) == (3, "shading")


def test_a_checkpoint_that_is_too_large_is_refused():
    with pytest.raises(ValueError, match="the limit is 65536"):
        toolpool.checkpoint("x" * 65536)


def test_a_blocking_tool_keeps_its_slot_past_its_timeout(pool, log, tmp_path):
    gate = tmp_path / "gate"
    call = {"name": "overstay", "args": {"log": str(log), "gate": str(gate)}}
    try:
        assert pool.batch([call])[0].error["kind"] == "timeout"
        waited = pool.batch([call] * 2, deadline="500ms")
        assert [result.attempts for result in waited] == [0, 0]
        assert log.read_text() == "in\n"
    finally:
        gate.touch()
    assert pool.batch([call])[0].status == "ok"


@pytest.mark.parametrize("name", ["fail", "apart"])
def test_the_traceback_is_with_the_call_and_hidden_from_the_model(api, fleet, pool, name):
    result = pool.call(name, {"how": "bug"})
    assert "Traceback" not in repr(result)
    events = api.get(f"/calls/{result.key}").json()["events"]
    (detail,) = [event["error"]["detail"] for event in events if event["type"] == "failed"]
    assert detail.startswith("Traceback")
    assert f"in {name}\n" in detail
    assert "toolpool/serve" not in detail
    record = pool.get(result.key)
    assert record.traceback == detail
    assert "Traceback" not in repr(record)


def test_a_stream_writer_reports_progress(api, pool, tmp_path):
    gate = tmp_path / "gate"
    with ThreadPoolExecutor() as threads:
        result = threads.submit(pool.call, "streams", {"gate": str(gate)}, id="streams")
        try:
            until(lambda: result.done() or "half way" in api.get("/calls/streams.0.0").text)
        finally:
            gate.touch()
    assert result.result().content == "streamed"
