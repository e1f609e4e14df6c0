"""Calls of the ops in kernels/statistics."""

import numpy as np
import tensorflow as tf
from draw import Call, Draw, Recipe, Script, int32, table
from random_ops import Seeding, by_attributes, by_key, by_seed, call


def of_one(low: float, high: float) -> Recipe:
    return lambda d: Call(d.tensor(d.shape(0, 2), low, high))


def of_two(low: float, high: float, whole: bool = False) -> Recipe:
    def recipe(d: Draw) -> Call:
        shape = d.shape(0, 2)
        a = d.tensor(d.narrowed(shape), low, high)
        return Call(np.asarray(np.floor(a)) if whole else a, d.tensor(d.narrowed(shape), 0, 9))

    return recipe


def betainc(d: Draw) -> Call:
    shape = d.shape(0, 2)
    return Call(*(d.tensor(d.pick(shape, shape, []), 1 / 16, high) for high in (5, 5, 1)))


def logsumexp(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 3))
    if d.chance(0.3):
        x[x < 0] = -np.inf
    return Call(x, d.index(d.axis(x.ndim)), **d.flags("exclusive", "reverse"))


def nth_element(d: Draw) -> Call:
    x = d.tensor(d.shape(1, 3))
    return Call(x, int32(d.between(0, x.shape[-1] - 1)), **d.flags("reverse"))


def approx_top_k(d: Draw) -> Call:
    """No two values tie, since their order is then arbitrary. Only XLA has the op."""
    shape = d.shape(1, 2, empty=False)
    axis = d.between(0, len(shape) - 1)
    if d.dtype == np.float32 and d.chance(0.3):
        shape[axis] = d.between(100, 60 * d.largest)
    x = d.rng.permutation(np.prod(shape)).reshape(shape)
    d.require(d.dtype == np.float32 or x.size <= 256)
    attrs = {"k": d.between(1, min(shape[axis], 12)), "reduction_dimension": axis}
    attrs |= d.flags("is_max_k", "aggregate_to_topk")
    return Script(
        lambda op, scores: tf.function(lambda x: op(x, **attrs), jit_compile=True)(scores),
        x.astype(d.dtype),
    )


def histogram(d: Draw) -> Call:
    limits = np.sort(d.tensor([2]))
    return Call(d.tensor(d.shape(0, 3)), limits, int32(d.between(1, 9)), dtype=d.index_type)


def sample(seeding: Seeding, most: float, typed: bool = False) -> Recipe:
    def recipe(d: Draw) -> Call:
        seed, attrs = seeding(d)
        types = ["float32", "float64", "float16"] + (["int32", "int64"] if typed else [])
        parameters = d.tensor(d.shape(0, 2), 1 / 16, d.pick(1, most), d.pick(*types))
        shape = d.shape(0, 1) + ([] if seeding is by_attributes else list(parameters.shape))
        if typed:
            attrs["dtype"] = d.pick(*types)
        return call(seeding, d.index(shape), *seed, parameters, **attrs)

    return recipe


OPS = table(
    [
        ("BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1", of_one(-10, 10)),
        ("BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1", of_one(-1, 10)),
        ("Digamma", of_one(-4, 12)),
        ("Erfinv", of_one(-1.125, 1.125)),
        ("Ndtri", of_one(-0.125, 1.125)),
        ("Igamma Igammac IgammaGradA", of_two(-0.5, 9)),
        ("Polygamma", of_two(0, 4, whole=True)),
        ("Zeta", of_two(0.5, 5)),
        ("NextAfter", of_two(1, 5)),
        ("Betainc", betainc),
        ("CumulativeLogsumexp", logsumexp),
        ("NthElement", nth_element),
        ("ApproxTopK", approx_top_k),
        ("HistogramFixedWidth", histogram),
        ("RandomGamma", sample(by_attributes, 9)),
        ("StatelessRandomGammaV2", sample(by_seed, 9)),
        ("StatelessRandomGammaV3", sample(by_key, 9)),
        ("RandomPoissonV2", sample(by_attributes, 40, typed=True)),
        ("StatelessRandomPoisson", sample(by_seed, 40, typed=True)),
    ]
)
