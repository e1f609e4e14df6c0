"""Runs one peer on one workload, in a process of its own: peer.py ENGINE FOLDER THREADS

Prints a line of JSON once loaded. Then, for each number of seconds that it reads, it runs for that
long and prints the median time. Every engine computes in float32, with static shapes, and binds
its inputs once where it can.
"""

import importlib
import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from spec import Array, Spec

# One function runs the model, and the other gives its outputs, from what the first returned.
Loaded = tuple[Callable[[], Any], Callable[[Any], list[Array]]]


def tensorflow(tf: Any, spec: Spec, threads: int) -> Loaded:
    from tensorflow_graph import static_graph

    # One thread is fastest with no hand-off to a pool at all, which -1 asks for.
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=threads,
        inter_op_parallelism_threads=threads if "inter" in sys.argv[1] else -1,
    )
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    feeds, fetches = list(spec.feeds), list(spec.fetches)
    with session.graph.as_default():
        if spec.model.is_dir():
            loaded = tf.compat.v1.saved_model.loader.load(session, spec.tags, str(spec.model))
            signature = loaded.signature_def[spec.signature or "serving_default"]
            feeds = [signature.inputs[key].name for key in feeds]
            fetches = [signature.outputs[key].name for key in fetches]
        else:
            tf.import_graph_def(static_graph(spec), name="")
    for node in spec.inits:
        session.run(node)
    options = importlib.import_module("tensorflow.core.protobuf.config_pb2").CallableOptions
    call = session._make_callable_from_options(options(feed=feeds, fetch=fetches))
    inputs = [x.astype(object) if x.dtype.kind == "S" else x for x in spec.inputs()]
    return lambda: call(*inputs), list


def onnxruntime(ort: Any, spec: Spec, threads: int) -> Loaded:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(spec.folder / "model.onnx", options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    inputs = spec.inputs()
    for name, x in zip(spec.feeds, inputs, strict=True):
        binding.bind_cpu_input(name, x)
    for name in spec.fetches:
        binding.bind_output(name)
    return (
        lambda: session.run_with_iobinding(binding),
        lambda _: list(session.run(list(spec.fetches), dict(zip(spec.feeds, inputs, strict=True)))),
    )


def openvino(ov: Any, spec: Spec, threads: int) -> Loaded:
    core = ov.Core()
    model = core.read_model(spec.model)
    inputs = dict(zip(spec.feeds, spec.inputs(), strict=True))
    model.reshape({name: list(x.shape) for name, x in inputs.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for name, x in inputs.items():
        request.set_tensor(name, ov.Tensor(x))
    return (
        lambda: request.infer(share_outputs=True),
        lambda _: [request.get_tensor(name).data for name in spec.fetches],
    )


def litert(lite: Any, spec: Spec, threads: int) -> Loaded:
    interpreter = lite.Interpreter(str(spec.folder / "model.tflite"), num_threads=threads)
    interpreter.allocate_tensors()
    for detail, x in zip(interpreter.get_input_details(), spec.inputs(), strict=True):
        interpreter.set_tensor(detail["index"], x)
    outputs = interpreter.get_output_details()
    return interpreter.invoke, lambda _: [interpreter.get_tensor(out["index"]) for out in outputs]


ENGINES: dict[str, tuple[str, Callable[[Any, Spec, int], Loaded]]] = {
    "TensorFlow": ("tensorflow", tensorflow),
    "ONNX Runtime": ("onnxruntime", onnxruntime),
    "OpenVINO": ("openvino", openvino),
    "LiteRT": ("ai_edge_litert.interpreter", litert),
}


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1024 if found else 0.0


def median_microseconds(run: Callable[[], Any], seconds: float) -> float:
    times: list[int] = []
    end = time.perf_counter_ns() + seconds * 1e9
    while (start := time.perf_counter_ns()) < end or len(times) < 3:
        run()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def main() -> None:
    engine, _, variant = sys.argv[1].partition("/")
    spec, threads = Spec.read(Path(sys.argv[2])), int(sys.argv[3])
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1" if "onednn" in variant else "0"
    python_mb = megabytes("VmRSS")
    module_name, load = ENGINES[engine]
    module = importlib.import_module(module_name)

    start = time.perf_counter()
    run, read = load(module, spec, threads)
    first = run()
    milliseconds = 1000 * (time.perf_counter() - start)
    correct = spec.is_answered_by(read(first))
    peak_mb = megabytes("VmHWM") - python_mb
    print(json.dumps({"load_ms": milliseconds, "peak_mb": peak_mb, "correct": correct}), flush=True)
    for line in sys.stdin:
        print(median_microseconds(run, float(line)), flush=True)


if __name__ == "__main__":
    main()
