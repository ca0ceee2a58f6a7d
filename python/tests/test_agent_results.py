"""Progress, files and return_direct reach the agent."""

import asyncio
from pathlib import Path

import pytest
from fleet import Fleet
from frameworks import QUESTION, openai_agent, pydantic_agent, run_openai, without_middleware


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    config = Path(__file__).with_name("agent_tools.yaml")
    with Fleet(tmp_path_factory.mktemp("pool"), config, workers=1) as fleet, fleet.pool() as client:
        yield client


@pytest.mark.parametrize("method", ["stream", "astream"])
def test_progress_reaches_the_custom_stream_while_the_tool_runs(pool, tmp_path, method):
    gate, seen = tmp_path / "gate", []
    agent = without_middleware(pool, [("render", {"gate": str(gate)})])

    def note(event):
        seen.append(event["toolpool"])
        gate.touch()

    async def astream():
        async for event in agent.astream(QUESTION, stream_mode="custom"):
            note(event)

    if method == "astream":
        asyncio.run(astream())
    else:
        for event in agent.stream(QUESTION, stream_mode="custom"):
            note(event)
    wanted = {"name": "render", "tool_call_id": "c0", "done": 3, "total": 10, "message": "shading"}
    assert wanted.items() <= seen[0].items()


def test_a_pdf_is_a_file_block_and_return_direct_ends_the_run(pool, run):
    last = run(without_middleware(pool, [("invoice", {})]))["messages"][-1]
    assert last.type == "tool"
    pdf = {"type": "file", "base64": "aGk=", "mime_type": "application/pdf"}
    assert pdf.items() <= last.content[1].items()


def test_a_pdf_reaches_openai_agents(pool):
    agent = openai_agent([("invoice", {})], tools=pool.openai_agents_tools())
    output = asyncio.run(run_openai(agent)).to_input_list()[2]["output"]
    assert output[1]["file_data"] == "data:application/pdf;base64,aGk="


def test_a_pdf_reaches_pydantic_ai(pool):
    agent = pydantic_agent([("invoice", {})], tools=pool.pydantic_ai_tools())
    [returned] = asyncio.run(agent.run("Go.")).all_messages()[2].parts
    assert (returned.content[1].media_type, returned.content[1].data) == ("application/pdf", b"hi")
