"""Calls of the ops of 8-bit graphs, of QuantizeAndDequantize, and of casts through float8."""

from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Recipe, Script, Shape, float32, int32, table


def levels(d: Draw, shape: Shape, dtype: tf.DType = tf.quint8, reach: int = 2**31) -> Array:
    plain = np.dtype(dtype.as_numpy_dtype)[0]
    limits = np.iinfo(plain)
    x = d.rng.integers(max(limits.min, -reach), min(limits.max, reach), shape, plain, True)
    return np.asarray(x).view(dtype.as_numpy_dtype)


def bounds(d: Draw, shape: Shape | None = None) -> list[Array]:
    """A range that holds zero, at times as its start."""
    low = d.rng.uniform(-6, -0.1, shape) * d.pick(1, 1, 0)
    return [float32(low), float32(d.rng.uniform(0.1, 8, shape))]


def any_bounds(d: Draw) -> list[Array]:
    """A range that may lie to one side of zero, and far from it."""
    shift = d.pick(0, 0, 0, 7, 2000)
    return [float32(end + shift) for end in bounds(d)]


def sums(d: Draw) -> list[Array]:
    """A qint32 tensor and its range, as a product leaves them."""
    reach = float32(d.rng.uniform(1e4, 1e6))
    return [levels(d, d.shape(1, 3, empty=False), tf.qint32, 100_000), float32(-reach), reach]


def quantize(d: Draw) -> Call:
    shape, mode = d.shape(1, 3, empty=False), d.pick("MIN_COMBINED", "MIN_FIRST", "SCALED")
    axis = -1 if mode == "MIN_FIRST" else d.between(-1, len(shape) - 1)
    return Call(
        float32(d.rng.uniform(-7, 9, shape)),
        *(any_bounds(d) if axis == -1 else bounds(d, [shape[axis]])),
        T=d.pick(tf.quint8, tf.qint8, tf.quint16, tf.qint16),
        mode=mode,
        round_mode="HALF_TO_EVEN" if mode == "SCALED" and d.chance() else "HALF_AWAY_FROM_ZERO",
        axis=axis,
        ensure_minimum_range=d.pick(0.01, 3.0),
        **d.flags("narrow_range"),
    )


def matmul(d: Draw) -> Call:
    m, k, n = d.size(empty=False), d.between(1, 40), d.size(empty=False)
    flags = d.flags("transpose_a", "transpose_b")
    a = levels(d, [k, m] if flags["transpose_a"] else [m, k])
    b = levels(d, [n, k] if flags["transpose_b"] else [k, n])
    return Call(a, b, *any_bounds(d), *bounds(d), **flags)


def images(d: Draw, least: int = 1) -> Shape:
    return [d.between(1, 2), least + d.size(), least + d.size(), d.size(empty=False)]


def convolution(d: Draw) -> Call:
    shape, stride = images(d, 3), d.between(1, 2)
    weights = levels(d, [d.between(1, 3), d.between(1, 3), shape[3], d.size(empty=False)])
    attrs = {"strides": [1, stride, stride, 1], "padding": d.pick("SAME", "VALID")}
    return Call(levels(d, shape), weights, *any_bounds(d), *bounds(d), **attrs)


def pool(d: Draw) -> Call:
    ksize, strides = ([1, d.between(1, 3), d.between(1, 3), 1] for _ in range(2))
    padding = d.pick("SAME", "VALID")
    return Call(levels(d, images(d, 3)), *bounds(d), ksize=ksize, strides=strides, padding=padding)


def rectifier(d: Draw) -> Call:
    dtype = d.pick(tf.quint8, tf.qint32)
    return Call(levels(d, d.shape(1), dtype), *any_bounds(d), out_type=dtype)


def bias_add(d: Draw) -> Call:
    shape, dtype = d.shape(2, empty=False), d.pick(tf.quint8, tf.qint8)
    operands = levels(d, shape, dtype), levels(d, shape[-1:], dtype)
    return Call(*operands, *bounds(d), *bounds(d), out_type=tf.qint32)


def binary(d: Draw) -> Call:
    shape = d.shape(1, 3, empty=False)
    shapes = [shape, d.pick(shape, shape[-1:], [])][:: d.pick(1, -1)]
    return Call(*(levels(d, each) for each in shapes), *bounds(d), *bounds(d))


def concat(d: Draw) -> Call:
    shape, dtype = d.shape(1, 3, empty=False), d.pick(tf.quint8, tf.qint32)
    axis, shared = d.between(0, len(shape) - 1), bounds(d)
    sizes = [d.size(empty=False) for _ in range(d.between(2, 4))]
    parts = [levels(d, [*shape[:axis], size, *shape[axis + 1 :]], dtype) for size in sizes]
    ranges = [d.pick(shared, bounds(d)) for _ in parts]
    return Call(int32(axis), parts, [low for low, _ in ranges], [high for _, high in ranges])


