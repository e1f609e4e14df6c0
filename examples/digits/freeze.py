"""Writes model.pb: the SavedModel's weights in a frozen GraphDef from "pixels" to "scores"."""

from pathlib import Path

import tensorflow as tf


def main() -> None:
    folder = Path(__file__).parent
    model = tf.saved_model.load(str(folder / "model"))
    w1, b1, w2, b2 = (getattr(model, name).numpy() for name in ("w1", "b1", "w2", "b2"))
    with tf.Graph().as_default() as graph:
        pixels = tf.compat.v1.placeholder(tf.float32, [None, len(w1)], "pixels")
        hidden = tf.nn.relu(tf.nn.bias_add(tf.matmul(pixels / 16, w1), b1))
        tf.nn.softmax(tf.nn.bias_add(tf.matmul(hidden, w2), b2), name="scores")
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main()
