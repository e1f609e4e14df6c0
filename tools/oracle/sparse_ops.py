"""Calls of the ops in kernels/sparse."""

from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Script, Shape, int32, int64, table


def dense_shape(d: Draw, low: int = 1) -> Shape:
    return d.shape(low, 3, empty=False)


def sparse(d: Draw, shape: Shape) -> list[Array]:
    indices = int64(np.argwhere(d.rng.random(shape) < d.pick(0.1, 0.5, 0.5)))
    return [indices, d.tensor([len(indices)]), int64(shape)]


def reduce(d: Draw) -> Call:
    shape = dense_shape(d)
    return Call(*sparse(d, shape), int32(d.axes(len(shape))), **d.flags("keep_dims"))


def add(d: Draw) -> Call:
    shape = dense_shape(d)
    threshold = np.asarray(np.abs(d.tensor([], 0, d.pick(0, 3))))
    return Call(*sparse(d, shape), *sparse(d, shape), threshold)


def add_to_dense(d: Draw) -> Call:
    shape = dense_shape(d)
    indices, values, _ = sparse(d, shape)
    return Call(d.index(indices), values, d.index(shape), d.tensor(shape))


def with_dense(d: Draw) -> Call:
    shape = dense_shape(d)
    return Call(*sparse(d, shape), d.tensor(d.narrowed(shape), 1, 4))


def concat(d: Draw) -> Call:
    shape, parts = dense_shape(d), []
    axis = d.axis(len(shape))
    for _ in range(d.between(2, 3)):
        shape[axis] = d.between(1, 4)
        parts.append(sparse(d, shape))
    return Call(*(list(column) for column in zip(*parts, strict=True)), concat_dim=axis)


def box(d: Draw) -> Call:
    shape = dense_shape(d)
    start, size = (int64([d.between(0, extent + 1) for extent in shape]) for _ in range(2))
    return Call(*sparse(d, shape), start // 2, size)


def split(d: Draw) -> Call:
    shape = dense_shape(d)
    return Call(int64(d.axis(len(shape))), *sparse(d, shape), num_split=d.between(1, 3))


def splits(d: Draw, rows: int) -> Array:
    return int64([0, *np.cumsum(d.rng.integers(0, 4, rows))])


def counted(d: Draw, count: int) -> list[Array]:
    """Values, their size and their weights."""
    return [d.indices([count], 7), d.index(d.between(1, 8)), d.tensor([d.pick(0, count)])]


def ragged_bincount(d: Draw) -> Call:
    rows = splits(d, d.size())
    return Call(rows, *counted(d, rows[-1]), **d.flags("binary_output"))


def sparse_bincount(d: Draw) -> Call:
    indices, _, shape = sparse(d, d.shape(1, 2, empty=False))
    values, size, weights = counted(d, len(indices))
    return Call(indices, values, shape, size, weights, **d.flags("binary_output"))


def through_variants(d: Draw) -> Call:
    """Takes the rows apart, and stacks some of them in a new shape."""
    rows = count = d.between(1, 4)
    levels = []
    for _ in range(d.between(1, 3)):
        levels.append(d.index(splits(d, count)))
        count = int(levels[-1][-1])
    values, batched = d.tensor([count, *d.shape(0, 1)]), d.chance(0.8)
    picks = d.indices(d.shape(0, 2, empty=False) if batched else [], rows)

    def script(_: Any, flat: tf.Tensor, *nested: tf.Tensor) -> Any:
        encoded = tf.raw_ops.RaggedTensorToVariant(
            rt_nested_splits=nested, rt_dense_values=flat, batched_input=batched
        )
        inner = len(nested) - batched
        return tf.raw_ops.RaggedTensorFromVariant(
            encoded_ragged=tf.gather(encoded, picks) if batched else encoded,
            input_ragged_rank=inner,
            output_ragged_rank=inner + picks.ndim,
            Tvalues=flat.dtype,
            Tsplits=d.index_type,
        )

    return Script(script, values, *levels)


OPS = table(
    [
        ("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse", reduce),
        ("SparseSoftmax", lambda d: Call(*sparse(d, dense_shape(d, 2)))),
        ("SparseAdd", add),
        ("SparseTensorDenseAdd", add_to_dense),
        ("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", with_dense),
        ("SparseConcat", concat),
        ("SparseSlice", box),
        ("SparseSplit", split),
        ("RaggedBincount", ragged_bincount),
        ("SparseBincount", sparse_bincount),
        ("RaggedTensorToVariant RaggedTensorFromVariant", through_variants),
    ]
)
