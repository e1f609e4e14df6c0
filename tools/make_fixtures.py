"""Writes folders under tests/fixtures with TensorFlow and NumPy: make_fixtures.py [FOLDER ...]"""

import contextlib
import inspect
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
    shards: list[dict[str, tuple[str, object]]] = [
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


def write_composite(folder: Path) -> None:
    """Gives a matrix without its zeros, as a sparse and as a ragged tensor."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, None], name="x")
        sparse = tf.sparse.from_dense(x)
        ragged = tf.RaggedTensor.from_value_rowids(
            sparse.values, sparse.indices[:, 0], validate=False
        )
        v1.saved_model.simple_save(
            session, str(folder), {"x": x}, {"sparse": sparse, "ragged": ragged}
        )


def write_endless_init(folder: Path) -> None:
    """Its init op never ends."""
    with tf.Graph().as_default(), v1.Session() as session:
        go = v1.placeholder_with_default(True, [])
        (stopped,) = tf.while_loop(lambda go: go, lambda go: [go & go], [go])
        init = tf.raw_ops.Assert(condition=stopped, data=[stopped])
        v1.add_to_collection("saved_model_main_op", init)
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"])
        builder.save()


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


def write_graphs(folder: Path) -> None:
    """Seeds for the graph fuzzer: control flow in both styles, state, and patterns that fuse."""
    rng = np.random.default_rng(0)

    def weights(*shape: int) -> tf.Tensor:
        return tf.constant(rng.standard_normal(shape, np.float32))

    def given(*shape: int) -> tf.Tensor:
        return v1.placeholder_with_default(weights(*shape), [None, *shape[1:]])

    def loop() -> tf.Tensor:
        def step(h: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
            return tf.tanh(x @ weights(3, 2) + h)

        return tf.scan(step, given(4, 1, 3), tf.zeros([1, 2]))

    def conditional() -> tf.Tensor:
        x = given(3)
        return tf.cond(x[0] > 0, lambda: x * 2, lambda: tf.boolean_mask(x, x > 0))

    def convolutions() -> tf.Tensor:
        x = tf.pad(given(1, 6, 6, 2), [[0, 0], [1, 1], [1, 1], [0, 0]])
        y = tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 2, 2), 1, "VALID") * weights(2) + weights(2))
        z = tf.nn.atrous_conv2d(y, weights(2, 2, 2, 2), 2, "SAME") + y
        z = tf.nn.depthwise_conv2d(z, weights(3, 3, 2, 1), [1, 1, 1, 1], "SAME")
        return tf.reduce_mean(tf.nn.max_pool2d(z, 2, 2, "SAME"), [1, 2])

    def attention() -> tf.Tensor:
        x = tf.transpose(given(1, 3, 2, 4), [0, 2, 1, 3])
        y = tf.nn.softmax(tf.matmul(x, x, transpose_b=True)) @ x
        mean, variance = tf.nn.moments(y, [-1], keepdims=True)
        return tf.nn.batch_normalization(y, mean, variance, weights(4), weights(4), 1e-3)

    def branches() -> tf.Tensor:
        return tf.concat([tf.sigmoid(x * i) for i, x in enumerate(tf.split(given(2, 4), 4, 1))], 1)

    def training() -> tf.Tensor:
        table, w = (v1.Variable(weights(3, 2), use_resource=kind) for kind in (True, False))
        loss = tf.reduce_sum(tf.gather(table, [0, 2, 0]) * w * given(3, 2))
        step = v1.train.AdagradOptimizer(0.1).minimize(loss)
        v1.global_variables_initializer()
        with tf.control_dependencies([step]):
            return tf.identity(loss)

    makers = (loop, conditional, convolutions, attention, branches, training)
    for make, v2 in [(loop, False), (conditional, False), *((make, True) for make in makers)]:
        (v1.enable_control_flow_v2 if v2 else v1.disable_control_flow_v2)()
        with tf.Graph().as_default() as graph:
            tf.identity(make(), "y")
        name = make.__name__ + ("" if v2 else "_v1")
        (folder / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())


def write_functions(folder: Path) -> None:
    """y = scale(x), where the function multiplies by 2 or by 10. One is written in two ways."""

    def graph_def(factor: float) -> tf.compat.v1.GraphDef:
        with tf.Graph().as_default() as graph:
            scale = tf.function(lambda x: x * factor)
            tf.identity(scale(v1.placeholder(tf.float32, name="x")), "y")
        result = graph.as_graph_def()
        result.library.function[0].signature.name = "scale"
        next(node for node in result.node if "f" in node.attr).attr["f"].func.name = "scale"
        return result

    again = graph_def(2)
    nodes = again.library.function[0].node_def
    constant = next(node for node in nodes if node.op == "Const")
    constant.attr["_note"].s = b"no part of the definition"
    constant.attr["value"].tensor.ClearField("float_val")
    constant.attr["value"].tensor.tensor_content = np.float32(2).tobytes()
    nodes.reverse()
    graphs = {"times2": graph_def(2), "times2_again": again, "times10": graph_def(10)}
    for name, graph in graphs.items():
        (folder / f"{name}.pb").write_bytes(graph.SerializeToString())


def apply_op(name: str, option: bool, rng: np.random.Generator) -> tf.Tensor:
    """One step of the op on new [3, 2] variables, and then all of them as a vector."""
    op = getattr(tf.raw_ops, name)
    fixed = {
        "indices": [2, 0],
        "lr_power": -0.7 if option else -0.5,
        "use_locking": False,
        "name": None,
    }
    fixed |= dict.fromkeys(("use_nesterov", "update_slots", "multiply_linear_by_lr"), option)
    arguments, variables = {}, []
    for key in inspect.signature(op).parameters:
        if key in ("var", "accum", "linear", "m", "v", "vhat", "mg", "ms", "mom"):
            start = rng.uniform(0.1, 1, [3, 2]).astype(np.float32) + 2 * (key == "ms")
            variables.append(v1.Variable(start, use_resource="Resource" in name))
            arguments[key] = variables[-1].handle if "Resource" in name else variables[-1]
        elif key in ("grad", "delta"):
            arguments[key] = rng.standard_normal([2 if "Sparse" in name else 3, 2], np.float32)
        else:
            arguments[key] = fixed.get(key, float(rng.uniform(0.1, 0.9)))
    with tf.control_dependencies([op(**arguments)]):
        return tf.reshape([variable.read_value() * 1 for variable in variables], [-1])


def write_optimizers(folder: Path) -> None:
    """Each Apply op with its option off and on. y.npy is all variables after three steps."""
    rng = np.random.default_rng(0)
    rules = ["GradientDescent", "Momentum", "KerasMomentum", "Adam", "AdamWithAmsgrad", "Adagrad"]
    rules += ["AdagradV2", "RMSProp", "CenteredRMSProp", "Ftrl", "FtrlV2"]
    forms = ["Apply", "ResourceApply", "SparseApply", "ResourceSparseApply"]
    names = [form + rule for form in forms for rule in rules if hasattr(tf.raw_ops, form + rule)]
    with tf.Graph().as_default() as graph, v1.Session() as session:
        parts = [apply_op(name, option, rng) for name in names for option in (False, True)]
        y = tf.concat(parts, 0, name="y")
        session.run(v1.global_variables_initializer())
        np.save(folder / "y.npy", [session.run(y) for _ in range(3)][-1])
        needed = v1.graph_util.extract_sub_graph(graph.as_graph_def(), ["y", "init"])
    (folder / "model.pb").write_bytes(needed.SerializeToString())


def write_one_file_checkpoints(folder: Path) -> None:
    """Each of "whole.ckpt" and the sharded "parts" has a partitioned [10, 11, 12] and a string."""
    with contextlib.chdir(folder), tf.Graph().as_default():
        numbers = v1.get_variable(
            "numbers",
            [3],
            initializer=lambda shape, dtype, partition_info: tf.range(10.0, 13)[
                partition_info.var_offset[0] :
            ][: shape[0]],
            partitioner=v1.fixed_size_partitioner(2),
            use_resource=False,
        )
        tf.identity(numbers, "all")
        with tf.device("/cpu:1"):
            v1.Variable("text", name="word", use_resource=False)
        for name, sharded in {"whole.ckpt": False, "parts": True}.items():
            saver = v1.train.Saver(sharded=sharded, write_version=v1.train.SaverDef.V1)
            with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
                session.run(v1.global_variables_initializer())
                saver.save(session, name, write_state=False, write_meta_graph=False)
            saver.export_meta_graph(f"{name}.meta", strip_default_attrs=True)


def write_objects(folder: Path) -> None:
    """Functions with no signature, and variables that the saver misses."""

    class Head(tf.Module):
        def __init__(self) -> None:
            self.weight, self.count = tf.Variable(2.0), tf.Variable(0.0)
            self.offsets = tf.constant(np.arange(200, dtype=np.float32))
            entries = tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2])
            self.table = tf.lookup.StaticHashTable(entries, -1)

        @tf.function
        def predict(
            self, features: dict[str, tf.Tensor], *, training: bool = False
        ) -> dict[str, tf.Tensor]:
            score = features["x"] * self.weight + self.offsets[3]
            return {
                "score": -score if training else score,
                "id": self.table.lookup(features["word"]),
            }

    root = tf.Module()
    root.head = Head()
    features = {"x": tf.TensorSpec([None]), "word": tf.TensorSpec([], tf.string)}
    for training in (True, False):
        root.head.predict.get_concrete_function(features, training=training)
    root.__call__ = tf.function(
        lambda x: (x * root.head.weight, root.head.count + 0), [tf.TensorSpec([None])]
    )
    root.tick = tf.function(lambda: root.head.count.assign_add(1), [])
    root.rows = tf.function(lambda r: tf.reduce_sum(r, 1), [tf.RaggedTensorSpec([None, None])])
    tf.saved_model.save(root, str(folder / "functions"), signatures={})

    layer = tf.keras.layers.Dense(1, kernel_initializer="ones", bias_initializer="ones")
    layer.build([None, 2])
    root = tf.Module()
    root.layer = layer
    root.serve = tf.function(lambda x: {"y": layer(x)}, [tf.TensorSpec([None, 2])])
    root.tick = tf.function(lambda: layer.bias.value.assign_add([1]), [])
    tf.saved_model.save(root, str(folder / "keras"), signatures=root.serve)
    without_saver = tf.saved_model.SaveOptions(experimental_skip_saver=True)
    tf.saved_model.save(root, str(folder / "no_saver"), root.serve, without_saver)
    for fingerprint in folder.glob("*/fingerprint.pb"):
        fingerprint.unlink()


def main() -> None:
    writers = {
        "arrays": write_arrays,
        "checkpoint": write_checkpoint,
        "composite": write_composite,
        "endless_init": write_endless_init,
        "functions": write_functions,
        "graphs": write_graphs,
        "meta_graph": write_meta_graph,
        "objects": write_objects,
        "one_file": write_one_file_checkpoints,
        "optimizers": write_optimizers,
        "saved_v1": write_v1_saved_model,
        "saved_v2": write_v2_saved_model,
    }
    for name in sys.argv[1:] or writers:
        shutil.rmtree(FIXTURES / name, ignore_errors=True)
        (FIXTURES / name).mkdir(parents=True)
        writers[name](FIXTURES / name)


if __name__ == "__main__":
    main()
