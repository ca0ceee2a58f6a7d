"""Many calls at once: shared requests, map, handles, and acting on stored calls."""

import asyncio
import contextvars
import itertools
import pickle
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from fleet import Fleet, until

import toolpool

SUM = {"expression": "1+1"}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    config = Path(__file__).with_name("client.yaml")
    with Fleet(tmp_path_factory.mktemp("client"), config, 1, ["pay"]) as running:
        yield running


@pytest.fixture
def gate(tmp_path):
    path = tmp_path / "gate"
    yield path
    path.touch()


def python(fleet, code):
    """Run a program that has a `pool`, and return what it printed."""
    code = f"import asyncio, os, toolpool\npool = toolpool.Pool()\nSUM = {SUM}\n{code}"
    ended = subprocess.run(
        [sys.executable, "-c", code], env=fleet.env, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 0, ended.stderr[-2000:]
    return ended.stdout.split()


def test_3000_calls_at_once_need_few_files(fleet):
    code = """import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
pool = toolpool.Pool(patience=0)  # so that no repeat hides a lack of files
async def main():
    results = await asyncio.gather(*(pool.acall("calculator", SUM) for _ in range(3000)))
    print(sum(result.content == "2" for result in results))
asyncio.run(main())"""
    assert python(fleet, code) == ["3000"]


def test_slow_calls_begun_one_by_one_need_few_files(fleet, gate, log):
    code = f"""import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
args = dict(gate="{gate}", log="{log}")
handles = [pool.submit("echo", args | dict(text=str(n))) for n in range(150)]
print(pool.call("calculator", SUM).content)
open("{gate}", "w").close()
print(*(handle.result().content for handle in handles))"""
    numbers = [str(n) for n in range(150)]
    assert python(fleet, code) == ["2", *numbers]
    assert sorted(log.read_text().split(), key=int) == numbers


def test_a_batch_of_5000_has_one_id(pool):
    results = pool.batch([{"name": "calculator", "args": SUM}] * 5000, id="large")
    assert [(r.key, r.content) for r in results] == [(f"large.0.{n}", "2") for n in range(5000)]


def test_a_refused_or_slow_call_does_not_harm_those_sent_with_it(pool, gate):
    pool.call("echo", {"text": "a"}, id="taken")

    async def main():
        slow = asyncio.create_task(pool.acall("echo", {"text": "slow", "gate": str(gate)}))
        outcomes = await asyncio.gather(
            pool.acall("echo", {"text": "b"}, id="taken"),
            pool.acall("echo", deadline="soon"),
            pool.acall("echo", {"text": "x\u2028y\nz"}, scope="acme"),
            return_exceptions=True,
        )
        gate.touch()
        return *outcomes, await slow

    conflict, refusal, quick, slow = asyncio.run(main())
    assert isinstance(conflict, toolpool.ConflictError)
    assert refusal.status == 400
    assert (quick.content, slow.content) == ("x\u2028y\nz", "slow")


@pytest.mark.parametrize("sync", [True, False])
def test_progress_reaches_the_callers_own_context(pool, gate, sync):
    seen, mine = [], contextvars.ContextVar("mine")

    def note(progress):
        seen.append((progress.done, progress.total, progress.message, mine.get()))
        assert threading.current_thread() is threading.main_thread()
        gate.touch()

    mine.set("here")
    call = pool.call if sync else lambda *a, **o: asyncio.run(pool.acall(*a, **o))
    result = call("steps", {"gate": str(gate)}, on_progress=note, thread="chat 7")
    assert seen[0] == (1, 2, "half", "here")
    assert result.content.strip() == pool.get(result.key).thread == "chat 7"


def test_an_async_on_progress_is_refused(pool):
    with pytest.raises(TypeError, match="plain function"):
        pool.call("echo", on_progress=asyncio.sleep)


def test_map_reads_lazily_and_a_rerun_attaches(pool, log):
    read = itertools.count()
    endless = ({"text": str(n), "log": str(log)} for n in read)
    first = list(itertools.islice(pool.map("echo", endless, window=8, id="nightly"), 20))
    assert [r.content for r in first] == [str(n) for n in range(20)]
    assert next(read) <= 28
    again = pool.map("echo", [{"text": str(n), "log": str(log)} for n in range(40)], id="nightly")
    assert [r.index for r in again] == list(range(40))
    assert sorted(map(int, log.read_text().split())) == list(range(40))
    with pytest.raises(toolpool.ConflictError):
        list(pool.map("echo", [{"text": "other"}], id="nightly"))


def test_an_unordered_map_passes_a_straggler(pool, gate):
    results = pool.map("echo", [{"gate": str(gate)}] + [{}] * 50, ordered=False, window=4)
    assert {r.index for r in itertools.islice(results, 50)} == set(range(1, 51))
    gate.touch()
    assert [r.index for r in results] == [0]


def test_map_yields_held_calls_and_then_raises_what_its_input_did(pool):
    results = pool.map("pay", [{}, {}, "five"], window=2)
    assert [next(results).state for _ in range(2)] == ["held", "held"]
    with pytest.raises(TypeError, match="must be a dict"):
        next(results)
    assert list(pool.map("pay", [])) == []


def test_amap_yields_while_its_input_waits(pool):
    async def main():
        answered = asyncio.Queue()

        async def inputs():
            text = ""
            for _ in range(3):
                yield {"text": text + "x"}
                text = await answered.get()

        async for result in pool.amap("echo", inputs(), window=2):
            answered.put_nowait(result.content)
        return result.content, [r.index async for r in pool.amap("echo", [{}] * 9, window=2)]

    assert asyncio.run(main()) == ("xxx", list(range(9)))


def test_amap_ends_when_its_input_awaits_a_cancelled_task(pool):
    async def items():
        yield SUM
        fetch = asyncio.create_task(asyncio.Event().wait())
        fetch.cancel()
        await fetch

    async def main():
        results = pool.amap("calculator", items())
        assert (await anext(results)).content == "2"
        async with asyncio.timeout(60):
            with pytest.raises(asyncio.CancelledError):
                await anext(results)
            assert not asyncio.current_task().cancelling(), "only the timeout ended it"

    asyncio.run(main())


def test_a_map_outlives_its_server_and_repeats_nothing(fleet, log, gate):
    args = [{"text": str(n), "log": str(log), "gate": str(gate) * (n % 2)} for n in range(60)]
    with fleet.another_server() as other, ThreadPoolExecutor() as threads:
        results = threads.submit(list, other.pool(patience=120).map("echo", args, window=16))
        until(log.read_text)
        other.server.kill()
        other.server.wait()
        gate.touch()
        other.serve()
        assert [r.content for r in results.result()] == [str(n) for n in range(60)]
    assert sorted(map(int, log.read_text().split())) == list(range(60))


def test_a_handle_waits_through_approval(pool):
    handle = pool.submit("pay", {"amount": 5})
    with pytest.raises(TimeoutError, match=handle.key):
        handle.result(timeout=0.01)
    assert (handle.done(), pool.get(handle.key).state) == (False, "held")
    pool.approve(handle.key)
    assert (asyncio.run(handle.aresult()).content, handle.done()) == ("paid 5", True)
    assert pool.replay(handle.key, allow_writes=True).replay_of == handle.key


def test_a_handle_is_not_pickled(pool):
    with pytest.raises(TypeError, match="pass its key"):
        pickle.dumps(pool.submit("calculator", SUM))


def test_a_cancelled_side_effect_can_be_resolved(pool, gate, log):
    handle = asyncio.run(pool.asubmit("echo", {"gate": str(gate), "log": str(log)}))
    until(log.read_text)
    assert handle.cancel().error["kind"] == handle.result().error["kind"] == "outcome_unknown"
    assert pool.resolve(handle.key, happened=True).happened


def test_a_decision_that_is_sent_again_succeeds_and_another_conflicts(pool):
    plain, edited, refused = (r.key for r in pool.batch([{"name": "pay"}] * 3))
    for _ in range(2):
        pool.approve(plain)
        asyncio.run(pool.aapprove(edited, {"amount": 2}))
        pool.reject(refused, "no")
    for other in (
        lambda: pool.reject(plain),
        lambda: pool.approve(edited),
        lambda: pool.approve(edited, {"amount": 3}),
        lambda: pool.approve(refused),
    ):
        with pytest.raises(toolpool.ConflictError):
            other()


def test_complete_may_be_sent_again(pool):
    handle = pool.submit("hand_over")
    until(lambda: pool.get(handle.key).state == "parked")
    assert [pool.complete(handle.key, "done").content for _ in range(2)] == ["done"] * 2
    with pytest.raises(toolpool.ConflictError):
        pool.complete(handle.key, error="failed")
    assert handle.result().content == "done"


def test_options_and_filters_take_pythons_own_types(pool):
    for deadline in (timedelta(minutes=1), 60, 59.5, datetime.now() + timedelta(minutes=1)):
        key = pool.call("echo", meta={"user_id": 42, "pro": True, "x": None}, deadline=deadline).key
    assert pool.get(key).meta == {"user_id": "42", "pro": "true"}
    hour = timedelta(hours=1)
    for since in (
        "yesterday",
        hour,
        3600,
        time.time() - 3600,
        datetime.now() - hour,
        date(2020, 1, 1),
    ):
        assert pool.history(key=[key], since=since)
        assert not pool.history(key=[key], until=since)
    assert not pool.history(key=[key], since="today", status="error")


@pytest.mark.parametrize("name", [0, uuid.uuid4()], ids=["number", "UUID"])
def test_a_number_or_uuid_names_what_its_text_does(pool, log, name):
    for given in (name, str(name)):
        result = pool.call("echo", {"log": str(log)}, id=given, scope=given, thread=given)
    record = pool.get(result.key)
    assert (record.scope, record.thread, log.read_text()) == (str(name), str(name), "\n")


def test_a_tools_argument_is_not_taken_for_an_option(pool):
    with pytest.raises(TypeError, match="text is not an option: a tool's arguments go in one dict"):
        pool.call("echo", text="hello")


def test_the_history_is_filtered_by_scope_meta_and_thread(pool):
    labels = {"user": "a=b&c", "paid": True}
    first = pool.call("calculator", SUM, scope=7001, meta=labels, thread="chat 1").key
    second = pool.call("calculator", SUM, scope=7001, meta={"user": "a=b&c"}).key
    pool.call("calculator", SUM, scope=7002)
    assert [record.key for record in pool.history(scope=7001)] == [first, second]
    assert [record.key for record in pool.history(meta=labels)] == [first]
    assert [record.key for record in asyncio.run(pool.ahistory(thread="chat 1"))] == [first]
    for unset in ("", None):
        with pytest.raises(toolpool.PoolError, match="not empty"):
            pool.history(scope=unset)


def test_the_history_of_no_keys_is_empty(pool):
    key = pool.call("calculator", SUM).key
    assert [record.key for record in pool.history(key=[key])] == [key]
    assert pool.history(key=[]) == asyncio.run(pool.ahistory(key=[])) == []


def test_a_forked_child_and_an_exit_handler_can_call(fleet, gate):
    code = f"""import atexit
handle = pool.submit("echo", dict(text="slow", gate="{gate}"))
pool.call("calculator", SUM)
if not os.fork():
    open("{gate}", "w").close()
    print(pool.call("echo", dict(text="child")).content, handle.result().content, flush=True)
    os._exit(0)
os.wait()
print(handle.result().content)
atexit.register(lambda: print(toolpool.Pool().call("echo", dict(text="last")).content))
pool.submit("pay")"""
    assert python(fleet, code) == ["child", "slow", "slow", "last"]


def test_ctrl_c_ends_the_wait_and_leaves_the_call(fleet, gate):
    code = f"""import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
args = dict(gate="{gate}")
def interrupt(_):
    threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()
try:
    pool.call("steps", args, id="interrupted", on_progress=interrupt)
except KeyboardInterrupt:
    open("{gate}", "w").close()
    print(pool.call("steps", args, id="interrupted").attempts)"""
    assert python(fleet, code) == ["1"]
