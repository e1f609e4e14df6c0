"""Races Runnel's training steps against TensorFlow's."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf
from case import Case, write_case
from contestants import add_race_options, line_up
from tables import cells, print_head, print_row, ratio_cell

v1 = tf.compat.v1
rng = np.random.default_rng(0)


def variable(*shape: int) -> tf.Variable:
    return v1.Variable(
        rng.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5), use_resource=True
    )


def updates(x: tf.Tensor) -> tf.Tensor:
    """Adam's Apply op alone, on 500 variables of 64 elements."""
    gradient = x[0, :64]
    variables = [variable(64) for _ in range(500)]
    step = v1.train.AdamOptimizer().apply_gradients([(gradient, each) for each in variables])
    with tf.control_dependencies([step]):
        return variables[0].read_value()


def mlp_step(x: tf.Tensor) -> tf.Tensor:
    """Forward, backward and Adam, for 784-256-128-10 on a batch of 64."""
    for units in (256, 128, 10):
        logits = tf.nn.bias_add(x @ variable(x.shape[1], units), variable(units))
        x = tf.nn.relu(logits)
    loss = tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(rng.integers(0, 10, 64), logits)
    )
    with tf.control_dependencies([v1.train.AdamOptimizer().minimize(loss)]):
        return tf.identity(loss)


def write(make: Callable[[tf.Tensor], tf.Tensor], folder: Path) -> Case:
    x = rng.standard_normal([64, 784], np.float32)
    with tf.Graph().as_default() as graph, v1.Session() as session:
        y = tf.identity(make(v1.placeholder(tf.float32, x.shape, "x")), "y")
        session.run(v1.global_variables_initializer())
        expected = session.run(y, {"x:0": x})
    folder.mkdir()
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return write_case(folder, [({"x:0": x}, {"y:0": expected})], init=["init"], model="model.pb")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    add_race_options(parser, peers="TensorFlow")
    options = parser.parse_args()
    right = True
    with tempfile.TemporaryDirectory() as scratch, line_up(options) as field:
        print_head("Microseconds a step", ["Step", "Threads", *field.names, "Ratio"])
        for make in (updates, mlp_step):
            case = write(make, Path(scratch) / make.__name__)
            for threads in options.threads:
                standings = field.race(case, threads)
                print_row(make.__name__, [str(threads), *cells(standings), ratio_cell(standings)])
                right &= not standings["Runnel"].failure
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
