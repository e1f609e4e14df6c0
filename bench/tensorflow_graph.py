"""Loads a case's model with TensorFlow."""

from typing import Any

import tensorflow as tf
from case import Case
from google.protobuf import text_format

v1 = tf.compat.v1


def read_graph(case: Case) -> Any:
    """A GraphDef file, with each fed placeholder given the sizes that never change."""
    graph = v1.GraphDef()
    if case.model.suffix == ".pbtxt":
        text_format.Parse(case.model.read_text(), graph)
    else:
        graph.ParseFromString(case.model.read_bytes())
    shapes = dict(zip((name.split(":")[0] for name in case.feeds), case.shapes(), strict=True))
    for node in graph.node:
        node.device = ""
        if node.op == "Placeholder" and node.name in shapes:
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(shapes[node.name]).as_proto())
    return graph


def load_session(case: Case, config: Any = None) -> tuple[Any, list[str], list[str]]:
    """A session that is ready to run, and the names in its graph of the feeds and the fetches."""
    session = v1.Session(graph=tf.Graph(), config=config)
    feeds, fetches = case.feeds, case.fetches
    with session.graph.as_default():
        if case.model.is_dir():
            tags = case.tags or ["serve"]
            loaded = v1.saved_model.loader.load(session, tags, str(case.model), clear_devices=True)
            signature = loaded.signature_def[case.signature or "serving_default"]
            feeds = [signature.inputs[key].name for key in feeds]
            fetches = [signature.outputs[key].name for key in fetches]
        elif case.model.suffix == ".meta":
            saver = v1.train.import_meta_graph(str(case.model), clear_devices=True)
            prefix = case.model.with_suffix("")
            saver.restore(session, str(next(case.folder.glob(f"{prefix.name}-*-of-*"), prefix)))
        else:
            tf.import_graph_def(read_graph(case), name="")
    for node in case.inits:
        session.run(node)
    return session, feeds, fetches
