"""Draws seeded calls of ops, and records what TensorFlow answers. Needs TensorFlow.

Each module FAMILY_ops.py beside this file has a table, OPS, and gives the fixture FAMILY.cases.
To refresh the committed fixtures, and to check a large fresh draw:

    python tools/oracle/generate.py tests/oracle
    python tools/oracle/generate.py /tmp/cases --seed 7 --cases 200 --largest 40
    ./bazelw test //tests/oracle:oracle_test --test_env=RUNNEL_ORACLE_CASES=/tmp/cases
"""

import argparse
import importlib
import inspect
import os
import zlib
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any

# TensorFlow's own kernels are the definition; its oneDNN ones differ at the edges.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import fixture
import numpy as np
import tensorflow as tf
from draw import NUMBERS, Array, Call, Draw, Recipe, Script, Unanswerable
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.framework import op_def_registry

TYPES = [tf.as_dtype(name) for name in [*NUMBERS, "bool", "string"]]
MAIN_TYPE_ATTRS = ("T", "Tparams", "Tvalues", "SrcT", "Ta", "Treal", "Tcomplex", "Tidx", "dtype")

# A relative error, and an absolute one as a share of the largest element. TensorFlow rounds every
# step of a 16-bit computation, where Runnel rounds only the result.
TOLERANCES = {
    "float64": (1e-9, 1e-10),
    "complex128": (1e-9, 1e-10),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float16": (1e-2, 1e-2),
    "bfloat16": (5e-2, 5e-2),
}
ATTEMPTS_PER_CASE = 10

# A script's graph is several times as large as a call's, so there are fewer of them.
CASES_PER_SCRIPT = 4


def allowed_types(op: str) -> list[tf.DType]:
    attrs = {attr.name: attr for attr in op_def_registry.get(op).attr}
    name = next((name for name in MAIN_TYPE_ATTRS if name in attrs), None)
    listed = attrs[name].allowed_values.list.type if name else [tf.float32.as_datatype_enum]
    return [dtype for dtype in TYPES if not listed or dtype.as_datatype_enum in listed] or TYPES[:1]


def flatten(items: Any) -> Iterator[Any]:
    if isinstance(items, list | tuple):
        for item in items:
            yield from flatten(item)
    else:
        yield items


def apply(op: str, call: Call, convert: Any) -> list[tf.Tensor]:
    def in_order(*inputs: Any, **attrs: Any) -> Any:
        function = getattr(gen_xla_ops if op.startswith("Xla") else tf.raw_ops, op)
        named = dict(zip(inspect.signature(function).parameters, inputs, strict=False))
        return function(**named, **attrs)

    inputs = tf.nest.map_structure(convert, call.inputs)
    if isinstance(call, Script):
        return list(flatten(call.write(in_order, *inputs)))
    return list(flatten(in_order(*inputs, **call.attrs)))


def run(op: str, call: Call) -> list[Array]:
    if not isinstance(call, Script):
        outputs = apply(op, call, tf.constant)
        return [np.asarray(output.numpy(), output.dtype.as_numpy_dtype) for output in outputs]
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        outputs = apply(op, call, tf.constant)
        graph_def = graph.as_graph_def()
        bodies = [graph_def.node, *(f.node_def for f in graph_def.library.function)]
        if not any(node.op == op for body in bodies for node in body):
            raise SystemExit(f"the script for {op} does not use it")
        values = zip(session.run(outputs), outputs, strict=True)
        return [np.asarray(value, output.dtype.as_numpy_dtype) for value, output in values]


def answer(op: str, call: Call) -> list[Array] | None:
    """TensorFlow's outputs, or None if it refuses the call."""
    stated, restore = call.restated or (call, lambda output: output)
    try:
        outputs = run(op, stated)
    except (
        tf.errors.NotFoundError,
        tf.errors.UnimplementedError,
        tf.errors.InternalError,
    ) as error:
        raise Unanswerable from error
    except tf.errors.OpError as error:
        if "No OpKernel" in error.message:  # As a session puts it.
            raise Unanswerable from error
        return None
    return [restore(output) for output in outputs]


def build(op: str, call: Call, d: Draw) -> tuple[bytes, dict[str, Array], list[str]]:
    """A graph of the call with no defaults and some inputs constant; its feeds and fetches."""
    feeds: dict[str, Array] = {}
    declare_shapes = d.chance(0.3)

    def placeholder(value: Array) -> tf.Tensor:
        name = f"x{len(feeds)}"
        feeds[name] = value
        shape = value.shape if declare_shapes else None
        return tf.raw_ops.Placeholder(dtype=tf.as_dtype(value.dtype), shape=shape, name=name)

    with tf.Graph().as_default() as graph:
        try:
            fetches = [output.name for output in apply(op, call, placeholder)]
        except (ValueError, TypeError) as error:
            raise Unanswerable from error
    graph_def = graph.as_graph_def()
    for node in graph_def.node:
        if node.name in feeds and d.chance(0.4):
            node.op = "Const"
            del node.attr["shape"]
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(feeds.pop(node.name)))
        for attr in op_def_registry.get(node.op).attr:
            if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                del node.attr[attr.name]
    return graph_def.SerializeToString(deterministic=True), feeds, fetches[: call.checked]


