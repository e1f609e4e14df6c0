"""Feeds that the native module cannot borrow as they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

# A number may move to a kind further right, and within its kind.
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def convert(name: str, value: object, dtype: str | None) -> NDArray[Any]:
    """`value` as an aligned, row-major array for a tensor of `dtype`, if that is known."""
    try:
        if np.ma.is_masked(value):
            raise ValueError("some elements are masked; fill them first")
        if dtype == "string" or (not dtype and np.asarray(value).dtype.kind in "OSTU"):
            return _strings(value)
        # NumPy has no bfloat16, and no quantized types such as quint8.
        plain = "float32" if dtype == "bfloat16" else (dtype or "").removeprefix("q")
        return _numbers(np.asarray(value), plain)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Error(f'feed "{name}": {error}') from error


def _strings(value: object) -> NDArray[Any]:
    items = np.asarray(value, object)
    strings = np.empty(items.size, object)
    for i, item in enumerate(items.flat):
        if not isinstance(item, str | bytes):
            raise TypeError(f"it holds {type(item).__name__}, but the model takes str or bytes")
        strings[i] = item.encode() if isinstance(item, str) else item
    return strings.reshape(items.shape)


def _numbers(array: NDArray[Any], dtype: str) -> NDArray[Any]:
    if array.dtype.name == "bfloat16":  # From ml_dtypes, as TensorFlow and JAX give it.
        array = array.astype(np.float32)
    wanted = np.dtype(dtype or array.dtype.name)
    if array.size > 0:
        if _RANKS.get(array.dtype.kind, len(_RANKS)) > _RANKS.get(wanted.kind, -1):
            raise TypeError(f"it is {array.dtype}, but the model takes {dtype or 'numbers'}")
        if wanted.kind in "iu" and array.dtype != wanted:
            for extreme in (int(array.min()), int(array.max())):
                if not np.iinfo(wanted).min <= extreme <= np.iinfo(wanted).max:
                    raise ValueError(f"the value {extreme} does not fit {wanted}")
    with np.errstate(over="raise"):
        return np.require(array, wanted, ["C_CONTIGUOUS", "ALIGNED"])
