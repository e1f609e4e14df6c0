"""Calls of the ops in kernels/array."""

import math
from typing import Any

import numpy as np
from draw import Array, Call, Draw, Shape, int32, int64, table

ALIGNMENTS = ("LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT")


def replaced(shape: Shape, axis: int, size: int) -> Shape:
    result = list(shape)
    result[axis] = size
    return result


def reshape(d: Draw) -> Call:
    x = d.tensor()
    shape = [*d.rng.permutation(x.shape), 1]
    return Call(x, d.index(replaced(shape, d.axis(len(shape)), -1) if d.chance() else shape))


def squeeze(d: Draw) -> Call:
    shape = [d.pick(1, size) for size in d.shape()]
    return Call(d.tensor(shape), axis=[a for a in d.axes(len(shape)) if shape[a] == 1])


def along_axis(d: Draw, extra: int = 0) -> tuple[Shape, int]:
    shape = d.shape(1 - extra)
    return shape, d.axis(len(shape) + extra)


def expand_dims(d: Draw) -> Call:
    shape, axis = along_axis(d, extra=1)
    return Call(d.tensor(shape), d.index(axis))


def two_shapes(d: Draw) -> Call:
    shape = d.shape()
    return Call(d.index(d.narrowed(shape)), d.index(d.narrowed(shape)))


def broadcast_to(d: Draw) -> Call:
    shape = d.shape(0, 5)
    return Call(d.tensor(d.narrowed(shape)), d.index(shape))


def tile(d: Draw) -> Call:
    x = d.tensor(d.shape(0, 3))
    return Call(x, d.index([d.pick(0, 1, 1, 1, 2, 2, 2, 3) for _ in x.shape]))


def one_hot(d: Draw) -> Call:
    indices = d.tensor(d.shape(0, 3), -1, 4, d.pick(np.uint8, np.int8, np.int32, np.int64))
    return Call(
        indices,
        int32(d.between(0, 5)),
        d.tensor([]),
        d.tensor([]),
        axis=d.between(-1, indices.ndim),
    )


def pieces(d: Draw) -> tuple[list[Array], int]:
    shape, axis = along_axis(d)
    return [d.tensor(replaced(shape, axis, d.between(0, 4))) for _ in range(d.between(2, 4))], axis


def concat(d: Draw) -> Call:
    values, axis = pieces(d)
    return Call(int32(axis), values)


def concat_v2(d: Draw) -> Call:
    values, axis = pieces(d)
    return Call(values, d.index(axis))


def concat_offset(d: Draw) -> Call:
    values, axis = pieces(d)
    return Call(int32(axis), [d.index(x.shape) for x in values])


def pack(d: Draw) -> Call:
    shape, axis = along_axis(d, extra=1)
    return Call([d.tensor(shape) for _ in range(d.between(1, 3))], axis=axis)


def unpack(d: Draw) -> Call:
    (shape, axis), count = along_axis(d), d.between(1, 4)
    return Call(d.tensor(replaced(shape, axis, count)), num=count, axis=axis)


def split(d: Draw) -> Call:
    (shape, axis), count = along_axis(d), d.between(1, 3)
    return Call(
        int32(axis), d.tensor(replaced(shape, axis, count * d.between(0, 3))), num_split=count
    )


def split_v(d: Draw) -> Call:
    (shape, axis), sizes = along_axis(d), [d.between(0, 3) for _ in range(d.between(2, 4))]
    x = d.tensor(replaced(shape, axis, sum(sizes)))
    asked = replaced(sizes, d.axis(len(sizes)), -1) if d.chance() else sizes
    return Call(x, d.index(asked), int32(axis), num_split=len(sizes))


def plain_slice(d: Draw) -> Call:
    x = d.tensor()
    begin = [d.between(0, size - 1) for size in x.shape]
    sizes = [
        -1 if d.chance(0.2) else d.between(min(n, 1), n - b)
        for n, b in zip(x.shape, begin, strict=True)
    ]
    return Call(x, d.index(begin), d.index(sizes))


