"""Calls of the ops in kernels/math."""

import numpy as np
import tensorflow as tf
from draw import NUMBERS, Array, Call, Draw, int32, table


def unary(d: Draw) -> Call:
    return Call(d.wild())


def rounding(d: Draw) -> Call:
    d.require(d.dtype.kind not in "iu")  # TensorFlow's kernel turns every integer into 0.
    return unary(d)


def transcendental(d: Draw) -> Call:
    """Complex inputs stay off the axes, where the branch cuts and the poles are."""
    if d.dtype.kind == "c":
        return Call(np.asarray(d.tensor(None, -2, 2) + (1 + 1j) / 32, d.dtype))
    return Call(d.pick(d.wild(), d.tensor(None, -1, 1)))


def error_function(d: Draw) -> Call:
    call = transcendental(d)
    # TensorFlow's float64 kernel turns an infinity into NaN, where the limit is 1.
    d.require(d.dtype != np.float64 or not np.isinf(call.inputs[0]).any())
    return call


def binary(d: Draw) -> Call:
    shape = d.shape(0, 5)
    return Call(d.wild(d.narrowed(shape)), d.wild(d.narrowed(shape)))


def finite_binary(d: Draw) -> Call:
    shape = d.shape()
    return Call(d.tensor(d.narrowed(shape)), d.tensor(d.narrowed(shape)))


def division(d: Draw) -> Call:
    shape = d.shape()
    y = d.tensor(d.narrowed(shape), -9, 9)
    if d.dtype.kind == "c" or d.chance(0.9):
        y[y == 0] = 3
    return Call(d.tensor(d.narrowed(shape), -15, 15), y)


def power(d: Draw) -> Call:
    shape = d.shape()
    if d.dtype.kind == "c":
        return Call(d.tensor(shape, 0.25, 2), d.tensor(d.narrowed(shape), -2, 2))
    return Call(d.tensor(shape), d.tensor(d.narrowed(shape), d.pick(0, 0, -2), 7))


def equality(d: Draw) -> Call:
    if d.chance(0.8):
        return binary(d)
    return Call(d.tensor([2]), d.tensor([3]), incompatible_shape_error=False)


def same_shapes(d: Draw, count: int) -> list[Array]:
    shape = d.shape()
    return [d.tensor(shape) for _ in range(count)]


def select(d: Draw) -> Call:
    x, y = same_shapes(d, 2)
    return Call(d.tensor(list(x.shape[: d.pick(0, 1, x.ndim)]), dtype=bool), x, y)


def select_v2(d: Draw) -> Call:
    shape = d.shape()
    return Call(*[d.tensor(d.narrowed(shape), dtype=dtype) for dtype in (bool, None, None)])


def clip(d: Draw) -> Call:
    d.require(d.dtype.kind != "c")
    shape = d.shape()
    return Call(
        d.tensor(shape), d.tensor(d.pick([], shape), -3, 0), d.tensor(d.pick([], shape), 0, 3)
    )


def cast(d: Draw) -> Call:
    to = tf.as_dtype(d.pick("bool", *NUMBERS))
    x = d.tensor(None, 0 if to.is_unsigned else -100, 100)
    if d.dtype.kind in "iu" and to.is_integer:
        x = d.wild()
    return Call(x, DstT=to, Truncate=d.dtype.kind == "f" and d.chance(0.2))


