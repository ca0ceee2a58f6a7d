"""The toolpool command."""

import argparse
import os
import sys
from itertools import takewhile
from typing import NoReturn

from .errors import PoolError


def main() -> None:
    parser = argparse.ArgumentParser(prog="toolpool", description="Run Python functions as tools.")
    commands = parser.add_subparsers(required=True, dest="name", metavar="COMMAND")

    def add(name: str, does: str, example: str, flags: str = "") -> argparse.ArgumentParser:
        command = commands.add_parser(
            name,
            help=does,
            description=f"{does[0].upper()}{does[1:]}. {flags}",
            epilog=f"example: toolpool {name} {example}",
            allow_abbrev=False,
        )
        command.add_argument("modules", metavar="MODULE", nargs="+", help="a module, or a .py file")
        command.set_defaults(command=command)
        return command

    add(
        "dev",
        "run a whole pool with its console, and reload the tools after each edit",
        "shop --listen 127.0.0.1:8081",
        "Flags after the modules go to `orchestrator serve`.",
    )
    add(
        "worker",
        "join a pool as a worker",
        "shop --nats nats://broker:4222",
        "Flags after the modules go to `toolworker`.",
    )
    add("serve", "serve the tools over stdio MCP, as a worker has it do", "shop").add_argument(
        "--reload", action="store_true", help="exit after an edit, to be started again"
    )

    words = sys.argv[1:]
    own = words if words[:1] == ["serve"] else list(takewhile(_is_own, words))
    given, flags = parser.parse_args(own), words[len(own) :]
    if given.name == "serve":
        _serve(given)
    elif given.name == "dev":
        _become(given, "orchestrator", "serve", "--python-reload", *flags)
    else:
        _become(given, "toolworker", *flags)


def _is_own(word: str) -> bool:
    return word in ("-h", "--help") or not word.startswith("-")


def _become(given: argparse.Namespace, program: str, *words: str) -> NoReturn:
    """Replace this process, so that signals reach the program and nothing is left between."""
    from . import _programs

    try:
        command = _programs.command(program, given.modules, *words)
    except PoolError as error:
        given.command.exit(2, f"{given.command.prog}: {error}\n")
    os.execve(command[0], command, _programs.environment())


def _serve(given: argparse.Namespace) -> None:
    from .serve.import_errors import explain
    from .serve.load import load
    from .serve.reload import serve_until_edited
    from .serve.server import serve
    from .serve.stdio import take_stdio

    take_stdio()
    if given.reload:
        serve_until_edited(given.modules)
        return
    try:
        tools = load(given.modules)
    except (Exception, SystemExit) as error:
        given.command.exit(2, f"{given.command.prog}: {explain(error)}\n")
    serve(tools)


if __name__ == "__main__":
    main()
