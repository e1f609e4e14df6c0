"""Measures what a call from Python adds to a Run, on a graph of one op."""

import json
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
from ours import LIBRARY, open_library

GRAPH = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "y" op: "Neg" input: "x" }
"""
# Few enough that some turns meet no noise.
CALLS = 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.pbtxt")
        model.write_text(GRAPH)
        session = open_library().Session(model, threads=1)
        flags = ["--feed", "1,2,3,4", "--threads", "1", "--seconds", "1", "--json"]
        report = subprocess.check_output([LIBRARY / "runnel/bin/runnel", "bench", model, *flags])
    native = json.loads(report)["p50_us"]
    print(f"A Run in C++: {native:.2f} µs")
    names = {"session": session, "call": session.prepare(), "x": np.ones(4, np.float32)}
    for statement in ("call(x)", 'session.run({"x": x})'):
        best = 1e6 * min(timeit.repeat(statement, number=CALLS, repeat=500, globals=names)) / CALLS
        print(f"{statement}: {best:.2f} µs, which is {best - native:.2f} more")


if __name__ == "__main__":
    main()
