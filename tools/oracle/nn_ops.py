"""Calls of the ops in kernels/nn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Recipe, Shape, float32, int32, table

EQUATIONS = [
    "ij,jk->ik",
    "ij,kj->ik",
    "ji,jk->ki",
    "bij,bjk->bik",
    "abc,cde->abde",
    "aecd,abcd->acbe",
    "acbe,aecd->abcd",
    "abcd,cde->abe",
    "i,i->",
    "i,j->ji",
    "ij,ij->ij",
    "ijk,kl->i",
    "ii->i",
    "ii->",
    "i->ii",
    "iij,jk->ki",
    "ijk->kj",
    "...ij,...jk->...ik",
    "i...,i...->...",
    "...i->i...",
    "a...b,bc->c...a",
]


@dataclass
class Window:
    image: Shape  # The batch and the spatial sizes.
    size: Shape
    pooled: Shape  # As `image`, for the output.
    attrs: dict[str, Any]


def window(d: Draw, spatial: int, explicit: bool, dilated: bool) -> Window:
    padding = d.pick("SAME", "VALID", *(["EXPLICIT"] if explicit else []))
    size = [d.between(1, 5 - spatial) for _ in range(spatial)]
    strides = [d.between(1, 3) for _ in size]
    if spatial == 3 and padding == "SAME":
        # Past this, TensorFlow's 3-D kernels pad by a negative amount, against its own definition.
        strides = list(map(min, strides, size))
    dilations = [d.pick(1, 1, 2) if dilated else 1 for _ in size]
    pads = [
        [d.between(0, k - 1) for _ in range(2)] if padding == "EXPLICIT" else [0, 0] for k in size
    ]
    spans = (np.array(size) - 1) * dilations + 1
    image = spans + [d.between(0, d.largest // (spatial - 1) // 2 + 1) for _ in size]
    reach = image - 1 if padding == "SAME" else image + np.sum(pads, 1) - spans
    attrs: dict[str, Any] = {"strides": [1, *strides, 1], "padding": padding}
    if padding == "EXPLICIT":
        attrs["explicit_paddings"] = [0, 0, *np.ravel(pads).tolist(), 0, 0]
    if dilated:
        attrs["dilations"] = [1, *dilations, 1]
    batch = d.pick(1, 1, 2, 2, 0) if spatial == 2 else d.between(1, 2)
    return Window([batch, *image], size, [batch, *(reach // strides + 1)], attrs)


def any_format(
    d: Draw, call: Call, images: tuple[int, ...], sizes: int | None = None, image_out: bool = True
) -> Call:
    """Sometimes moves the channels of `call` first. Input `sizes` is the shape of an image."""
    if d.chance(0.75):
        return call
    rank = call.inputs[images[0]].ndim
    order = [0, rank - 1, *range(1, rank - 1)]
    inputs = [
        x.transpose(order) if i in images else x[order] if i == sizes else x
        for i, x in enumerate(call.inputs)
    ]
    attrs = {
        name: np.reshape(value, (rank, -1))[order].ravel().tolist()
        if isinstance(value, list)
        else value
        for name, value in call.attrs.items()
    }
    moved = Call(*inputs, **attrs, data_format="NCDHW" if rank == 5 else "NCHW")
    moved.checked = call.checked
    stated, restore = call.restated or (call, lambda y: y)
    moved.restated = (
        stated,
        lambda y: y.transpose(order) if image_out and y.ndim == rank else restore(y),
    )
    return moved


def conv_call(gradient: str, x: Array, weights: Array, dy: Array, attrs: dict[str, Any]) -> Call:
    forms = {
        "": (x, weights),
        "input": (int32(x.shape), weights, dy),
        "filter": (x, int32(weights.shape), dy),
    }
    return Call(*forms[gradient], **attrs)


def conv(spatial: int = 2, depthwise: bool = False, gradient: str = "") -> Recipe:
    def recipe(d: Draw) -> Call:
        w = window(d, spatial, explicit=spatial == 2, dilated=True)
        d.require(not depthwise or w.attrs["strides"][1] == w.attrs["strides"][2])
        d.require(not gradient or w.image[0] > 0)
        most = 3 if d.dtype.itemsize == 2 else d.largest // 2 + 1
        depth, count = d.between(1, most), d.between(1, 2 if depthwise else most)
        # Else a spoiled input would make groups, which TensorFlow's CPU kernel lacks in 3-D.
        depth = max(depth, spatial - 1)
        plain = spatial == 2 and not depthwise and not gradient
        groups = d.pick(1, 1, 2, 3) if plain and d.dtype == np.float32 else 1
        x = d.tensor([*w.image, depth * groups], -1, 1)
        weights = d.tensor([*w.size, depth, count * groups], -1, 1)
        dy = d.tensor([*w.pooled, count * depth if depthwise else count], -1, 1)
        call = conv_call(gradient, x, weights, dy, w.attrs)

        rates = w.attrs.pop("dilations")[1:-1]
        if not plain and max(rates) > 1:
            # Only Conv2D dilates on the CPU. The others get a filter with zeros between its taps.
            taps = tuple(slice(None, None, rate) for rate in rates)
            spread = np.zeros([*((np.array(w.size) - 1) * rates + 1), depth, count], d.dtype)
            spread[taps] = weights
            undilated = conv_call(gradient, x, spread, dy, w.attrs)
            call.restated = (undilated, lambda y: y[taps] if gradient == "filter" else y)
        if gradient == "input":
            return any_format(d, call, (2,), sizes=0)
        return any_format(d, call, (0, 2), image_out=not gradient)

    return recipe


def pool(spatial: int = 2, explicit: bool = False, gradient: str = "") -> Recipe:
    def recipe(d: Draw) -> Call:
        w, channels = window(d, spatial, explicit, dilated=False), d.size(empty=False)
        attrs = {"ksize": [1, *w.size, 1], **w.attrs}
        x, dy = d.tensor([*w.image, channels]), d.tensor([*w.pooled, channels])
        if gradient == "average":
            return any_format(d, Call(int32(x.shape), dy, **attrs), (1,), sizes=0)
        if gradient == "max":
            return any_format(d, Call(x, dy, dy, **attrs), (0, 1, 2))
        return any_format(d, Call(x, **attrs), (0,))

    return recipe


def max_pool(d: Draw) -> Call:
    if d.chance(0.9):
        return pool(explicit=True)(d)
    return Call(d.tensor([1, 2, 3, 6]), ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID")


def window_as_inputs(d: Draw, gradient: str) -> Call:
    call = pool(gradient=gradient)(d)
    call = call.restated[0] if call.restated else call
    lists = [int32(call.attrs.pop(name)) for name in ("ksize", "strides")]
    return Call(*call.inputs, *lists, **call.attrs)


def max_pool_3d_gradient(d: Draw) -> Call:
    """TensorFlow's kernel reads the forward result, and rewards every element that ties."""
    w = window(d, 3, explicit=False, dilated=False)
    x = float32(d.rng.permutation(np.prod(w.image) * 2).reshape([*w.image, 2]))
    attrs = {"ksize": [1, *w.size, 1], **w.attrs}
    y = tf.raw_ops.MaxPool3D(input=x, **attrs).numpy()
    return Call(x, y, d.floats(list(y.shape)), **attrs)