def subscript(d: Draw, shape: Shape) -> tuple[list[Array], dict[str, int], Shape]:
    """The begin, end and strides of a random subscript, its masks, and the shape that it gives."""
    items: list[Any] = []
    for size in shape:
        start, stop = (d.pick(None, d.between(-size - 1, size + 1)) for _ in range(2))
        ranged = d.pick(slice(None), slice(start, stop, d.pick(1, 1, 2, 3, -1, -2)))
        items.append(d.between(-size, size - 1) if size > 0 and d.chance(0.3) else ranged)
    start = d.between(0, len(items))
    items[start : d.between(start, len(items))] = [...]
    if items[-1] is ... and d.chance():
        items.pop()
    if d.chance(0.3):
        items.insert(d.between(0, len(items)), None)

    def mask(test: Any) -> int:
        return sum(1 << i for i, item in enumerate(items) if test(item))

    ranges = [slice(item, item + 1) if isinstance(item, int) else item for item in items]
    fields = {"start": 0, "stop": 0, "step": 1}
    vectors = [
        d.index([getattr(r, name, None) or unset for r in ranges]) for name, unset in fields.items()
    ]
    masks = {
        "begin_mask": mask(lambda item: isinstance(item, slice) and item.start is None),
        "end_mask": mask(lambda item: isinstance(item, slice) and item.stop is None),
        "ellipsis_mask": mask(lambda item: item is ...),
        "new_axis_mask": mask(lambda item: item is None),
        "shrink_axis_mask": mask(lambda item: isinstance(item, int)),
    }
    return vectors, masks, list(np.zeros(shape)[tuple(items)].shape)


def strided_slice(d: Draw) -> Call:
    shape = d.shape(1)
    vectors, masks, _ = subscript(d, shape)
    return Call(d.tensor(shape), *vectors, **masks)


def overlay(d: Draw, onto_tensor: bool) -> Call:
    shape = d.shape(1, empty=False)
    vectors, masks, result = subscript(d, shape)
    return Call(
        d.tensor(shape) if onto_tensor else d.index(shape), *vectors, d.tensor(result), **masks
    )


def pad(d: Draw, *value: Array) -> Call:
    x = d.tensor(d.shape(0, 3))
    return Call(x, d.indices([x.ndim, 2], 3), *value)


def mirror_pad(d: Draw) -> Call:
    x, skip = d.tensor(d.shape(1, 3, empty=False)), d.between(0, 1)
    widths = [[d.between(0, min(size - skip, 3)) for _ in range(2)] for size in x.shape]
    return Call(x, d.index(widths), mode=("SYMMETRIC", "REFLECT")[skip])


def transpose(d: Draw) -> Call:
    x = d.tensor(d.shape(0, 5))
    return Call(x, d.index(d.rng.permutation(x.ndim)))


def reverse(d: Draw, by_mask: bool) -> Call:
    x = d.tensor(d.shape(1))
    d.require(not by_mask or len(x) > 0)  # TensorFlow's kernel refuses an empty first dimension.
    return Call(x, d.tensor([x.ndim], dtype=bool) if by_mask else d.index(d.axes(x.ndim)))


def reverse_sequence(d: Draw) -> Call:
    shape = d.shape(2, empty=False)
    time, batch = map(int, d.rng.permutation(len(shape))[:2])
    return Call(
        d.tensor(shape), d.indices([shape[batch]], shape[time] + 1), seq_dim=time, batch_dim=batch
    )


def roll(d: Draw) -> Call:
    x, count = d.tensor(d.shape(1, empty=False)), d.pick([], [1], [3])
    return Call(x, d.indices(count, 9, -9), d.indices(count, x.ndim, -x.ndim))


def blocked(d: Draw, to_space: bool) -> Call:
    (n, h, w, c), b = d.shape(4, 4), d.between(2, 3)
    x = d.tensor([n, h, w, c * b * b] if to_space else [n, h * b, w * b, c])
    plain = Call(x, block_size=b)
    if d.chance(0.7):
        return plain
    call = Call(x.transpose(0, 3, 1, 2), block_size=b, data_format="NCHW")
    call.restated = (plain, lambda y: y.transpose(0, 3, 1, 2))
    return call


