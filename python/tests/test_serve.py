import json
import subprocess
import sys

import pytest


def test_only_what_can_run_on_a_worker_is_served(pool):
    specs = {spec.name: spec for spec in pool.specs()}
    assert not {"join", "_note", "Parcel", "untyped", "locked"} & set(specs)
    assert not {"needs_agent", "needs_config"} & set(specs)
    assert specs["price"].description == "Look up an item's price, in euros."
    assert specs["shipping"].parameters["required"] == ["country"]


def test_a_plain_function_takes_and_gives_its_types(pool):
    assert pool.call("due", {"parcel": {"sent": "2030-01-30"}}).value == {"sent": "2030-02-01"}
    late = pool.call("due", {"parcel": {"sent": "2030-01-30"}, "json": 3})
    assert late.content == '{"sent": "2030-02-02"}'
    assert pool.call("due", {"parcel": {"sent": "soon"}}).error["kind"] == "invalid_args"


@pytest.mark.parametrize(("name", "key"), [("given", "from"), ("given_chained", "title")])
def test_a_function_gets_what_was_given(pool, name, key):
    def got(args):
        return json.loads(pool.call(name, args).content)

    change = {"title": "New", "owner": None}
    assert got({"change": change, key: None}) == [change, None]
    assert got({"change": change, key: 2**63 + 1}) == [change, 2**63 + 1]
    assert got({"change": {"title": "New"}}) == [{"title": "New"}, 7]


def test_prints_and_child_processes_do_no_harm(pool):
    assert [r.content for r in pool.batch([{"name": "noisy"}] * 4)] == ["heard"] * 4


def test_each_call_sees_its_own_identity(pool):
    first, second = pool.batch([{"name": "whoami"}] * 2, scope="acme", meta={"user": "ada"})
    assert (first.value["scope"], first.value["meta"]) == ("acme", {"user": "ada"})
    assert first.value["key"] != second.value["key"]


@pytest.mark.parametrize(
    ("how", "kind", "attempts"),
    [
        ("timeout", "timeout", 2),
        ("httpx timeout", "timeout", 2),
        ("wrapped", "timeout", 2),
        ("connection", "unavailable", 2),
        ("httpx connection", "unavailable", 2),
        ("429", "rate_limited", 2),
        ("value", "invalid_args", 1),
        ("bug", "failed", 1),
        ("exit", "failed", 1),
        ("stop", "failed", 1),
    ],
)
def test_an_exception_keeps_its_kind(pool, how, kind, attempts):
    result = pool.call("fail", {"how": how})
    assert (result.error["kind"], result.attempts) == (kind, attempts)
    assert "secret" not in result.content


def test_a_side_effect_is_repeated_only_on_the_tools_own_word(pool):
    assert pool.call("busy_once").content == "2"
    assert pool.call("hang_up").attempts == 1


def test_output_that_json_cannot_hold_is_the_calls_failure_alone(pool):
    assert pool.call("circular").error["kind"] == "bad_output"
    assert pool.call("unwritable").error["kind"] == "bad_output"


@pytest.mark.parametrize(
    ("modules", "advice"),
    [
        (["absent"], "no module absent"),
        (["empty"], "no tools"),
        (["a", "b.py"], "named add"),
        (["a.py", "other/a.py"], "a.py has its name"),
        (["other/random.py"], "random.py has its name"),
        (["a.v2.py"], "two dots"),
        (["exits"], 'if __name__ == "__main__"'),
        (["untyped"], "lacks type hints for y"),
    ],
)
def test_a_mistake_in_what_to_serve_is_named(tmp_path, modules, advice):
    (tmp_path / "empty.py").touch()
    (tmp_path / "exits.py").write_text("raise SystemExit")
    (tmp_path / "untyped.py").write_text("import toolpool\n@toolpool.tool\ndef f(x: int, y): ...")
    (tmp_path / "other").mkdir()
    for name in ("a", "b", "a.v2", "other/a", "other/random"):
        (tmp_path / f"{name}.py").write_text("def add(x: int): return x + 1")
    command = [sys.executable, "-m", "toolpool", "serve", *modules]
    ended = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert advice in ended.stderr


def test_a_list_of_tools_and_a_retriever_are_served(pool):
    assert pool.call("notes", {"query": "tea"}).content == "a note on tea"


def test_interrupt_is_named_as_what_cannot_work(pool):
    assert "interrupt() cannot pause a worker" in pool.call("asks").content


@pytest.mark.parametrize("name", ["echo_plain", "echo_chained"])
def test_any_json_but_a_string_is_the_value(pool, name):
    values = [[1, 2], ["a"], [], {"a": 1}, 0, False]
    results = pool.batch([{"name": name, "args": {"value": v}} for v in [*values, "[1]"]])
    assert [result.value for result in results] == [*values, None]
    assert [result.content for result in results] == [*map(json.dumps, values), "[1]"]


def test_an_artifact_is_its_data_or_an_error(pool):
    assert pool.call("samples").artifact == list(range(5000))
    assert pool.call("samples", {"odd": True}).error["kind"] == "bad_output"


def test_a_file_is_a_part(pool):
    result = pool.call("manual")
    assert [(p["media_type"], p["data"]) for p in result.parts] == [("application/pdf", "aGk=")]
    assert "aGk=" not in result.content
