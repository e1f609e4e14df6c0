"""Races Runnel against TensorFlow, ONNX Runtime, OpenVINO and LiteRT, and prints the tables."""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from pathlib import Path

from chart import draw
from contestants import BINARIES, HERE, Contestant, Peer, Result, Runnel, race, tensorflow_variants
from spec import Spec

WORKLOADS = [
    "mlp_b1",
    "mlp_b256",
    "feature_ops",
    "dlrm_b128",
    "lstm",
    "encoder",
    "mobilenet_v2",
    "resnet50",
    "inception_v3",
]
PEERS = ["TensorFlow", "LiteRT", "ONNX Runtime", "OpenVINO"]
ENGINES = [*PEERS, "Runnel"]

Standings = dict[str, Result]


def prepare(name: str) -> Spec:
    """Makes and converts a workload, once."""
    home = Path(os.environ["RUNNEL_BENCH_HOME"]) / "workloads"
    done = home / name / ".complete"
    if not done.exists():
        for script, *words in (("workloads.py", home, name), ("convert.py", home / name)):
            command = [sys.executable, str(HERE / script), *map(str, words)]
            subprocess.run(command, check=True, stdout=sys.stderr, stderr=subprocess.DEVNULL)
        done.touch()
    return Spec.read(home / name)


def run(spec: Spec, threads: int, options: argparse.Namespace) -> Standings:
    names = [name for name in [*tensorflow_variants(threads), *PEERS[1:]] if options.peers in name]
    contestants: dict[str, Contestant] = {name: Peer(name, spec, threads) for name in names}
    contestants["Runnel"] = Runnel(spec, threads)
    return race(contestants, options.rounds, options.seconds)


def fma_peak() -> float:
    """One core's, in operations per microsecond."""
    flags = ["--benchmark_filter=FmaPeak", "--benchmark_repetitions=5", "--benchmark_format=json"]
    report = json.loads(subprocess.check_output([BINARIES / "bench/micro", *flags]))
    return max(float(case["flops"]) for case in report["benchmarks"]) / 1e6


def ratio(standings: Standings) -> float:
    fastest = min(result.microseconds for name, result in standings.items() if name != "Runnel")
    return fastest / standings["Runnel"].microseconds


def cells(standings: Standings, figure: str) -> list[str]:
    def cell(result: Result) -> str:
        value = getattr(result, figure)
        return result.failure or (f"{value:,.0f}" if value >= 100 else f"{value:.1f}")

    return [cell(standings[name]) if name in standings else "" for name in ENGINES]


def print_table(title: str, extra: list[str], rows: dict[str, list[str]]) -> None:
    columns = ["Workload", *ENGINES, *extra]
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    for name, row in rows.items():
        print(f"| `{name}` | {' | '.join(row)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.25, help="of each turn")
    parser.add_argument("--peers", default="", help="only those with this in their name")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    options = parser.parse_args()

    specs = {name: prepare(name) for name in options.workloads}
    empty_call = run(prepare("one_op"), 1, options)
    peak = fma_peak()
    print(f"One core's FMA peak: {peak / 1000:.0f} GFLOP/s")
    print_table(
        "A one-op graph, in microseconds", [], {"one_op": cells(empty_call, "microseconds")}
    )

    results: dict[int, dict[str, Standings]] = {}
    for threads in options.threads:
        results[threads] = {name: run(spec, threads, options) for name, spec in specs.items()}
        rows = {}
        for name, standings in results[threads].items():
            for peer in standings.keys() - {"Runnel"}:
                if not empty_call[peer].failure:
                    standings[peer].microseconds -= empty_call[peer].microseconds
            ours = standings["Runnel"]
            share = ours.flops / ours.microseconds / (peak * threads)
            rows[name] = [
                *cells(standings, "microseconds"),
                f"{ratio(standings):.2f}",
                f"{share:.0%}",
            ]
        print_table(f"Microseconds a run on {threads} thread(s)", ["Ratio", "Of FMA peak"], rows)

    last = results[options.threads[-1]]
    for title, figure in (("Load and first run, ms", "load_ms"), ("Peak memory, MB", "peak_mb")):
        print_table(title, [], {name: cells(standings, figure) for name, standings in last.items()})
    every = [standings for by_name in results.values() for standings in by_name.values()]
    if any(standings["Runnel"].failure for standings in every):
        return 1
    ratios = [ratio(standings) for standings in every if ratio(standings) < math.inf]
    mean = statistics.geometric_mean(ratios)
    print(f"\nRatios: lowest {min(ratios):.2f}, geometric mean {mean:.2f}")
    if options.chart:
        draw(results, ENGINES, options.chart)
    return 0


if __name__ == "__main__":
    sys.exit(main())