def batched(d: Draw, to_space: bool, any_rank: bool) -> Call:
    block = [d.between(1, 3) for _ in range(d.between(1, 3))] if any_rank else [d.between(2, 3)] * 2
    margins = d.indices([len(block), 2], 2)
    counts = np.array([d.between(2, 3) for _ in block])
    rest = [d.between(1, 2) for _ in range(d.between(0, 2) if any_rank else 1)]
    sizes = [math.prod(block), *counts] if to_space else [1, *(counts * block - margins.sum(1))]
    x = d.tensor([sizes[0] * d.between(1, 2), *sizes[1:], *rest])
    return Call(x, d.index(block), margins) if any_rank else Call(x, margins, block_size=block[0])


def gather(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 3))
    return Call(x, d.indices(d.shape(0, 1), len(x)))


def gather_v2(d: Draw) -> Call:
    shape = d.shape(1, 3, empty=False)
    axis = d.between(0, len(shape) - 1)
    batch = d.pick(0, d.between(0, axis))
    indices = d.indices(
        shape[:batch] + [d.between(0, 3) for _ in range(d.between(0, 2))], shape[axis]
    )
    indices = indices.astype(d.pick(np.int16, np.int32, np.int64))
    axis -= 0 if batch > 0 else d.pick(0, len(shape))
    return Call(d.tensor(shape), indices, d.index(axis), batch_dims=batch)


def tuples(d: Draw, shape: Shape, outer: Shape, depth: int) -> Array:
    return d.index(d.rng.integers(0, shape[:depth], [*outer, depth]))


def gather_nd(d: Draw) -> Call:
    shape, ignore = d.shape(1, 3, empty=False), d.chance(0.2)
    indices = tuples(d, [size + ignore for size in shape], d.shape(0, 1), d.between(1, len(shape)))
    return Call(d.tensor(shape), indices, bad_indices_policy="IGNORE" if ignore else "")


def scatter(d: Draw, onto_tensor: bool) -> Call:
    shape, outer = d.shape(1, 3, empty=False), [d.between(1, 3) for _ in range(d.between(1, 2))]
    depth = d.between(1, len(shape))
    both = tuples(d, shape, outer, depth), d.tensor(outer + shape[depth:])
    return Call(d.tensor(shape), *both) if onto_tensor else Call(*both, d.index(shape))


def partition(d: Draw) -> Call:
    shape, count = d.shape(1), d.between(1, 3)
    ids = int32(d.indices(shape[: d.between(0, len(shape))], count))
    return Call(d.tensor(shape), ids, num_partitions=count)


def stitch(d: Draw) -> Call:
    """Names every row once, since TensorFlow leaves the others undefined."""
    order, inner = int32(d.rng.permutation(d.between(1, 8))), d.shape(0, 2)
    parts = np.split(order, sorted(d.between(0, len(order)) for _ in range(d.between(0, 2))))
    return Call(parts, [d.tensor([len(part), *inner]) for part in parts])


def band_part(d: Draw) -> Call:
    x = d.tensor(d.shape(2, empty=False))
    return Call(x, d.index(d.between(-1, x.shape[-2])), d.index(d.between(-1, x.shape[-1])))


def band(d: Draw) -> tuple[Shape, Array, Shape]:
    """The shape of some matrices, a range of their diagonals, and the shape of those packed."""
    *batch, rows, columns = d.shape(2, 3, empty=False)
    low, high = sorted(d.between(1 - rows, columns - 1) for _ in range(2))
    longest = min(rows + min(high, 0), columns - max(low, 0))
    packed = [longest] if low == high else [high - low + 1, longest]
    return [*batch, rows, columns], int32(low if low == high else [low, high]), batch + packed


def diag_part(d: Draw, **attrs: str) -> Call:
    shape, k, _ = band(d)
    return Call(d.tensor(shape), k, d.tensor([]), **attrs)


