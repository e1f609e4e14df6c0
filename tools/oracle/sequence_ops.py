"""Calls of the ops in kernels/sequence."""

from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Recipe, Script, int32, int64, table


def weights(d: Draw, *shape: int) -> Array:
    return d.tensor(list(shape), -0.5, 0.5)


def lstm(sequence: bool, forget_bias: bool = True) -> Recipe:
    def recipe(d: Draw) -> Call:
        steps, batch = d.between(1, 4), d.between(1, 3)
        features, cells = d.shape(2, 2, empty=False)
        inputs = [
            d.tensor([steps, batch, features][0 if sequence else 1 :], -1, 1),
            d.tensor([batch, cells]),
            weights(d, batch, cells),
            weights(d, features + cells, 4 * cells),
            *(weights(d, cells) for _ in range(3)),
            weights(d, 4 * cells),
        ]
        attrs = {"cell_clip": d.pick(-1.0, 0.5, 3.0), "use_peephole": d.chance()}
        if forget_bias:
            attrs["forget_bias"] = d.pick(1.0, 0.0, 2.5)
        if not sequence:
            return Call(*inputs, **attrs)
        if d.chance(0.7):
            return Call(int64(steps), *inputs, **attrs)

        def script(op: Any, *tensors: tf.Tensor) -> list[tf.Tensor]:
            """Past the last step, TensorFlow defines only these."""
            outputs = op(*tensors, **attrs)
            return [outputs.cs, outputs.h]

        return Script(script, int64(d.between(0, steps)), *inputs)

    return recipe


def gru(d: Draw) -> Call:
    batch, features, cells = d.shape(3, 3, empty=False)
    depth = features + cells
    shapes = (
        [batch, features],
        [batch, cells],
        [depth, 2 * cells],
        [depth, cells],
        [2 * cells],
        [cells],
    )
    return Call(*(weights(d, *shape) for shape in shapes))


def greedy(d: Draw) -> Call:
    steps, batch, classes = d.between(1, 2 * d.largest), d.between(1, 3), d.between(1, 4)
    return Call(
        d.tensor([steps, batch, classes], -1, 1),
        int32(d.indices([batch], steps + 1)),
        blank_index=d.pick(-1, d.axis(classes)),
        **d.flags("merge_repeated"),
    )


def beam_search(d: Draw) -> Call:
    """No two paths tie, since TensorFlow's order is then arbitrary."""
    steps, batch, classes = d.between(2, 2 * d.largest), d.between(1, 3), d.between(2, 6)
    width = d.between(1, 2 * d.largest)
    return Call(
        np.asarray(d.rng.normal(0, 2, [steps, batch, classes]), d.dtype),
        int32(d.indices([batch], steps + 1, low=d.pick(0, 2))),
        beam_width=width,
        top_paths=d.between(1, min(width, 3)),
        **d.flags("merge_repeated"),
    )


OPS = table(
    [
        ("LSTMBlockCell", lstm(sequence=False)),
        ("BlockLSTM", lstm(sequence=True)),
        ("BlockLSTMV2", lstm(sequence=True, forget_bias=False)),
        ("GRUBlockCell", gru),
        ("CTCGreedyDecoder", greedy),
        ("CTCBeamSearchDecoder", beam_search),
    ]
)
