"""Races Runnel against the peers on conformance cases: folders with a case.json, at any depth."""

import argparse
import sys
from pathlib import Path

from case import Case
from contestants import add_race_options, line_up
from store import convert
from tables import DROPPED_NOTE, cells, fastest_peer, print_head, print_row, ratio_cell


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--over", type=float, default=0, help="race only what takes Runnel this many microseconds"
    )
    add_race_options(parser)
    options = parser.parse_args()

    files = sorted(file for top in options.folders for file in top.resolve().rglob("case.json"))
    right, cases = True, []
    with line_up(options) as field:
        for case in (Case.read(file.parent) for file in files):
            ours = field.alone(case, options.threads)
            if ours.failure:
                print(f"Passing over {case.folder.name}: {ours.failure}. {ours.last_words}")
                right &= ours.failure != "wrong answer"
            elif ours.microseconds >= options.over:
                cases.append(case)
        convert(cases)
        print_head("Microseconds a request", ["Model", *field.names, "Fastest peer", "Ratio"])
        for case in cases:
            standings = field.race(case, options.threads)
            row = [*cells(standings), fastest_peer(standings), ratio_cell(standings)]
            print_row(case.folder.name, row)
    print(f"\n{DROPPED_NOTE}")
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
