"""Random calls of jax.lax, for stablehlo.py. Each recipe gives a function and its arguments.

An axis of size OPEN may be exported with an unknown size.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

OPEN = 7
Array = np.typing.NDArray[Any]
Call = tuple[Callable[..., Any], list[Array]]
FLOATS = ["float32", "float32", "float64"]
INTEGERS = ["int32", "int8", "uint8", "uint32", "int64"]


class Draw:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def pick(self, *options: Any) -> Any:
        return options[self.between(0, len(options) - 1)]

    def some(self, count: int, least: int = 0) -> list[int]:
        return sorted(self.order(count)[: self.between(least, count)])

    def order(self, count: int) -> list[int]:
        return [int(i) for i in self.rng.permutation(count)]

    def shape(self, least: int = 1, most: int = 3) -> list[int]:
        sizes = [self.between(1, 4) for _ in range(self.between(least, most))]
        if sizes:
            sizes[self.between(0, len(sizes) - 1)] = self.pick(OPEN, OPEN, 3)
        return sizes

    def tensor(self, shape: list[int], dtype: str = "float32", low: int = -9) -> Array:
        """Floats are multiples of a quarter, so there are ties and halves, and they compress."""
        numbers = self.rng.integers(low, 10, shape)
        if dtype == "bool":
            return np.asarray(numbers > 0)
        return np.asarray(numbers / 4 if "float" in dtype else numbers).astype(dtype)


def unary(function: Callable[..., Any], dtypes: list[str], low: int = -9) -> Callable[[Draw], Call]:
    return lambda d: (function, [d.tensor(d.shape(0), d.pick(*dtypes), low)])


def binary(
    function: Callable[..., Any], dtypes: list[str], low: int = -9
) -> Callable[[Draw], Call]:
    def recipe(d: Draw) -> Call:
        shape, dtype = d.shape(), d.pick(*dtypes)
        other = [d.pick(size, size, 1) for size in shape[d.between(0, len(shape)) :]]
        arguments = [d.tensor(shape, dtype), d.tensor(other, dtype, low)]
        return lambda x, y: function(x, jnp.broadcast_to(y, x.shape)), arguments

    return recipe


def broadcast(d: Draw) -> Call:
    x = d.tensor(d.shape(2, 4))
    axes = d.some(x.ndim)
    y = d.tensor([d.pick(x.shape[axis], x.shape[axis], 1) for axis in axes])

    def function(x: Any, y: Any) -> Any:
        wide = lax.broadcast_in_dim(y, x.shape, axes)
        return wide, wide * lax.broadcasted_iota(x.dtype, x.shape, x.ndim - 1), wide + x

    return function, [x, y]


def move(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 4), d.pick("float32", "int32", "bool"))
    order, flipped, axis = d.order(x.ndim), d.some(x.ndim), d.between(0, x.ndim - 1)

    def function(x: Any) -> Any:
        y = lax.rev(lax.transpose(x, order), flipped)
        return lax.concatenate([y, y], axis).reshape(2, -1), jnp.expand_dims(y, axis)

    return function, [x]


def slices(d: Draw) -> Call:
    x = d.tensor(d.shape())
    firsts, strides = (
        [d.between(0, size > 1) for size in x.shape],
        [d.between(1, 2) for _ in x.shape],
    )
    sizes = [d.between(1, min(size, 3)) for size in x.shape]
    starts = np.array([d.between(-2, size + 1) for size in x.shape], np.int32)

    def function(x: Any, starts: Any) -> Any:
        block = lax.dynamic_slice(x, list(starts), sizes)
        return (
            lax.slice(x, firsts, x.shape, strides),
            block,
            lax.dynamic_update_slice(x, -block, list(starts)),
        )

    return function, [x, starts]


def pad(d: Draw) -> Call:
    x = d.tensor(d.shape())
    padding = [
        (d.between(-(size > 1), 2), d.between(-(size > 2), 2), d.pick(0, 0, 1, 2))
        for size in x.shape
    ]
    return lambda x, filler: lax.pad(x, filler, padding), [x, d.tensor([])]


def dot_general(d: Draw) -> Call:
    batch, inner = d.shape(0, 1), d.shape(0, 2)
    left, right = batch + inner + d.shape(0, 1), batch + inner + d.shape(0, 2)
    left_order, right_order = d.order(len(left)), d.order(len(right))
    dtype, result = d.pick(("float32", None), ("float32", None), ("int8", "int32"), ("bool", None))

    def places(first: int, count: int) -> tuple[list[int], ...]:
        return tuple(
            [order.index(first + i) for i in range(count)] for order in (left_order, right_order)
        )

    numbers = places(len(batch), len(inner)), places(0, len(batch))
    x, y = (
        d.tensor(left, dtype).transpose(left_order),
        d.tensor(right, dtype).transpose(right_order),
    )
    return partial(lax.dot_general, dimension_numbers=numbers, preferred_element_type=result), [
        x,
        y,
    ]


def convolution(d: Draw) -> Call:
    spatial, groups = d.between(1, 3), d.pick(1, 1, 2)
    axes = "HWD"[:spatial]
    sizes = {"N": d.pick(1, OPEN), "I": d.between(1, 2), "O": groups * d.between(1, 2)}
    sizes["C"] = groups * sizes["I"]
    image = sizes | {axis: d.pick(5, OPEN) if spatial < 3 else 3 for axis in axes}
    window = sizes | {axis: d.between(1, 2) for axis in axes}
    layouts = [
        d.pick(f"N{axes}C", f"NC{axes}"),
        d.pick(f"{axes}IO", f"OI{axes}"),
        d.pick(f"N{axes}C", f"C{axes}N"),
    ]
    spread = [d.pick(1, 1, 1, 2) for _ in axes]
    margins = [(d.between(-(spatial < 3), 1), d.between(0, 2)) for _ in axes]
    function = partial(
        lax.conv_general_dilated,
        window_strides=[d.between(1, 2) for _ in axes],
        padding=margins if max(spread) > 1 else d.pick("SAME", margins),
        lhs_dilation=spread,
        rhs_dilation=[d.pick(1, 1, 2) for _ in axes],
        dimension_numbers=tuple(layouts),
        feature_group_count=groups,
    )
    return function, [
        d.tensor([image[k] for k in layouts[0]]),
        d.tensor([window[k] for k in layouts[1]]),
    ]


def reduce(d: Draw) -> Call:
    x = d.tensor(d.shape(), d.pick("float32", "int32"))
    axes = tuple(d.some(x.ndim, 1))

    def function(x: Any) -> Any:
        plain = [f(x, axes) for f in (jnp.sum, jnp.max, jnp.min)] + [
            f(x > 0, axes) for f in (jnp.all, jnp.any)
        ]
        odd = lax.reduce(x.astype("int32"), np.int32(0), lax.bitwise_xor, axes)
        return *plain, odd, jnp.prod(x, axes[0])

    return function, [x]


def arg_extremes(d: Draw) -> Call:
    x = d.tensor(d.shape())
    x.flat[d.between(0, x.size - 1)] = d.pick(0, np.nan)
    axis = d.between(0, x.ndim - 1)
    return lambda x: (jnp.argmax(x, axis), jnp.argmin(x, axis)), [x]


def pool(d: Draw) -> Call:
    window, strides = ([1, d.between(1, 3), d.between(1, 3), 1] for _ in range(2))
    padding = d.pick("SAME", "VALID")

    def function(x: Any) -> Any:
        return [
            lax.reduce_window(x, start, op, window, strides, padding)
            for start, op in ((-np.inf, lax.max), (0.0, lax.add))
        ]

    return function, [d.tensor([d.pick(1, OPEN), 4, 5, 2])]


def reduce_window(d: Draw) -> Call:
    x = d.tensor([size + 2 * (size < OPEN) for size in d.shape(1, 2)])
    window, strides, spread, dilations = ([d.between(1, 2) for _ in x.shape] for _ in range(4))
    padding = [(d.between(0, 1), d.between(0, 2)) for _ in x.shape]
    start, op = d.pick(
        (np.inf, lax.min), (0.0, lax.add), (0.0, lambda a, b: lax.max(abs(a), abs(b)))
    )
    return lambda x: lax.reduce_window(
        x, np.float32(start), op, window, strides, padding, spread, dilations
    ), [x]


def running(d: Draw) -> Call:
    x = d.tensor(d.shape())
    axis, reverse = d.between(0, x.ndim - 1), d.pick(False, True)
    return lambda x: [f(x, axis, reverse) for f in (lax.cumsum, lax.cumprod, lax.cummax)], [x]


def sort(d: Draw) -> Call:
    shape = d.shape()
    axis, keys = d.between(0, len(shape) - 1), d.between(1, 2)
    shape[axis] = d.pick(1, 2, OPEN, 13)
    x = d.tensor(shape)
    x.flat[0] = np.nan
    return lambda *both: lax.sort(both, axis, True, keys), [x, d.tensor(shape, "int32")]


def top_k(d: Draw) -> Call:
    return partial(lax.top_k, k=d.between(1, 4)), [d.tensor([*d.shape(0, 1), 6])]


def gather(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 4))
    indexed = d.order(x.ndim)[: d.between(1, x.ndim)]
    dropped = sorted(axis for axis in indexed if d.pick(False, True))
    sizes = [
        d.pick(1, min(2, size), None) if axis not in dropped else 1
        for axis, size in enumerate(x.shape)
    ]
    batch = d.shape(0, 2)
    kept = x.ndim - len(dropped)
    numbers = lax.GatherDimensionNumbers(
        tuple(sorted(d.order(kept + len(batch))[:kept])), tuple(dropped), tuple(indexed)
    )

    def function(x: Any, indices: Any) -> Any:
        window = [size or whole for size, whole in zip(sizes, x.shape, strict=True)]
        return lax.gather(x, indices, numbers, window, mode="clip")

    return function, [x, d.tensor([*batch, len(indexed)], "int32", -1) // 2]


def batched_indexing(d: Draw) -> Call:
    x, axis = d.tensor([OPEN, 3, 4]), d.between(1, 2)
    indices = d.tensor([OPEN, 2, 4] if axis == 1 else [OPEN, 3, 2], "int32") % 3

    def function(x: Any, indices: Any) -> Any:
        added = jax.vmap(lambda rows, at: rows.at[at].add(1.0))(x, indices[:, 0, 0])
        return jnp.take_along_axis(x, indices, axis), added

    return function, [x, indices]


def scatter(d: Draw) -> Call:
    x = d.tensor(d.shape(), d.pick("float32", "int32"))
    indexed = d.order(x.ndim)[: d.between(1, x.ndim)]
    dropped = sorted(axis for axis in indexed if d.pick(False, True))
    window = [
        d.between(1, min(size, 3)) for axis, size in enumerate(x.shape) if axis not in dropped
    ]
    op = d.pick(lax.scatter, lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_max)
    count = 1 if op is lax.scatter else 4  # Which of two updates stays is not defined.
    place = d.between(0, len(window))
    axes = tuple(axis for axis in range(len(window) + 1) if axis != place)
    numbers = lax.ScatterDimensionNumbers(axes, tuple(dropped), tuple(indexed))
    updates = d.tensor([*window[:place], count, *window[place:]], x.dtype.name)
    return partial(op, dimension_numbers=numbers, mode="drop"), [
        x,
        d.tensor([count, len(indexed)], "int32", -1) // 4,
        updates,
    ]


def loops(d: Draw) -> Call:
    def function(xs: Any, w: Any) -> Any:
        last, states = lax.scan(lambda h, x: (jnp.tanh(h @ w + x),) * 2, jnp.zeros_like(xs[0]), xs)
        count, _ = lax.while_loop(
            lambda c: c[1] < jnp.sum(abs(w)), lambda c: (c[0] + 1, 2 * c[1]), (0, 0.3)
        )
        return last, states, count

    return function, [d.tensor([d.pick(OPEN, 3), d.pick(OPEN, 1), 2]), d.tensor([2, 2])]


def branches(d: Draw) -> Call:
    def function(x: Any, index: Any) -> Any:
        chosen = lax.switch(index, [jnp.sin, lambda y: y * x, jnp.zeros_like], -x)
        return chosen, lax.cond(index > 0, lambda: x + 1, lambda: chosen)

    return function, [d.tensor(d.shape()), np.array(d.between(-1, 3), np.int32)]


def layers(d: Draw) -> Call:
    def function(x: Any) -> Any:
        return (
            jax.nn.softmax(x),
            jax.nn.gelu(x, False),
            jax.nn.gelu(x),
            jax.nn.standardize(x),
            jax.nn.relu6(x),
        )

    return function, [d.tensor([OPEN, 5])]


def random_bits(d: Draw) -> Call:
    return lambda key: jax.random.uniform(jax.random.wrap_key_data(key), [5]), [
        d.tensor([2], "uint32")
    ]


def complex_parts(x: Any, y: Any) -> Any:
    z = lax.complex(x, y)
    return lax.real(z * z), lax.imag(z * z), lax.abs(z)


def comparisons(x: Any, y: Any) -> Any:
    return [f(x, y) for f in (lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge)], lax.select(
        x < y, x, y
    )


def all_of(names: str) -> Callable[..., Any]:
    return lambda *arguments: [getattr(lax, name)(*arguments) for name in names.split()]


RECIPES: dict[str, Callable[[Draw], Call]] = {
    "arithmetic": binary(all_of("add sub mul max min"), FLOATS + INTEGERS),
    "bits": binary(all_of("bitwise_and bitwise_or bitwise_xor"), [*INTEGERS, "bool"]),
    "casts": unary(
        lambda x: [x.astype(t) for t in ("float32", "int32", "bool")], ["float32", "int8", "bool"]
    ),
    "bitcasts": unary(
        lambda x: [lax.bitcast_convert_type(x, t) for t in ("int32", "uint8")], ["float32"]
    ),
    "clamp": binary(lambda x, y: lax.clamp(y, x, np.array(1, x.dtype)), FLOATS + INTEGERS),
    "comparisons": binary(comparisons, [*FLOATS, *INTEGERS, "bool"]),
    "complex": binary(complex_parts, FLOATS),
    "division": binary(all_of("div rem"), FLOATS + INTEGERS, low=0),
    "saturation": unary(
        lambda x: [(x * x * x * 2**29).astype(t) for t in INTEGERS] + [(x / x).astype("int8")],
        ["float32"],
    ),
    "exponentials": unary(all_of("exp expm1 tanh logistic erf sin cos tan cbrt"), FLOATS),
    "logarithms": unary(all_of("log log1p sqrt rsqrt"), FLOATS, low=1),
    "not": unary(lax.bitwise_not, [*INTEGERS, "bool"]),
    "powers": binary(lambda x, y: (lax.pow(y, x), lax.atan2(x, y)), FLOATS, low=1),
    "rounding": unary(lambda x: (all_of("floor ceil round is_finite")(x), jnp.round(x)), FLOATS),
    "shifts": binary(
        all_of("shift_left shift_right_arithmetic shift_right_logical"), INTEGERS, low=-1
    ),
    "signs": unary(all_of("abs neg sign"), [*FLOATS, "int32"]),
} | {
    recipe.__name__: recipe
    for recipe in (
        arg_extremes,
        batched_indexing,
        branches,
        broadcast,
        convolution,
        dot_general,
        gather,
        layers,
        loops,
        move,
        pad,
        pool,
        random_bits,
        reduce,
        reduce_window,
        running,
        scatter,
        slices,
        sort,
        top_k,
    )
}
