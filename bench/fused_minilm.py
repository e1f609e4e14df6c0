"""ONNX Runtime's best MiniLM: a published export, through its own transformer optimiser."""

from pathlib import Path

import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper
from onnxruntime.transformers import optimizer

WIDTH = 384


def write_fused_minilm(shape: list[int | None], path: Path) -> None:
    """With the workloads' int32 inputs and their pooling, under the names that freeze() gives."""
    export = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    fused = optimizer.optimize_model(export, "bert", num_heads=12, hidden_size=WIDTH, opt_level=0)
    graph, node = fused.model.graph, helper.make_node
    nodes = [
        node("Cast", ["in0:0"], ["input_ids"], to=TensorProto.INT64),
        node("Cast", ["in1:0"], ["attention_mask"], to=TensorProto.INT64),
        node("Sub", ["input_ids", "input_ids"], ["token_type_ids"]),
        *graph.node,
        node("ReduceMean", [graph.output[0].name], ["mean"], axes=[1], keepdims=0),
        node("LpNormalization", ["mean"], ["out0:0"], axis=-1),
    ]
    sizes = [size or "length" for size in shape]
    inputs = [helper.make_tensor_value_info(f"in{i}:0", TensorProto.INT32, sizes) for i in (0, 1)]
    output = helper.make_tensor_value_info("out0:0", TensorProto.FLOAT, [sizes[0], WIDTH])
    model = helper.make_model(
        helper.make_graph(nodes, "minilm", inputs, [output], graph.initializer),
        opset_imports=[*fused.model.opset_import, helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    onnx.save(model, path)
