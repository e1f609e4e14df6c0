"""Each engine as a function from images to a result that holds the model's output."""

from collections.abc import Callable
from typing import Any

import ours
from case import Array, Case

# Dropping one unloads its model.
Model = Callable[[Array], Any]
THREADS = 2


def runnel(reclaim: str) -> Callable[[Case], Model]:
    library = ours.open_library()

    def load(case: Case) -> Model:
        call: Model = ours.Model(library, case, THREADS, reclaim).call
        return call

    return load


def tensorflow() -> Callable[[Case], Model]:
    import tensorflow as tf

    def load(case: Case) -> Model:
        with tf.Graph().as_default():
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(case.model.read_bytes()), name="")
            config = tf.compat.v1.ConfigProto(
                intra_op_parallelism_threads=THREADS, inter_op_parallelism_threads=THREADS
            )
            session = tf.compat.v1.Session(config=config)
        return lambda x: session.run("Identity:0", {"in0:0": x})

    return load


def onnxruntime() -> Callable[[Case], Model]:
    import onnxruntime as ort

    def load(case: Case) -> Model:
        options = ort.SessionOptions()
        options.intra_op_num_threads = THREADS
        # With more callers than cores, its spinning only takes time from them.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = ort.InferenceSession(
            case.converted / "model.onnx", options, ["CPUExecutionProvider"]
        )
        return lambda x: session.run(None, {"in0:0": x})

    return load


# Each imports its library, and gives the function that loads a model.
ENGINES: dict[str, Callable[[], Callable[[Case], Model]]] = {
    "TensorFlow": tensorflow,
    "ONNX Runtime": onnxruntime,
    "Runnel": lambda: runnel("background"),
    "Runnel, inline": lambda: runnel("inline"),
    "Runnel, off": lambda: runnel("off"),
}
