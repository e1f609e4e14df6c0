"""Trains a digit classifier from scratch with `runnel train`, and checks the result in TensorFlow:

    ./bazelw build //:runnel && python examples/train_digits.py

Needs TensorFlow and scikit-learn. TensorFlow only exports the untrained model, whose "train"
signature is one step of Adam as Apply ops, which Runnel fuses.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

RUNNEL = Path(__file__).resolve().parent.parent / "bazel-bin" / "runnel"
PIXELS = tf.TensorSpec([None, 64])


class Classifier(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = [[64, 64], [64], [64, 10], [10]]
        self.weights = [tf.Variable(tf.random.normal(shape, stddev=0.1)) for shape in shapes]
        self.moments = [[tf.Variable(tf.zeros(shape)) for _ in range(2)] for shape in shapes]
        self.steps = tf.Variable(0.0)

    def logits(self, pixels: tf.Tensor) -> tf.Tensor:
        w1, b1, w2, b2 = self.weights
        return tf.nn.relu(pixels / 16 @ w1 + b1) @ w2 + b2

    @tf.function(input_signature=[PIXELS])
    def serve(self, pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"scores": tf.nn.softmax(self.logits(pixels))}

    @tf.function(input_signature=[PIXELS, tf.TensorSpec([None], tf.int32)])
    def train(self, pixels: tf.Tensor, label: tf.Tensor) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(label, self.logits(pixels))
            loss = tf.reduce_mean(losses)
        gradients = tape.gradient(loss, self.weights)
        step = self.steps.assign_add(1.0)
        adam = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7, "lr": 0.003}
        adam |= {"beta1_power": 0.9**step, "beta2_power": 0.999**step}
        for weight, (m, v), gradient in zip(self.weights, self.moments, gradients, strict=True):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=m.handle, v=v.handle, grad=gradient, **adam
            )
        return {"loss": loss}


def main() -> int:
    tf.random.set_seed(0)
    pixels, labels = load_digits(return_X_y=True)
    seen, unseen, seen_labels, unseen_labels = train_test_split(
        pixels, labels, test_size=0.2, random_state=0
    )
    with tempfile.TemporaryDirectory() as folder:

        def runnel(words: str) -> None:
            subprocess.run([RUNNEL, *words.split()], cwd=folder, check=True)

        model = Classifier()
        signatures = {"serving_default": model.serve, "train": model.train}
        tf.saved_model.save(model, f"{folder}/untrained", signatures)
        header = ",".join(["label", *(f"p{i}" for i in range(64))])
        np.savetxt(
            f"{folder}/seen.csv",
            np.column_stack([seen_labels, seen]),
            "%d",
            ",",
            header=header,
            comments="",
        )
        np.save(f"{folder}/unseen.npy", unseen)

        runnel("train untrained --signature train --data seen.csv --epochs 30 --save trained")
        runnel("score trained --data unseen.npy --fetch scores.npy")

        ours = np.load(f"{folder}/scores.npy")
        trained = tf.saved_model.load(f"{folder}/trained")
        theirs = trained.serve(unseen.astype(np.float32))["scores"].numpy()
    accuracy = np.mean(ours.argmax(axis=1) == unseen_labels)
    same = np.array_equal(ours.argmax(axis=1), theirs.argmax(axis=1))
    print(f"held-out accuracy: {accuracy:.1%} of {len(unseen)}")
    print(
        f"TensorFlow predicts the same: {same}; scores differ by {np.abs(ours - theirs).max():.1e}"
    )
    return int(accuracy < 0.95 or not same)


if __name__ == "__main__":
    sys.exit(main())
