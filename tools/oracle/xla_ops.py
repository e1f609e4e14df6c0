"""Calls of XLA's own ops, which exports with a loop or with jit_compile hold."""

from draw import Array, Call, Draw, Shape, table


def window(d: Draw) -> tuple[Array, Array, Shape]:
    """A tensor, and the start and the sizes of a block. The start may be outside the tensor."""
    d.require(d.dtype.kind != "O")
    x = d.tensor()
    starts = [d.between(-2, size + 1) for size in x.shape]
    return x, d.index(starts), [d.between(d.pick(0, *[min(n, 1)] * 9), n) for n in x.shape]


def dynamic_slice(d: Draw) -> Call:
    x, starts, sizes = window(d)
    return Call(x, starts, d.index(sizes))


def dynamic_update_slice(d: Draw) -> Call:
    x, starts, sizes = window(d)
    return Call(x, d.tensor(sizes), starts)


OPS = table([("XlaDynamicSlice", dynamic_slice), ("XlaDynamicUpdateSlice", dynamic_update_slice)])
