from dataclasses import dataclass, field

from . import _native


@dataclass(frozen=True)
class TensorInfo:
    """What a model says about an input or an output."""

    name: str  # What to feed or fetch.
    tensor: str  # Its name in the graph.
    dtype: str | None  # NumPy's name where it has one, or "string". None if it is unknown.
    shape: tuple[int | None, ...] | None  # None for an unknown size or rank.
    _number: int = field(default=0, repr=False, compare=False)  # Of its runnel::DType.


@dataclass(frozen=True)
class Signature:
    """A way to call a model."""

    name: str
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]


def tensor_info(native: "_native._Tensor") -> TensorInfo:
    name, tensor, number, sizes = native
    shape = None if sizes is None else tuple(None if size < 0 else size for size in sizes)
    return TensorInfo(name, tensor, _native.dtype_name(number) if number else None, shape, number)


def signature(native: "_native._Signature") -> Signature:
    name, sides = native[0], native[1:]
    inputs, outputs = ({each[0]: tensor_info(each) for each in side} for side in sides)
    return Signature(name, inputs, outputs)
