"""The installed package, as a user calls it. check.sh runs this."""

import ast
import importlib.util
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import unittest
from pathlib import Path

import numpy as np
import runnel
from numpy.testing import assert_allclose, assert_array_equal

FIXTURES = Path(os.environ["FIXTURES"])
MODEL = runnel.DIGITS / "model"
PIXELS = np.load(runnel.DIGITS / "pixels.npy")
SCORES = np.load(runnel.DIGITS / "scores.npy")


def node(name, op, *inputs, **attributes):
    fields = [f'input: "{each}"' for each in inputs]
    fields += [f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()]
    return f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}'.encode()


def echo(dtype):
    x = node("x", "Placeholder", dtype=f"type: DT_{dtype}", shape="shape { unknown_rank: true }")
    return runnel.Session(x + node("y", "Identity", "x"), threads=1).prepare("x", "y")


# "end" takes as long as "go" is true.
FRAME = 's: "loop"'
ENDLESS = b"".join(
    [
        node("go", "Placeholder", dtype="type: DT_BOOL"),
        node("enter", "Enter", "go", frame_name=FRAME),
        node("merge", "Merge", "enter", "next"),
        node("test", "LoopCond", "merge"),
        node("switch", "Switch", "merge", "test"),
        node("body", "LogicalAnd", "switch:1", "switch:1"),
        node("next", "NextIteration", "body"),
        node("end", "Exit", "switch"),
    ]
)


def python(source):
    """What a program prints, which may use `endless`. It must end well, and print no error."""
    start = f"import runnel\nendless = runnel.Session({ENDLESS!r}).prepare('go', 'end')\n"
    done = subprocess.run(
        [sys.executable, "-c", start + source], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout


class Running(unittest.TestCase):
    def test_scores_the_digits_in_each_precision(self):
        for precision, atol in {"exact": 1e-5, "float32": 1e-5, "int8": 0.05}.items():
            session = runnel.Session(MODEL, threads=2, precision=precision)
            assert_allclose(session.run({"pixels": PIXELS})["scores"], SCORES, atol=atol)
        self.assertEqual(session.runtime.threads, 2)

    def test_prepares_the_signature_by_default(self):
        call = runnel.Session(MODEL).prepare()
        self.assertEqual((call.feeds, call.fetches), (("pixels",), ("scores",)))
        first, second = call(PIXELS[:1])[0], call(PIXELS[1:2])[0]
        assert_allclose(np.concatenate([first, second]), SCORES[:2], atol=1e-5)

    def test_describes_its_inputs(self):
        pixels = runnel.Session(MODEL).signature.inputs["pixels"]
        self.assertEqual((pixels.dtype, pixels.shape), ("float32", (None, 64)))

    def test_runs_another_signature(self):
        session = runnel.Session(FIXTURES / "saved_v1", tags=["serve", "cpu"])
        self.assertEqual(list(session.signatures), ["serving_default", "sparse"])
        x = {"x.indices": [[0], [2]], "x.values": [1, 2.5], "x.dense_shape": [3]}
        self.assertEqual(session.run(x, signature="sparse"), {"sum": 3.5})

    def test_saves_and_restores_what_a_function_changed(self):
        # y is the sum of x and of a bias of 1, to which "tick" adds 1.
        session, other = (runnel.Session(FIXTURES / "objects/keras") for _ in range(2))
        session.run(signature="tick")
        with tempfile.TemporaryDirectory() as folder:
            session.save(Path(folder, "ticked"))
            self.assertEqual(other.prepare()([[3, 4]]), [8])
            other.restore(Path(folder, "ticked"))
            self.assertEqual(other.prepare()([[3, 4]]), [9])

    def test_copies_its_weights_if_asked(self):
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copytree(MODEL, Path(folder, "model")))
            session = runnel.Session(copy, copy_weights=True)
            with open(copy / "variables/variables.data-00000-of-00001", "r+b") as file:
                file.write(bytes(10_000))
            assert_allclose(session.run({"pixels": PIXELS})["scores"], SCORES, atol=1e-5)

    def test_looks_words_up(self):
        session = runnel.Session(FIXTURES / "saved_v1", tags=["serve", "cpu"])
        (weights,) = session.run({"words": ["blue", "green"]}).values()
        assert_array_equal(weights, [12, 11])

    def test_profiles(self):
        profile = runnel.Profile()
        runnel.Session(MODEL).run({"pixels": PIXELS}, profile=profile)
        self.assertEqual(sum(step.flops for step in profile.steps()), 2 * 3 * 48 * (64 + 10))
        self.assertIn("Softmax", str(profile))
        self.assertIn("Softmax", json.dumps(json.loads(profile.chrome_trace())))

    def test_has_the_command(self):
        words = ["runnel", "run", MODEL, "--feed", runnel.DIGITS / "pixels.npy"]
        words += ["--expect", runnel.DIGITS / "scores.npy", "--onednn"]
        self.assertIn("matches", subprocess.check_output(words, text=True))

    def test_has_what_its_stub_declares(self):
        def names(body):
            return {x.name for x in body if isinstance(x, ast.ClassDef | ast.FunctionDef)}

        def public(native):
            return {name for name in vars(native) if not name.startswith("_")}

        stub = ast.parse(Path(runnel.__file__).with_name("_native.pyi").read_text()).body
        self.assertEqual(names(stub), public(runnel._native))
        for each in (x for x in stub if isinstance(x, ast.ClassDef)):
            native = getattr(runnel._native, each.name)
            self.assertEqual(names(each.body) - {"__init__"}, public(native))

    @unittest.skipUnless(importlib.util.find_spec("tensorflow"), "TensorFlow is not installed")
    def test_works_beside_tensorflow_in_either_order(self):
        source = """
x = numpy.load(runnel.DIGITS / "pixels.npy")
theirs = tensorflow.saved_model.load(runnel.DIGITS / "model").signatures["serving_default"]
ours = runnel.Session(runnel.DIGITS / "model", one_dnn=True).run({"pixels": tensorflow.constant(x)})
assert numpy.allclose(theirs(pixels=x)["scores"], ours["scores"], atol=1e-5)
"""
        for imports in ("runnel, tensorflow", "tensorflow, runnel"):
            words = [sys.executable, "-c", f"import numpy, {imports}{source}"]
            done = subprocess.run(words, capture_output=True, text=True)
            self.assertEqual(done.returncode, 0, done.stderr)


