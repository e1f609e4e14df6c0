"""Writes the files under tests/fixtures with TensorFlow 2.19 and NumPy, as their users would."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
FIXTURES = Path(__file__).resolve().parent.parent / "tests" / "fixtures"


def write_arrays(folder: Path) -> None:
    matrix = np.arange(6).reshape(2, 3)
    np.save(folder / "fortran.npy", np.asfortranarray(np.arange(24, dtype="<i2").reshape(2, 3, 4)))
    np.save(folder / "big_endian.npy", matrix.astype(">f8"))
    np.save(folder / "unicode.npy", np.array(["naïve", "", "😀"]))
    np.save(folder / "objects.npy", np.array([{}, 1], object))
    np.savez(folder / "stored.npz", a=matrix, b=-matrix)
    np.savez_compressed(folder / "compressed.npz", a=matrix, b=-matrix)


def write_checkpoint(folder: Path) -> None:
    """Two shards. "split" is 0 to 599 as [200, 3], with its rows cut at 130."""
    split = np.arange(600, dtype=np.int32).reshape(200, 3)
    shards = [
        {
            "split": ("200 3 0,130:-", split[:130]),
            "words": ("", ["", "two words", "x" * 300]),
            "flags": ("", [True, False]),
        },
        {"split": ("200 3 130,70:-", split[130:]), "scale": ("", np.float64(0.5))},
    ]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        parts = [f"{scratch}/{i}" for i in range(len(shards))]
        for part, shard in zip(parts, shards, strict=True):
            tf.raw_ops.SaveV2(
                prefix=part,
                tensor_names=list(shard),
                shape_and_slices=[spec for spec, _ in shard.values()],
                tensors=[tf.constant(value) for _, value in shard.values()],
            )
        tf.raw_ops.MergeV2Checkpoints(
            checkpoint_prefixes=parts,
            destination_prefix=str(folder / "model"),
            delete_old_dirs=False,
        )


def write_v1_saved_model(folder: Path) -> None:
    """Text format. Looks words up in a vocabulary asset, and then in a partitioned [10, 11, 12]."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        tf.Graph().as_default(),
        v1.Session() as session,
    ):
        Path("words.txt").write_text("red\ngreen\nblue\n")
        path = tf.constant("words.txt", name="vocabulary")
        table = tf.raw_ops.HashTableV2(key_dtype=tf.string, value_dtype=tf.int64, shared_name="ids")
        init = tf.raw_ops.InitializeTableFromTextFileV2(
            table_handle=table, filename=path, key_index=-2, value_index=-1
        )
        weights = v1.get_variable(
            "weights",
            initializer=tf.constant([10.0, 11.0, 12.0]),
            partitioner=v1.fixed_size_partitioner(2),
            use_resource=False,
        )
        words = v1.placeholder(tf.string, [None], name="words")
        ids = tf.raw_ops.LookupTableFindV2(
            table_handle=table, keys=words, default_value=tf.constant(0, tf.int64)
        )
        sparse = v1.sparse_placeholder(tf.float32)
        session.run(v1.global_variables_initializer())
        signature = v1.saved_model.predict_signature_def
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve", "cpu"],
            {
                "serving_default": signature({"words": words}, {"out": tf.gather(weights, ids)}),
                "sparse": signature({"x": sparse}, {"sum": tf.reduce_sum(sparse.values)}),
            },
            assets_collection=[path],
            main_op=init,
            saver=v1.train.Saver(),
            strip_default_attrs=True,
        )
        builder.save(as_text=True)


def write_meta_graph(folder: Path) -> None:
    """y = 3 * x."""
    with tf.Graph().as_default(), v1.Session() as session:
        tf.multiply(
            v1.placeholder(tf.float32, name="x"), v1.get_variable("w", initializer=3.0), "y"
        )
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(folder / "model.ckpt"), write_state=False)


class Prices(tf.Module):
    """Tables whose content is in the checkpoint: apple is 3 in one, and 5 in the other."""

    def __init__(self) -> None:
        super().__init__()
        self.chained = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        self.dense = tf.lookup.experimental.DenseHashTable(tf.string, tf.int64, -1, "<0>", "<x>", 4)
        self.chained.insert(["apple"], [3])
        self.dense.insert(["apple"], [5])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def serve(self, names: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"chained": self.chained.lookup(names), "dense": self.dense.lookup(names)}


def write_v2_saved_model(folder: Path) -> None:
    prices = Prices()
    tf.saved_model.save(prices, str(folder), signatures=prices.serve)
    (folder / "fingerprint.pb").unlink()


def main() -> None:
    writers = {
        "arrays": write_arrays,
        "checkpoint": write_checkpoint,
        "meta_graph": write_meta_graph,
        "saved_v1": write_v1_saved_model,
        "saved_v2": write_v2_saved_model,
    }
    for name in sys.argv[1:] or writers:
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
        (FIXTURES / name).mkdir(parents=True)
        writers[name](FIXTURES / name)


if __name__ == "__main__":
    main()
