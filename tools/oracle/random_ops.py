"""Calls of the ops in kernels/random. A seed gives the same numbers as in TensorFlow."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Recipe, Script, int32, table

# The inputs and the attributes that decide which numbers come.
Seeding = Callable[[Draw], tuple[list[Array], dict[str, Any]]]

PHILOX = 1
AUTOMATIC = 3


def bits(d: Draw, shape: list[int], dtype: Any) -> Array:
    limits = np.iinfo(dtype)
    return np.asarray(d.rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def by_attributes(d: Draw) -> tuple[list[Array], dict[str, Any]]:
    return [], {"seed": int(bits(d, [], np.int64)), "seed2": d.pick(0, d.between(-99, 99))}


def by_seed(d: Draw) -> tuple[list[Array], dict[str, Any]]:
    return [bits(d, [2], d.pick(np.int32, np.int64))], {}


def by_key(d: Draw) -> tuple[list[Array], dict[str, Any]]:
    counter = bits(d, [2], np.uint64)
    if d.chance(0.3):
        counter[0] = np.iinfo(np.uint64).max  # It carries after one block.
    return [bits(d, [1], np.uint64), counter, int32(d.pick(PHILOX, AUTOMATIC))], {}


def call(seeding: Seeding, *inputs: Array, **attrs: Any) -> Call:
    """For a stateful op: the first draws of one node, and the third of one in a loop."""

    def script(op: Any, *tensors: tf.Tensor) -> list[tf.Tensor]:
        first = op(*tensors, **attrs)
        _, third = tf.while_loop(
            lambda i, _: i < 3,
            lambda i, _: [i + 1, op(*tensors, **attrs)],
            [0, first],
            [tf.TensorShape([]), tf.TensorShape(None)],
            parallel_iterations=1,
        )
        return [first, third]

    return Script(script, *inputs) if seeding is by_attributes else Call(*inputs, **attrs)


def floats(seeding: Seeding) -> Recipe:
    def recipe(d: Draw) -> Call:
        seed, attrs = seeding(d)
        dtype = d.pick("float32", "float32", "float64", "float16", "bfloat16")
        return call(seeding, d.index(d.shape(0, 3)), *seed, dtype=dtype, **attrs)

    return recipe


def bounded(seeding: Seeding) -> Recipe:
    def recipe(d: Draw) -> Call:
        seed, attrs = seeding(d)
        dtype = d.pick(np.int32, np.int64)
        wide = np.sort(bits(d, [2], dtype))
        narrow = np.array([d.between(-9, 0), d.between(1, 9)], dtype)
        low, high = (np.array(bound) for bound in d.pick(wide, narrow))
        return call(seeding, d.index(d.shape(0, 3)), *seed, low, high, **attrs)

    return recipe


def unbounded(seeding: Seeding) -> Recipe:
    def recipe(d: Draw) -> Call:
        dtype = d.pick("int32", "int64", "uint32", "uint64")
        return Call(d.index(d.shape(0, 3)), *seeding(d)[0], dtype=dtype)

    return recipe


def classes(seeding: Seeding) -> Recipe:
    def recipe(d: Draw) -> Call:
        seed, attrs = seeding(d)
        logits = d.tensor([d.between(1, 3), d.between(1, 6)])
        if logits.dtype.kind == "f" and d.chance(0.3):
            logits[:, 1:2] = -np.inf
        count = int32(d.between(0, 7))
        return call(seeding, logits, count, *seed, output_dtype=d.index_type, **attrs)

    return recipe


def shuffle(seeding: Seeding) -> Recipe:
    def recipe(d: Draw) -> Call:
        seed, attrs = seeding(d)
        shape = d.pick([d.between(2, 20)], d.shape(0, 3))
        return call(seeding, d.tensor(shape), *seed, **attrs)

    return recipe


OPS = table(
    [
        ("RandomUniform RandomStandardNormal TruncatedNormal", floats(by_attributes)),
        ("RandomUniformInt", bounded(by_attributes)),
        ("Multinomial", classes(by_attributes)),
        ("RandomShuffle", shuffle(by_attributes)),
        ("StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal", floats(by_seed)),
        ("StatelessRandomUniformInt", bounded(by_seed)),
        ("StatelessRandomUniformFullInt", unbounded(by_seed)),
        ("StatelessMultinomial", classes(by_seed)),
        ("StatelessRandomUniformV2 StatelessRandomNormalV2", floats(by_key)),
        ("StatelessTruncatedNormalV2", floats(by_key)),
        ("StatelessRandomUniformIntV2", bounded(by_key)),
        ("StatelessRandomUniformFullIntV2", unbounded(by_key)),
        ("StatelessShuffle", shuffle(by_key)),
        ("StatelessRandomGetAlg", lambda d: Script(lambda op: op())),
        (
            "StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg",
            lambda d: Call(*by_seed(d)[0]),
        ),
    ]
)
