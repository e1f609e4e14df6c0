"""Checks that Runnel generates TensorFlow's tokens: generation.py RUNNEL FOLDER [NAME ...]

Tiny GPT-2 and T5 models, with random weights, are exported with the whole search in the graph. Each
is kept as the conformance case FOLDER/NAME, and is not exported again. Needs tf-keras,
transformers 4.57, and keras-hub 0.32 with a keras below 3.16.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import keras_hub
import numpy as np
import tensorflow as tf
import transformers as hf

Tensors = dict[str, np.ndarray]
# The variables, the function to serve, and its requests.
Export = tuple[list[Any], Any, list[Tensors]]

# Few tokens, so that some sequences end early. Wide weights, so that no token repeats for ever.
VOCABULARY = 24
SPREAD = 0.5
PAD, END = 0, 1
NEW_TOKENS = 10


def prompts(count: int, length: int) -> np.ndarray:
    return np.random.default_rng(length).integers(END + 1, VOCABULARY, [count, length], np.int32)


def scramble(weights: list[Any]) -> None:
    rng = np.random.default_rng(0)
    for weight in weights:
        # A norm's scale stays near 1.
        mean = float(np.all(weight.numpy() == 1))
        weight.assign(rng.normal(mean, SPREAD, tuple(weight.shape)).astype(np.float32))


def from_transformers(family: str, beams: int, jit_compile: bool) -> Export:
    tokens = {"vocab_size": VOCABULARY, "pad_token_id": PAD, "eos_token_id": END}
    if family == "gpt2":
        sizes = {"n_positions": 32, "n_embd": 16, "n_layer": 2, "n_head": 2}
        config = hf.GPT2Config(**tokens, **sizes, bos_token_id=END)
        model = hf.TFGPT2LMHeadModel(config)
    else:
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
        config = hf.T5Config(
            **tokens, **sizes, decoder_start_token_id=PAD, tie_word_embeddings=False
        )
        model = hf.TFT5ForConditionalGeneration(config)
    model(model.dummy_inputs)
    scramble(model.weights)

    def generate(x: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return {"sequences": model.generate(**x, max_new_tokens=NEW_TOKENS, num_beams=beams)}

    batch = 3 if beams > 1 else None  # Its beam search needs to know.
    requests = []
    for ids in (prompts(batch or 1, 4), prompts(3, 7)):
        ids[1:, slice(2) if family == "gpt2" else slice(-2, None)] = PAD
        requests.append({"input_ids": ids, "attention_mask": (ids != PAD).astype(np.int32)})
    specs = {name: tf.TensorSpec([batch, None], tf.int32, name) for name in requests[0]}
    return model.variables, tf.function(generate, [specs], jit_compile=jit_compile), requests


def from_keras_hub(sampler: str) -> Export:
    backbone = keras_hub.models.GPT2Backbone(
        VOCABULARY, num_layers=2, num_heads=2, hidden_dim=16, intermediate_dim=32
    )
    scramble(backbone.weights)
    model = keras_hub.models.GPT2CausalLM(backbone)
    model.compile(sampler=sampler)

    def generate(x: dict[str, tf.Tensor]) -> Any:
        return model.generate_step(x, stop_token_ids=(END,))

    requests = []
    for lengths in ([4], [7, 5, 5]):
        given = np.arange(max(lengths) + NEW_TOKENS) < np.array(lengths)[:, None]
        requests.append({"token_ids": prompts(*given.shape) * given, "padding_mask": given})
    specs = {name: tf.TensorSpec([None, None], x.dtype, name) for name, x in requests[0].items()}
    variables = [variable.value for variable in model.variables]
    return variables, tf.function(generate, [specs], jit_compile=True), requests


EXPORTS: dict[str, Callable[[], Export]] = {
    f"{family}_{search}{'_jit' * jit}": partial(from_transformers, family, beams, jit)
    for family in ("gpt2", "t5")
    for search, beams in (("greedy", 1), ("beam", 3))
    for jit in (False, True)
} | {f"keras_hub_{sampler}": partial(from_keras_hub, sampler) for sampler in ("greedy", "beam")}


def export(make: Callable[[], Export], folder: Path) -> None:
    holder = tf.Module()
    holder.kept, function, requests = make()
    tf.saved_model.save(holder, str(folder / "model"), signatures=function)
    runs: list[dict[str, Any]] = []
    tensors: dict[str, Any] = {}
    for i, feeds in enumerate(requests):
        runs.append({"about": f"request {i}"})
        for side, values in (("feeds", feeds), ("fetches", function(feeds))):
            runs[i][side] = {name: f"{side}{i}_{name}" for name in values}
            tensors |= {runs[i][side][name]: np.asarray(x) for name, x in values.items()}
    np.savez(folder / "tensors.npz", **tensors)
    case = {"model": "model", "signature": "serving_default", "rtol": 0, "atol": 0, "runs": runs}
    (folder / "case.json").write_text(json.dumps(case, indent=1))


def agrees(runnel: str, folder: Path, run: dict[str, Any]) -> bool:
    with tempfile.TemporaryDirectory() as scratch, np.load(folder / "tensors.npz") as tensors:
        words = ["run", str(folder / "model")]
        for side, flag in (("feeds", "--feed"), ("fetches", "--expect")):
            for name, key in run[side].items():
                np.save(f"{scratch}/{key}.npy", tensors[key])
                words.append(f"{flag}={name}={scratch}/{key}.npy")
        return subprocess.run([runnel, *words], stdout=subprocess.DEVNULL).returncode == 0


def main() -> int:
    right = True
    for name in sys.argv[3:] or EXPORTS:
        folder = Path(sys.argv[2]) / name
        if not (folder / "case.json").exists():
            export(EXPORTS[name], folder)
        runs = json.loads((folder / "case.json").read_text())["runs"]
        same = all(agrees(sys.argv[1], folder, run) for run in runs)
        print(f"{name}: {'the same' if same else 'other'} tokens", flush=True)
        right &= same
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
