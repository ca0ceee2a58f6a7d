"""Do two CPU-bound calls with process=True take as long as one? It needs two idle cores."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import toolpool

HERE = Path(__file__).resolve().parent
ROUNDS = 7


@toolpool.tool(process=True, concurrency=2)
def burn_apart(steps: int) -> int:
    return sum(i * i for i in range(steps))


@toolpool.tool
def burn(steps: int) -> int:
    return burn_apart(steps)


def seconds(pool, name, calls):
    began = time.perf_counter()
    results = pool.batch([{"name": name, "args": {"steps": 8_000_000}}] * calls)
    assert all(result.status == "ok" for result in results), results
    return time.perf_counter() - began


def main():
    sys.path.insert(0, str(HERE.parent / "tests"))
    from fleet import Fleet

    server = {
        "command": "python",
        "args": ["-m", "toolpool", "serve", str(HERE / "processes.py")],
        "prefix": "",
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "toolpool.yaml")
        config.write_text(json.dumps({"builtins": [], "mcpServers": {"bench": server}}))
        with Fleet(folder, config, workers=1) as fleet, fleet.pool() as pool:
            for name in ("burn", "burn_apart"):
                seconds(pool, name, 2)  # starts the processes
                rounds = [(seconds(pool, name, 1), seconds(pool, name, 2)) for _ in range(ROUNDS)]
                one, two = map(statistics.median, zip(*rounds, strict=True))
                print(f"{name:10}  one call {one:.2f} s, two {two:.2f} s: {two / one:.2f} times")


if __name__ == "__main__":
    main()
