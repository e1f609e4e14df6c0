"""Races bfloat16 and int8 against the peers' own, and prints each one's time and error."""

import argparse
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path

from chart import draw_precisions
from contestants import Contestant, Field, Standings, add_race_options
from store import quantize, workload
from tables import cells, print_head, print_row

WORKLOADS = {
    "bfloat16": [
        "minilm_traffic",
        "minilm_s128",
        "whisper_encoder",
        "gpt2_decode",
        "resnet50_trained",
        "mobilenet_v2",
    ],
    "int8": [
        "minilm_traffic",
        "minilm_s128",
        "encoder",
        "resnet50",
        "dlrm_b128",
        "lstm",
        "resnet50_trained",
        "gpt2_decode",
    ],
}

# Each engine and variant. Those that need calibration data are shown, and are not in the ratio.
RIVALS = {
    "bfloat16": {"OpenVINO, default": [("OpenVINO", "")]},
    "int8": {
        "ONNX Runtime, int8": [("ONNX Runtime", "products"), ("ONNX Runtime", "all")],
        "LiteRT, int8": [("LiteRT", "")],
        "OpenVINO, calibrated": [("OpenVINO", "")],
    },
}
WIDE = "Runnel, float32"


def ratio(standings: Standings, precision: str) -> float | None:
    """The fastest rival's time over Runnel's."""
    names = [name for name in RIVALS[precision] if "calibrated" not in name and name in standings]
    times = [standings[name].microseconds for name in names if not standings[name].failure]
    ours = standings["Runnel"]
    return min(times) / ours.microseconds if times and not ours.failure else None


def race(precision: str, options: argparse.Namespace) -> dict[int, dict[str, Standings]]:
    cases = {name: workload(name) for name in options.workloads or WORKLOADS[precision]}
    if precision == "int8":
        quantize([workload("one_op"), *cases.values()])
    results: dict[int, dict[str, Standings]] = {threads: {} for threads in options.threads}
    library = str(options.library.resolve())
    with ExitStack() as stack:
        contestants = [
            Contestant("Runnel", "Runnel", library, stack, precision),
            *(
                Contestant(name, engine, variant, stack, precision)
                for name, variants in RIVALS[precision].items()
                for engine, variant in variants
                if options.peers in name
            ),
            Contestant(WIDE, "Runnel", library, stack),
        ]
        field = Field(contestants, options.rounds, options.seconds)
        field.time_empty_calls()
        columns = ["Workload", *field.names[:-1], f"Runnel, {precision}"]
        for threads, by_name in results.items():
            print_head(f"Microseconds a request on {threads} thread(s)", [*columns, "Ratio"])
            for name, case in cases.items():
                standings = by_name[name] = field.race(case, threads)
                value = ratio(standings, precision)
                print_row(name, [*cells(standings), f"{value:.2f}" if value else ""])
    last = results[options.threads[-1]]
    print_head("Error against TensorFlow's float32, at the worst request", columns)
    for name, standings in last.items():
        print_row(name, [each.failure or f"{each.error:.2g}" for each in standings.values()])
    print_head("Peak memory, MB", columns)
    for name, standings in last.items():
        print_row(name, cells(standings, "peak_mb"))
    races = [standings for by_name in results.values() for standings in by_name.values()]
    if ratios := [value for standings in races if (value := ratio(standings, precision))]:
        print(
            f"\n{precision}: {len(ratios)} ratios, median {statistics.median(ratios):.2f}, "
            f"range {min(ratios):.2f} to {max(ratios):.2f}, "
            f"geometric mean {statistics.geometric_mean(ratios):.2f}"
        )
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--precisions", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    add_race_options(parser)
    options = parser.parse_args()
    results = {precision: race(precision, options) for precision in options.precisions}
    if options.chart:
        first = options.threads[0]
        draw_precisions({name: each[first] for name, each in results.items()}, WIDE, options.chart)
    failures = [
        f"{name} in {precision}: {ours.failure} {ours.last_words}"
        for precision, by_threads in results.items()
        for by_name in by_threads.values()
        for name, standings in by_name.items()
        if (ours := standings["Runnel"]).failure
    ]
    print(*failures, sep="\n", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
