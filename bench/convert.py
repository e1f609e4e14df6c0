"""Converts cases for the peers that cannot read them: convert.py FOLDER...

Writes model.onnx, model.xml and model.tflite, as far as the converters succeed, and their messages
in log.txt. A model.onnx in the case's own folder is a better one than the converter's.
"""

import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterable
from multiprocessing import get_context
from pathlib import Path
from typing import Any

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import openvino as ov
import tensorflow as tf
import tf2onnx
from case import Case
from freeze import freeze

PATIENCE_SECONDS = 900


def to_frozen(case: Case, frozen: Path) -> None:
    frozen.write_bytes(freeze(case).SerializeToString())


def to_onnx(case: Case, frozen: Path) -> None:
    if (case.folder / "model.onnx").exists():
        shutil.copy(case.folder / "model.onnx", case.converted)
        return
    # To recover from errors it copies the graph for each pass, which for GPT-2 fills 21 GB.
    os.environ["TF2ONNX_CATCH_ERRORS"] = str(frozen.stat().st_size < 200e6)
    tf2onnx.convert.from_graph_def(
        tf.compat.v1.GraphDef.FromString(frozen.read_bytes()),
        input_names=[f"in{i}:0" for i in range(len(case.feeds))],
        output_names=[f"out{i}:0" for i in range(len(case.fetches))],
        opset=18,
        output_path=str(case.converted / "model.onnx"),
    )


def to_openvino(case: Case, frozen: Path) -> None:
    try:
        model = ov.Core().read_model(frozen)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        model = ov.Core().read_model(case.converted / "model.onnx")
    ov.save_model(model, case.converted / "model.xml", compress_to_fp16=False)


def litert_converter(case: Case, frozen: Path) -> Any:
    return tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(frozen),
        [f"in{i}" for i in range(len(case.feeds))],
        [f"out{i}" for i in range(len(case.fetches))],
    )


def to_litert(case: Case, frozen: Path) -> None:
    (case.converted / "model.tflite").write_bytes(litert_converter(case, frozen).convert())


def attempt(step: Callable[[Case, Path], None], case: Case, frozen: Path) -> None:
    with (case.converted / "log.txt").open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    signal.alarm(PATIENCE_SECONDS)
    step(case, frozen)


def run_steps(case: Case, steps: Iterable[Callable[[Case, Path], None]], mark: str) -> None:
    case.converted.mkdir(parents=True, exist_ok=True)
    frozen = case.converted / "frozen.pb"
    for step in steps:
        # Each has a process of its own, since converters also crash and hang.
        process = get_context("fork").Process(target=attempt, args=(step, case, frozen))
        process.start()
        process.join()
        if process.exitcode != 0:
            print(f"{case.folder.name}: {step.__name__} failed", file=sys.stderr)
    frozen.unlink(missing_ok=True)
    (case.converted / mark).touch()


def main() -> None:
    for folder in sys.argv[1:]:
        run_steps(
            Case.read(Path(folder)), [to_frozen, to_onnx, to_openvino, to_litert], ".complete"
        )


if __name__ == "__main__":
    main()