def patches(d: Draw) -> Call:
    w = window(d, 2, explicit=False, dilated=True)
    rates = w.attrs.pop("dilations")
    return Call(
        d.tensor([*w.image, d.between(1, 3)]), ksizes=[1, *w.size, 1], rates=rates, **w.attrs
    )


def matrices(d: Draw, batch_a: Shape, batch_b: Shape, *flag_names: str) -> Call:
    (m, k, n), flags = d.shape(3, 3), d.flags(*flag_names)
    flip_a, flip_b = flags.values()
    a = d.tensor(batch_a + ([k, m] if flip_a else [m, k]), -2, 2)
    return Call(a, d.tensor(batch_b + ([n, k] if flip_b else [k, n]), -2, 2), **flags)


def batch_matmul(d: Draw, broadcast: bool = True) -> Call:
    batch = [min(size, 3) for size in d.shape(0, 2)]
    batch_a, batch_b = (d.narrowed(batch) if broadcast else batch for _ in range(2))
    return matrices(d, batch_a, batch_b, "adj_x", "adj_y")


def batch_matmul_v3(d: Draw) -> Call:
    call = batch_matmul(d)
    return Call(*call.inputs, **call.attrs, Tout=np.int32 if d.dtype.itemsize == 1 else d.dtype)


def einsum(d: Draw) -> Call:
    equation, hidden = d.pick(*EQUATIONS), [d.between(1, 3) for _ in range(d.between(0, 2))]
    sizes = {label: min(d.size(), 4 if d.dtype.itemsize == 2 else 9) for label in "abcdeijkl"}
    inputs = []
    for labels in equation.split("->")[0].replace("...", ".").split(","):
        parts = [d.narrowed(hidden) if label == "." else [sizes[label]] for label in labels]
        inputs.append(d.tensor(sum(parts, []), -2, 2))
    return Call(inputs, equation=equation)


