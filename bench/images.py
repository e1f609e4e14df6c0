"""Times MobileNetV2 behind a JPEG signature against its two halves, and against TensorFlow.

The halves are models of their own: decoding and resizing, and the network on pixels.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras
import numpy as np
import tensorflow as tf
from case import Array, Case, write_case
from ours import Model, open_library
from tables import print_head, print_row

SIDE = 224
# Short enough that all meet the same noise, and long enough to warm the caches.
RUNS_A_TURN = 10


def photograph(height: int, width: int) -> Array:
    """A JPEG file of smooth shapes with some grain, which compresses about as a photograph does."""
    rng = np.random.default_rng(0)
    shapes = tf.image.resize(rng.uniform(0, 255, [24, 32, 3]), [height, width], "bicubic")
    pixels = tf.saturate_cast(shapes + rng.normal(0, 4, shapes.shape), tf.uint8)
    return np.array([tf.io.encode_jpeg(pixels, quality=90).numpy()])


def prepare(files: tf.Tensor) -> tf.Tensor:
    def one(file: tf.Tensor) -> tf.Tensor:
        return tf.image.resize(tf.io.decode_jpeg(file, channels=3), [SIDE, SIDE])

    return tf.map_fn(one, files, fn_output_signature=tf.float32) / 127.5 - 1


def export(folder: Path, function: Any, x: Array, network: keras.Model) -> Case:
    spec = tf.TensorSpec([None, *x.shape[1:]], tf.as_dtype(x.dtype), "x")
    archive = keras.export.ExportArchive()
    archive.track(network)
    archive.add_endpoint("serve", lambda x: {"y": function(x)}, [spec])
    archive.write_out(str(folder / "model"), verbose=False)
    answer = np.asarray(function(tf.constant(x)))
    return write_case(folder, [({"x": x}, {"y": answer})], model="model")


def runnel_call(case: Case, threads: int) -> Callable[[], Any]:
    call = Model(open_library(), case, threads).bind(case.requests()[0])
    if not case.is_answered_by(0, call()):
        raise SystemExit(f"Runnel's answer for {case.folder.name} is not TensorFlow's")
    return call


def median_milliseconds(calls: dict[str, Callable[[], Any]], turns: int) -> dict[str, float]:
    """The first half of the turns only warms up."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(2 * turns):
        for name, call in calls.items():
            time.sleep(0.01)  # Until the last one's workers have stopped spinning.
            for _ in range(RUNS_A_TURN):
                start = time.perf_counter()
                call()
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(each[len(each) // 2 :]) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--turns", type=int, default=20)
    parser.add_argument("--size", type=int, nargs=2, default=[480, 640], help="height and width")
    args = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(args.threads)
    tf.config.threading.set_inter_op_parallelism_threads(args.threads)

    network = keras.applications.MobileNetV2(weights=None)
    files = photograph(*args.size)
    models = {
        "decoding": (prepare, files),
        "network": (network, prepare(tf.constant(files)).numpy()),
        "whole": (lambda x: network(prepare(x)), files),
    }
    with tempfile.TemporaryDirectory() as scratch:
        calls = {
            name: runnel_call(export(Path(scratch, name), *model, network), args.threads)
            for name, model in models.items()
        }
        loaded, fed = tf.saved_model.load(f"{scratch}/whole/model"), tf.constant(files)
        calls["TensorFlow"] = lambda: loaded.serve(fed)["y"].numpy()
        times = median_milliseconds(calls, args.turns)
    overhead = times["whole"] / (times["decoding"] + times["network"])
    print_head(f"Milliseconds, on {args.threads} threads", ["JPEG", *times, "whole / halves"])
    print_row("x".join(map(str, args.size)), (f"{x:.2f}" for x in [*times.values(), overhead]))


if __name__ == "__main__":
    main()
