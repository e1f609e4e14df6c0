"""Measures resident memory in a long-running process, and what reclaiming it costs."""

import argparse
import gc
import multiprocessing
import os
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
from case import Array, Case
from chart import draw_memory
from guest_engines import ENGINES, Model
from runner import megabytes
from store import workload

CALLERS = 8
WARM_UP_SECONDS = 1
Trace = list[tuple[float, float]]  # Seconds, and megabytes above the level at the start.
Scenario = Callable[[Callable[[Case], Model], Case], str]


def images(count: int, height: int, width: int) -> Array:
    return np.ones([count, height, width, 3], np.float32)


def resident() -> float:
    return megabytes("VmRSS")


def burst(load: Callable[[Case], Model], case: Case, busy: bool = False) -> str:
    """MB above the earlier level, 2 s after a burst of 1 GB whose output is still held."""
    model, small = load(case), images(1, 32, 32)
    model(small)
    before = resident()
    held = model(images(16, 512, 512))
    end = time.monotonic() + 2
    while time.monotonic() < end:
        model(small) if busy else time.sleep(0.01)
    after = resident()
    del held
    return f"{after - before:,.1f}"


def busy_burst(load: Callable[[Case], Model], case: Case) -> str:
    """The same, while small runs go on."""
    return burst(load, case, busy=True)


def shapes(load: Callable[[Case], Model], case: Case) -> str:
    """MB above the start, after 1,000, 2,500 and 5,000 distinct shapes."""
    model = load(case)
    model(images(1, 8, 8))
    before, levels = resident(), []
    for i in np.random.default_rng(0).permutation(5000):
        model(images(1, 8 + i // 71, 8 + i % 71))
        levels.append(resident() - before)
    return ", ".join(f"{levels[count - 1]:,.1f}" for count in (1000, 2500, 5000))


def reloads(load: Callable[[Case], Model], _: Case) -> str:
    """MB above the first of 200 cycles of loading, running and destroying MobileNetV2."""
    case, levels = workload("mobilenet_v2"), []
    for _cycle in range(200):
        load(case)(images(1, 224, 224))
        gc.collect()
        levels.append(resident())
    return f"{levels[-1] - levels[0]:,.1f}"


def traced(scenario: Scenario, engine: str, case: Case) -> tuple[str, Trace]:
    load, trace, done = ENGINES[engine](), Trace(), threading.Event()
    start, level = time.monotonic(), resident()

    def watch() -> None:
        while not done.wait(0.05):
            trace.append((time.monotonic() - start, resident() - level))

    with ThreadPoolExecutor() as pool:
        pool.submit(watch)
        try:
            return scenario(load, case), trace
        finally:
            done.set()


@cache
def loaded(engine: str, folder: Path) -> Model:
    return ENGINES[engine]()(Case.read(folder))


def serve(engine: str, case: Case, seconds: float) -> list[float]:
    """Each call's milliseconds. One batch in 200 is large enough to leave memory idle."""
    model, end = loaded(engine, case.folder), time.monotonic() + seconds
    batches = [images(count, 32, 32) for count in [1, 2, 4, 8] * 50 + [128]]

    def call(seed: int) -> list[float]:
        order, times = np.random.default_rng(seed).permutation(len(batches)), list[float]()
        while (start := time.monotonic()) < end:
            model(batches[order[len(times) % len(order)]])
            times.append(1000 * (time.monotonic() - start))
        return times

    with ThreadPoolExecutor(CALLERS) as pool:
        return [each for times in pool.map(call, range(CALLERS)) for each in times]


def process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def report_load(case: Case, rounds: int, seconds: float) -> None:
    turns: dict[str, list[list[float]]] = {engine: [] for engine in ENGINES}
    with ExitStack() as stack:
        processes = {engine: stack.enter_context(process()) for engine in ENGINES}
        for _ in range(rounds):
            for engine, own in processes.items():
                # The wait for this turn was long enough for an engine to give all its memory back.
                own.submit(serve, engine, case, WARM_UP_SECONDS).result()
                turns[engine].append(own.submit(serve, engine, case, seconds).result())
    print(f"\n| {CALLERS} callers | Runs a second | p99, ms |\n|---|--:|--:|")
    for engine, all_times in turns.items():
        rate = statistics.median(map(len, all_times)) / seconds
        p99 = statistics.median(float(np.percentile(times, 99)) for times in all_times)
        print(f"| {engine} | {rate:,.0f} | {p99:.1f} |", flush=True)


def main() -> None:
    scenarios: dict[str, Scenario] = {
        each.__name__: each for each in (burst, busy_burst, shapes, reloads)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*scenarios, "callers"])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=2, help="of each turn")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    options = parser.parse_args()
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    engines = list(ENGINES)[:3]
    traces: dict[str, dict[str, Trace]] = {}
    case = workload("any_image")
    print(f"| | {' | '.join(engines)} |\n|---|--:|--:|--:|")
    for name in (part for part in options.parts if part != "callers"):
        cells = []
        for engine in engines:
            with process() as own:
                cell, trace = own.submit(traced, scenarios[name], engine, case).result()
            cells.append(cell)
            traces.setdefault(name, {})[engine] = trace
        print(f"| {scenarios[name].__doc__} | {' | '.join(cells)} |", flush=True)
    if "callers" in options.parts:
        report_load(case, options.rounds, options.seconds)
    if options.chart:
        draw_memory(traces, options.chart)


if __name__ == "__main__":
    main()
