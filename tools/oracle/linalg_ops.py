"""Calls of the ops in kernels/linalg, on matrices that are well conditioned."""

from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Script, Shape, table


def conditioned(d: Draw, shape: Shape, hermitian: bool = False) -> Array:
    """The singular values are distinct, and from 1 to 2."""

    def unitary(n: int) -> Array:
        parts = d.rng.normal(size=[2, *shape[:-2], n, n])
        return np.asarray(
            np.linalg.qr(parts[0] + 1j * parts[1] if d.dtype.kind == "c" else parts[0])[0]
        )

    k = min(shape[-2:])
    u = unitary(shape[-2])[..., :k]
    v = u if hermitian else unitary(shape[-1])[..., :k]
    return np.asarray((u * np.linspace(1, 2, k)) @ v.conj().swapaxes(-1, -2)).astype(d.dtype)


def square(d: Draw, hermitian: bool = False) -> Array:
    return conditioned(d, d.shape(0, 2)[:1] + [d.size()] * 2, hermitian)


def maybe_singular(d: Draw) -> Array:
    x = square(d)
    if d.chance(0.1):
        x[..., :1] = 0
    return x


def oblong(d: Draw) -> Array:
    return conditioned(d, d.shape(0, 1) + d.shape(2, 2, empty=False))


def right_side(d: Draw, a: Array) -> Array:
    return d.tensor([*a.shape[:-1], d.size()])


def solve(d: Draw) -> Call:
    a = maybe_singular(d)
    return Call(a, right_side(d, a), **d.flags("adjoint"))


def solve_triangular(d: Draw) -> Call:
    batch, n = d.shape(0, 2)[:2], d.size()
    a = conditioned(d, [*d.narrowed(batch), n, n]) + (4 * np.eye(n)).astype(d.dtype)
    return Call(
        a, d.tensor([*d.narrowed(batch), n, d.between(0, 3)]), **d.flags("lower", "adjoint")
    )


def least_squares(d: Draw) -> Call:
    a = oblong(d)
    return Call(a, right_side(d, a), np.array(d.pick(0.0, 0.5)), **d.flags("fast"))


def cholesky(d: Draw) -> Call:
    x = square(d, hermitian=True)
    return Call(x + np.triu(d.tensor(list(x.shape)), 1))


def svd(d: Draw) -> Call:
    """A vector's sign is arbitrary, so this checks what the vectors make."""
    x, full = oblong(d), d.chance()
    if d.chance(0.3):
        return Call(x, compute_uv=False, full_matrices=full).check_first(1)
    k = min(x.shape[-2:])

    def script(op: Any, a: tf.Tensor) -> list[tf.Tensor]:
        s, u, v = op(a, full_matrices=full)
        product = tf.matmul(u[..., :k] * s[..., None, :], v[..., :k], adjoint_b=True)
        return [s, product, tf.matmul(u, u, adjoint_a=True), tf.matmul(v, v, adjoint_a=True)]

    return Script(script, x)


def eig(d: Draw) -> Call:
    x = square(d, hermitian=True)
    x += np.triu(d.tensor(list(x.shape)), 1)  # Which is not read.
    if d.chance(0.3):
        return Call(x, compute_v=False).check_first(1)

    def script(op: Any, a: tf.Tensor) -> list[tf.Tensor]:
        e, v = op(a)
        return [e, tf.matmul(v * e[..., None, :], v, adjoint_b=True)]

    return Script(script, x)


def cross(d: Draw) -> Call:
    shape = [*d.shape(0, 2), 3]
    return Call(d.tensor(shape), d.tensor(shape))


OPS = table(
    [
        ("MatrixInverse", lambda d: Call(maybe_singular(d), **d.flags("adjoint"))),
        ("MatrixSolve", solve),
        ("MatrixTriangularSolve", solve_triangular),
        ("MatrixSolveLs", least_squares),
        ("MatrixDeterminant LogMatrixDeterminant", lambda d: Call(maybe_singular(d))),
        ("Cholesky", cholesky),
        ("Lu", lambda d: Call(maybe_singular(d), output_idx_type=d.index_type)),
        ("Qr", lambda d: Call(oblong(d), **d.flags("full_matrices"))),
        ("Svd", svd),
        ("SelfAdjointEigV2", eig),
        ("Cross", cross),
        ("Diag", lambda d: Call(d.tensor([d.between(0, 4) for _ in range(d.between(1, 2))]))),
        (
            "DiagPart",
            lambda d: Call(d.tensor([d.between(0, 4) for _ in range(d.between(1, 2))] * 2)),
        ),
    ]
)
