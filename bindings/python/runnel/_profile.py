from typing import NamedTuple

from . import _native


class Step(NamedTuple):
    """One step of a plan, after fusion, summed over the runs that were recorded."""

    name: str  # The main node that went into it.
    op: str  # Such as "Conv2D+BiasAdd+Relu".
    shapes: str
    calls: int
    seconds: float
    flops: float  # As the model states it. 0 if it is not counted.
    precision: str  # The type that it computes in.


class Profile:
    """Records where the time goes in the runs that are given it as `profile`. Thread-safe."""

    def __init__(self) -> None:
        self._native = _native.Profile()

    def steps(self) -> list[Step]:
        """The slowest first."""
        return [Step(*step) for step in self._native.steps()]

    def chrome_trace(self) -> str:
        """JSON in Chrome's trace format, for Perfetto."""
        return self._native.chrome_trace()

    def __str__(self) -> str:
        """The steps as a table."""
        return self._native.table()