def spoil(call: Call, d: Draw) -> None:
    """Changes the shape of one input, or one of its indices, which most ops must then refuse."""
    inputs = call.inputs
    i = d.between(0, len(inputs) - 1)
    if isinstance(inputs[i], list):
        inputs, i = inputs[i], d.between(0, len(inputs[i]) - 1)
    x = inputs[i]
    if x.size > 0 and x.dtype in (np.int32, np.int64) and x.dtype != d.dtype and d.chance():
        inputs[i] = x.copy()
        inputs[i].flat[d.between(0, x.size - 1)] = d.pick(-9, 99)
    elif x.size > 1:
        axis = d.between(0, x.ndim - 1)
        inputs[i] = np.concatenate([x, x.take([0], axis)], axis)
    else:
        inputs[i] = np.stack([x, x])


def expectation(name: str, value: Array, call: Call) -> fixture.Fetch:
    if value.dtype.name not in TOLERANCES:
        return fixture.Fetch(name, value)
    types = [value.dtype.name] + [x.dtype.name for x in flatten(call.inputs)]
    rtol, atol = max(TOLERANCES.get(dtype, (0, 0)) for dtype in types)
    sizes = np.abs(value.astype(np.complex128))
    return fixture.Fetch(name, value, rtol, atol * sizes[np.isfinite(sizes)].max(initial=1))


def describe(call: Call) -> str:
    def tensor(x: Array) -> str:
        small = x.size <= 8 and x.dtype.kind in "iu"
        return f"{x.dtype}{list(x.shape)}" + (f"={x.tolist()}" if small else "")

    words = [tensor(x) for x in flatten(call.inputs)]
    return " ".join(words + [f"{name}={value}" for name, value in call.attrs.items()])


def draw_case(op: str, call: Call, d: Draw, may_spoil: bool) -> fixture.Case:
    spoiled = may_spoil and not isinstance(call, Script) and call.restated is None and d.chance(0.1)
    if spoiled:
        spoil(call, d)
    graph, feeds, names = build(op, call, d)
    outputs = answer(op, call)
    # Where TensorFlow lets a spoiled call through, its result is often undefined.
    d.require(outputs is None or not spoiled)
    if outputs is None:
        fetches = [fixture.Fetch(name, np.zeros(0)) for name in names]
    else:
        fetches = [expectation(name, x, call) for name, x in zip(names, outputs, strict=False)]
    return fixture.Case(op, describe(call), graph, feeds, outputs is None, fetches)


def draw_cases(family: str, op: str, args: argparse.Namespace, spoils: bool) -> list[fixture.Case]:
    """Takes the op's types by turns, with float32 a third of the time."""
    rng = np.random.default_rng([args.seed, zlib.crc32(op.encode())])
    recipe = recipes(family)[op]
    types = allowed_types(op)
    others = [types[i] for i in rng.permutation(len(types))]
    cases: list[fixture.Case] = []
    for attempt in range(ATTEMPTS_PER_CASE * args.cases):
        dtype = types[0] if attempt % 3 == 0 else others[(attempt - attempt // 3) % len(others)]
        d = Draw(rng, np.dtype(dtype.as_numpy_dtype), args.largest)
        try:
            call = recipe(d)
            cases.append(draw_case(op, call, d, may_spoil=spoils and attempt > 0))
        except Unanswerable:
            continue
        if len(cases) * (CASES_PER_SCRIPT if isinstance(call, Script) else 1) >= args.cases:
            break
    if all(case.refused for case in cases):
        raise SystemExit(f"TensorFlow answered no call of {op}")
    return cases


def recipes(family: str) -> dict[str, Recipe]:
    return dict(importlib.import_module(f"{family}_ops").OPS)


def draw_apart(family: str, op: str, args: argparse.Namespace) -> list[fixture.Case]:
    """In a process of its own, since TensorFlow aborts on some calls, most of them spoiled ones."""
    for spoils in (True, False):
        with suppress(BrokenProcessPool), ProcessPoolExecutor(1, get_context("fork")) as process:
            return process.submit(draw_cases, family, op, args, spoils).result()
    print(f"{op} has no cases: TensorFlow crashes on a valid call")
    return []


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=16, help="for each op")
    parser.add_argument("--largest", type=int, default=5, help="the largest size of a dimension")
    parser.add_argument("--families", nargs="+", help="default: all")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    modules = sorted(Path(__file__).parent.glob("*_ops.py"))
    for family in args.families or [module.stem.removesuffix("_ops") for module in modules]:
        ops = recipes(family)
        cases = [case for op in ops for case in draw_apart(family, op, args)]
        fixture.write(args.folder / f"{family}.cases", cases)
        refused = sum(case.refused for case in cases)
        print(
            f"{family}: {len(ops)} ops, {len(cases)} cases, {refused} of them refused", flush=True
        )


if __name__ == "__main__":
    main()
