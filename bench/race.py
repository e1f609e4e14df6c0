"""Races Runnel against TensorFlow, ONNX Runtime, OpenVINO and LiteRT, and prints the tables."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from chart import draw
from contestants import Standings, add_race_options, builds, line_up
from ours import BINARIES
from store import PRETRAINED, RANDOM, workload
from tables import DROPPED_NOTE, cells, print_head, print_row, ratio, ratio_cell

# The ratio of feature_ops is in the dozens, and would hide the others in any mean.
GROUPS = {
    "random weights, without feature_ops": [name for name in RANDOM if name != "feature_ops"],
    "pretrained": PRETRAINED,
}


def fma_peak() -> float:
    """One core's, in operations per microsecond."""
    flags = ["--benchmark_filter=FmaPeak", "--benchmark_repetitions=5", "--benchmark_format=json"]
    report = json.loads(subprocess.check_output([BINARIES / "bench/micro", *flags]))
    return max(float(case["flops"]) for case in report["benchmarks"]) / 1e6


def print_summary(results: dict[int, dict[str, Standings]], build: str) -> None:
    for title, names in GROUPS.items():
        races = [by_name[name] for by_name in results.values() for name in names if name in by_name]
        if ratios := [value for standings in races if (value := ratio(standings, build))]:
            print(
                f"{build}, {title}: {len(ratios)} ratios, median {statistics.median(ratios):.2f}, "
                f"range {min(ratios):.2f} to {max(ratios):.2f}, "
                f"geometric mean {statistics.geometric_mean(ratios):.2f}"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=RANDOM + PRETRAINED)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    add_race_options(parser)
    options = parser.parse_args()

    cases = {name: workload(name) for name in options.workloads}
    peak = fma_peak()
    print(f"One core's FMA peak: {peak / 1000:.0f} GFLOP/s")
    results: dict[int, dict[str, Standings]] = {threads: {} for threads in options.threads}
    with line_up(options) as field:
        empty = {each.name: each.call_microseconds for each in reversed(field.contestants)}
        columns = ["Workload", *field.names]
        print_head("Microseconds for an empty call, which the times below leave out", columns)
        print_row("one_op", [f"{empty[name]:.1f}" for name in field.names])
        for threads, by_name in results.items():
            title = f"Microseconds a request on {threads} thread(s)"
            print_head(title, [*columns, "Ratio", "Of FMA peak"])
            for name, case in cases.items():
                standings = by_name[name] = field.race(case, threads, in_full=True)
                ours = standings["Runnel"]
                share = ours.flops / ours.microseconds / (peak * threads)
                print_row(name, [*cells(standings), ratio_cell(standings), f"{share:.0%}"])
    print(f"\n{DROPPED_NOTE}")

    for title, figure in (("Load and first run, ms", "load_ms"), ("Peak memory, MB", "peak_mb")):
        print_head(title, columns)
        for name, standings in results[options.threads[-1]].items():
            print_row(name, cells(standings, figure))
    print()
    for build in builds(options):
        print_summary(results, build)
    if options.chart:
        draw(results, options.chart)
    ours_by_name = [
        (name, row["Runnel"]) for rows in results.values() for name, row in rows.items()
    ]
    failures = [f"{name}: {r.failure} {r.last_words}" for name, r in ours_by_name if r.failure]
    print(*failures, sep="\n", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
