"""Measures batching and warming up, through `runnel bench`, with one row in each request."""

import argparse
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from store import HERE, exported
from tables import print_head, print_row

CALLERS = 8
Figures = dict[str, float]
Round = dict[str, Figures]  # By setting.

SETTINGS = {
    "apart": ["--callers", str(CALLERS)],
    "1 ms": ["--callers", str(CALLERS), "--batch", str(CALLERS)],
    "30 ms": ["--callers", str(CALLERS), "--batch", str(CALLERS), "--batch-wait", "0.03"],
    "cold": [],
    "warm": ["--warm-up"],
}


def first_request(name: str, scratch: Path) -> list[str]:
    """The words that name a workload's model, and feed it its first request."""
    case = exported(name)
    words = [str(case.model)]
    for i, x in enumerate(case.tensors(case.runs[0]["feeds"].values())):
        np.save(file := scratch / f"{name}{i}.npy", x)
        words += ["--feed", f"{case.feeds[i]}={file}"]
    return words + [word for fetch in case.fetches for word in ("--fetch", fetch)]


def bench(runnel: Path, words: list[str]) -> Figures:
    output = subprocess.check_output([runnel, "bench", *words, "--json"])
    return dict(json.loads(output))


def spread(rounds: list[Round], figure: Callable[[Round], float]) -> str:
    values = sorted(map(figure, rounds))
    return f"{statistics.median(values):.2f} ({values[0]:.2f} to {values[-1]:.2f})"


def median(rounds: list[Round], setting: str, key: str) -> str:
    return f"{statistics.median(each[setting][key] for each in rounds):,.0f}"


def gain(setting: str) -> Callable[[Round], float]:
    return lambda each: each[setting]["runs_per_second"] / each["apart"]["runs_per_second"]


def first_over_later(setting: str) -> Callable[[Round], float]:
    return lambda each: each[setting]["first_us"] / each[setting]["p50_us"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["wide_mlp", "dlrm_b1", "gpt2_batch_first"])
    parser.add_argument("--threads", default="2")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--runnel", type=Path, default=HERE.parent / "bazel-bin/runnel")
    options = parser.parse_args()

    def turn(request: list[str], flags: list[str]) -> Figures:
        seconds = "0.7" if "--callers" in flags else "0.1"
        common = ["--threads", options.threads, "--seconds", seconds, "--steps", "5"]
        return bench(options.runnel, request + common + flags)

    results: dict[str, list[Round]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads:
            request = first_request(name, Path(scratch))
            results[name] = [
                {setting: turn(request, flags) for setting, flags in SETTINGS.items()}
                for _ in range(options.rounds)
            ]

    columns = ["Longest wait", "Runs a second", "Over no batching", "99th percentile, µs"]
    print_head(f"With {CALLERS} callers", ["Workload", *columns])
    for name, rounds in results.items():
        for setting in ("apart", "1 ms", "30 ms"):
            rate, tail = (median(rounds, setting, key) for key in ("runs_per_second", "p99_us"))
            print_row(name, [setting, rate, spread(rounds, gain(setting)), tail])
    print_head("The first Run over a later one", ["Workload", "Cold", "Warmed up"])
    for name, rounds in results.items():
        print_row(name, [spread(rounds, first_over_later(setting)) for setting in ("cold", "warm")])


if __name__ == "__main__":
    main()
