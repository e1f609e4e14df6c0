"""Converts a workload for the peers that cannot read it: convert.py FOLDER

Writes model.onnx and model.tflite, with the shapes of the workload's inputs fixed. A converter
that fails leaves no file.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
import tf2onnx
from spec import Spec
from tensorflow_graph import static_graph


def to_onnx(spec: Spec) -> bytes:
    model, _ = tf2onnx.convert.from_graph_def(
        static_graph(spec), input_names=list(spec.feeds), output_names=list(spec.fetches), opset=18
    )
    return bytes(model.SerializeToString())


def to_litert(spec: Spec) -> bytes:
    wrapped = tf.compat.v1.wrap_function(
        lambda: tf.import_graph_def(static_graph(spec), name=""), []
    )
    function = wrapped.prune(list(spec.feeds), list(spec.fetches))
    return bytes(tf.lite.TFLiteConverter.from_concrete_functions([function], wrapped).convert())


def main() -> None:
    spec = Spec.read(Path(sys.argv[1]))
    converters: dict[str, Callable[[Spec], bytes]] = {"onnx": to_onnx, "tflite": to_litert}
    for suffix, convert in converters.items():
        try:
            converted = convert(spec)
        except Exception as error:  # Converters raise anything.
            print(f"{spec.folder.name} does not convert to {suffix}: {str(error)[:200]}")
        else:
            (spec.folder / f"model.{suffix}").write_bytes(converted)


if __name__ == "__main__":
    main()
