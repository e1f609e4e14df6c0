"""Makes of any case's model the one GraphDef that the peers' converters start from."""

from typing import Any

import tensorflow as tf
from case import Case
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow_graph import load_session

v1 = tf.compat.v1


def without_variables(case: Case) -> tuple[Any, list[str], list[str]]:
    """A GraphDef, and the names in it of the feeds and the fetches."""
    session, feeds, fetches = load_session(case)
    graph = session.graph.as_graph_def()
    if case.model.is_dir() and any(node.op.endswith("PartitionedCall") for node in graph.node):
        # TensorFlow 2 reads its variables inside functions, which only this converter inlines.
        loaded = tf.saved_model.load(str(case.model), case.tags or None)
        signature = loaded.signatures[case.signature or "serving_default"]
        frozen = convert_variables_to_constants_v2(
            signature, lower_control_flow=False, aggressive_inlining=True
        )
        # Both sides are flattened in the order of their keys.
        inputs = dict(
            zip(sorted(signature.structured_input_signature[1]), frozen.inputs, strict=True)
        )
        outputs = dict(zip(sorted(signature.structured_outputs), frozen.outputs, strict=True))
        return (
            frozen.graph.as_graph_def(),
            [inputs[key].name for key in case.feeds],
            [outputs[key].name for key in case.fetches],
        )
    kept = [name.split(":")[0] for name in feeds + fetches]
    return v1.graph_util.convert_variables_to_constants(session, graph, kept), feeds, fetches


def respell_gelu(graph: Any) -> None:
    """Erfc(-x * c) => Erf(x / (1 / c)) + 1, since ONNX has no Erfc and every peer fuses this."""
    nodes = {node.name: node for node in graph.node}

    def add(name: str, op: str, *inputs: str) -> str:
        graph.node.add(name=name, op=op, input=inputs).attr["T"].type = tf.float32.as_datatype_enum
        return name

    def constant(name: str, value: float) -> str:
        node = graph.node.add(name=name, op="Const")
        node.attr["dtype"].type = tf.float32.as_datatype_enum
        node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, tf.float32))
        return name

    for erfc in [node for node in graph.node if node.op == "Erfc"]:
        product = nodes[erfc.input[0]]
        factors = [nodes.get(name) for name in product.input]
        if product.op != "Mul" or [node and node.op for node in factors] != ["Neg", "Const"]:
            continue
        negated, scale = (nodes[name] for name in product.input)
        divisor = constant(f"{erfc.name}/divisor", 1 / tf.make_ndarray(scale.attr["value"].tensor))
        quotient = add(f"{erfc.name}/quotient", "RealDiv", negated.input[0], divisor)
        erfc.op = "AddV2"
        erfc.input[:] = [add(f"{erfc.name}/Erf", "Erf", quotient), constant(f"{erfc.name}/one", 1)]


def freeze(case: Case) -> Any:
    """Its inputs are in0, in1 and so on, with the sizes that never change; its outputs out0..."""
    source, feeds, fetches = without_variables(case)
    respell_gelu(source)
    with tf.Graph().as_default() as graph:
        inputs = [
            v1.placeholder(tf.as_dtype(x.dtype), shape, f"in{i}")
            for i, (x, shape) in enumerate(zip(case.requests()[0], case.shapes(), strict=True))
        ]
        fetched = tf.import_graph_def(source, dict(zip(feeds, inputs, strict=True)), fetches)
        outputs = [tf.identity(y, f"out{i}") for i, y in enumerate(fetched)]
    frozen = graph.as_graph_def()
    # A colocation would keep a placeholder that was replaced.
    for node in frozen.node:
        node.attr.pop("_class", None)
    return v1.graph_util.extract_sub_graph(frozen, [x.op.name for x in inputs + outputs])
