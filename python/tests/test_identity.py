import hashlib
import json

import pytest
from durable_agent import THREAD
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware, wrap_model_call, wrap_tool_call
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from scripted import Scripted

import toolpool


class SameIds(Scripted):
    """A provider that gives every message with calls the same id."""

    def _generate(self, messages, stop=None, run_manager=None, **options):
        result = super()._generate(messages)
        if result.generations[0].message.tool_calls:
            result.generations[0].message.id = "chatcmpl-0"
        return result


def charging(pool, log, *outer, model=Scripted, **options):
    scripted = model.calling(("charge", {"log": str(log)}))
    return create_agent(scripted, pool.tools(), middleware=[*outer, pool.middleware()], **options)


def test_an_id_of_the_first_release_still_attaches(pool, run, log):
    args = {"log": str(log)}
    parts = json.dumps(["t", "mark", [[0, args]], None, "charge"], sort_keys=True)
    released = "lc-" + hashlib.sha256(parts.encode()).hexdigest()[:32]
    pool.batch([{"id": "c0", "name": "charge", "args": args}], id=released)
    call = {"id": "c0", "name": "charge", "args": args}
    stored = AIMessage("", tool_calls=[call], response_metadata={"toolpool_turn": "mark"})
    for middleware in ([pool.middleware()], []):
        saver = InMemorySaver()
        model = Scripted(calls=[call])
        agent = create_agent(model, pool.tools(), middleware=middleware, checkpointer=saver)
        agent.update_state(THREAD, {"messages": [("user", "Go."), stored]}, as_node="model")
        assert run(agent, None, THREAD)["messages"][-1].text == "charged 1"
    assert log.read_text() == "1\n"


def test_a_fork_attaches_unless_its_call_was_edited(pool, run, log):
    agent = charging(pool, log, checkpointer=InMemorySaver())
    run(agent, config=THREAD)
    [before] = [s for s in agent.get_state_history(THREAD) if s.next == ("tools",)]
    assert run(agent, None, before.config)["messages"][-1].text == "charged 1"
    message = before.values["messages"][-1]
    run(agent, None, agent.update_state(before.config, {"messages": [message]}))
    assert log.read_text() == "1\n"
    message.tool_calls[0]["args"]["amount"] = 2
    run(agent, None, agent.update_state(before.config, {"messages": [message]}))
    assert log.read_text() == "1\n2\n"


@pytest.mark.parametrize("config", [None, THREAD])
def test_invocations_with_no_checkpointer_share_no_call(pool, run, log, config):
    agent = charging(pool, log, model=SameIds)
    for _ in range(2):
        run(agent, {"messages": [{"role": "user", "content": "Go.", "id": "same"}]}, config)
    assert log.read_text() == "1\n1\n"


def test_an_id_reused_in_a_later_turn_is_a_new_call(pool, run, log):
    agent = charging(pool, log, checkpointer=InMemorySaver())
    for _ in range(2):
        run(agent, config=THREAD)
    assert log.read_text() == "1\n1\n"


@pytest.mark.parametrize("call_id", ["", "charge:0"])
def test_equal_calls_with_one_id_both_run(pool, run, log, call_id):
    model = Scripted(calls=[{"id": call_id, "name": "charge", "args": {"log": str(log)}}] * 2)
    run(create_agent(model, pool.tools(), middleware=[pool.middleware()]))
    assert log.read_text() == "1\n1\n"


def test_a_message_that_another_middleware_made_is_told_apart(pool, log):
    @wrap_model_call
    def rebuild(request, handler):
        [message] = handler(request).result
        return AIMessage(message.content, tool_calls=message.tool_calls, id=message.id)

    agent = charging(pool, log, rebuild, model=SameIds)
    for _ in range(2):
        agent.invoke({"messages": [("user", "Go.")]})
    assert log.read_text() == "1\n1\n"


def test_a_retry_outside_attaches(pool, log):
    lost = []

    @wrap_tool_call
    def lose_the_first_answer(request, handler):
        answer = handler(request)
        if not lost:
            lost.append(answer)
            raise ConnectionError
        return answer

    agent = charging(pool, log, ToolRetryMiddleware(initial_delay=0), lose_the_first_answer)
    assert agent.invoke({"messages": [("user", "Go.")]})["messages"][-1].text == "charged 1"
    assert (len(lost), log.read_text()) == (1, "1\n")


def trying(*amounts):
    @wrap_tool_call
    def each_amount(request, handler):
        call = request.tool_call
        for amount in amounts:
            changed = {**call, "args": {**call["args"], "amount": amount}}
            answer = handler(request.override(tool_call=changed))
        return answer

    return each_amount


def test_a_retry_outside_may_mend_refused_arguments(pool, log):
    charging(pool, log, trying("lots", "many", 5, 5)).invoke({"messages": [("user", "Go.")]})
    assert log.read_text() == "5\n"


def test_a_call_that_ran_cannot_run_again_with_other_arguments(pool, log):
    with pytest.raises(toolpool.ConflictError, match="same arguments"):
        charging(pool, log, trying(5, 6)).invoke({"messages": [("user", "Go.")]})
    assert log.read_text() == "5\n"
