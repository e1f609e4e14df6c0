"""The file of cases that tests/oracle/oracle_test.cc reads.

It is gzip around cases laid end to end, in little-endian order:

    case    = text op, text description, text GraphDef, list(text name, tensor) feeds,
              int64 refused, list(text name, tensor, float64 rtol, float64 atol) fetches
    tensor  = int64 dtype, list(int64) shape, then a text for each string or one with all the bytes
    text    = int64 size, bytes
    list(x) = int64 count, that many x

A case that must be refused has a placeholder for each fetched tensor.
"""

import gzip
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf


@dataclass
class Fetch:
    name: str
    value: np.ndarray
    rtol: float = 0
    atol: float = 0


@dataclass
class Case:
    op: str
    description: str
    graph: bytes
    feeds: dict[str, np.ndarray]
    refused: bool
    fetches: list[Fetch]


def _ints(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}q", *values)


def _text(value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return _ints(len(data)) + data


def _tensor(value: np.ndarray) -> bytes:
    texts = value.flat if value.dtype.kind == "O" else [value.tobytes()]
    header = _ints(tf.as_dtype(value.dtype).as_datatype_enum, value.ndim, *value.shape)
    return header + b"".join(map(_text, texts))


def _case(case: Case) -> bytes:
    parts = [_text(case.op), _text(case.description), _text(case.graph), _ints(len(case.feeds))]
    parts += [_text(name) + _tensor(value) for name, value in case.feeds.items()]
    parts.append(_ints(case.refused, len(case.fetches)))
    for fetch in case.fetches:
        parts += [
            _text(fetch.name),
            _tensor(fetch.value),
            struct.pack("<2d", fetch.rtol, fetch.atol),
        ]
    return b"".join(parts)


def write(path: Path, cases: list[Case]) -> None:
    path.write_bytes(gzip.compress(b"".join(map(_case, cases)), compresslevel=6, mtime=0))
