"""Races Runnel against TensorFlow on conformance cases: folders with a case.json, at any depth."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from contestants import Contestant, Peer, Runnel, race, tensorflow_variants
from spec import Spec


def as_workload(case_file: Path, folder: Path) -> Spec:
    """The case's first run."""
    case = json.loads(case_file.read_text())
    fields = {key: case[key] for key in ("signature", "tags") if key in case}
    fields["model"] = str(case_file.parent.resolve() / case["model"])
    with np.load(case_file.parent / "tensors.npz") as tensors:
        for side in ("feeds", "fetches"):
            fields[side] = {name: f"{key}.npy" for name, key in case["runs"][0][side].items()}
            for key in case["runs"][0][side].values():
                np.save(folder / f"{key}.npy", tensors[key])
    (folder / "workload.json").write_text(json.dumps(fields))
    return Spec.read(folder)


def print_race(title: str, spec: Spec, threads: int, rounds: int, seconds: float) -> bool:
    """Prints a row of a table, and returns whether Runnel's answer was right."""
    contestants: dict[str, Contestant] = {
        name: Peer(name, spec, threads) for name in tensorflow_variants(threads)
    }
    contestants["Runnel"] = Runnel(spec, threads)
    theirs, ours = race(contestants, rounds, seconds).values()
    times = [result.failure or f"{result.microseconds:,.1f}" for result in (theirs, ours)]
    ratio = theirs.microseconds / ours.microseconds
    print(f"| {title} | {' | '.join(times)} | {ratio:.1f} |", flush=True)
    return not ours.failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.1, help="of each turn")
    options = parser.parse_args()

    print("| Model | TensorFlow, µs | Runnel, µs | Ratio |\n|---|--:|--:|--:|")
    right = True
    for case_file in sorted(file for top in options.folders for file in top.rglob("case.json")):
        with tempfile.TemporaryDirectory() as scratch:
            spec = as_workload(case_file, Path(scratch))
            title = f"`{case_file.parent.name}`"
            right &= print_race(title, spec, options.threads, options.rounds, options.seconds)
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
