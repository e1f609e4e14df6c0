"""Each engine, in its best form for a precision. With one request, its inputs are bound once."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ours
from case import Array, Case

Requests = list[list[Array]]


@dataclass
class Loaded:
    calls: list[Callable[[], Any]]  # One for each request.
    outputs: Callable[[Any], list[Array]]  # Those of the last call, from what it returned.
    flops: Callable[[], float] = lambda: 0  # Of a whole pass.


Loader = Callable[[Case, Requests, int], Loaded]


def by_name(inputs: list[Array], used: set[str], suffix: str = ":0") -> dict[str, Array]:
    """Under the names that freeze() gives, without those that a converter has dropped."""
    return {name: x for i, x in enumerate(inputs) if (name := f"in{i}{suffix}") in used}


def tensorflow(variant: str, _: str) -> Loader:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1" if "onednn" in variant else "0"
    from tensorflow_graph import load_session, v1

    options = importlib.import_module("tensorflow.core.protobuf.config_pb2").CallableOptions

    def load(case: Case, requests: Requests, threads: int) -> Loaded:
        # One thread is fastest with no hand-off to a pool at all, which -1 asks for.
        config = v1.ConfigProto(
            intra_op_parallelism_threads=threads,
            inter_op_parallelism_threads=threads if "inter" in variant else -1,
        )
        session, feeds, fetches = load_session(case, config)
        call = session._make_callable_from_options(options(feed=feeds, fetch=fetches))
        boxed = [[x.astype(object) if x.dtype.kind == "S" else x for x in r] for r in requests]
        return Loaded([partial(call, *inputs) for inputs in boxed], list)

    return load


def onnxruntime(variant: str, precision: str) -> Loader:
    import onnxruntime as ort

    def load(case: Case, requests: Requests, threads: int) -> Loaded:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        path = case.converted / (f"int8-{variant}.onnx" if precision == "int8" else "model.onnx")
        session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
        feeds = [by_name(inputs, {x.name for x in session.get_inputs()}) for inputs in requests]
        fetches = [f"out{i}:0" for i in range(len(case.fetches))]
        if len(feeds) > 1 or any(x.dtype.kind == "S" for x in requests[0]):
            return Loaded([partial(session.run, fetches, each) for each in feeds], list)
        binding = session.io_binding()
        for name, x in feeds[0].items():
            binding.bind_cpu_input(name, x)
        for name in fetches:
            binding.bind_output(name)
        run = partial(session.run_with_iobinding, binding)
        return Loaded([run], lambda _: list(binding.copy_outputs_to_cpu()))

    return load


def openvino(_: str, precision: str) -> Loader:
    import openvino as ov

    def load(case: Case, requests: Requests, threads: int) -> Loaded:
        # Left to itself, it computes in bfloat16 if the processor can.
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
        if precision == "float32":
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        path = case.converted / ("int8.xml" if precision == "int8" else "model.xml")
        model = ov.Core().compile_model(path, "CPU", settings)
        request = model.create_infer_request()
        used = {name for x in model.inputs for name in x.names}
        feeds = [by_name(inputs, used) for inputs in requests]
        infer = partial(request.infer, share_inputs=True, share_outputs=True)

        def outputs(_: Any) -> list[Array]:
            return [request.get_tensor(f"out{i}:0").data for i in range(len(case.fetches))]

        if len(feeds) > 1:
            return Loaded([partial(infer, each) for each in feeds], outputs)
        for name, x in feeds[0].items():
            request.set_tensor(name, ov.Tensor(x))
        return Loaded([infer], outputs)

    return load


def litert(_: str, precision: str) -> Loader:
    from ai_edge_litert.interpreter import Interpreter

    def load(case: Case, requests: Requests, threads: int) -> Loaded:
        path = case.converted / ("int8.tflite" if precision == "int8" else "model.tflite")
        interpreter = Interpreter(str(path), num_threads=threads)
        places = {x["name"]: x["index"] for x in interpreter.get_input_details()}
        fetches = [y["index"] for y in interpreter.get_output_details()]
        feeds = [by_name(inputs, set(places), suffix="") for inputs in requests]

        def bind(inputs: dict[str, Array]) -> None:
            # Neither of the first two calls does anything unless a shape has changed.
            for name, x in inputs.items():
                interpreter.resize_tensor_input(places[name], x.shape)
            interpreter.allocate_tensors()
            for name, x in inputs.items():
                interpreter.set_tensor(places[name], x)

        def run(inputs: dict[str, Array]) -> None:
            bind(inputs)
            interpreter.invoke()

        bind(feeds[0])
        calls = [partial(run, each) for each in feeds] if len(feeds) > 1 else [interpreter.invoke]
        return Loaded(list(calls), lambda _: [interpreter.get_tensor(i) for i in fetches])

    return load


def runnel(path: str, precision: str) -> Loader:
    library = ours.open_library(Path(path))

    def load(case: Case, requests: Requests, threads: int) -> Loaded:
        model = ours.Model(library, case, threads, precision=precision)
        calls = [model.bind(inputs) for inputs in requests]
        return Loaded(list(calls), list, lambda: sum(map(model.flops, requests)))

    return load


# Each imports its library, for a variant and a precision, and gives what loads a model.
ENGINES: dict[str, Callable[[str, str], Loader]] = {
    "TensorFlow": tensorflow,
    "LiteRT": litert,
    "ONNX Runtime": onnxruntime,
    "OpenVINO": openvino,
    "Runnel": runnel,
}
