"""Scripts for control flow, calls and lists."""

from typing import Any

import numpy as np
import tensorflow as tf
from draw import Call, Draw, Script, int32, int64, table

raw = tf.raw_ops
v1 = tf.compat.v1


def reference(x: tf.Tensor) -> tf.Tensor:
    return raw.Assign(ref=raw.VariableV2(dtype=x.dtype, shape=[3]), value=x)


def reference_loop(d: Draw) -> Call:
    """Carries a reference variable, and adds it up."""

    def script(_: Any, x: tf.Tensor, n: tf.Tensor) -> list[tf.Tensor]:
        def body(i: tf.Tensor, ref: tf.Tensor, total: tf.Tensor) -> list[tf.Tensor]:
            return [i + 1, raw.RefIdentity(input=ref), total + ref]

        v1.disable_control_flow_v2()
        start = [0, reference(x), x]
        shapes = [tf.TensorShape(None)] * 3
        results = v1.while_loop(lambda i, *_: i < tf.reshape(n, []), body, start, shapes)
        return [tf.identity(result) for result in results]

    return Script(script, d.floats([3]), int32(d.between(0, 4)))


def reference_switch(d: Draw) -> Call:
    """Updates a reference variable on one side only."""

    def script(op: Any, x: tf.Tensor, chosen: tf.Tensor) -> list[tf.Tensor]:
        otherwise, then = op(reference(x), chosen)
        added = raw.AssignAdd(ref=raw.RefIdentity(input=then), value=x)
        return list(raw.Merge(inputs=[-otherwise, tf.identity(added)]))

    return Script(script, d.floats([3]), np.asarray(d.chance()))


def trigger(d: Draw) -> Call:
    """It runs even after a branch that is not taken."""

    def script(op: Any, x: tf.Tensor, chosen: tf.Tensor) -> list[tf.Tensor]:
        results = []
        for side in raw.Switch(data=x, pred=chosen):
            with tf.control_dependencies([tf.identity(side)]):
                node = op()
            with tf.control_dependencies([node]):
                results.append(-x)
        return results

    return Script(script, d.floats([3]), np.asarray(d.chance()))


def functions(d: Draw) -> Call:
    """A loop around each kind of conditional, and a call of a function with a state."""

    @tf.function(autograph=False)
    def shifted(x: tf.Tensor) -> tf.Tensor:
        return x + raw.RandomUniform(shape=int32([]), dtype=x.dtype, seed=1)

    def body(i: tf.Tensor, x: tf.Tensor) -> list[tf.Tensor]:
        y = tf.cond(i > 0, lambda: x * 2, lambda: x)
        return [i + 1, tf.switch_case(i, [lambda: y + 1, lambda: -y, lambda: y])]

    def script(_: Any, x: tf.Tensor, n: tf.Tensor) -> tf.Tensor:
        v1.enable_control_flow_v2()
        return shifted(tf.while_loop(lambda i, _: i < tf.reshape(n, []), body, [0, x])[1])

    return Script(script, d.floats(d.shape(0, 2)), int32(d.between(2, 5)))


def with_default(d: Draw) -> Call:
    return Call(d.tensor(), shape=None)


def list_scatter(d: Draw) -> Call:
    """Elements that it skips read as zeros."""
    element = d.shape(0, 2, empty=False)
    indices = int32(d.rng.permutation(6)[: d.between(1, 4)])

    def script(op: Any, rows: tf.Tensor, indices: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
        handle = op(rows, indices, shape)
        return raw.TensorListStack(
            input_handle=handle, element_shape=shape, element_dtype=rows.dtype
        )

    return Script(script, d.floats([len(indices), *element]), indices, int32(element))


def list_concat(d: Draw) -> Call:
    """Of some parts, and an unwritten element whose size is given."""
    lengths, rest = [d.between(0, 3) for _ in range(d.between(1, 3))], d.shape(0, 2, empty=False)

    def script(op: Any, x: tf.Tensor, shape: tf.Tensor, leading: tf.Tensor) -> Any:
        parts = raw.TensorListSplit(tensor=x, element_shape=shape, lengths=int64(lengths))
        longer = raw.TensorListResize(input_handle=parts, size=len(lengths) + 1)
        return op(longer, shape, leading, element_dtype=x.dtype)

    x = d.floats([sum(lengths), *rest])
    return Script(script, x, int32([-1, *rest]), int64([*lengths, d.between(1, 2)]))


def array_parts(d: Draw) -> Call:
    """Splits a tensor into a TensorArray, joins it again, and closes the array."""
    lengths = [d.between(1, 3) for _ in range(d.between(1, 4))]

    def script(_: Any, x: tf.Tensor, sizes: tf.Tensor) -> list[tf.Tensor]:
        handle, flow = raw.TensorArrayV3(size=len(lengths), dtype=x.dtype, clear_after_read=False)
        flow = raw.TensorArraySplitV3(handle=handle, value=x, lengths=sizes, flow_in=flow)
        results = [
            *raw.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=x.dtype),
            raw.TensorArrayReadV3(
                handle=handle, index=len(lengths) - 1, flow_in=flow, dtype=x.dtype
            ),
        ]
        with tf.control_dependencies(results):
            close = raw.TensorArrayCloseV3(handle=handle)
        with tf.control_dependencies([close]):
            return [tf.identity(result) for result in results]

    return Script(script, d.floats([sum(lengths), *d.shape(0, 2, empty=False)]), int64(lengths))


OPS = table(
    [
        ("RefEnter RefExit RefMerge RefNextIteration", reference_loop),
        ("RefSwitch", reference_switch),
        ("RefIdentity", lambda d: Script(lambda op, x: -op(reference(x)), d.floats([3]))),
        ("ControlTrigger", trigger),
        ("StatelessIf StatelessCase StatelessWhile StatefulPartitionedCall", functions),
        ("PlaceholderWithDefault", with_default),
        ("TensorListScatter", list_scatter),
        ("TensorListConcatV2", list_concat),
        ("TensorArraySplitV3 TensorArrayConcatV3 TensorArrayCloseV3", array_parts),
    ]
)
