"""A LangChain tool that was given to the pool runs there or fails, wherever it is used."""

import pytest
from durable_agent import THREAD
from fleet import Fleet
from frameworks import GRAPHS, graph_of, subagent
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from scripted import Scripted

import toolpool

APPROVE = {"decisions": [{"type": "approve"}]}


@tool
def refund(log: str, amount: int) -> str:
    """The pool has this too, and holds it for approval."""
    with open(log, "a") as file:
        file.write("local\n")
    return "local"


@tool
def clock() -> str:
    """Only the agent has this."""
    return "noon"


def refunding(log, amount=9):
    return "refund", {"log": str(log), "amount": amount}


def answer(state):
    return state["messages"][-1].text


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """A pool that no worker has joined."""
    folder = tmp_path_factory.mktemp("empty")
    (folder / "toolpool.yaml").write_text("builtins: []\n")
    with Fleet(folder, folder / "toolpool.yaml", workers=0) as fleet, fleet.pool() as pool:
        yield pool


@pytest.mark.parametrize("build", GRAPHS.values())
def test_a_call_waits_for_its_approval(pool, run, log, build):
    agent = build(pool, [refunding(log)], InMemorySaver())
    [asked] = run(agent, config=THREAD)["__interrupt__"]
    [again] = run(agent, None, THREAD)["__interrupt__"]
    assert (again.value["key"], log.read_text()) == (asked.value["key"], "")
    assert answer(run(agent, Command(resume=APPROVE), THREAD)) == "refunded 9"
    assert log.read_text() == "9\n"


@pytest.mark.parametrize("build", [GRAPHS["tool_node"], GRAPHS["node_by_hand"]])
def test_one_approval_does_not_pass_for_another_call_of_the_step(pool, run, log, build):
    agent = build(pool, [refunding(log, 1), refunding(log, 9000)], InMemorySaver())
    run(agent, config=THREAD)
    [first] = run(agent, Command(resume=APPROVE), THREAD)["__interrupt__"]
    assert "9000" not in log.read_text()
    state = run(agent, Command(resume={**APPROVE, "key": first.value["key"]}), THREAD)
    for _ in range(2):
        if asked := state.get("__interrupt__"):
            rejection = {"decisions": [{"type": "reject"}], "key": asked[0].value["key"]}
            state = run(agent, Command(resume=rejection), THREAD)
    assert "__interrupt__" not in state
    approved = first.value["action_requests"][0]["args"]["amount"]
    assert str(approved) in log.read_text().split()
    assert ("9000" in log.read_text()) == (approved == 9000)


@pytest.mark.parametrize("call_id", ["", "charge:0"])
def test_calls_of_a_tool_node_with_one_id_each_run_once(pool, run, log, call_id):
    calls = [{"id": call_id, "name": "charge", "args": {"log": str(log)}}] * 2
    calls.append({"id": "r", "name": "refund", "args": refunding(log)[1]})
    agent = graph_of(Scripted(calls=calls), ToolNode(pool.tools()), InMemorySaver())
    [asked] = run(agent, config=THREAD)["__interrupt__"]
    run(agent, Command(resume={**APPROVE, "key": asked.value["key"]}), THREAD)
    assert sorted(log.read_text().split()) == ["1", "1", "9"]


@pytest.mark.parametrize("build", GRAPHS.values())
def test_turns_share_no_call_and_each_call_has_its_labels(pool, run, log, build):
    agent = build(pool, [("charge", {"log": str(log)})], InMemorySaver())
    config = {"configurable": {"thread_id": str(log)}}
    for _ in range(2):
        run(agent, config=config, context={"scope": "acme", "meta": {"user": "ada"}})
    assert log.read_text() == "1\n1\n"
    [call] = pool.history(tool="charge", limit=1)
    assert (call.thread, call.scope, call.meta) == (str(log), "acme", {"user": "ada"})


def test_a_subagent_keeps_the_scope_of_its_parents_middleware(pool, run):
    agent = subagent(pool, [("whoami", {})], middleware=[pool.middleware(scope="acme")])
    assert '"scope": "acme"' in answer(run(agent))


def test_a_subagent_cannot_run_a_tool_of_the_pool_locally(pool, run, log):
    agent = subagent(pool, [refunding(log)], tools=[refund], middleware=[pool.middleware()])
    with pytest.raises(toolpool.PoolError, match=r"pool.tools\(refund\)"):
        run(agent)
    assert log.read_text() == ""


def test_a_subagent_runs_bound_tools_on_the_pool_and_the_others_locally(pool, run, log):
    calls = [refunding(log), ("clock", {}), ("ls", {"path": "/"})]
    tools, middleware = [*pool.tools(refund), clock], [pool.middleware(local=[clock])]
    agent = subagent(pool, calls, InMemorySaver(), tools, middleware=middleware)
    run(agent, config=THREAD)
    assert answer(run(agent, Command(resume=APPROVE), THREAD)).startswith("refunded 9\nnoon")


