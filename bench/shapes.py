"""Measures what new shapes cost Runnel, and what they cost other callers meanwhile.

Each round has a fresh Session, which has served one request. It takes turns with a seasoned one,
which has served the whole traffic several times.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from case import Case
from contestants import add_build_options, builds
from ours import Model, open_library
from store import workload
from tables import print_head, print_row

CALLERS = 8
SEASONING_PASSES = 4
# Short enough that both Sessions meet the same noise, and long enough to warm the caches.
REQUESTS_A_TURN = 8

Call = Callable[[], Any]
Pair = tuple[list[float], list[float]]  # Milliseconds, in a fresh Session and in the seasoned one.


def milliseconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


class Bench:
    """One build of Runnel, in a process that has no other."""

    def __init__(self, path: Path, folder: Path, threads: int) -> None:
        self.library, self.case, self.threads = open_library(path), Case.read(folder), threads
        self.inputs = requests = self.case.requests()
        by_shape = {tuple(x.shape for x in r): i for i, r in reversed(list(enumerate(requests)))}
        self.new_shapes = sorted(by_shape.values())[1:]
        self.seasoned = self.fresh()
        for call in SEASONING_PASSES * self.calls(self.seasoned):
            call()

    def calls(self, model: Model) -> list[Call]:
        return [model.bind(inputs) for inputs in self.inputs]

    def fresh(self) -> Model:
        model = Model(self.library, self.case, self.threads)
        self.calls(model)[0]()
        return model

    def passes(self) -> Pair:
        """The time of each request of a pass."""
        times: Pair = [], []
        sessions = self.calls(self.fresh()), self.calls(self.seasoned)
        for first in range(0, len(self.inputs), REQUESTS_A_TURN):
            for calls, taken in zip(sessions, times, strict=True):
                taken.extend(map(milliseconds, calls[first : first + REQUESTS_A_TURN]))
        return times

    def bystanders(self) -> Pair:
        """The times of callers who repeat the first request, while others send each shape once."""
        return self.crowd(self.fresh()), self.crowd(self.seasoned)

    def crowd(self, model: Model) -> list[float]:
        half = CALLERS // 2

        def bring(first: int) -> None:
            calls = self.calls(model)
            for i in self.new_shapes[first::half]:
                calls[i]()

        def repeat(_: int) -> list[float]:
            call, times = self.calls(model)[0], list[float]()
            while not times or not all(each.done() for each in bringers):
                times.append(milliseconds(call))
            return times

        with ThreadPoolExecutor(CALLERS) as pool:
            bringers = [pool.submit(bring, first) for first in range(half)]
            return [each for times in pool.map(repeat, range(half)) for each in times]


@cache
def bench(path: Path, folder: Path, threads: int) -> Bench:
    return Bench(path, folder, threads)


def take_turn(path: Path, folder: Path, threads: int) -> tuple[Pair, Pair]:
    own = bench(path, folder, threads)
    return own.passes(), own.bystanders()


def print_medians(name: str, pairs: list[Pair], figure: Callable[[list[float]], float]) -> None:
    fresh, seasoned = ([figure(pair[side]) for pair in pairs] for side in (0, 1))
    ratios = [a / b for a, b in zip(fresh, seasoned, strict=True)]
    medians = [f"{statistics.median(values):.2f}" for values in (fresh, seasoned, ratios)]
    print_row(name, [*medians, f"{min(ratios):.2f} to {max(ratios):.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="minilm_traffic")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=10)
    add_build_options(parser)
    options = parser.parse_args()

    folder, paths = workload(options.workload).folder, builds(options)
    turns: dict[str, list[tuple[Pair, Pair]]] = {name: [] for name in paths}
    with ExitStack() as stack:
        spawn = get_context("spawn")
        processes = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in paths}
        for _ in range(options.rounds):
            for name, process in processes.items():
                turn = process.submit(take_turn, paths[name], folder, options.threads)
                turns[name].append(turn.result())

    figures: list[tuple[str, int, Callable[[list[float]], float]]] = [
        ("Milliseconds a request, over a pass", 0, statistics.mean),
        (f"With {CALLERS} callers, a seen shape's median, ms", 1, statistics.median),
        ("Its 99th percentile, ms", 1, lambda times: float(np.percentile(times, 99))),
    ]
    for title, part, figure in figures:
        print_head(title, ["Build", "Fresh", "Seasoned", "Ratio", "Its range"])
        for name, rounds in turns.items():
            print_medians(name, [turn[part] for turn in rounds], figure)


if __name__ == "__main__":
    main()