class Arrays(unittest.TestCase):
    def test_keep_their_types_and_values(self):
        types = {"FLOAT": "f4", "DOUBLE": "f8", "HALF": "f2", "BOOL": "?", "COMPLEX64": "c8"}
        types |= {"INT8": "i1", "INT64": "q", "UINT16": "u2", "UINT64": "u8", "QUINT8": "u1"}
        for name, dtype in types.items():
            for x in (np.arange(6).reshape(2, 3), np.array(1), np.zeros((0, 2))):
                assert_array_equal(echo(name)(x.astype(dtype))[0], x.astype(dtype), strict=True)
        (rounded,) = echo("BFLOAT16")([[1.5, 257], [3, 4]])
        assert_array_equal(rounded, np.float32([[1.5, 256], [3, 4]]), strict=True)

    def test_go_in_and_out_with_no_copy(self):
        x = np.ones(1 << 20, np.float32)
        x.flags.writeable = False
        graph = node("x", "Placeholder", dtype="type: DT_FLOAT") + node("y", "Neg", "x")
        session = runnel.Session(graph, threads=1)
        tracemalloc.start()  # It sees what NumPy allocates, and not what Runnel does.
        y = session.run({"x": x})["y"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, x.nbytes / 10)
        self.assertLess(session.runtime.memory().peak, 1.5 * x.nbytes)
        self.assertGreaterEqual(session.runtime.memory().in_use, y.nbytes)
        del session
        assert_array_equal(y, -x)

    def test_come_out_as_the_callers_own(self):
        x = np.zeros(3, np.float32)
        echo("FLOAT")(x)[0][:] = 1
        assert_array_equal(x, 0)
        seven = node("c", "Const", dtype="type: DT_INT32", value="tensor { dtype: 3 int_val: 7 }")
        session = runnel.Session(seven)
        session.run(fetches="c")["c"][...] = 0
        self.assertEqual(session.run(fetches="c")["c"], 7)

    def test_are_converted_from_any_layout(self):
        x = np.arange(6, dtype=np.float32).reshape(2, 3)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(2, 3)
        forms = [x.tolist(), x.astype(">f4"), x.astype(np.int64), x.astype(np.float64), unaligned]
        for form in [*forms, np.asfortranarray(x), np.repeat(x, 2, 1)[:, ::2]]:
            assert_array_equal(echo("FLOAT")(form)[0], x, strict=True)
        self.assertEqual(echo("INT32")([])[0].dtype, np.int32)

    def test_are_refused_where_converting_would_change_them(self):
        for dtype, value, cause in [
            ("INT32", [1.5], "float64"),
            ("INT32", [1 << 40], "1099511627776 does not fit int32"),
            ("UINT8", [-1], "-1 does not fit"),
            ("FLOAT", [1e300], "overflow"),
            ("FLOAT", ["1"], "takes float32"),
            ("FLOAT", [1, None], "object"),
            ("FLOAT", [[1], [2, 3]], "inhomogeneous"),
            ("FLOAT", np.ma.masked_equal(np.float32([1, 2]), 2), "masked"),
            ("STRING", ["a", 1], "holds int"),
        ]:
            with self.assertRaisesRegex(runnel.Error, f'feed "x": .*{cause}'):
                echo(dtype)(value)

    def test_hold_strings_as_bytes(self):
        call = echo("STRING")
        self.assertEqual(call([["é", b"\xff\0"]])[0].tolist(), [["é".encode(), b"\xff\0"]])
        words = np.array([["a", "bc"], ["", "d"]])
        self.assertEqual(call(words)[0].tolist(), [[b"a", b"bc"], [b"", b"d"]])
        self.assertEqual(call(words.T)[0].tolist(), [[b"a", b""], [b"bc", b"d"]])
        self.assertEqual(call("one")[0].tolist(), b"one")