@pytest.mark.parametrize("nested", [False, True])
def test_before_the_first_worker_nothing_runs_locally_on_a_guess(empty, run, log, nested):
    calls, middleware = [refunding(log)], [empty.middleware()]
    if nested:
        agent = subagent(empty, calls, tools=[refund], middleware=middleware)
    else:
        agent = create_agent(Scripted.calling(*calls), [refund], middleware=middleware)
    with pytest.raises(toolpool.PoolError, match="may not be up yet"):
        run(agent)
    assert log.read_text() == ""


def test_before_the_first_worker_what_the_program_said_decides(empty, run, log):
    @toolpool.tool
    def mail(to: str) -> None:
        """Send a mail."""
        log.write_text("local")

    model = Scripted.calling(refunding(log), ("mail", {"to": "ada"}), ("clock", {}))
    for agent in (
        create_agent(model, [*empty.tools(refund, mail), clock]),
        create_agent(model, [refund, mail, clock], middleware=[empty.middleware(local=[clock])]),
    ):
        *pooled, local = answer(run(agent)).splitlines()
        assert ["no worker has joined" in line for line in pooled] == [True, True]
        assert (local, log.read_text()) == ("noon", "")


def test_a_tool_that_a_working_pool_lacks_stays_local_with_a_warning(pool, run):
    model = Scripted.calling(("clock", {}))
    with pytest.warns(UserWarning, match="clock runs locally"):
        state = run(create_agent(model, [refund, clock], middleware=[pool.middleware()]))
    assert answer(state) == "noon"


def test_another_tool_of_the_same_name_raises(pool, run, log):
    @tool
    def charge(log: str, volts: int = 5) -> str:
        """Charge a battery."""
        return "local"

    model = Scripted.calling(("charge", {"log": str(log)}))
    for agent in (
        create_agent(model, [charge], middleware=[pool.middleware()]),
        create_agent(model, pool.tools(charge)),
    ):
        with pytest.raises(toolpool.PoolError, match=r"charge\(log, volts\) is not the pool's"):
            run(agent)
    kept = create_agent(model, [charge], middleware=[pool.middleware(local=["charge"])])
    assert (answer(run(kept)), log.read_text()) == ("local", "")


def test_outside_a_graph_each_use_is_a_new_call(pool, log):
    tools = {tool.name: tool for tool in pool.tools()}
    call = {"type": "tool_call", "id": "c0", "name": "charge", "args": {"log": str(log)}}
    assert [tools["charge"].invoke(call).content for _ in range(2)] == ["charged 1"] * 2
    assert "awaits approval" in tools["refund"].invoke(refunding(log)[1])
    assert log.read_text() == "1\n1\n"


def retrying(pool, *calls, **options):
    tools = pool.tools(raise_on=["failed", "unavailable"])
    middleware = [ToolRetryMiddleware(max_retries=2, initial_delay=0), pool.middleware()]
    return create_agent(Scripted.calling(*calls), tools, middleware=middleware, **options)


def test_a_retry_is_a_new_call_and_a_resume_repeats_none(pool, run, tmp_path):
    labels = {"context": {"meta": {"test": str(tmp_path)}}}
    agent = retrying(pool, ("fail", {"how": "bug"}), checkpointer=InMemorySaver())
    assert "failed after 3 attempts" in answer(run(agent, config=THREAD, **labels))
    [before] = [s for s in agent.get_state_history(THREAD) if s.next == ("tools",)]
    assert "failed after 3 attempts" in answer(run(agent, None, before.config, **labels))
    calls = pool.history(tool="fail", limit=10)
    assert sum(call.meta == labels["context"]["meta"] for call in calls) == 3


def test_an_unknown_outcome_is_never_retried(pool, run):
    message = run(retrying(pool, ("hang_up", {})))["messages"][-2]
    facts = message.response_metadata["toolpool"]
    assert (facts["error"]["kind"], "retry" in facts["key"]) == ("outcome_unknown", False)
    with pytest.raises(ValueError, match="must not be retried"):
        pool.middleware(raise_on=["outcome_unknown"])


def test_a_retry_needs_an_approval_of_its_own(pool, run, tmp_path):
    agent = retrying(pool, refunding(tmp_path / "no" / "such"), checkpointer=InMemorySaver())
    [first] = run(agent, config=THREAD)["__interrupt__"]
    [second] = run(agent, Command(resume=APPROVE), THREAD)["__interrupt__"]
    [again] = run(agent, None, THREAD)["__interrupt__"]
    assert first.value["key"] != second.value["key"] == again.value["key"]


def test_a_list_binds_only_what_it_holds(pool):
    assert [tool.name for tool in pool.tools([refund], clock)] == ["refund", "clock"]
    assert pool.tools([]) == pool.openai_agents_tools([]) == pool.pydantic_ai_tools([]) == []
    with pytest.raises(TypeError, match="cannot bind 'refund'"):
        pool.tools("refund")
