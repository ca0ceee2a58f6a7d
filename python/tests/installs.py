"""Installs the package in new environments. That is slow, so only `make test-install` runs it."""

import os
import shutil
import subprocess
import sys

import pytest
from first_run import run_example
from fleet import ROOT

# The pip of Python 3.11 refuses a file URL that names no host.
FROM_GIT = f"toolpool[langchain] @ git+file://localhost{ROOT}#subdirectory=python"


@pytest.fixture
def without_go(tmp_path):
    """An environment whose PATH has only git, and what any system has."""
    (folder := tmp_path / "path").mkdir()
    for program in ("git", "grep"):
        (folder / program).symlink_to(shutil.which(program))
    return {**os.environ, "PATH": str(folder)}


def install(folder, env, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    python = folder / "venv/bin/python"
    subprocess.run([python, "-m", "pip", "install", "-q", *requirements], env=env, check=True)
    return python


def test_a_wheel_runs_an_agent(tmp_path, without_go):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT / "python", check=True)
    [wheel] = tmp_path.glob("*.whl")
    python = install(tmp_path, without_go, f"{wheel}[langchain]", "langchain-anthropic")
    assert run_example(python, tmp_path, without_go) == "It costs 30 euros.\n"
    for program in ("orchestrator", "toolworker"):
        assert program in subprocess.check_output(
            [python.with_name(program), "--version"], text=True
        )


def test_an_install_from_git_runs_an_agent(tmp_path, without_go):
    python = install(tmp_path, os.environ, FROM_GIT, "langchain-anthropic")
    assert run_example(python, tmp_path, without_go) == "It costs 30 euros.\n"


def test_an_install_from_git_without_go_says_what_is_missing(tmp_path, without_go):
    python = install(tmp_path, without_go, FROM_GIT.replace("[langchain]", ""))
    dev = [python.with_name("toolpool"), "dev", "shop"]
    ended = subprocess.run(dev, env=without_go, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "orchestrator is missing" in ended.stderr
    assert "Go was not on PATH" in ended.stderr
