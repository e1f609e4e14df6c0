"""The engines in a race, and taking turns."""

import argparse
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from case import Case
from ours import LIBRARY
from store import HERE, workload

PEERS = ["TensorFlow", "LiteRT", "ONNX Runtime", "OpenVINO"]

# After its first round and its second, a peer leaves if it is this much slower than the fastest.
HOPELESS = {1: 3.0, 2: 1.5}

# A narrow answer with more error than this is no nearer than zeros are.
MAX_NARROW_ERROR = 1.0

# A time less that of an empty call is noise below this.
RESOLUTION_MICROSECONDS = 0.1


@dataclass
class Result:
    """The best that an engine did."""

    microseconds: float = math.inf  # For each request.
    load_ms: float = math.inf
    peak_mb: float = math.inf
    error: float = math.inf  # See Case.error_of().
    flops: float = 0
    dropped: bool = False  # It did not run every round.
    failure: str = ""
    last_words: str = ""


Standings = dict[str, Result]


class Contestant:
    """A variant of an engine. Its process is stopped between turns, so that it cannot spin."""

    def __init__(
        self, name: str, engine: str, variant: str, stack: ExitStack, precision: str = "float32"
    ) -> None:
        self.name, self.variant, self.precision = name, variant, precision
        self.result, self.call_microseconds = Result(), 0.0
        self.pid: int | None = None
        self.log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))  # noqa: SIM115
        line = [sys.executable, str(HERE / "runner.py"), engine, variant, precision]
        pipe = subprocess.PIPE
        self.runner = subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=self.log, text=True)
        stack.enter_context(self.runner)
        stack.callback(self.leave)

    def read(self) -> Any:
        assert self.runner.stdout
        return json.loads(self.runner.stdout.readline() or "null")

    def send(self, number: signal.Signals) -> None:
        if self.pid is not None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def write(self, message: Any) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps(message), file=self.runner.stdin, flush=True)

    def wait(self, failure: str) -> Any:
        """The next answer. If the process ends instead, that is `failure`."""
        if (answer := self.read()) is None:
            self.log.seek(0)
            self.pid, words = None, self.log.read().strip().rpartition("\n")[2]
            self.result = Result(failure=failure, last_words=words.strip())
        self.send(signal.SIGSTOP)
        return answer

    def ask(self, *command: Any) -> Any:
        self.send(signal.SIGCONT)
        self.write(command)
        return self.wait("fails")

    def enter(self, case: Case, threads: int) -> None:
        self.write({"folder": str(case.folder), "threads": threads})
        self.pid = self.read()
        if report := self.wait("does not load"):
            right = report.pop("right")
            self.result = Result(**report)
            self.judge(right if self.precision == "float32" else report["error"] < MAX_NARROW_ERROR)

    def judge(self, right: bool | None) -> None:
        if right is False:
            self.result = Result(failure="wrong answer")
            self.leave()

    def take_turn(self, seconds: float) -> None:
        if (time := self.ask("time", seconds)) is not None:
            time = max(time - self.call_microseconds, RESOLUTION_MICROSECONDS)
            self.result.microseconds = min(self.result.microseconds, time)

    def leave(self) -> None:
        if self.pid is not None:
            self.send(signal.SIGKILL)
            while self.read() is not None:
                pass
            self.pid = None


def running(contestants: list[Contestant]) -> list[Contestant]:
    return [each for each in contestants if each.pid is not None]


def drop_hopeless(peers: list[Contestant], factor: float) -> None:
    fastest = min((peer.result.microseconds for peer in peers), default=math.inf)
    for peer in peers:
        if peer.result.microseconds > factor * fastest:
            peer.result.dropped = True
            peer.leave()


@dataclass
class Field:
    """The contestants. The first is this build of Runnel."""

    contestants: list[Contestant]
    rounds: int
    seconds: float

    @property
    def names(self) -> list[str]:
        """With this build last."""
        return list(dict.fromkeys(each.name for each in self.contestants[1:])) + ["Runnel"]

    def race(self, case: Case, threads: int, in_full: bool = False) -> Standings:
        """Each one's best median; the fastest of an engine's variants stands for all.

        `in_full` checks the answers again at the end, which suits only a model without state, and
        counts the arithmetic.
        """
        entered = [
            each
            for each in self.contestants
            if threads > 1 or each.name != "TensorFlow" or "inter" not in each.variant
        ]
        for contestant in entered:
            contestant.enter(case, threads)
        for number in range(1, self.rounds + 1):
            for contestant in running(entered):
                contestant.take_turn(self.seconds)
            if number in HOPELESS and number < self.rounds:
                peers = [each for each in running(entered) if each.name in PEERS]
                drop_hopeless(peers, HOPELESS[number])
        for contestant in running(entered):
            if in_full and contestant.name not in PEERS:
                contestant.judge(contestant.ask("check"))
            if in_full and contestant is entered[0] and contestant.pid is not None:
                contestant.result.flops = contestant.ask("flops") or 0
            contestant.leave()

        standings: Standings = {}
        for name in self.names:
            variants = [each.result for each in entered if each.name == name]
            standings[name] = min(variants, key=lambda result: result.microseconds)
            standings[name].load_ms = min(result.load_ms for result in variants)
        return standings

    def alone(self, case: Case, threads: int) -> Result:
        """One turn of this build."""
        return Field(self.contestants[:1], 1, self.seconds).race(case, threads)["Runnel"]

    def time_empty_calls(self) -> None:
        """From here on, each one's times leave out that of a graph of one op."""
        case = workload("one_op")
        for contestant in self.contestants:
            contestant.enter(case, 1)
        for _ in range(self.rounds):
            for contestant in running(self.contestants):
                contestant.take_turn(self.seconds / 4)
        for contestant in running(self.contestants):
            # Handing a run to another thread is part of the work, and not of the call.
            variants = [each for each in self.contestants if each.name == contestant.name]
            contestant.call_microseconds = min(each.result.microseconds for each in variants)
            contestant.leave()


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--library", type=Path, default=LIBRARY, help="the folder of the Runnel to measure"
    )
    parser.add_argument(
        "--against",
        type=Path,
        action="append",
        default=[],
        metavar="FOLDER",
        help="a folder with the Runnel of another commit, to measure too",
    )


def builds(options: argparse.Namespace) -> dict[str, Path]:
    others = {f"Runnel, {path.name}": path for path in options.against}
    return {name: path.resolve() for name, path in ({"Runnel": options.library} | others).items()}


def add_race_options(parser: argparse.ArgumentParser, peers: str = "") -> None:
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0.08, help="of a turn, at the least")
    parser.add_argument("--peers", default=peers, help="only those with this in their name")
    add_build_options(parser)


@contextmanager
def line_up(options: argparse.Namespace) -> Iterator[Field]:
    # TensorFlow runs with and without oneDNN, and with and without an inter-op pool.
    variants = {"TensorFlow": ["eigen", "onednn", "eigen-inter", "onednn-inter"]}
    with ExitStack() as stack:
        ours = [
            Contestant(name, "Runnel", str(path), stack) for name, path in builds(options).items()
        ]
        peers = [
            Contestant(name, name, variant, stack)
            for name in PEERS
            for variant in variants.get(name, [""])
            if options.peers in name
        ]
        field = Field([ours[0], *peers, *ours[1:]], options.rounds, options.seconds)
        field.time_empty_calls()
        yield field
