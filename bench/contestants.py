"""The engines in a race, and taking turns."""

import json
import math
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from spec import Spec

HERE = Path(__file__).resolve().parent
BINARIES = HERE.parent / "bazel-bin"


@dataclass
class Result:
    """The best that an engine did."""

    microseconds: float = math.inf
    load_ms: float = math.inf
    peak_mb: float = math.inf
    flops: float = 0
    failure: str = ""


class Contestant(Protocol):
    result: Result

    def take_turn(self, seconds: float) -> float: ...

    def close(self) -> None: ...


@dataclass
class Runnel:
    """The `runnel` command. Each turn is a new process, of which the first gives the load time."""

    spec: Spec
    threads: int
    flags: list[str] = field(default_factory=list)
    result: Result = field(default_factory=Result)

    def __post_init__(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            files = [f"{scratch}/{i}.npy" for i in range(len(self.spec.fetches))]
            pairs = zip(self.spec.fetches, files, strict=True)
            self.call("run", *(f"--fetch={name}={file}" for name, file in pairs))
            if not self.spec.is_answered_by([np.load(file) for file in files]):
                self.result.failure = "wrong answer"

    def call(self, command: str, *words: str) -> str:
        spec = self.spec
        line = [str(BINARIES / "runnel"), command, str(spec.model), f"--threads={self.threads}"]
        if spec.model.is_dir():
            line += [f"--signature={spec.signature or 'serving_default'}"]
            line += [f"--tags={','.join(spec.tags)}"]
        line += [f"--feed={name}={file}" for name, file in spec.feeds.items()]
        line += [f"--init={node}" for node in spec.inits]
        return subprocess.check_output([*line, *self.flags, *words], text=True)

    def take_turn(self, seconds: float) -> float:
        fetches = [f"--fetch={name}" for name in self.spec.fetches]
        report = json.loads(self.call("bench", *fetches, f"--seconds={seconds}", "--json"))
        if self.result.load_ms == math.inf:
            self.result.load_ms = report["load_and_first_ms"]
            self.result.peak_mb = report["peak_rss_mb"]
            self.result.flops = report["flops"]
        return float(report["p50_us"])

    def close(self) -> None:
        pass


class Peer:
    """Another engine's process, which is stopped between its turns so that it cannot spin."""

    def __init__(self, engine: str, spec: Spec, threads: int) -> None:
        self.process = subprocess.Popen(
            [sys.executable, HERE / "peer.py", engine, spec.folder, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.result = Result(failure="does not load")
        if line := self.read():
            report = json.loads(line)
            self.result = Result(load_ms=report["load_ms"], peak_mb=report["peak_mb"])
            self.result.failure = "" if report["correct"] else "wrong answer"

    def read(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        self.process.send_signal(signal.SIGSTOP)
        return line

    def take_turn(self, seconds: float) -> float:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        return float(self.read())

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def race(contestants: dict[str, Contestant], rounds: int, seconds: float) -> dict[str, Result]:
    """Each one's best median. Of variants, named "engine/variant", the fastest stands for all."""
    for _ in range(rounds):
        for contestant in contestants.values():
            result = contestant.result
            if not result.failure:
                result.microseconds = min(result.microseconds, contestant.take_turn(seconds))
    best: dict[str, Result] = {}
    for name, contestant in contestants.items():
        contestant.close()
        engine = name.partition("/")[0]
        variants = [contestant.result, best.get(engine, contestant.result)]
        load_ms = min(result.load_ms for result in variants)
        best[engine] = min(variants, key=lambda result: result.microseconds)
        best[engine].load_ms = load_ms
    return best


def tensorflow_variants(threads: int) -> list[str]:
    """With and without oneDNN, and on more than one thread also with an inter-op pool."""
    pools = ["", "-inter"] if threads > 1 else [""]
    return [f"TensorFlow/{kernels}{pool}" for kernels in ("eigen", "onednn") for pool in pools]