def bitcast(d: Draw) -> Call:
    to = tf.as_dtype(d.pick("uint8", "int16", "int32", "uint64"))
    parts = [to.size // d.dtype.itemsize] if to.size > d.dtype.itemsize else []
    return Call(d.tensor(d.shape(0, 2) + parts), type=to)


def part_type(d: Draw) -> np.dtype:
    return np.zeros((), d.dtype).real.dtype


def make_complex(d: Draw) -> Call:
    return Call(*finite_binary(d).inputs, Tout=np.result_type(d.dtype, np.complex64))


def reduction(d: Draw, x: Array) -> Call:
    axes = d.axis(x.ndim) if x.ndim > 0 and d.chance(0.3) else d.axes(x.ndim)
    return Call(x, d.index(axes), **d.flags("keep_dims"))


def summand(d: Draw, shape: list[int]) -> Array:
    """Few enough 16-bit floats that TensorFlow, which adds in that type, stays accurate."""
    return d.tensor([min(size, 4) for size in shape] if d.dtype.itemsize == 2 else shape)


def factors(d: Draw, shape: list[int]) -> Array:
    """Few enough that no order of multiplying them overflows."""
    shape = [min(size, 3) for size in shape]
    return d.tensor(shape) if d.dtype.kind in "iu" else d.tensor(shape, 0.5, 1.25)


def scan(d: Draw, x: Array) -> Call:
    return Call(x, d.index(d.axis(x.ndim)), **d.flags("exclusive", "reverse"))


def arg_extreme(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 5))
    return Call(x, d.index(d.axis(x.ndim)), output_type=d.pick(tf.int32, tf.int64))


def sorted_segments(d: Draw, x: Array) -> Call:
    return Call(x, np.sort(d.indices([len(x)], 5)))


def unsorted_segments(d: Draw, x: Array) -> Call:
    count = d.between(1, 5)
    return Call(x, d.indices(list(x.shape[: d.between(0, x.ndim)]), count, -1), d.index(count))


def sparse_segments(d: Draw, *count: Array) -> Call:
    x, picks = d.tensor(d.shape(1, 3, empty=False)), d.between(0, 12)
    return Call(x, d.indices([picks], len(x)), np.sort(d.indices([picks], 5)), *count)


def bincount(d: Draw) -> Call:
    shape = [d.between(0, 20)]
    return Call(int32(d.indices(shape, 7)), int32(d.between(0, 8)), d.tensor(d.pick(shape, [0])))


def dense_bincount(d: Draw) -> Call:
    shape = d.shape(1, 2)
    return Call(
        d.indices(shape, 7),
        d.index(d.between(0, 8)),
        d.tensor(d.pick(shape, [0])),
        **d.flags("binary_output"),
    )


def top_k(d: Draw) -> Call:
    x = d.tensor(d.shape(0, 2) + [d.between(1, 40)])
    return Call(
        x,
        d.index(d.between(0, d.pick(1, x.shape[-1]))),
        index_type=d.pick(tf.int16, tf.int32, tf.int64),
    )


def in_top_k(d: Draw) -> Call:
    rows, classes = d.shape(2, 2)
    return Call(
        d.floats([rows, classes], 0, 0.5), d.indices([rows], classes + 1), d.index(d.between(0, 3))
    )


def bound(d: Draw) -> Call:
    rows, length, count = d.shape(3, 3, empty=False)
    ordered = np.sort(d.tensor([rows, length]))
    return Call(ordered, d.tensor([rows, count]), out_type=d.index_type)


def unique_along(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 3, empty=False), 0, 1 if d.dtype.kind in "iu" else 1 / 16)
    return Call(x, d.index([d.axis(x.ndim)]), out_idx=d.index_type)


def number_range(d: Draw) -> Call:
    return (
        Call(d.tensor([], -4, 1), d.tensor([], 0, 9), d.tensor([], 1, 3))
        if d.chance(0.7)
        else Call(d.tensor([], 0, 9), d.tensor([]), d.tensor([], -3, 0))
    )


def ragged_range(d: Draw) -> Call:
    rows = [d.size()]
    bounds = [d.tensor(d.pick(rows, [])) for _ in range(2)]
    return Call(*bounds, d.pick(d.tensor(rows, 1, 2), d.tensor([], -2, -1)), Tsplits=d.index_type)


