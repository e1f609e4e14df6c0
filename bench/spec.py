"""A workload on disk: a model, its inputs and TensorFlow's outputs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = np.typing.NDArray[Any]

# Of the largest expected value.
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Spec:
    folder: Path
    model: Path
    feeds: dict[str, Path]
    fetches: dict[str, Path]
    signature: str | None
    tags: list[str]
    inits: list[str]  # Nodes to run first.

    @staticmethod
    def read(folder: Path) -> "Spec":
        fields = json.loads((folder / "workload.json").read_text())
        return Spec(
            folder,
            folder / fields.get("model", "model.pb"),
            {name: folder / file for name, file in fields["feeds"].items()},
            {name: folder / file for name, file in fields["fetches"].items()},
            fields.get("signature"),
            fields.get("tags", ["serve"]),
            fields.get("inits", []),
        )

    def inputs(self) -> list[Array]:
        return [np.load(file) for file in self.feeds.values()]

    def is_answered_by(self, outputs: list[Array]) -> bool:
        return all(
            agrees(np.asarray(output), np.load(file))
            for output, file in zip(outputs, self.fetches.values(), strict=True)
        )


def agrees(actual: Array, expected: Array) -> bool:
    if actual.shape != expected.shape:
        return False
    if expected.dtype.kind != "f":
        return bool(np.all(actual.astype(expected.dtype) == expected))
    return bool(np.all(np.abs(actual - expected) <= TOLERANCE * np.abs(expected).max(initial=0)))
