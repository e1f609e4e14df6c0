"""Runs TensorFlow models on the CPU, without TensorFlow.

>>> session = runnel.Session("model", threads=4, precision="int8")
>>> scores = session.run({"pixels": x})["scores"]
"""

from pathlib import Path

from . import _native
from ._errors import Error, ErrorCode
from ._profile import Profile, Step
from ._runtime import Memory, Runtime
from ._session import Call, Precision, Session
from ._signature import Signature, TensorInfo

__all__ = [
    "DIGITS",
    "Call",
    "Error",
    "ErrorCode",
    "Memory",
    "Precision",
    "Profile",
    "Runtime",
    "Session",
    "Signature",
    "Step",
    "TensorInfo",
    "instruction_set",
    "supported_ops",
]
__version__ = _native.version()

DIGITS = Path(__file__).parent / "share/runnel/digits"
"""A folder with a small classifier, `model`, and its `pixels.npy` and `scores.npy`."""


def instruction_set() -> str:
    """The one that the kernels use on this machine, such as "avx2"."""
    return _native.instruction_set()


def supported_ops() -> list[str]:
    """The ops that Runnel runs, sorted."""
    return _native.supported_ops()
