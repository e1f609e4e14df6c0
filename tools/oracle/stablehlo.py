"""Exports seeded calls of jax.lax, and records what JAX answers. Needs JAX and TensorFlow.

    python tools/oracle/stablehlo.py tests/oracle

For a large fresh draw, see generate.py. Some modules are written for older versions of StableHLO.
"""

import argparse
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import fixture
import jax
import numpy as np
import tensorflow as tf
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from lax_calls import OPEN, RECIPES, Call, Draw

# Between them they have each version of the bytecode.
OLDER = ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.0.0", "1.5.0"]


def export(call: Call, d: Draw) -> tuple[bytes, str]:
    """The module, with no source locations, and what is particular about it."""
    function, arguments = call
    (unknown,) = jax.export.symbolic_shape("n", constraints=["n >= 4"])

    def with_size(size: Any) -> Any:
        shapes = [[size if n == OPEN else n for n in x.shape] for x in arguments]
        specs = map(jax.ShapeDtypeStruct, shapes, (x.dtype for x in arguments))
        return jax.export.export(jax.jit(function, keep_unused=True))(*specs)

    exported, about = with_size(OPEN), "fixed"
    with suppress(
        NotImplementedError, TypeError, ValueError, jax.errors.InconclusiveDimensionOperation
    ):
        if d.pick(False, True):
            exported, about = with_size(unknown), "open"
    with ir.Context() as context:
        stablehlo.register_dialect(context)
        module = stablehlo.deserialize_portable_artifact(context, exported.mlir_module_serialized)
        text = module.operation.get_asm(enable_debug_info=False)
    with suppress(ValueError):  # An older version may lack an op.
        if d.pick(False, True):
            version = d.pick(*OLDER)
            return stablehlo.serialize_portable_artifact_str(text, version), f"{about} {version}"
    return stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version()), about


def draw_case(name: str, d: Draw) -> fixture.Case:
    function, arguments = call = RECIPES[name](d)
    module, about = export(call, d)
    graph = tf.compat.v1.GraphDef()
    feeds = {f"x{i}": np.asarray(x, order="C") for i, x in enumerate(arguments)}
    for feed, x in feeds.items():
        graph.node.add(name=feed, op="Placeholder").attr["dtype"].type = tf.as_dtype(
            x.dtype
        ).as_datatype_enum
    graph.node.add(name="call", op="XlaCallModule", input=feeds).attr["module"].s = module
    fetches = [
        fixture.Fetch(f"call:{i}", np.asarray(y), *((1e-4, 1e-5) if y.dtype.kind == "f" else ()))
        for i, y in enumerate(jax.tree.leaves(jax.jit(function)(*arguments)))
    ]
    description = " ".join([name, about, *(f"{x.dtype}{list(x.shape)}" for x in arguments)])
    return fixture.Case(
        "XlaCallModule",
        description,
        graph.SerializeToString(deterministic=True),
        feeds,
        False,
        fetches,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=6, help="for each recipe")
    args = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    cases = []
    for name in RECIPES:
        d = Draw(np.random.default_rng([args.seed, zlib.crc32(name.encode())]))
        cases += [draw_case(name, d) for _ in range(args.cases)]
    args.folder.mkdir(parents=True, exist_ok=True)
    fixture.write(args.folder / "stablehlo.cases", cases)
    print(f"stablehlo: {len(RECIPES)} recipes, {len(cases)} cases")


if __name__ == "__main__":
    main()
