"""Random types, shapes and tensors, for the modules that describe calls of ops."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
Shape = list[int]
Array = np.ndarray

NUMBERS = [
    "float32",
    "float64",
    "float16",
    "bfloat16",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "complex64",
    "complex128",
]

# Keeps a case with several large dimensions quick to run.
MAX_ELEMENTS = 40_000


class Unanswerable(Exception):
    """TensorFlow has no sound answer to a call, so another is drawn."""


class Call:
    """The inputs of an op in order, each an array or a list of arrays, and its attributes."""

    def __init__(self, *inputs: Array | list[Array], **attrs: Any) -> None:
        self.inputs: list[Any] = list(inputs)
        self.attrs = attrs
        # For a form that TensorFlow's CPU kernels lack: a call that they take, and what turns its
        # outputs into this one's.
        self.restated: tuple[Call, Callable[[Array], Array]] | None = None
        # How many outputs to check. TensorFlow leaves the others undefined.
        self.checked: int | None = None

    def check_first(self, count: int) -> "Call":
        self.checked = count
        return self


class Script(Call):
    """A few nodes around an op that one call cannot show, such as a variable's update.

    `write` adds them to a graph. It is given the op, as a function that takes its inputs in order,
    and a tensor for each of `inputs`. It returns the tensors to check.
    """

    def __init__(self, write: Callable[..., Any], *inputs: Array) -> None:
        super().__init__(*inputs)
        self.write = write


class Draw:
    """The source of one case. `dtype` is one that the op's main type attribute allows."""

    def __init__(self, rng: np.random.Generator, dtype: np.dtype, largest: int) -> None:
        self.rng = rng
        self.dtype = dtype
        self.largest = largest
        self.index_type = self.pick(np.int32, np.int64)

    def require(self, condition: bool) -> None:
        if not condition:
            raise Unanswerable

    def between(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return int(self.rng.integers(low, max(low, high) + 1))

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, *options: T) -> T:
        return options[self.between(0, len(options) - 1)]

    def flags(self, *names: str) -> dict[str, bool]:
        return {name: self.chance() for name in names}

    def size(self, empty: bool = True) -> int:
        if empty and self.chance(0.04):
            return 0
        return self.between(1, self.pick(4, self.largest))

    def shape(self, low: int = 0, high: int = 4, empty: bool = True) -> Shape:
        """With a rank from `low` to `high`."""
        rank = self.between(low, high)
        while True:
            shape = [self.size(empty) for _ in range(rank)]
            if math.prod(shape) <= min(MAX_ELEMENTS, self.largest**3):
                return shape

    def narrowed(self, shape: Shape) -> Shape:
        """A shape that broadcasts to `shape`."""
        kept = shape[self.pick(0, self.between(0, len(shape))) :]
        return [1 if self.chance(0.25) else size for size in kept]

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def axes(self, rank: int) -> list[int]:
        """Distinct, in any order, and some counted from the end."""
        chosen = self.rng.permutation(rank)[: self.between(0, rank)]
        return [int(axis) - self.pick(0, rank) for axis in chosen]

    def tensor(
        self, shape: Shape | None = None, low: float = -4, high: float = 4, dtype: Any = None
    ) -> Array:
        """Floats are multiples of 1/16, which every type holds exactly and which often tie."""
        shape = self.shape() if shape is None else shape
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "O":
            words = np.array([b"", b"a", b"bc", b"def", b"too long to be stored in place"], object)
            return np.asarray(words[self.rng.integers(0, len(words), shape)], object)
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype.kind in "iu":
            lowest = max(math.ceil(low), np.iinfo(dtype).min)
            return np.asarray(self.rng.integers(lowest, int(high) + 1, shape)).astype(dtype)
        parts = self.rng.integers(int(16 * low), int(16 * high) + 1, [2, *shape]) / 16
        return np.asarray(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)

    def floats(self, shape: Shape, low: float = -4, high: float = 4) -> Array:
        return self.tensor(shape, low, high, np.float32)

    def wild(self, shape: Shape | None = None) -> Array:
        """A tensor that may hold integers of any size, or zeros, infinities and NaN."""
        x = self.tensor(shape)
        if x.dtype.kind in "iu" and self.chance():
            limits = np.iinfo(x.dtype)
            return np.asarray(self.rng.integers(limits.min, limits.max, x.shape, x.dtype, True))
        if x.dtype.kind in "fV" and self.chance():
            special = self.rng.choice([0, 1, -1, 30, -30, np.inf, -np.inf, np.nan], x.shape)
            return np.where(self.rng.random(x.shape) < 0.3, special, x).astype(x.dtype)
        return x

    def index(self, values: Any) -> Array:
        return np.asarray(values, self.index_type)

    def indices(self, shape: Shape, size: int, low: int = 0) -> Array:
        """From `low` to below `size`."""
        return self.tensor(shape, low, max(low, size - 1), self.index_type)


def int32(values: Any) -> Array:
    return np.asarray(values, np.int32)


def int64(values: Any) -> Array:
    return np.asarray(values, np.int64)


def float32(values: Any) -> Array:
    return np.asarray(values, np.float32)


Recipe = Callable[[Draw], Call]


def table(rows: Sequence[tuple[str, Recipe]]) -> dict[str, Recipe]:
    """Each row is the names of some ops, with spaces between, and the recipe that they share."""
    return {name: recipe for names, recipe in rows for name in names.split()}
