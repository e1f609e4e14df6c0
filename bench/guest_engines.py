"""Each engine as a function from images to a result that holds the model's output."""

import ctypes
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from contestants import BINARIES
from spec import Array

# Dropping one unloads its model.
Model = Callable[[Array], Any]
THREADS = 2


class Owned:
    """A pointer that goes to `release` when this is dropped."""

    def __init__(self, pointer: int, release: Callable[[Any], None]) -> None:
        self.pointer = ctypes.c_void_p(pointer)
        weakref.finalize(self, release, self.pointer)


def runnel(reclaim: int) -> Callable[[Path], Model]:
    shim = ctypes.CDLL(BINARIES / "bench/libshim.so")
    shim.Load.restype = shim.Run.restype = ctypes.c_void_p

    def load(folder: Path) -> Model:
        model = Owned(shim.Load(bytes(folder / "model.pb"), THREADS, reclaim), shim.Unload)

        def run(x: Array) -> Owned:
            sizes = map(ctypes.c_int64, x.shape[:3])
            return Owned(
                shim.Run(model.pointer, ctypes.c_void_p(x.ctypes.data), *sizes), shim.Release
            )

        return run

    return load


def tensorflow() -> Callable[[Path], Model]:
    import tensorflow as tf

    def load(folder: Path) -> Model:
        with tf.Graph().as_default():
            tf.import_graph_def(
                tf.compat.v1.GraphDef.FromString((folder / "model.pb").read_bytes()), name=""
            )
            config = tf.compat.v1.ConfigProto(
                intra_op_parallelism_threads=THREADS, inter_op_parallelism_threads=THREADS
            )
            session = tf.compat.v1.Session(config=config)
        return lambda x: session.run("Identity:0", {"in0:0": x})

    return load


def onnxruntime() -> Callable[[Path], Model]:
    import onnxruntime as ort

    def load(folder: Path) -> Model:
        options = ort.SessionOptions()
        options.intra_op_num_threads = THREADS
        # With more callers than cores, its spinning only takes time from them.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = ort.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        return lambda x: session.run(None, {"in0:0": x})

    return load


# Each imports its library, and gives the function that loads a model.
ENGINES: dict[str, Callable[[], Callable[[Path], Model]]] = {
    "TensorFlow": tensorflow,
    "ONNX Runtime": onnxruntime,
    "Runnel": lambda: runnel(0),
    "Runnel, inline": lambda: runnel(1),
    "Runnel, off": lambda: runnel(2),
}
