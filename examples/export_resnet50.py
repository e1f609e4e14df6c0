"""Saves a pretrained ResNet-50 as a SavedModel, with its labels.

pip install tensorflow tf-keras "transformers<5"
python export_resnet50.py resnet50
"""

import os
import sys
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "1"

import tensorflow as tf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from transformers import ResNetConfig, TFResNetForImageClassification
from transformers.modeling_tf_pytorch_utils import load_pytorch_state_dict_in_tf2_model

NAME = "microsoft/resnet-50"


def export(folder: Path) -> None:
    # from_pretrained() would do these steps, but in transformers 4.57 it fails on such a file.
    model = TFResNetForImageClassification(ResNetConfig.from_pretrained(NAME))
    model.build_in_name_scope()
    load_pytorch_state_dict_in_tf2_model(
        model, load_file(hf_hub_download(NAME, "model.safetensors"))
    )

    @tf.function(input_signature=[tf.TensorSpec([None, 3, 224, 224], tf.float32)])
    def classify(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"probabilities": tf.nn.softmax(model(pixel_values=image).logits)}

    weights = tf.Module()
    weights.all = list(model.variables)
    tf.saved_model.save(weights, str(folder), signatures=classify)
    labels = [label for _, label in sorted(model.config.id2label.items())]
    (folder / "labels.txt").write_text("\n".join(labels) + "\n", encoding="utf-8")


if __name__ == "__main__":
    export(Path(sys.argv[1]))
