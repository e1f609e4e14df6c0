"""Reads a workload's GraphDef with TensorFlow."""

from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from spec import Spec


def static_graph(spec: Spec) -> Any:
    """The graph, with each fed placeholder given its input's shape."""
    graph = tf.compat.v1.GraphDef()
    if spec.model.suffix == ".pbtxt":
        text_format.Parse(spec.model.read_text(), graph)
    else:
        graph.ParseFromString(spec.model.read_bytes())
    shapes = {
        name.split(":")[0]: x.shape for name, x in zip(spec.feeds, spec.inputs(), strict=True)
    }
    for node in graph.node:
        if node.op == "Placeholder" and node.name in shapes:
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(shapes[node.name]).as_proto())
    return graph
