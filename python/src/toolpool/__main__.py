"""python -m toolpool serve MODULE"""

import argparse
import sys
from contextlib import redirect_stdout


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m toolpool")
    command = parser.add_subparsers(required=True).add_parser(
        "serve",
        help="serve Python functions as tools, over stdio MCP",
        description="Serve @tool functions and public, typed functions over stdio MCP.",
        epilog="example: python -m toolpool serve my_tools",
    )
    command.add_argument("modules", metavar="MODULE", nargs="+", help="a module, or a .py file")
    modules = parser.parse_args().modules

    from .serve.load import LoadError, load
    from .serve.server import serve

    try:
        with redirect_stdout(sys.stderr):  # stdout is for MCP
            tools = load(modules)
    except LoadError as error:
        command.exit(2, f"{command.prog}: {error}\n")
    serve(tools)


if __name__ == "__main__":
    main()
