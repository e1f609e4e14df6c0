"""Gives the peers their int8 copies of converted cases: quantize.py FOLDER...

Writes int8.tflite, int8-products.onnx and int8-all.onnx, which quantize activations as they run,
and int8.xml, which is calibrated on the case's own requests.
"""

import sys
from pathlib import Path

import nncf
import openvino as ov
import tensorflow as tf
from case import Case
from convert import litert_converter, run_steps, to_frozen
from engines import by_name
from onnx import TensorProto
from onnxruntime.quantization import quantize_dynamic

# ONNX Runtime's convolutions are often slower in int8, so it races with and without them.
PRODUCTS = ["MatMul", "Gemm", "Attention", "LSTM"]


def to_onnx(case: Case, _: Path) -> None:
    for variant, ops in {"products": PRODUCTS, "all": [*PRODUCTS, "Conv"]}.items():
        quantize_dynamic(
            case.converted / "model.onnx",
            case.converted / f"int8-{variant}.onnx",
            op_types_to_quantize=ops,
            per_channel=True,
            extra_options={"DefaultTensorType": TensorProto.FLOAT, "EnableSubgraph": True},
        )


def to_litert(case: Case, frozen: Path) -> None:
    converter = litert_converter(case, frozen)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    (case.converted / "int8.tflite").write_bytes(converter.convert())


def to_openvino(case: Case, _: Path) -> None:
    model = ov.Core().read_model(case.converted / "model.xml")
    used = {name for x in model.inputs for name in x.names}
    samples = [by_name(inputs, used) for inputs in case.requests()]
    attends = any(
        op.get_type_name() == "Softmax" and op.get_output_partial_shape(0).rank.get_length() > 2
        for op in model.get_ops()
    )
    kind = nncf.ModelType.TRANSFORMER if attends else None
    quantized = nncf.quantize(
        model, nncf.Dataset(samples), subset_size=len(samples), model_type=kind
    )
    ov.save_model(quantized, case.converted / "int8.xml", compress_to_fp16=False)


def main() -> None:
    steps = [to_frozen, to_litert, to_onnx, to_openvino]
    for folder in sys.argv[1:]:
        run_steps(Case.read(Path(folder)), steps, ".quantized")


if __name__ == "__main__":
    main()
