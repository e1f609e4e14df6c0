"""Times Keras exports that are narrow already, beside their float32 twins and TensorFlow.

Each model is exported in float32, under both mixed policies, and after quantize("int8"), with the
same seeded weights. Runnel runs all of them at its default precision. An error is the norm of the
difference from TensorFlow's output for the float32 twin, over that output's norm.
"""

import argparse
import os
import statistics

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", KERAS_BACKEND="tensorflow")

import keras
import numpy as np
import tensorflow as tf
from case import Array, Case, home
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

TWIN = "float32"
FORMS = [TWIN, "mixed_bfloat16", "mixed_float16", "int8"]

# TensorFlow takes up to a minute over bfloat16 products on some processors. A first run that is
# this slow stands for all.
HOPELESS_MILLISECONDS = 5000


def exports(name: str) -> dict[str, Case]:
    """Each form of a model, made once."""
    folders = {form: home() / "narrow_exports" / name / form for form in FORMS}
    if not all((folder / "case.json").exists() for folder in folders.values()):
        weights: list[Array] = []
        for form, folder in folders.items():
            keras.utils.set_random_seed(0)
            keras.config.set_dtype_policy(TWIN if form == "int8" else form)
            model, x = MODELS[name]()
            if form == TWIN:
                calibrate(model, x)
                weights = model.get_weights()
            model.set_weights(weights)
            if form == "int8":
                model.quantize("int8")
            export_case(model, x, folder)
    return {form: Case.read(folder) for form, folder in folders.items()}


def compare(name: str, options: argparse.Namespace) -> None:
    library, cases = open_library(options.library), exports(name)
    calls: dict[tuple[str, str], Call] = {}
    answers: dict[tuple[str, str], Array] = {}
    once: dict[tuple[str, str], float] = {}
    for form, case in cases.items():
        request = case.requests()[0]
        calls[form, "ours"] = Model(library, case, options.threads).bind(request)
        answers[form, "ours"] = calls[form, "ours"]()[0]
        call = tensorflow_call(case.model, request[0])
        if (first := milliseconds(call, 0)) > HOPELESS_MILLISECONDS:
            once[form, "theirs"] = first
        else:
            calls[form, "theirs"] = call
        answers[form, "theirs"] = case.tensors(case.runs[0]["fetches"].values())[0]
    # All take turns, so that they meet the same noise.
    rounds = [
        once | {key: milliseconds(call, options.seconds) for key, call in calls.items()}
        for _ in range(options.rounds)
    ]
    reference, sides = answers[TWIN, "theirs"], ("ours", "theirs")
    for form in FORMS:
        ours, theirs = (statistics.median(each[form, side] for each in rounds) for side in sides)
        over_twin = statistics.median(each[form, "ours"] / each[TWIN, "ours"] for each in rounds)
        misses = [np.linalg.norm(answers[form, side] - reference) for side in sides]
        errors = [f"{miss / np.linalg.norm(reference):.1e}" for miss in misses]
        figures = [f"{value:.2f}" for value in (ours, over_twin, theirs, theirs / ours)]
        print_row(f"{name} {form}", figures + errors)


def main() -> None:
    parser = timing_parser(__doc__, rounds=7)
    options = parser.parse_args()
    if unknown := set(options.models) - set(MODELS):
        parser.error(f"there is no model {min(unknown)}; choose from {', '.join(MODELS)}")
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)

    columns = ["Export", "Runnel", "Over twin", "TensorFlow", "Ratio", "Error", "TensorFlow's"]
    print_head(f"Milliseconds a run, with {options.threads} thread(s)", columns)
    for name in options.models:
        compare(name, options)


if __name__ == "__main__":
    main()
