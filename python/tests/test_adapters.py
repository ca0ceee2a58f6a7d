"""The adapters for OpenAI Agents and Pydantic AI."""

import asyncio
import json

import pytest
from agents import RunState
from frameworks import openai_agent, pydantic_agent, run_openai
from pydantic_ai import DeferredToolResults, ToolApproved

import toolpool


@pytest.fixture(params=["openai_agents", "pydantic_ai"])
def ask(request, pool):
    """Runs an agent of either framework, whose provider reuses its ids, and returns the answer."""

    def ask(*turns, context=None, own=(), **labels):
        tools = getattr(pool, f"{request.param}_tools")(*own, **labels)
        if request.param == "openai_agents":
            agent = openai_agent(*turns, ids="call_{}".format, tools=tools)
            return asyncio.run(run_openai(agent, context=context)).final_output
        agent = pydantic_agent(*turns, ids="call_{}".format, tools=tools)
        return asyncio.run(agent.run("Go.", deps=context)).output

    return ask


def test_a_failure_is_a_result_that_the_model_reads(ask):
    answer = ask([("fail", {"how": "bug"}), ("price", {}), ("price", {"item": "kettle"})])
    assert "KeyError" in answer
    assert "invalid arguments" in answer
    assert answer.endswith("30")


def test_scope_and_meta_come_from_the_context_or_are_given(ask):
    for seen in (
        ask([("whoami", {})], context={"scope": "acme", "meta": {"user": "ada"}}),
        ask([("whoami", {})], context="acme", scope=str, meta={"user": "ada"}),
    ):
        assert (json.loads(seen)["scope"], json.loads(seen)["meta"]) == ("acme", {"user": "ada"})


def test_conversations_share_no_call(ask, log):
    one, other = {"run_id": f"{log}1"}, {"run_id": f"{log}2"}
    for context in (None, None, one, other, {**other, "scope": "acme"}):
        ask([("charge", {"log": str(log)})], context=context)
    assert log.read_text() == "1\n" * 5


def test_equal_calls_of_a_run_each_run_once(ask, log):
    charge = "charge", {"log": str(log)}
    for _ in range(2):
        ask([charge, charge], [charge], context={"run_id": str(log)})
    assert log.read_text() == "1\n" * 3


def test_a_run_id_or_scope_may_be_a_number(ask, log):
    for context in ({"run_id": 0, "scope": 42}, {"run_id": "0", "scope": "42"}):
        ask([("charge", {"log": str(log)})], context=context)
    assert log.read_text() == "1\n"


def test_a_decorated_function_runs_on_the_pool_unless_it_is_another_tool(ask):
    @toolpool.tool
    def price(item: str) -> int:
        return 0

    @toolpool.tool(name="price")
    def share_price(ticker: str) -> int:
        return 0

    assert ask([("price", {"item": "kettle"})], own=[price]) == "30"
    with pytest.raises(Exception, match=r"price\(ticker\) is not the pool's"):
        ask([("price", {"ticker": "A"})], own=[share_price])


def refunds(log, *amounts):
    return [("refund", {"log": str(log), "amount": amount}) for amount in amounts]


def test_openai_agents_runs_only_what_was_approved(pool, log):
    agent = openai_agent(refunds(log, 9, 9000), refunds(log, 9), tools=pool.openai_agents_tools())

    async def decide(stored):
        state = await RunState.from_string(agent, stored)
        for asked in state.get_interruptions():
            (state.reject if "9000" in asked.arguments[-6:] else state.approve)(asked)
        return (await run_openai(agent, state)).to_state().to_string()

    first = asyncio.run(run_openai(agent, context={"run_id": str(log)}))
    assert (len(first.interruptions), log.read_text()) == (2, "")
    for _ in range(2):  # as after a kill
        second = asyncio.run(decide(first.to_state().to_string()))
    assert log.read_text() == "9\n"
    asyncio.run(decide(second))
    assert log.read_text() == "9\n9\n"


def test_openai_agents_cannot_skip_the_approval(pool, log):
    tools = pool.openai_agents_tools()
    for tool in tools:
        tool.needs_approval = False
    result = asyncio.run(run_openai(openai_agent(refunds(log, 9), tools=tools)))
    assert ("awaits approval" in result.final_output, log.read_text()) == (True, "")


def test_pydantic_ai_runs_only_what_was_approved(pool, log):
    agent = pydantic_agent(refunds(log, 9, 9000), tools=pool.pydantic_ai_tools())
    first = asyncio.run(agent.run("Go."))
    small, large = first.output.approvals
    assert log.read_text() == ""
    edit = ToolApproved(override_args={**small.args, "amount": 4})
    decisions = DeferredToolResults(approvals={small.tool_call_id: edit, large.tool_call_id: False})
    for _ in range(2):  # as after a kill
        resumed = agent.run(message_history=first.all_messages(), deferred_tool_results=decisions)
        assert "refunded 4" in asyncio.run(resumed).output
    assert log.read_text() == "4\n"
