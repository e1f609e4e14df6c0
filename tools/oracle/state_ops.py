"""Calls of the ops in kernels/state, mostly as scripts around a variable or a table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Recipe, Script, int32, table

raw = tf.raw_ops


def after(*nodes: Any) -> Any:
    return tf.control_dependencies(nodes)


def variable(value: tf.Tensor, shape: Any, kind: str) -> tuple[tf.Tensor, Any]:
    """What the op `kind` makes, and the node that gives it `value`."""
    handle = getattr(raw, kind)(dtype=value.dtype, shape=shape)
    if kind == "VarHandleOp":
        return handle, raw.AssignVariableOp(resource=handle, value=value)
    return handle, raw.Assign(ref=handle, value=value)


def on_variable(kind: str, initial: Array, *inputs: Array, **attrs: Any) -> Call:
    """The op's outputs, and what it leaves in a variable that starts as `initial`."""

    def script(op: Any, value: tf.Tensor, *others: tf.Tensor) -> list[tf.Tensor]:
        handle, init = variable(value, initial.shape, kind)
        with after(init):
            result = op(handle, *others, **attrs)
        with after(result):
            if kind == "VarHandleOp":
                last = raw.ReadVariableOp(resource=handle, dtype=value.dtype)
            else:
                last = tf.identity(handle)
        return [last] if isinstance(result, tf.Operation) else [tf.identity(result), last]

    return Script(script, initial, *inputs)


def update(kind: str) -> Recipe:
    def recipe(d: Draw) -> Call:
        shape = d.shape()
        return on_variable(kind, d.tensor(shape), d.tensor(shape))

    return recipe


def positions(d: Draw, size: int) -> Array:
    """Each at most once, since TensorFlow's order is arbitrary."""
    return d.rng.permutation(size)[: d.between(1, size)]


def scatter(kind: str, repeats: bool = True) -> Recipe:
    def recipe(d: Draw) -> Call:
        shape = d.shape(1, 3, empty=False)
        indices = (
            d.indices(d.shape(0, 2, empty=False), shape[0])
            if repeats
            else d.index(positions(d, shape[0]))
        )
        updates = d.tensor([] if d.chance(0.2) else [*indices.shape, *shape[1:]], 1, 2)
        return on_variable(kind, d.tensor(shape), indices, updates)

    return recipe


def index_tuples(d: Draw, shape: list[int], repeats: bool) -> Array:
    outer = shape[: d.between(1, len(shape))]
    size = int(np.prod(outer))
    flat = d.indices([d.between(1, 6)], size) if repeats else positions(d, size)
    return d.index(np.stack(np.unravel_index(flat, outer), -1))


def scatter_nd(kind: str, repeats: bool = True) -> Recipe:
    def recipe(d: Draw) -> Call:
        shape = d.shape(1, 3, empty=False)
        indices = index_tuples(d, shape, repeats)
        d.require(d.dtype != bool or not repeats)  # Runnel has no arithmetic on a bool variable.
        updates = d.tensor([len(indices), *shape[indices.shape[1] :]])
        return on_variable(kind, d.tensor(shape), indices, updates)

    return recipe


def gather(d: Draw) -> Call:
    shape = d.shape(1, 3, empty=False)
    batch = d.between(0, len(shape) - 1)
    indices = d.indices([*shape[:batch], *d.shape(1, 2, empty=False)], shape[batch])
    return on_variable("VarHandleOp", d.tensor(shape), indices, dtype=d.dtype, batch_dims=batch)


def gather_nd(d: Draw) -> Call:
    shape = d.shape(1, 3, empty=False)
    return on_variable("VarHandleOp", d.tensor(shape), index_tuples(d, shape, True), dtype=d.dtype)


def count(kind: str) -> Recipe:
    def recipe(d: Draw) -> Call:
        attrs = {"T": d.dtype} if kind == "VarHandleOp" else {}
        return on_variable(kind, d.tensor([], -3, 2), limit=d.pick(2, 9), **attrs)

    return recipe


def is_initialized(kind: str) -> Recipe:
    def script(op: Any, value: tf.Tensor) -> list[tf.Tensor]:
        handle, init = variable(value, [], kind)
        with after(init):
            return [
                op(handle),
                op(getattr(raw, kind)(dtype=value.dtype, shape=[], shared_name="b")),
            ]

    return lambda d: Script(script, d.tensor([]))


def first_variable(d: Draw) -> Call:
    value = d.tensor()

    def script(op: Any, x: tf.Tensor) -> tf.Tensor:
        handle = op(dtype=x.dtype, shape=value.shape)
        return tf.identity(raw.Assign(ref=handle, value=x))

    return Script(script, value)


