"""Times Keras exports from the JAX back end, beside those from TensorFlow's and TensorFlow itself.

Each has an unknown batch. An error is the norm of the difference from TensorFlow's output for the
same file, over that output's norm.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras
from case import Case, home
from keras_models import (
    MODELS,
    Call,
    calibrate,
    export_case,
    milliseconds,
    tensorflow_call,
    timing_parser,
)
from ours import Model, open_library
from tables import print_head, print_row


def folder_of(name: str, backend: str) -> Path:
    return home() / "jax_exports" / name / backend


def export(name: str) -> None:
    folder = folder_of(name, keras.backend.backend())
    keras.utils.set_random_seed(0)
    model, x = MODELS[name]()
    calibrate(model, x)
    export_case(model, x, folder)


def exported(name: str, backend: str) -> Case:
    """Keras takes its back end once in a process."""
    if not (folder_of(name, backend) / "case.json").exists():
        line = [sys.executable, __file__, "--export", name]
        subprocess.run(line, env=os.environ | {"KERAS_BACKEND": backend}, check=True)
    return Case.read(folder_of(name, backend))


def started(load: Callable[[], Call]) -> tuple[Call, float]:
    """A call, and the milliseconds that loading and its first run took."""
    start = time.perf_counter()
    call = load()
    call()
    return call, 1000 * (time.perf_counter() - start)


def compare(name: str, options: argparse.Namespace) -> None:
    library, case, twin = (
        open_library(options.library),
        exported(name, "jax"),
        exported(name, "tensorflow"),
    )
    request = case.requests()[0]

    def load(which: Case) -> Call:
        return Model(library, which, options.threads).bind(request)

    ours, our_load = started(lambda: load(case))
    error = case.error_of(0, ours())
    theirs, their_load = started(lambda: tensorflow_call(case.model, request[0]))
    calls = [ours, started(lambda: load(twin))[0], theirs]
    rounds = [
        [milliseconds(call, options.seconds) for call in calls] for _ in range(options.rounds)
    ]
    figures = [statistics.median(own for own, _, _ in rounds)]
    figures += [statistics.median(own / other for own, other, _ in rounds)]
    figures += [statistics.median(other / own for own, _, other in rounds), their_load / our_load]
    print_row(name, [*(f"{figure:.2f}" for figure in figures), f"{error:.1e}"])


def main() -> None:
    parser = timing_parser(__doc__, rounds=10)
    parser.add_argument("--export", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.export:
        export(options.export)
        return
    # XLA's own threads ignore TensorFlow's settings.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    columns = [
        "Model",
        "Runnel, ms",
        "Over twin",
        "TensorFlow over Runnel",
        "The same, to load and run once",
        "Error",
    ]
    print_head(f"With {options.threads} thread(s)", columns)
    for name in options.models:
        compare(name, options)


if __name__ == "__main__":
    main()
