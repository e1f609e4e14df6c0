"""Keras models with seeded weights, on whichever back end is set, and timing their exports."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from case import Array, write_case
from keras import layers
from ours import LIBRARY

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


def tensorflow_call(model: Path, x: Array) -> Call:
    loaded, fed = tf.saved_model.load(str(model)), tf.constant(x)
    return lambda: loaded.signatures["serving_default"](x=fed)["output_0"].numpy()


def milliseconds(call: Call, seconds: float) -> float:
    start, runs = time.perf_counter(), 0
    while runs == 0 or time.perf_counter() - start < seconds:
        call()
        runs += 1
    return 1000 * (time.perf_counter() - start) / runs


def export_case(model: keras.Model, x: Array, folder: Path) -> None:
    """With an unknown batch, and TensorFlow's answer to `x`."""
    spec = tf.TensorSpec([None, *x.shape[1:]], x.dtype, "x")
    model.export(folder / "model", input_signature=[spec], verbose=False)
    y = tensorflow_call(folder / "model", x)()
    write_case(folder, [({"x": x}, {"output_0": y})], model="model")


def timing_parser(description: str, rounds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--seconds", type=float, default=0.1, help="of a turn, at the least")
    parser.add_argument(
        "--library", type=Path, default=LIBRARY, help="the folder of the Runnel to measure"
    )
    return parser
