"""toolpool.secret, in each way that a tool can run."""

import os
from pathlib import Path

import pytest
from fleet import programs

import toolpool

VAULT = """
import concurrent.futures, contextvars, toolpool

def echo(key):
    print("using", key)
    toolpool.progress(1, 2, key)
    toolpool.checkpoint({"key": key})
    return {"echo": key, "reversed": key[::-1]}

@toolpool.tool
def threaded(word: str = "") -> dict:
    return echo(toolpool.secret("key"))

@toolpool.tool
async def awaited() -> dict:
    assert toolpool.secret("key") == await toolpool.asecret("key")
    return echo(toolpool.secret("key"))

@toolpool.tool(process=True)
def apart() -> dict:
    return echo(toolpool.secret("key"))

@toolpool.tool
def crash(padding: int) -> None:
    key = toolpool.secret("key")
    raise RuntimeError("." * padding + f"{key} " * 2000)

kept = {}

@toolpool.tool
def keep() -> None:
    kept.update(key=toolpool.secret("key"), context=contextvars.copy_context())

@toolpool.tool
def recall() -> str:
    return kept["key"]

@toolpool.tool
def ask_for_an_ended_call() -> str:
    return kept["context"].run(toolpool.secret, "key")
"""
KEYS = {"acme": "Zq7Xw-Vj3Kp9Yb2Hn5Rt8Mc", "bolt": "Gf4Ld-Ws6Ux1Ne0Tz7Qa3Jv"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "vault.py").write_text(VAULT)
    for scope, key in KEYS.items():
        (folder / "keys" / scope).mkdir(parents=True)
        (folder / "keys" / scope / "key").write_text(key + "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{programs()}{os.pathsep}{os.environ['PATH']}")
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def pool(folder):
    with toolpool.local("vault.py", secrets_dir="keys") as pool:
        yield pool


@pytest.mark.parametrize("tool", ["threaded", "awaited", "apart"])
def test_each_call_gets_the_secret_of_its_own_scope(pool, tool):
    scopes = [*KEYS] * 2
    handles = [pool.submit(tool, {}, scope=scope) for scope in scopes]
    for scope, handle in zip(scopes, handles, strict=True):
        assert handle.result().value == {"echo": "[hidden]", "reversed": KEYS[scope][::-1]}
    missing = pool.call(tool, {}, scope="nobody")
    assert (missing.error["kind"], missing.error["no_effect"]) == ("denied", True)
    assert missing.attempts == 1


def test_a_kept_secret_is_hidden_and_a_kept_context_gets_none(pool):
    pool.call("keep", {}, scope="acme")
    assert pool.call("recall", {}, scope="acme").content == "[hidden]"
    assert "not running" in pool.call("ask_for_an_ended_call", {}, scope="bolt").content


def test_no_file_or_log_holds_a_secret_from_the_config_file(folder, capsys):
    Path("toolpool.yaml").write_text("secrets: {dir: keys}")
    with toolpool.local("vault.py", data_dir="searched") as pool:
        for tool in ("threaded", "apart"):
            pool.call(tool, {}, scope="acme")
        pool.call("threaded", {"word": "an-ordinary-word"}, scope="acme")
        for padding in range(0, 24, 8):  # so that the traceback is cut all along the key
            assert "[hidden]" in pool.call("crash", {"padding": padding}, scope="acme").content
    log = capsys.readouterr().err
    stored = b"".join(p.read_bytes() for p in Path("searched").rglob("*") if p.is_file())
    assert "using [hidden]" in log
    assert b"an-ordinary-word" in stored
    for piece in (KEYS["acme"][:6], KEYS["acme"][-6:]):
        assert piece not in log
        assert piece.encode() not in stored


def test_there_is_no_secret_outside_a_call():
    with pytest.raises(toolpool.ToolError, match="needs a running call"):
        toolpool.secret("key")
