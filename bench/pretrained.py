"""Writes the workloads that are pretrained Hugging Face models: pretrained.py OUT [NAME ...]

Each becomes the case OUT/NAME, with a SavedModel whose batch and length are unknown.
"""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

os.environ.update(TF_USE_LEGACY_KERAS="1", TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import safetensors
import tensorflow as tf
import transformers as hf
from case import Tensors, write_case
from fused_minilm import write_fused_minilm
from sklearn.datasets import load_sample_image
from transformers import modeling_tf_utils

Serve = Callable[[Tensors], Tensors]
# The weights, the function to serve, and its requests. Those may depend on the last answer.
Workload = tuple[tf.Module, Any, Callable[[Serve], Iterator[Tensors]]]

TEXT = 20 * (
    "The committee met on Tuesday to discuss the new railway, which would connect the harbour with "
    "the mining towns in the north. Several members doubted that the money could be found, but the "
    "chairman insisted that work should begin before the winter. "
)
TOKENS = {
    name: tf.TensorSpec([None, None], tf.int32, name) for name in ("input_ids", "attention_mask")
}


class IterableSafeOpen:
    """transformers 4.57 iterates over a safe_open, which safetensors does not allow."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.file = safetensors.safe_open(*args, **kwargs)

    def __enter__(self) -> "IterableSafeOpen":
        return self

    def __exit__(self, *args: Any) -> Any:
        return self.file.__exit__(*args)

    def __iter__(self) -> Iterator[str]:
        return iter(self.file.keys())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)


modeling_tf_utils.safe_open = IterableSafeOpen


def tokens(name: str, length: int) -> Tensors:
    ids = hf.AutoTokenizer.from_pretrained(name)(
        [TEXT], truncation=True, max_length=length, return_tensors="np"
    ).input_ids
    return {"input_ids": ids.astype(np.int32), "attention_mask": np.ones(ids.shape, np.int32)}


def minilm(lengths: list[int]) -> Workload:
    """Sentence embeddings: mean pooling and L2 normalisation, as sentence-transformers does."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = hf.TFAutoModel.from_pretrained(name, use_safetensors=True)

    @tf.function(input_signature=[TOKENS])
    def embed(x: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        mask = tf.cast(x["attention_mask"], tf.float32)[..., None]
        mean = tf.reduce_sum(model(**x).last_hidden_state * mask, 1) / tf.maximum(
            tf.reduce_sum(mask, 1), 1e-9
        )
        return {"embedding": tf.math.l2_normalize(mean, -1)}

    longest = tokens(name, 512)
    return (
        model,
        embed,
        lambda _: ({key: x[:, :n].copy() for key, x in longest.items()} for n in lengths),
    )


def minilm_traffic() -> Workload:
    """128 queries of 51 different lengths, 25 tokens on average."""
    return minilm(
        np.clip(np.random.default_rng(0).lognormal(np.log(20), 0.7, 128), 4, 256)
        .astype(int)
        .tolist()
    )


def gpt2_decode(batch_first: bool = False) -> Workload:
    """48 tokens after a prompt of 32, one call each, with the host carrying the key-value cache."""
    name = "distilbert/distilgpt2"
    model = hf.TFAutoModelForCausalLM.from_pretrained(name, use_safetensors=True)
    layers = range(model.config.n_layer)
    outer = [None, 2] if batch_first else [2, None]
    past = {
        f"past_{i}": tf.TensorSpec([*outer, 12, None, 64], tf.float32, f"past_{i}") for i in layers
    }

    def turn(cache: tf.Tensor) -> tf.Tensor:
        """The model has the batch second, where a Batcher cannot join requests."""
        return tf.transpose(cache, [1, 0, 2, 3, 4]) if batch_first else cache

    @tf.function(input_signature=[TOKENS | past])
    def step(x: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        got = model(
            input_ids=x["input_ids"],
            attention_mask=x["attention_mask"],
            use_cache=True,
            past_key_values=[turn(x[key]) for key in past],
        )
        return {
            "logits": got.logits[:, -1],
            **{f"present_{i}": turn(got.past_key_values[i]) for i in layers},
        }

    def requests(call: Serve) -> Iterator[Tensors]:
        empty = np.zeros([*(size or 1 for size in outer), 12, 0, 64], np.float32)
        feeds = tokens(name, 32) | dict.fromkeys(past, empty)
        for length in range(33, 81):
            got = call(feeds)
            feeds = {
                "input_ids": got["logits"].argmax(-1).astype(np.int32)[:, None],
                "attention_mask": np.ones([1, length], np.int32),
            }
            feeds |= {f"past_{i}": got[f"present_{i}"] for i in layers}
            yield feeds

    return model, step, requests


def gpt2_generate() -> Workload:
    """Greedy search for 32 tokens, with the loop in the graph."""
    name = "distilbert/distilgpt2"
    model = hf.TFAutoModelForCausalLM.from_pretrained(name, use_safetensors=True)
    options = {"max_new_tokens": 32, "do_sample": False, "pad_token_id": model.config.eos_token_id}
    generate = tf.function(
        lambda x: {"sequences": model.generate(**x, **options)}, input_signature=[TOKENS]
    )
    return model, generate, lambda _: iter([tokens(name, 16)])


def whisper_encoder() -> Workload:
    name = "openai/whisper-tiny"
    encoder = hf.TFWhisperModel.from_pretrained(name, use_safetensors=True).get_encoder()
    spec = tf.TensorSpec([None, 80, 3000], tf.float32, "input_features")
    encode = tf.function(lambda x: {"hidden": encoder(x).last_hidden_state}, input_signature=[spec])
    t = np.arange(160_000) / 16_000
    mel = hf.AutoFeatureExtractor.from_pretrained(name)(
        0.3 * np.sin(2000 * t + 300 * t * t), sampling_rate=16_000, return_tensors="np"
    )
    return (
        encoder,
        encode,
        lambda _: iter([{"input_features": mel.input_features.astype(np.float32)}]),
    )


def resnet50_trained() -> Workload:
    """Crops of two photographs. Its real weights show what reduced precision costs."""
    model = hf.TFAutoModelForImageClassification.from_pretrained(
        "microsoft/resnet-50", use_safetensors=True
    )
    spec = tf.TensorSpec([None, 3, 224, 224], tf.float32, "pixel_values")
    classify = tf.function(
        lambda x: {"logits": model(pixel_values=x).logits}, input_signature=[spec]
    )
    photos = [
        (load_sample_image(file) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        for file in ("china.jpg", "flower.jpg")
    ]
    crops = [
        photo[top : top + 224, left : left + 224]
        for photo in photos
        for top in (40, 160)
        for left in (100, 220)
    ]
    return (
        model,
        classify,
        lambda _: (
            {"pixel_values": crop.transpose(2, 0, 1)[None].astype(np.float32, order="C")}
            for crop in crops
        ),
    )


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "minilm_traffic": minilm_traffic,
    "minilm_s128": lambda: minilm([128]),
    "minilm_s512": lambda: minilm([512]),
    "gpt2_decode": gpt2_decode,
    "gpt2_batch_first": lambda: gpt2_decode(batch_first=True),  # For serving.py.
    "gpt2_generate": gpt2_generate,
    "whisper_encoder": whisper_encoder,
    "resnet50_trained": resnet50_trained,
}


def write(make: Callable[[], Workload], folder: Path) -> None:
    model, function, requests = make()
    holder = tf.Module()
    holder.kept = list(model.variables)  # Saving the Keras model would trace every layer.
    tf.saved_model.save(holder, str(folder / "model"), signatures=function)
    loaded = tf.saved_model.load(str(folder / "model"))

    def call(feeds: Tensors) -> Tensors:
        answers = loaded.signatures["serving_default"](
            **{key: tf.constant(x) for key, x in feeds.items()}
        )
        return {key: y.numpy() for key, y in sorted(answers.items())}

    runs = ((feeds, call(feeds)) for feeds in requests(call))
    case = write_case(folder, runs, model="model", signature="serving_default", atol=2e-3)
    if folder.name.startswith("minilm"):
        write_fused_minilm(case.shapes()[0], folder / "model.onnx")


if __name__ == "__main__":
    for name in sys.argv[2:] or WORKLOADS:
        write(WORKLOADS[name], Path(sys.argv[1]) / name)
        print(name, flush=True)
