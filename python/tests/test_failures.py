"""What a failure says of a side effect, and that it harms no other call."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet import until

STYLES = ["plain", "plain_async", "chained", "chained_async"]


def kind_of(result):
    return result.error["kind"], result.error.get("no_effect", False), result.attempts


@pytest.mark.parametrize("how", ["cancelled", "future", "exit", "interrupt", "generator", "group"])
def test_a_tool_that_is_cut_short_harms_no_neighbour(pool, log, tmp_path, how):
    sent, gate, names = tmp_path / "sent", tmp_path / "gate", [*STYLES, "in_a_task"]
    sent.touch()
    # A worker takes one of these at a time, so each worker has one.
    neighbours = [{"name": "wait", "args": {"log": str(sent), "gate": str(gate)}}] * 2
    with ThreadPoolExecutor() as threads:
        beside = threads.submit(pool.batch, neighbours)
        try:
            until(lambda: sent.read_text().count("\n") == 2)
            results = pool.batch(
                [{"name": n, "args": {"log": str(log), "how": how}} for n in names]
            )
        finally:
            gate.touch()
    assert [r.content for r in beside.result()] == ["done"] * 2
    assert [kind_of(r) for r in results] == [("outcome_unknown", False, 1)] * len(names)
    assert log.read_text() == "charged\n" * len(names)


def test_a_tool_may_cancel_its_own_task(pool):
    result = pool.call("cancel_itself")
    assert result.error["kind"] == "outcome_unknown"
    assert "CancelledError" in result.content


def test_a_timeout_still_cancels_an_async_tool(pool, log):
    assert pool.call("until_cancelled", {"log": str(log)}).error["kind"] == "outcome_unknown"
    until(lambda: log.read_text() == "cancelled")


def test_replay_does_not_repeat_what_was_cut_short(fleet, pool, log, capfd):
    pool.batch([{"name": "plain_async", "args": {"log": str(log), "how": "cancelled"}}], id="cut")
    fleet.orchestrator("replay", "--run", "cut", "--status", "error", "--allow-writes")
    assert "Skipped 1 call to plain_async" in capfd.readouterr().err
    assert log.read_text() == "charged\n"


@pytest.mark.parametrize(
    ("how", "kind"),
    [
        ("value", "failed"),
        ("validation", "failed"),
        ("type", "failed"),
        ("file", "failed"),
        ("permission", "failed"),
        ("404", "failed"),
        ("429", "outcome_unknown"),
        ("500", "outcome_unknown"),
        ("cut reply", "outcome_unknown"),
        ("killed child", "outcome_unknown"),
        ("failed child", "failed"),
        ("reworded", "outcome_unknown"),
        ("grouped word", "outcome_unknown"),
        ("own word", "invalid_args"),
    ],
)
def test_only_the_tool_may_say_that_its_side_effect_was_refused(pool, log, how, kind):
    results = pool.batch([{"name": n, "args": {"log": str(log), "how": how}} for n in STYLES])
    assert [kind_of(r) for r in results] == [(kind, False, 1)] * len(STYLES)


@pytest.mark.parametrize("name", STYLES)
def test_arguments_are_refused_before_the_body(pool, log, name):
    result = pool.call(name, {"log": str(log), "how": "value", "order": {"number": 1}})
    assert kind_of(result) == ("invalid_args", True, 1)
    assert "order numbers are even" in result.content
    assert log.read_text() == ""


def test_a_task_group_gives_its_inner_error(pool):
    result = pool.call("in_a_group")
    assert result.error["message"] == "ConnectionError: the mail server is down"
    assert kind_of(result) == ("unavailable", False, 2)