def reshape(d: Draw) -> Call:
    shape = d.shape(1, empty=False)
    return Call(levels(d, shape), d.index([-1, shape[0]]), *bounds(d))


def resize(d: Draw) -> Call:
    shape, dtype = images(d), d.pick(tf.quint8, tf.qint32, tf.float32)
    x = d.floats(shape) if dtype == tf.float32 else levels(d, shape, dtype, 2**29)
    attrs = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    return Call(x, int32([d.between(1, 9), d.between(1, 9)]), *bounds(d), **attrs)


def batch_norm(d: Draw) -> Call:
    shape = [*images(d)[:3], d.between(2, 9)]  # TensorFlow refuses a single channel.
    inputs = [levels(d, shape), *bounds(d)]
    for ends in (bounds(d), [float32(0.5), float32(4)], bounds(d), bounds(d)):
        inputs += [levels(d, shape[-1:]), *ends]
    flags = d.flags("scale_after_normalization")
    return Call(*inputs, out_type=tf.qint32, variance_epsilon=1e-3, **flags)


def instance_norm(d: Draw) -> Call:
    attrs = d.pick({}, {"output_range_given": True, "given_y_min": -1.5, "given_y_max": 2.0})
    return Call(levels(d, images(d, 2)), *bounds(d), **attrs)


def rounding(version: int) -> Recipe:
    """TensorFlow no longer runs version 1."""

    def draw(d: Draw) -> Call:
        d.require(d.dtype.itemsize >= 4)
        shape, bits = d.shape(1, 3, empty=False), d.between(2, 8)
        # Sixteenths, with a scale that is a power of two, have ties.
        x = d.tensor(shape) if d.chance() else d.rng.uniform(-7, 9, shape).astype(d.dtype)
        attrs: dict[str, Any] = d.flags("signed_input", "range_given")
        axis = d.between(-1, len(shape) - 1)
        # TensorFlow's later kernels have lost the given ranges by channel, but for version 3.
        d.require(version == 3 or axis == -1 or not attrs["range_given"])
        ends = bounds(d, None if axis == -1 else [shape[axis]])
        if d.chance(0.3):
            ends = [np.full_like(ends[0], -16), np.full_like(ends[0], 4)]
        inputs = [x, *(end.astype(d.dtype) for end in ends)]
        attrs |= {"axis": axis, **d.flags("narrow_range")}
        if version == 3:
            return Call(*inputs, int32(bits), **attrs)
        return Call(*inputs, num_bits=bits, round_mode=d.pick("HALF_UP", "HALF_TO_EVEN"), **attrs)

    return draw


def through_float8(d: Draw) -> Call:
    """Numbers of every size, with ties, and a constant that lists its one element."""
    wide = d.pick(tf.float32, tf.float32, tf.float64, tf.float16, tf.bfloat16)
    x = d.wild([64]) if d.dtype == np.float32 else d.floats([64])
    with np.errstate(over="ignore"):
        x = (x * 2.0 ** d.rng.integers(-18, 17, 64)).astype(wide.as_numpy_dtype)

    def write(cast: Any, x: tf.Tensor) -> list[tf.Tensor]:
        types = [tf.dtypes.experimental.float8_e5m2, tf.dtypes.experimental.float8_e4m3fn]
        narrow = [cast(x, DstT=dtype) for dtype in types]
        narrow += [cast(narrow[0], DstT=types[1]), cast(narrow[1], DstT=types[0])]
        narrow += [tf.constant(np.array(-1.5, dtype.as_numpy_dtype)) for dtype in types]
        return [cast(each, DstT=tf.float32) for each in narrow]

    return Script(write, x)


OPS = table(
    [
        ("QuantizeV2", quantize),
        ("RequantizationRange", lambda d: Call(*sums(d))),
        ("Requantize", lambda d: Call(*sums(d), *bounds(d), out_type=tf.quint8)),
        ("QuantizeDownAndShrinkRange", lambda d: Call(*sums(d), out_type=tf.quint8)),
        ("QuantizedMatMul", matmul),
        ("QuantizedConv2D", convolution),
        ("QuantizedAvgPool QuantizedMaxPool", pool),
        ("QuantizedRelu QuantizedRelu6", rectifier),
        ("QuantizedBiasAdd", bias_add),
        ("QuantizedAdd QuantizedMul", binary),
        ("QuantizedConcat", concat),
        ("QuantizedReshape", reshape),
        ("QuantizedResizeBilinear", resize),
        ("QuantizedBatchNormWithGlobalNormalization", batch_norm),
        ("QuantizedInstanceNorm", instance_norm),
        ("QuantizeAndDequantizeV2", rounding(2)),
        ("QuantizeAndDequantizeV3", rounding(3)),
        ("QuantizeAndDequantizeV4", rounding(4)),
        ("Cast", through_float8),
    ]
)