def pair(d: Draw, low: float = -4, **attrs: Any) -> Call:
    shape = d.shape()
    return Call(d.tensor(shape, low), d.tensor(shape, -7, 7), **attrs)


def bias(d: Draw, gradient: bool) -> Call:
    shape, first = [min(size, 6) for size in d.shape(2, 5)], d.chance(0.3)
    inputs = [d.tensor(shape, -1, 1)] + (
        [] if gradient else [d.tensor([shape[1 if first else -1]])]
    )
    return Call(*inputs, data_format="NCHW" if first else "NHWC")


def channel_vectors(d: Draw, count: int, dtype: Any = np.float32) -> tuple[Array, list[Array]]:
    shape = d.shape(4, 4, empty=False)
    return d.tensor(shape), [d.tensor(shape[-1:], 0.25, 2, dtype) for _ in range(count)]


def batch_norm(d: Draw) -> Call:
    (x, vectors), training = channel_vectors(d, 4), d.chance()
    attrs = {"epsilon": d.pick(1e-4, 0.125), "exponential_avg_factor": d.pick(1.0, 0.25)}
    return any_format(
        d, Call(x, *vectors, is_training=training, **attrs).check_first(5 if training else 3), (0,)
    )


def batch_norm_gradient(d: Draw, vectors: int) -> Call:
    x, statistics = channel_vectors(d, vectors)
    call = Call(d.tensor(list(x.shape)), x, *statistics, **d.flags("is_training"))
    return any_format(d, call.check_first(3), (0, 1))


def local_response(d: Draw) -> Call:
    attrs = {
        "bias": d.pick(1.0, 2.0),
        "alpha": d.pick(1.0, 0.01),
        "beta": d.pick(0.5, 0.75, 1.0, 0.3),
    }
    return Call(d.tensor(d.shape(4, 4, empty=False)), depth_radius=d.between(0, 5), **attrs)


def cross_entropy(d: Draw, sparse: bool) -> Call:
    shape = [d.size(), d.size(empty=False)]
    labels = (
        d.indices(shape[:1], shape[1])
        if sparse
        else d.tensor([d.pick(1, shape[0]), shape[1]], 0, 1)
    )
    return Call(d.tensor(shape), labels)


def fake_quant(d: Draw, form: str) -> Call:
    """Values are off the usual grid, so that none lies halfway between two levels."""
    x = float32(d.rng.uniform(-4, 4, d.shape(1)))
    shape = x.shape[-1:] if form == "channels" else ()
    low = float32(d.rng.uniform(-3, 0.5, shape))
    high = float32(low + d.rng.uniform(0.5, 5, shape))
    attrs = {"num_bits": d.between(2, 8), **d.flags("narrow_range")}
    return (
        Call(x, min=float(low), max=float(high), **attrs)
        if form == "args"
        else Call(x, low, high, **attrs)
    )


