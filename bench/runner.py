"""Runs one engine for contestants.py: runner.py ENGINE VARIANT PRECISION

Imports the engine once, and forks a process for each case, which answers each line of JSON that it
reads with another. When that process has ended, for whatever reason, the answer is null.
"""

import json
import os
import re
import signal
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from case import Case
from engines import ENGINES, Loaded, Loader

# To load a model and make two passes. TensorFlow with oneDNN sometimes stalls there.
PATIENCE_SECONDS = 100


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def median_microseconds(calls: list[Callable[[], Any]], seconds: float) -> float:
    """For each request, over whole passes."""
    times: list[int] = []
    end = time.perf_counter_ns() + seconds * 1e9
    while (start := time.perf_counter_ns()) < end or not times:
        for call in calls:
            call()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / len(calls) / 1000


def is_right(case: Case, loaded: Loaded, first: int = 0) -> bool:
    """Makes a pass, from request `first` on."""
    calls = list(enumerate(loaded.calls))[first:]
    return all(case.is_answered_by(i, loaded.outputs(call())) for i, call in calls)


def worst_error(case: Case, loaded: Loaded) -> float:
    return max(case.error_of(i, loaded.outputs(call())) for i, call in enumerate(loaded.calls))


def serve(load: Loader, order: dict[str, Any], python_mb: float, say: Callable[..., None]) -> None:
    say(os.getpid())
    signal.alarm(PATIENCE_SECONDS)
    case, before_mb = Case.read(Path(order["folder"])), megabytes("VmRSS")
    requests = case.requests()
    requests_mb, start = megabytes("VmRSS") - before_mb, time.perf_counter()
    loaded = load(case, requests, order["threads"])
    first = loaded.calls[0]()
    load_ms = 1000 * (time.perf_counter() - start)
    right = case.is_answered_by(0, loaded.outputs(first)) and is_right(case, loaded, 1)
    peak_mb = megabytes("VmHWM") - python_mb - requests_mb
    error = worst_error(case, loaded)
    signal.alarm(0)
    say(dict(load_ms=load_ms, peak_mb=peak_mb, error=error, right=right))

    commands: dict[str, Callable[..., Any]] = {
        "time": lambda seconds: median_microseconds(loaded.calls, seconds),
        "check": lambda: is_right(case, loaded),
        "flops": lambda: loaded.flops() / len(requests),
    }
    for command, *arguments in map(json.loads, sys.stdin):
        say(commands[command](*arguments))


def main() -> None:
    # Whatever an engine prints goes with its errors.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def say(answer: Any) -> None:
        print(json.dumps(answer), file=answers, flush=True)

    python_mb = megabytes("RssAnon")  # A fork leaves the pages of files behind.
    load = ENGINES[sys.argv[1]](*sys.argv[2:])
    for order in map(json.loads, sys.stdin):
        if (child := os.fork()) == 0:
            try:
                serve(load, order, python_mb, say)
            except Exception as error:  # Engines raise anything.
                print(" ".join(str(error).split()), file=sys.stderr, flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        say(None)


if __name__ == "__main__":
    main()
