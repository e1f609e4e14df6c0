"""Times Keras exports that are narrow already, beside their float32 twins and TensorFlow.

Each model is exported in float32, under both mixed policies, and after quantize("int8"), with the
same seeded weights. Runnel runs all of them at its default precision. An error is the norm of the
difference from TensorFlow's output for the float32 twin, over that output's norm.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", KERAS_BACKEND="tensorflow")

import keras
import numpy as np
import tensorflow as tf
from case import Array, Case, home, write_case
from keras import layers
from shim import LIBRARY, Model, TensorList, open_library
from tables import print_head, print_row

TWIN = "float32"
FORMS = [TWIN, "mixed_bfloat16", "mixed_float16", "int8"]

# TensorFlow takes up to a minute over bfloat16 products on some processors. A first run that is
# this slow stands for all.
HOPELESS_MILLISECONDS = 5000

Call = Callable[[], Any]
Example = tuple[keras.Model, Array]


def normal(*shape: int) -> Array:
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def finish(inputs: Any, x: Any) -> keras.Model:
    """With a float32 output, as Keras advises for mixed precision."""
    return keras.Model(inputs, layers.Activation("linear", dtype="float32")(x))


def mlp() -> Example:
    x = inputs = keras.Input([512])
    for units in (1024, 1024, 512):
        x = layers.Dense(units, "relu", bias_initializer="random_normal")(x)
    return finish(inputs, layers.Dense(10)(x)), normal(64, 512)


def encoder() -> Example:
    """The size of MiniLM-L6: 6 layers, width 384, 12 heads, 128 tokens."""
    inputs = keras.Input([128], dtype="int32")
    x = layers.Embedding(8000, 384)(inputs)
    for _ in range(6):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(12, 32)(x, x))
        wide = layers.Dense(1536, "gelu", bias_initializer="random_normal")(x)
        x = layers.LayerNormalization()(x + layers.Dense(384)(wide))
    tokens = np.random.default_rng(0).integers(0, 8000, [1, 128], np.int32)
    return finish(inputs, layers.GlobalAveragePooling1D()(x)), tokens


def lstm() -> Example:
    inputs = keras.Input([100, 40])
    x = layers.LSTM(128)(layers.LSTM(128, return_sequences=True)(inputs))
    return finish(inputs, layers.Dense(12)(x)), normal(1, 100, 40)


def vision(make: Callable[..., keras.Model]) -> Example:
    model = make(weights=None, input_shape=(224, 224, 3), classifier_activation=None)
    return finish(model.input, model.output), normal(1, 224, 224, 3)


MODELS: dict[str, Callable[[], Example]] = {
    "mlp": mlp,
    "encoder": encoder,
    "lstm": lstm,
    "mobilenet_v2": lambda: vision(keras.applications.MobileNetV2),
    "resnet50": lambda: vision(keras.applications.ResNet50),
}


def calibrate(model: keras.Model, x: Array) -> None:
    """Sets batch-norm statistics from data, so that activations keep a trained net's scale."""
    norms = [layer for layer in model.layers if isinstance(layer, layers.BatchNormalization)]
    for layer in norms:
        layer.momentum = 0.0
    if norms:
        model(normal(4, *x.shape[1:]), training=True)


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
            spec = tf.TensorSpec([None, *x.shape[1:]], x.dtype, "x")
            model.export(folder / "model", input_signature=[spec], verbose=False)
            y = tensorflow_call(folder / "model", x)()
            write_case(folder, [({"x": x}, {"output_0": y})], model="model")
    return {form: Case.read(folder) for form, folder in folders.items()}


def tensorflow_call(model: Path, x: Array) -> Call:
    loaded, fed = tf.saved_model.load(str(model)), tf.constant(x)
    return lambda: loaded.signatures["serving_default"](x=fed)["output_0"].numpy()


def milliseconds(call: Call, seconds: float) -> float:
    start, runs = time.perf_counter(), 0
    while runs == 0 or time.perf_counter() - start < seconds:
        call()
        runs += 1
    return 1000 * (time.perf_counter() - start) / runs


def compare(name: str, options: argparse.Namespace) -> None:
    library, cases = open_library(options.library), exports(name)
    calls: dict[tuple[str, str], Call] = {}
    answers: dict[tuple[str, str], Array] = {}
    once: dict[tuple[str, str], float] = {}
    for form, case in cases.items():
        request, outputs = case.requests()[0], TensorList(library)
        model = Model(library, case, options.threads)
        calls[form, "ours"] = model.bind(TensorList(library, request), outputs)
        calls[form, "ours"]()
        answers[form, "ours"] = outputs.copy(0)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.1, help="of a turn, at the least")
    parser.add_argument("--library", type=Path, default=LIBRARY, help="the libshim.so to measure")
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