def lookup(make: str, fill: str, rows: bool = False) -> Recipe:
    """Makes a table, fills it, and reads it in each way, with ops of the same version."""
    version = "V2" if make.endswith("V2") else ""
    dense = "Dense" in make

    def named(name: str) -> Callable[..., Any]:
        function: Callable[..., Any] = getattr(raw, name + version)
        return function

    def recipe(d: Draw) -> Call:
        value_type = d.pick(np.float32, np.int64)
        row = [d.between(1, 3)] if rows else []
        keys = (1 + positions(d, 9)).astype(np.int64)

        def script(_: Any, keys: tf.Tensor, values: tf.Tensor, *asked: tf.Tensor) -> Any:
            attrs: dict[str, Any] = {"value_shape": row} if rows else {}
            if dense:
                attrs |= {"empty_key": np.int64(-1), "deleted_key": np.int64(-2)}
            else:
                attrs["key_dtype"] = tf.int64
            handle = getattr(raw, make)(value_dtype=value_type, **attrs)
            with after(named(fill)(table_handle=handle, keys=keys, values=values)):
                found = named("LookupTableFind")(
                    table_handle=handle, keys=asked[0], default_value=asked[1]
                )
                size = named("LookupTableSize")(table_handle=handle)
                if dense:
                    return found, size
                content = named("LookupTableExport")(
                    table_handle=handle, Tkeys=tf.int64, Tvalues=value_type
                )
            order = raw.TopKV2(input=content.keys, k=tf.size(keys)).indices
            return found, size, [tf.gather(part, order) for part in content]

        values = d.tensor([len(keys), *row], dtype=value_type)
        asked = d.tensor(d.shape(1, 1 if dense else 2, empty=False), 0, 9, np.int64)
        return Script(script, keys, values, asked, d.tensor(row, 5, 9, value_type))

    return recipe


def sharded_filename(d: Draw) -> Call:
    name = d.tensor([], dtype=object)
    return Call(name, int32(d.pick(0, 7, 123456)), int32(d.pick(1, 10, 99999)))


def string_format(d: Draw) -> Call:
    tensors = [
        d.tensor(d.shape(1, 3, empty=False), dtype=d.pick(np.int32, object)) for _ in range(2)
    ]
    return Call(tensors, template="a {} b {}", placeholder="{}", summarize=d.pick(-1, 1, 2))


OPS = table(
    [
        ("AssignAdd AssignSub", update("VariableV2")),
        ("ScatterUpdate", scatter("VariableV2", repeats=False)),
        (
            "ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax",
            scatter("VariableV2"),
        ),
        ("ScatterNdUpdate", scatter_nd("VariableV2", repeats=False)),
        ("ScatterNdAdd ScatterNdSub ScatterNdMin ScatterNdMax", scatter_nd("VariableV2")),
        ("CountUpTo", count("VariableV2")),
        ("IsVariableInitialized", is_initialized("VariableV2")),
        ("Variable", first_variable),
        ("AssignAddVariableOp AssignSubVariableOp", update("VarHandleOp")),
        ("ResourceScatterUpdate", scatter("VarHandleOp", repeats=False)),
        ("ResourceScatterAdd ResourceScatterSub ResourceScatterMul", scatter("VarHandleOp")),
        ("ResourceScatterDiv ResourceScatterMin ResourceScatterMax", scatter("VarHandleOp")),
        ("ResourceScatterNdUpdate", scatter_nd("VarHandleOp", repeats=False)),
        ("ResourceScatterNdAdd ResourceScatterNdSub", scatter_nd("VarHandleOp")),
        ("ResourceScatterNdMin ResourceScatterNdMax", scatter_nd("VarHandleOp")),
        ("ResourceCountUpTo", count("VarHandleOp")),
        ("VarIsInitializedOp", is_initialized("VarHandleOp")),
        ("ResourceGather", gather),
        ("ResourceGatherNd", gather_nd),
        ("VariableShape", lambda d: on_variable("VarHandleOp", d.tensor(), out_type=d.index_type)),
        ("DisableCopyOnRead", lambda d: on_variable("VarHandleOp", d.tensor())),
        ("HashTable InitializeTable LookupTableFind", lookup("HashTable", "InitializeTable")),
        ("InitializeTableV2", lookup("HashTableV2", "InitializeTable")),
        ("MutableHashTable LookupTableImport", lookup("MutableHashTable", "LookupTableImport")),
        ("LookupTableInsert LookupTableSize", lookup("MutableHashTable", "LookupTableInsert")),
        ("MutableHashTableV2", lookup("MutableHashTableV2", "LookupTableInsert")),
        (
            "MutableHashTableOfTensors LookupTableExport",
            lookup("MutableHashTableOfTensors", "LookupTableInsert", rows=True),
        ),
        (
            "LookupTableExportV2",
            lookup("MutableHashTableOfTensorsV2", "LookupTableImport", rows=True),
        ),
        ("MutableDenseHashTableV2", lookup("MutableDenseHashTableV2", "LookupTableInsert")),
        ("ShardedFilename", sharded_filename),
        ("StringFormat", string_format),
    ]
)