def set_diag(d: Draw, **attrs: str) -> Call:
    shape, k, packed = band(d)
    return Call(d.tensor(shape), d.tensor(packed), k, **attrs)


def set_main_diag(d: Draw) -> Call:
    shape = d.shape(2)
    return Call(d.tensor(shape), d.tensor(shape[:-2] + [min(shape[-2:])]))


def diag(d: Draw, **attrs: str) -> Call:
    shape, k, packed = band(d)
    rows, columns = (int32(d.pick(size, -1)) for size in shape[-2:])
    return Call(d.tensor(packed), k, rows, columns, d.tensor([]), **attrs)


def sparse(d: Draw, shape: Shape, ordered: bool = True) -> list[Array]:
    indices = int64(np.argwhere(d.rng.random(shape) < 0.35))
    return [
        indices if ordered else d.rng.permutation(indices),
        d.tensor([len(indices)]),
        int64(shape),
    ]


def sparse_to_dense(d: Draw) -> Call:
    indices, values, shape = sparse(d, d.shape(1, 3, empty=False), ordered=d.chance(0.7))
    values = d.pick(values, d.tensor([]))
    return Call(
        d.index(indices), d.index(shape), values, d.tensor([]), **d.flags("validate_indices")
    )


def sparse_reshape(d: Draw) -> Call:
    indices, _, shape = sparse(d, d.shape(1, 3, empty=False))
    asked = [1, *d.rng.permutation(shape)]
    return Call(indices, shape, int64(d.pick(asked, replaced(asked, d.axis(len(asked)), -1))))


def sparse_matmul(d: Draw) -> Call:
    (m, k, n), flags = d.shape(3, 3, empty=False), d.flags("adjoint_a", "adjoint_b")
    indices, values, shape = sparse(d, [k, m] if flags["adjoint_a"] else [m, k], ordered=False)
    return Call(
        d.index(indices), values, shape, d.tensor([n, k] if flags["adjoint_b"] else [k, n]), **flags
    )


def ragged(d: Draw) -> tuple[list[Array], Array]:
    """Nested splits and values."""
    nested, items = [], d.between(1, 4)
    for _ in range(d.between(1, 2)):
        nested.append(d.index(np.cumsum([0, *d.rng.integers(0, 4, items)])))
        items = int(nested[-1][-1])
    return nested, d.tensor([items, *d.shape(0, 1, empty=False)])


def ragged_gather(d: Draw) -> Call:
    nested, values = ragged(d)
    indices = d.indices([d.between(1, 3) for _ in range(d.between(1, 2))], len(nested[0]) - 1)
    return Call(nested, values, indices, OUTPUT_RAGGED_RANK=len(nested) + indices.ndim - 1)


def ragged_to_dense(d: Draw) -> Call:
    nested, values = ragged(d)
    inner = list(values.shape[1:])
    shape = [d.pick(-1, d.between(0, 5)) for _ in range(len(nested) + 1)] + inner
    types = ["ROW_SPLITS"] * len(nested)
    if d.chance():
        row_ids = [d.index(np.repeat(np.arange(len(s) - 1), np.diff(s))) for s in nested]
        nested, types = (
            [d.index(len(nested[0]) - 1), *row_ids],
            ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * len(nested),
        )
    return Call(
        d.index(d.pick(shape, -1)),
        values,
        d.tensor(d.narrowed(inner)),
        nested,
        row_partition_types=types,
    )


