"""A build of Runnel, called through shim.cc."""

import ctypes
import math
import weakref
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_double, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from case import Array, Case

BINARIES = Path(__file__).resolve().parents[1] / "bazel-bin"
LIBRARY = BINARIES / "bench/libshim.so"
PRECISIONS = ["exact", "float32", "bfloat16", "int8"]  # In the order of runnel::Precision.


def open_library(path: Path = LIBRARY) -> ctypes.CDLL:
    library = ctypes.CDLL(path)
    for name in ("Load", "NewTensors", "TypeName", "Sizes", "Numbers", "String"):
        getattr(library, name).restype = c_void_p
    library.CountFlops.restype = c_double
    return library


class TensorList:
    """Inputs, which borrow their arrays, or room for outputs."""

    def __init__(self, library: ctypes.CDLL, arrays: Sequence[Array] = ()) -> None:
        self.library, self.arrays = library, arrays
        self.pointer = c_void_p(library.NewTensors())
        weakref.finalize(self, library.DeleteTensors, self.pointer)
        for x in arrays:
            name = "string" if x.dtype.kind == "S" else x.dtype.name
            sizes, data = (c_int64 * x.ndim)(*x.shape), c_void_p(x.ctypes.data)
            library.Append(self.pointer, name.encode(), sizes, x.ndim, data, c_size_t(x.nbytes))

    def copies(self) -> list[Array]:
        return [self.copy(i) for i in range(self.library.Count(self.pointer))]

    def copy(self, i: int) -> Array:
        def read(function: Callable[..., int], *element: int) -> bytes:
            size = c_size_t()
            address = function(self.pointer, i, *element, ctypes.byref(size))
            return ctypes.string_at(address, size.value)

        name = read(self.library.TypeName).decode()
        shape = tuple(np.frombuffer(read(self.library.Sizes), np.int64))
        if name == "string":
            texts = [read(self.library.String, k) for k in range(math.prod(shape))]
            return np.array(texts, np.bytes_).reshape(shape)
        return np.frombuffer(read(self.library.Numbers), name).reshape(shape)


def names(items: Sequence[str]) -> Any:
    return (c_char_p * (len(items) + 1))(*(item.encode() for item in items))


class Model:
    """A Session and its Callable. Dropping this unloads them."""

    def __init__(
        self,
        library: ctypes.CDLL,
        case: Case,
        threads: int,
        reclaim: int = 0,
        precision: str = "float32",
    ) -> None:
        lists = map(names, (case.tags, case.inits, case.feeds, case.fetches))
        self.library = library
        self.pointer = c_void_p(
            library.Load(
                bytes(case.model),
                case.signature.encode(),
                *lists,
                threads,
                reclaim,
                PRECISIONS.index(precision),
            )
        )
        weakref.finalize(self, library.Unload, self.pointer)

    def bind(self, inputs: TensorList, outputs: TensorList) -> Callable[[], Any]:
        """One Run, with the least Python around it. It keeps all three alive."""
        run = partial(self.library.Run, self.pointer, inputs.pointer, outputs.pointer)
        vars(run)["owners"] = self, inputs, outputs
        return run

    def flops(self, inputs: TensorList) -> float:
        return float(self.library.CountFlops(self.pointer, inputs.pointer))
