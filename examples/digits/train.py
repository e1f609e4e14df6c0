"""Trains the bundled digit classifier, and saves it with a sample and TensorFlow's answer to it.

Needs TensorFlow and scikit-learn. The data is scikit-learn's copy of "Optical Recognition of
Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository, CC BY 4.0).
"""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

PIXELS = 64  # 8 by 8, each from 0 to 16.
HIDDEN = 48
CLASSES = 10
STEPS = 400
SAMPLE_DIGITS = [7, 2, 4]


class Classifier(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.w1 = tf.Variable(tf.random.normal([PIXELS, HIDDEN], stddev=0.15))
        self.b1 = tf.Variable(tf.zeros([HIDDEN]))
        self.w2 = tf.Variable(tf.random.normal([HIDDEN, CLASSES], stddev=0.15))
        self.b2 = tf.Variable(tf.zeros([CLASSES]))

    def logits(self, pixels: tf.Tensor) -> tf.Tensor:
        hidden = tf.nn.relu(tf.nn.bias_add(tf.matmul(pixels / 16, self.w1), self.b1))
        return tf.nn.bias_add(tf.matmul(hidden, self.w2), self.b2)

    @tf.function(input_signature=[tf.TensorSpec([None, PIXELS])])
    def serve(self, pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"scores": tf.nn.softmax(self.logits(pixels))}


def train(model: Classifier, pixels: np.ndarray, labels: np.ndarray) -> None:
    optimizer = tf.keras.optimizers.AdamW(0.01, weight_decay=0.1)
    variables = model.trainable_variables
    for _ in range(STEPS):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model.logits(pixels))
            loss = tf.reduce_mean(losses)
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))


def main() -> None:
    tf.random.set_seed(0)
    pixels, labels = load_digits(return_X_y=True)
    seen, unseen, seen_labels, unseen_labels = train_test_split(
        pixels.astype(np.float32), labels, test_size=0.2, random_state=0
    )
    model = Classifier()
    train(model, seen, seen_labels)
    right = np.argmax(model.logits(unseen), axis=1) == unseen_labels
    print(f"held-out accuracy: {right.mean():.1%} of {right.size}")

    folder = Path(__file__).parent
    shutil.rmtree(folder / "model", ignore_errors=True)
    tf.saved_model.save(model, str(folder / "model"), signatures=model.serve)
    (folder / "model" / "fingerprint.pb").unlink()
    sample = np.stack([unseen[unseen_labels == digit][0] for digit in SAMPLE_DIGITS])
    np.save(folder / "pixels.npy", sample)
    np.save(folder / "scores.npy", model.serve(sample)["scores"].numpy())
    print(f"the first sample:\n{sample[0].reshape(8, 8).astype(int)}")


if __name__ == "__main__":
    main()