def dequantize(d: Draw) -> Call:
    dtype = d.pick(tf.qint8, tf.quint8, tf.qint16, tf.quint16).as_numpy_dtype
    shape, mode = d.shape(1, 3, empty=False), d.pick("MIN_COMBINED", "MIN_FIRST", "SCALED")
    x = d.rng.integers(-(2**15), 2**15, shape).astype(np.dtype(dtype)[0]).view(dtype)
    axis = -1 if mode == "MIN_FIRST" else d.between(-1, len(shape) - 1)
    ranges = [] if axis == -1 else [shape[axis]]
    low, high = (float32(d.rng.uniform(a, a + 3, ranges)) for a in (-3, 1))
    return Call(x, low, high, mode=mode, axis=axis, **d.flags("narrow_range"))


OPS = table(
    [
        ("Relu Relu6 Elu Selu Softplus Softsign", lambda d: Call(d.wild())),
        ("LeakyRelu", lambda d: Call(d.wild(), alpha=d.pick(0.2, -0.5, 2.0))),
        (
            "ReluGrad Relu6Grad EluGrad SeluGrad SoftplusGrad SoftsignGrad SigmoidGrad TanhGrad",
            pair,
        ),
        ("SqrtGrad RsqrtGrad InvGrad ReciprocalGrad", lambda d: pair(d, low=0.25)),
        ("LeakyReluGrad", lambda d: pair(d, alpha=d.pick(0.2, 2.0))),
        ("Softmax LogSoftmax", lambda d: Call(d.tensor(d.shape(1), -9, 9))),
        ("Conv2D", conv()),
        ("Conv2DBackpropInput", conv(gradient="input")),
        ("Conv2DBackpropFilter", conv(gradient="filter")),
        ("Conv3D", conv(3)),
        ("Conv3DBackpropInputV2", conv(3, gradient="input")),
        ("Conv3DBackpropFilterV2", conv(3, gradient="filter")),
        ("DepthwiseConv2dNative", conv(depthwise=True)),
        ("DepthwiseConv2dNativeBackpropInput", conv(depthwise=True, gradient="input")),
        ("DepthwiseConv2dNativeBackpropFilter", conv(depthwise=True, gradient="filter")),
        ("ExtractImagePatches", patches),
        ("AvgPool", pool()),
        ("MaxPool", max_pool),
        ("AvgPool3D MaxPool3D", pool(3)),
        ("AvgPoolGrad", pool(gradient="average")),
        ("AvgPool3DGrad", pool(3, gradient="average")),
        ("MaxPoolGrad", pool(explicit=True, gradient="max")),
        ("MaxPool3DGrad", max_pool_3d_gradient),
        ("MaxPoolV2", lambda d: window_as_inputs(d, "")),
        ("MaxPoolGradV2", lambda d: window_as_inputs(d, "max")),
        ("MatMul", lambda d: matrices(d, [], [], "transpose_a", "transpose_b")),
        ("BatchMatMul", lambda d: batch_matmul(d, broadcast=False)),
        ("BatchMatMulV2", batch_matmul),
        ("BatchMatMulV3", batch_matmul_v3),
        ("Einsum", einsum),
        ("BiasAdd", lambda d: bias(d, gradient=False)),
        ("BiasAddV1", lambda d: Call(d.tensor([d.size(), 3]), d.tensor([3]))),
        ("BiasAddGrad", lambda d: bias(d, gradient=True)),
        ("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", batch_norm),
        ("FusedBatchNormGrad FusedBatchNormGradV2", lambda d: batch_norm_gradient(d, 3)),
        ("FusedBatchNormGradV3", lambda d: batch_norm_gradient(d, 4)),
        ("LRN", local_response),
        ("L2Loss", lambda d: Call(d.tensor(d.shape(0, 1 if d.dtype.itemsize == 2 else 4)))),
        ("SoftmaxCrossEntropyWithLogits", lambda d: cross_entropy(d, sparse=False)),
        ("SparseSoftmaxCrossEntropyWithLogits", lambda d: cross_entropy(d, sparse=True)),
        ("FakeQuantWithMinMaxArgs", lambda d: fake_quant(d, "args")),
        ("FakeQuantWithMinMaxVars", lambda d: fake_quant(d, "vars")),
        ("FakeQuantWithMinMaxVarsPerChannel", lambda d: fake_quant(d, "channels")),
        ("Dequantize", dequantize),
    ]
)