OPS = table(
    [
        ("Abs Neg Sign Square Ceil Floor Rint IsFinite IsInf IsNan Invert Conj", unary),
        ("Inv Reciprocal Sqrt Rsqrt Exp Expm1 Log Log1p Sigmoid Erfc", transcendental),
        ("Erf", error_function),
        ("Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh", transcendental),
        ("Round", rounding),
        ("Lgamma", lambda d: Call(d.tensor(None, 0.125, 9))),
        ("Real Imag Angle ComplexAbs", lambda d: Call(d.tensor(), Tout=part_type(d))),
        ("Complex", make_complex),
        ("Add AddV2 Sub Mul SquaredDifference Maximum Minimum Atan2", binary),
        ("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", binary),
        ("Less LessEqual Greater GreaterEqual", binary),
        ("DivNoNan MulNoNan Xdivy Xlogy Xlog1py", finite_binary),
        ("Div RealDiv FloorDiv FloorMod TruncateDiv TruncateMod Mod", division),
        ("Pow", power),
        ("Equal NotEqual", equality),
        ("ApproximateEqual", lambda d: Call(*same_shapes(d, 2), tolerance=d.pick(1e-5, 2.0))),
        ("LogicalNot", lambda d: Call(d.tensor(dtype=bool))),
        (
            "LogicalAnd LogicalOr",
            lambda d: Call(d.tensor([3, 1], dtype=bool), d.tensor(d.shape(0, 1), dtype=bool)),
        ),
        ("AddN", lambda d: Call(same_shapes(d, d.between(1, 4)))),
        ("Select", select),
        ("SelectV2", select_v2),
        ("ClipByValue", clip),
        ("CheckNumerics", lambda d: Call(d.wild(), message="checked")),
        ("Cast", cast),
        ("Bitcast", bitcast),
        ("Sum Mean", lambda d: reduction(d, summand(d, d.shape(0, 5)))),
        ("Prod", lambda d: reduction(d, factors(d, d.shape(0, 3)))),
        ("Max Min", lambda d: reduction(d, d.wild())),
        ("All Any", lambda d: reduction(d, d.tensor(dtype=bool))),
        ("Cumsum", lambda d: scan(d, summand(d, d.shape(1)))),
        ("Cumprod", lambda d: scan(d, factors(d, d.shape(1)))),
        ("ArgMax ArgMin", arg_extreme),
        (
            "SegmentSum SegmentMean SegmentMax SegmentMin",
            lambda d: sorted_segments(d, summand(d, d.shape(1))),
        ),
        ("SegmentProd", lambda d: sorted_segments(d, factors(d, d.shape(1)))),
        (
            "UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin",
            lambda d: unsorted_segments(d, summand(d, d.shape())),
        ),
        ("UnsortedSegmentProd", lambda d: unsorted_segments(d, factors(d, d.shape(0, 3)))),
        ("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", sparse_segments),
        (
            "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments "
            "SparseSegmentSqrtNWithNumSegments",
            lambda d: sparse_segments(d, d.index(d.between(4, 7))),
        ),
        ("Bincount", bincount),
        ("DenseBincount", dense_bincount),
        ("TopKV2", top_k),
        ("InTopKV2", in_top_k),
        ("InTopK", lambda d: Call(*in_top_k(d).inputs[:2], k=2)),
        ("LowerBound UpperBound", bound),
        ("Bucketize", lambda d: Call(d.wild(), boundaries=sorted(d.floats([d.size()]).tolist()))),
        (
            "Unique UniqueWithCounts",
            lambda d: Call(d.wild([d.between(0, 20)]), out_idx=d.index_type),
        ),
        ("UniqueV2 UniqueWithCountsV2", unique_along),
        (
            "ListDiff",
            lambda d: Call(
                d.tensor([d.between(0, 12)], 0, 1), d.tensor([d.size()], 0, 1), out_idx=d.index_type
            ),
        ),
        ("Range", number_range),
        ("RaggedRange", ragged_range),
        ("LinSpace", lambda d: Call(d.tensor([]), d.tensor([]), d.index(d.size()))),
    ]
)
