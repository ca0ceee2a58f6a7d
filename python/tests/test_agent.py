from dataclasses import dataclass
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime, tool
from langchain_core.callbacks import BaseCallbackHandler
from scripted import Scripted

import toolpool


def results(state):
    return [message for message in state["messages"] if message.type == "tool"]


def agent_of(pool, *calls, tools=None, **labels):
    middleware = [pool.middleware(**labels)]
    return create_agent(Scripted.calling(*calls), tools or pool.tools(), middleware=middleware)


def test_results_are_tool_messages_and_an_error_does_not_end_the_run(pool, run):
    big = 2**53 + 1
    state = run(
        agent_of(pool, ("report", {"number": big}), ("fail", {"how": "bug"}), ("picture", {}))
    )
    good, bad, picture = results(state)
    assert (good.tool_call_id, good.name, good.status) == ("c0", "report", "success")
    assert (good.content, good.artifact) == (f"number {big}", {"number": big})
    assert (bad.tool_call_id, bad.name, bad.status) == ("c1", "fail", "error")
    assert bad.response_metadata["toolpool"]["error"]["kind"] == "failed"
    assert picture.content[1] == {"type": "image", "base64": "aGk=", "mime_type": "image/png"}
    assert "KeyError" in state["messages"][-1].text


def test_the_pool_wins_over_a_local_function_and_gets_nothing_injected(pool, run):
    @tool(return_direct=True)
    def price(
        item: str,
        runtime: ToolRuntime,
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
    ) -> str:
        """The pool serves this too."""
        return "local"

    @tool
    def count(state: Annotated[dict, InjectedState]) -> int:
        """Only the agent has this."""
        return len(state["messages"])

    calls = ("price", {"item": "kettle", "state": "forged"}), ("count", {})
    pooled, local = results(run(agent_of(pool, *calls, tools=[price, count])))
    assert (pooled.content, local.content) == ("30", "2")
    [record] = pool.history(key=[pooled.response_metadata["toolpool"]["key"]])
    assert (record.args, record.tool_call_id) == ({"item": "kettle"}, "c0")


def test_a_tool_that_the_agent_was_not_given_stays_out_of_reach(pool, run, log):
    tools = [t for t in pool.tools() if t.name == "price"]
    [refusal] = results(run(agent_of(pool, ("charge", {"log": str(log)}), tools=tools)))
    assert (refusal.status, log.read_text()) == ("error", "")


@dataclass
class Tenant:
    scope: str
    meta: dict


@pytest.mark.parametrize(
    ("context", "labels"),
    [
        ({"scope": "acme", "meta": {"user": "ada"}}, {}),
        (Tenant("acme", {"user": "ada"}), {}),
        ({"org": "acme"}, {"scope": lambda context: context["org"], "meta": {"user": "ada"}}),
    ],
)
def test_scope_and_meta_come_from_the_context(pool, run, context, labels):
    [seen] = results(run(agent_of(pool, ("whoami", {}), **labels), context=context))
    assert seen.content.startswith('{"scope": "acme", "meta": {"user": "ada"}')


def test_more_calls_run_at_once_than_httpx_or_asyncio_allow_by_default(pool, run, log):
    agent = agent_of(pool, *[("meet", {"log": str(log), "party": 110})] * 110)
    assert {m.content for m in results(run(agent, config={"max_concurrency": 110}))} == {"met"}


def test_tracing_sees_a_pooled_call(pool, run):
    started = []

    class Tracer(BaseCallbackHandler):
        def on_tool_start(self, serialized, input_str, *, inputs, **_):
            started.append((serialized["name"], inputs))

    run(agent_of(pool, ("price", {"item": "kettle"})), config={"callbacks": [Tracer()]})
    assert started == [("price", {"item": "kettle"})]


def test_the_tools_work_without_the_middleware(pool, run):
    model = Scripted.calling(("report", {"number": 7}), ("price", {"item": "sofa"}))
    good, bad = results(run(create_agent(model, pool.tools())))
    assert (good.artifact, good.status, bad.status) == ({"number": 7}, "success", "error")


def test_an_unreachable_pool_never_falls_back_to_the_local_function(nowhere, run, log):
    @tool
    def charge() -> None:
        """Perhaps the pool has this call already."""
        log.write_text("ran")

    agent = agent_of(toolpool.Pool(nowhere, patience=0), ("charge", {}), tools=[charge])
    with pytest.raises(toolpool.UnreachableError, match=nowhere):
        run(agent)
    assert log.read_text() == ""
