import pytest
from durable_agent import THREAD
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from scripted import Scripted


@pytest.fixture
def agent(pool, log):
    model = Scripted.calling(
        ("charge", {"log": str(log)}), ("refund", {"log": str(log), "amount": 9})
    )
    middleware = [ToolRetryMiddleware(initial_delay=0), pool.middleware()]
    return create_agent(model, pool.tools(), middleware=middleware, checkpointer=InMemorySaver())


@pytest.fixture
def asked(agent, run, log):
    [interrupt] = run(agent, config=THREAD)["__interrupt__"]
    assert log.read_text() == "1\n"
    return interrupt.value


def deciding(**decision):
    return Command(resume={"decisions": [decision]})


def test_an_approved_call_runs_and_its_sibling_does_not_run_again(agent, asked, run, log):
    assert asked["action_requests"][0]["args"]["amount"] == 9
    state = run(agent, deciding(type="approve"), THREAD)
    assert (state["messages"][-1].text, log.read_text()) == ("charged 1\nrefunded 9", "1\n9\n")


def test_an_edited_call_runs_with_the_new_arguments(agent, asked, run, log):
    action = {"name": "refund", "args": {"log": str(log), "amount": 4}}
    run(agent, deciding(type="edit", edited_action=action), THREAD)
    assert log.read_text() == "1\n4\n"


def test_a_bad_edit_asks_again(agent, asked, run, log):
    action = {"name": "refund", "args": {"log": str(log), "amount": "lots"}}
    [again] = run(agent, deciding(type="edit", edited_action=action), THREAD)["__interrupt__"]
    assert "cannot take those arguments" in again.value["action_requests"][0]["description"]
    run(agent, deciding(type="approve"), THREAD)
    assert log.read_text() == "1\n9\n"


def test_only_a_decision_decides_and_a_rejection_reaches_the_model(agent, asked, run, log):
    [again] = run(agent, Command(resume="no"), THREAD)["__interrupt__"]
    assert again.value["key"] == asked["key"]
    state = run(agent, deciding(type="reject", message="too much"), THREAD)
    assert state["messages"][-2].status == "error"
    assert "too much" in state["messages"][-1].text
    assert log.read_text() == "1\n"


def test_a_call_approved_on_the_pool_needs_only_a_resume(agent, asked, run, pool, log):
    pool.approve(asked["key"])
    assert run(agent, None, THREAD)["messages"][-2].text == "refunded 9"
    assert log.read_text() == "1\n9\n"
