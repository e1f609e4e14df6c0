"""The workloads and the peers' copies of models, each made once."""

import subprocess
import sys
from pathlib import Path

from case import Case, home

HERE = Path(__file__).resolve().parent

RANDOM = [
    "mlp_b1",
    "mlp_b256",
    "feature_ops",
    "dlrm_b128",
    "lstm",
    "encoder",
    "mobilenet_v2",
    "resnet50",
    "inception_v3",
]
PRETRAINED = [
    "minilm_traffic",
    "minilm_s128",
    "minilm_s512",
    "gpt2_decode",
    "gpt2_generate",
    "whisper_encoder",
    "resnet50_trained",
]


def run_script(script: str, *words: str | Path) -> None:
    subprocess.run([sys.executable, HERE / script, *words], check=True, stdout=sys.stderr)


def convert(cases: list[Case]) -> None:
    if folders := [case.folder for case in cases if not (case.converted / ".complete").exists()]:
        run_script("convert.py", *folders)


def quantize(cases: list[Case]) -> None:
    if folders := [case.folder for case in cases if not (case.converted / ".quantized").exists()]:
        run_script("quantize.py", *folders)


def exported(name: str) -> Case:
    folder = home() / "workloads" / name
    if not (folder / ".complete").exists():
        pretrained = name in (*PRETRAINED, "gpt2_batch_first")
        run_script("pretrained.py" if pretrained else "workloads.py", folder.parent, name)
        (folder / ".complete").touch()
    return Case.read(folder)


def workload(name: str) -> Case:
    """With the peers' copies of its model."""
    case = exported(name)
    convert([case])
    return case
