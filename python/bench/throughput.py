"""Counts the calls a second of `map` and of Celery on Redis, with the same function in both.

It needs the bench extra, and redis-server on PATH.
"""

import os
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from fleet import Fleet, until

HERE = Path(__file__).resolve().parent
CALLS, ROUNDS, MANY = 5000, 3, 100_000
# As many processes run the function as Celery starts by default.
WORKERS = os.cpu_count()


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_celery(stack, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    stack.enter_context(running(*redis, cwd=folder))
    until(lambda: listens(port))
    os.environ["BENCH_REDIS"] = f"redis://127.0.0.1:{port}"
    worker = [sys.executable, "-m", "celery", "-q", "-A", "celery_app", "worker", "-l", "error"]
    stack.enter_context(running(*worker, cwd=HERE, env=os.environ | {"C_FORCE_ROOT": "1"}))
    from celery import group
    from celery_app import double

    return lambda calls: group(double.s(n) for n in range(calls))().get(timeout=600)


def mapped(pool, calls):
    return (int(r.content) for r in pool.map("double", ({"n": n} for n in range(calls))))


def rate(run, calls):
    start = time.perf_counter()
    assert sum(run(calls)) == calls * (calls - 1)
    return calls / (time.perf_counter() - start)


def peak_mib():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main():
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        fleet = stack.enter_context(Fleet(folder, HERE / "throughput.yaml", workers=WORKERS))
        pool = stack.enter_context(fleet.pool())
        if sys.argv[1:] == ["memory"]:
            speed = rate(lambda calls: mapped(pool, calls), MANY)
            print(
                f"{MANY:,} calls at {speed:,.0f} a second; the client's peak: {peak_mib():.0f} MiB"
            )
            return
        runs = [start_celery(stack, folder), lambda calls: mapped(pool, calls)]
        for run in runs:
            rate(run, 200)  # to warm up
        rounds = [[rate(run, CALLS) for run in runs] for _ in range(ROUNDS)]
    celery, ours = map(statistics.median, zip(*rounds, strict=True))
    print("| | Calls a second |\n|---|---|")
    print(f"| Celery {version('celery')} on Redis | {celery:,.0f} |\n| `map` | {ours:,.0f} |")
    print(
        f"\n{ours / celery:.1f} times. Medians of {ROUNDS} rounds of {CALLS:,} calls; "
        f"{os.cpu_count()} CPUs, load average {os.getloadavg()[0]:.0f}."
    )


if __name__ == "__main__":
    main()
