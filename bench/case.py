"""A workload on disk, as a conformance case: a model, requests, and TensorFlow's answers."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = np.typing.NDArray[Any]
Tensors = dict[str, Array]

# Of the largest expected value. A case may state a wider absolute one.
TOLERANCE = 1e-3


def home() -> Path:
    """Where bench/run keeps what is made once."""
    return Path(os.environ["RUNNEL_BENCH_HOME"])


def steady_shape(values: Iterable[Array]) -> list[int | None]:
    """The sizes that all have, with None where they differ."""
    by_axis = zip(*(x.shape for x in values), strict=True)
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in by_axis]


@dataclass(frozen=True)
class Case:
    folder: Path
    model: Path
    signature: str
    tags: list[str]
    inits: list[str]  # Nodes to run first.
    feeds: list[str]
    fetches: list[str]
    runs: list[dict[str, Any]]  # One pass of the traffic.
    atol: float

    @staticmethod
    def read(folder: Path) -> "Case":
        """Leaves out the runs that must fail, or that differ from the first in what they name."""
        fields = json.loads((folder / "case.json").read_text())
        runs = [run for run in fields["runs"] if "error" not in run]
        names = [(list(run["feeds"]), list(run["fetches"])) for run in runs]
        return Case(
            folder,
            folder / fields["model"],
            fields.get("signature", ""),
            fields.get("tags", []),
            runs[0].get("init", []),
            *names[0],
            [run for run, named in zip(runs, names, strict=True) if named == names[0]],
            fields["atol"],
        )

    @property
    def converted(self) -> Path:
        """The folder of the peers' copies of the model."""
        file = self.folder / "case.json"
        stamp = hashlib.sha256(f"{file.stat().st_mtime}{file.read_text()}".encode()).hexdigest()
        return home() / "converted" / f"{self.folder.name}-{stamp[:8]}"

    def tensors(self, keys: Iterable[str]) -> list[Array]:
        with np.load(self.folder / "tensors.npz") as tensors:
            return [np.asarray(tensors[key], order="C") for key in keys]

    def requests(self) -> list[list[Array]]:
        return [self.tensors(run["feeds"].values()) for run in self.runs]

    def shapes(self) -> list[list[int | None]]:
        """Each feed's steady_shape()."""
        return [steady_shape(values) for values in zip(*self.requests(), strict=True)]

    def is_answered_by(self, request: int, outputs: list[Array]) -> bool:
        expected = self.tensors(self.runs[request]["fetches"].values())
        return all(
            self.agrees(np.asarray(actual), wanted)
            for actual, wanted in zip(outputs, expected, strict=True)
        )

    def error_of(self, request: int, outputs: list[Array]) -> float:
        """The largest, among the float outputs, of the difference's norm over the answer's."""
        expected = self.tensors(self.runs[request]["fetches"].values())
        errors = [
            np.linalg.norm(actual - wanted) / np.linalg.norm(wanted)
            if np.shape(actual) == wanted.shape
            else np.inf
            for actual, wanted in zip(outputs, expected, strict=True)
            if wanted.dtype.kind == "f" and wanted.any()
        ]
        return float(np.nan_to_num(errors, nan=np.inf).max(initial=0))

    def agrees(self, actual: Array, expected: Array) -> bool:
        if actual.shape != expected.shape:
            return False
        if expected.dtype.kind == "S":
            texts = [x.encode() if isinstance(x, str) else x for x in actual.flat]
            return texts == list(expected.flat)
        if expected.dtype.kind != "f":
            return bool(np.all(actual == expected))
        largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        return bool(np.allclose(actual, expected, 0, max(self.atol, TOLERANCE * largest), True))


def write_case(
    folder: Path, runs: Iterable[tuple[Tensors, Tensors]], init: Iterable[str] = (), **fields: Any
) -> Case:
    """Each run is its feeds and its fetches. `fields` go into case.json, and name the model."""
    stored: dict[str, Any] = {}

    def store(tensors: Tensors) -> dict[str, str]:
        keys = {name: f"t{len(stored) + i}" for i, name in enumerate(tensors)}
        stored.update({keys[name]: x for name, x in tensors.items()})
        return keys

    listed = [
        {"about": f"request {i}", "init": list(init), "feeds": store(x), "fetches": store(y)}
        for i, (x, y) in enumerate(runs)
    ]
    np.savez(folder / "tensors.npz", **stored)
    case = {"rtol": TOLERANCE, "atol": 0, **fields, "runs": listed}
    (folder / "case.json").write_text(json.dumps(case, indent=1))
    return Case.read(folder)
