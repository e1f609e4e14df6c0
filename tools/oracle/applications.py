"""Checks Runnel against TensorFlow on each family of keras.applications: applications.py RUNNEL

Each model gets random weights, with batch-norm statistics taken from data so that activations keep
a trained net's scale, and is exported as a SavedModel. KERAS_BACKEND=jax checks that back end.
"""

import subprocess
import sys
import tempfile

import keras
import numpy as np
import tensorflow as tf

FAMILIES = [
    "ConvNeXtTiny",
    "DenseNet121",
    "EfficientNetB0",
    "EfficientNetV2B0",
    "InceptionResNetV2",
    "InceptionV3",
    "MobileNet",
    "MobileNetV2",
    "MobileNetV3Small",
    "NASNetMobile",
    "ResNet50",
    "ResNet50V2",
    "VGG16",
    "Xception",
]
SIDE = 96
TOLERANCE = 1e-3  # Of the largest logit.


def error_of(runnel: str, family: str) -> float:
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, family)(
        weights=None, input_shape=(SIDE, SIDE, 3), classes=10, classifier_activation=None
    )
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    x = np.random.default_rng(0).uniform(0, 255, [8, SIDE, SIDE, 3]).astype(np.float32)
    model(x, training=True)
    with tempfile.TemporaryDirectory() as folder:
        model.export(f"{folder}/model", verbose=False)
        loaded = tf.saved_model.load(f"{folder}/model")
        (expected,) = loaded.signatures["serving_default"](tf.constant(x[:2])).values()
        np.save(f"{folder}/x.npy", x[:2])
        words = ["run", f"{folder}/model", f"--feed={folder}/x.npy", f"--fetch={folder}/y.npy"]
        if subprocess.run([runnel, *words]).returncode != 0:
            return np.inf
        return float(np.abs(np.load(f"{folder}/y.npy") - expected).max() / np.abs(expected).max())


def main() -> int:
    right = True
    for family in sys.argv[2:] or FAMILIES:
        error = error_of(sys.argv[1], family)
        print(f"{family}: {error:.1e}", flush=True)
        right &= error <= TOLERANCE
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