class Failing(unittest.TestCase):
    def test_errors_have_a_cause_and_a_code(self):
        session = runnel.Session(MODEL)
        for action, cause in [
            (lambda: runnel.Session("absent.pb"), "absent.pb"),
            (lambda: session.run({"pixles": PIXELS}), "pixles"),
            (lambda: session.run({"pixels": PIXELS[:, 1:]}), r"\[3,63\]"),
            (lambda: session.run(signature="serving"), "serving_default"),
            (lambda: session.prepare()(), "takes 1 inputs, not 0"),
        ]:
            self.assertRaisesRegex(runnel.Error, cause, action)
        self.assertRaisesRegex(ValueError, "bfloat16", runnel.Session, MODEL, precision="half")
        with self.assertRaises(runnel.Error) as caught:
            runnel.Session(ENDLESS).run({"go": True}, "end", timeout=0.01)
        copy = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual(copy.code, runnel.ErrorCode.DEADLINE_EXCEEDED)

    def test_a_run_stops_at_the_memory_limit(self):
        session = runnel.Session(MODEL, runtime=runnel.Runtime(1, memory_limit=1 << 20))
        with self.assertRaises(runnel.Error) as caught:
            session.run({"pixels": np.zeros((100_000, 64), np.float32)})
        self.assertEqual(caught.exception.code, runnel.ErrorCode.RESOURCE_EXHAUSTED)


class Threads(unittest.TestCase):
    def test_share_a_session(self):
        session, results = runnel.Session(MODEL), {}

        def score(row):
            results[row] = [session.run({"pixels": PIXELS[[row]]})["scores"] for _ in range(200)]

        threads = [threading.Thread(target=score, args=[row]) for row in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        for row in range(3):
            assert_allclose(np.concatenate(results[row]), SCORES[[row] * 200], atol=1e-5)

    # The thread that sends the signal can do so only if the run has released the GIL.
    def test_ctrl_c_stops_a_run_and_no_later_one(self):
        source = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
try:
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    endless(True)
except KeyboardInterrupt:
    print("stopped", endless(False)[0])
"""
        self.assertEqual(python(source), "stopped False\n")

    def test_a_programs_own_handler_lets_the_run_go_on(self):
        source = """
import os, signal, threading
signal.signal(signal.SIGINT, lambda *_: print("handled"))
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    endless(True, timeout=0.5)
except runnel.Error as error:
    print(error.code.name)
"""
        self.assertEqual(set(python(source).split()), {"handled", "DEADLINE_EXCEEDED"})

    def test_a_program_may_end_while_they_run(self):
        source = """
import numpy, threading, time
class Slow:
    def __array__(self, *_, **__):
        time.sleep(0.001)
        return numpy.array(False)
def work(value):
    while True:
        endless(value)
for value in 2 * [numpy.array(False), Slow()]:
    threading.Thread(target=work, args=[value], daemon=True).start()
time.sleep(0.1)
print("done")
"""
        self.assertEqual(python(source), "done\n")