OPS = table(
    [
        ("Identity PreventGradient Snapshot StopGradient Rank", lambda d: Call(d.tensor())),
        ("ZerosLike OnesLike", lambda d: Call(d.tensor())),
        ("IdentityN", lambda d: Call([d.tensor(), d.tensor(dtype=np.int8)])),
        (
            "EnsureShape",
            lambda d: Call(d.tensor([2, d.size()]), shape=d.pick(None, [2, None], [2, 3])),
        ),
        ("Shape Size", lambda d: Call(d.tensor(), out_type=d.index_type)),
        ("ShapeN", lambda d: Call([d.tensor(), d.tensor()], out_type=d.index_type)),
        ("Reshape", reshape),
        ("Squeeze", squeeze),
        ("ExpandDims", expand_dims),
        ("BroadcastArgs BroadcastGradientArgs", two_shapes),
        ("Fill", lambda d: Call(d.index(d.shape()), d.tensor([]))),
        ("BroadcastTo", broadcast_to),
        ("Tile", tile),
        ("OneHot", one_hot),
        ("Concat", concat),
        ("ConcatV2", concat_v2),
        ("ConcatOffset", concat_offset),
        ("Pack", pack),
        ("Unpack", unpack),
        ("Split", split),
        ("SplitV", split_v),
        ("Slice", plain_slice),
        ("StridedSlice", strided_slice),
        ("StridedSliceGrad", lambda d: overlay(d, onto_tensor=False)),
        ("TensorStridedSliceUpdate", lambda d: overlay(d, onto_tensor=True)),
        ("Pad", pad),
        ("PadV2", lambda d: pad(d, d.tensor([]))),
        ("MirrorPad", mirror_pad),
        ("Transpose ConjugateTranspose", transpose),
        ("InvertPermutation", lambda d: Call(d.index(d.rng.permutation(d.size())))),
        ("Reverse", lambda d: reverse(d, by_mask=True)),
        ("ReverseV2", lambda d: reverse(d, by_mask=False)),
        ("ReverseSequence", reverse_sequence),
        ("Roll", roll),
        ("DepthToSpace", lambda d: blocked(d, to_space=True)),
        ("SpaceToDepth", lambda d: blocked(d, to_space=False)),
        ("BatchToSpace", lambda d: batched(d, to_space=True, any_rank=False)),
        ("BatchToSpaceND", lambda d: batched(d, to_space=True, any_rank=True)),
        ("SpaceToBatch", lambda d: batched(d, to_space=False, any_rank=False)),
        ("SpaceToBatchND", lambda d: batched(d, to_space=False, any_rank=True)),
        ("Gather", gather),
        ("GatherV2", gather_v2),
        ("GatherNd", gather_nd),
        ("Where", lambda d: Call(d.tensor(None, 0, 1))),
        ("ScatterNd", lambda d: scatter(d, onto_tensor=False)),
        (
            "TensorScatterUpdate TensorScatterAdd TensorScatterSub "
            "TensorScatterMin TensorScatterMax",
            lambda d: scatter(d, onto_tensor=True),
        ),
        ("DynamicPartition", partition),
        ("DynamicStitch ParallelDynamicStitch", stitch),
        ("MatrixBandPart", band_part),
        ("MatrixDiag", lambda d: Call(d.tensor(d.shape(1, 2)))),
        ("MatrixDiagV2", diag),
        ("MatrixDiagV3", lambda d: diag(d, align=d.pick(*ALIGNMENTS))),
        ("MatrixDiagPart", lambda d: Call(d.tensor(d.shape(2)))),
        ("MatrixDiagPartV2", diag_part),
        ("MatrixDiagPartV3", lambda d: diag_part(d, align=d.pick(*ALIGNMENTS))),
        ("MatrixSetDiag", set_main_diag),
        ("MatrixSetDiagV2", set_diag),
        ("MatrixSetDiagV3", lambda d: set_diag(d, align=d.pick(*ALIGNMENTS))),
        ("SparseToDense", sparse_to_dense),
        ("SparseReshape", sparse_reshape),
        ("SparseReorder", lambda d: Call(*sparse(d, d.shape(1, 3, empty=False), ordered=False))),
        (
            "SparseFillEmptyRows",
            lambda d: Call(*sparse(d, d.shape(1, 3), d.chance()), d.tensor([])),
        ),
        ("SparseTensorDenseMatMul", sparse_matmul),
        ("RaggedGather", ragged_gather),
        ("RaggedTensorToSparse", lambda d: Call(*ragged(d))),
        ("RaggedTensorToTensor", ragged_to_dense),
    ]
)
