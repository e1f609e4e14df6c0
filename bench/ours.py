"""A build of Runnel, called through its Python package."""

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from case import Array, Case

BINARIES = Path(__file__).resolve().parents[1] / "bazel-bin"
# Where bench/run installs the checkout's package.
LIBRARY = Path(os.environ.get("RUNNEL_BENCH_HOME", ".")) / "runnel"


def open_library(folder: Path = LIBRARY) -> Any:
    """The package that `pip install --target` has put in `folder`. A process can have only one."""
    sys.path.insert(0, str(folder))
    runnel = importlib.import_module("runnel")
    if not Path(runnel.__file__ or "").resolve().is_relative_to(folder.resolve()):
        raise SystemExit(f"{runnel.__file__} is not the Runnel in {folder}")
    return runnel


class Model:
    """A Session and its prepared call. Dropping this, and all that it has bound, unloads them."""

    def __init__(
        self,
        runnel: Any,
        case: Case,
        threads: int,
        reclaim: str = "background",
        precision: str = "float32",
    ) -> None:
        session = runnel.Session(
            case.model,
            signature=case.signature,
            tags=case.tags,
            precision=precision,
            runtime=runnel.Runtime(threads, reclaim=reclaim),
        )
        for node in case.inits:
            session.run(targets=node)
        self.call, self.new_profile = session.prepare(case.feeds, case.fetches), runnel.Profile

    def bind(self, inputs: Sequence[Array]) -> Callable[[], list[Array]]:
        """One run, whose strings are converted beforehand, as TensorFlow's are."""
        return partial(self.call, *(x.astype(object) if x.dtype.kind == "S" else x for x in inputs))

    def flops(self, inputs: Sequence[Array]) -> float:
        profile = self.new_profile()
        self.call(*inputs, profile=profile)
        return float(sum(step.flops for step in profile.steps()))
