"""Calls of the ops in kernels/text."""

import base64
import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf
from draw import Array, Call, Draw, Recipe, Shape, int32, int64, table

PIECES = ["a", "B", "cd", " ", "  ", ",", ", ", "\t", "7", "é", "Ж", "€", "😀"]
FEATURES = {"f": tf.float32, "i": tf.int64, "s": tf.string}


def strings(shape: Shape, make: Callable[[], bytes]) -> Array:
    return np.array([make() for _ in range(math.prod(shape))], object).reshape(shape)


def text(d: Draw, longest: int = 6) -> bytes:
    return "".join(d.pick(*PIECES) for _ in range(d.between(0, longest))).encode()


def texts(d: Draw, shape: Shape | None = None) -> Array:
    return strings(d.shape(0, 2) if shape is None else shape, lambda: text(d))


def word(value: str) -> Array:
    return np.array(value.encode(), object)


def any_bytes(d: Draw) -> Array:
    """Of lengths that reach every branch of each hash."""
    return strings(d.shape(0, 2), lambda: d.rng.bytes(d.between(0, d.pick(8, 32, 64, 300))))


def splits(d: Draw, count: int) -> Array:
    return d.index([0, *sorted(d.between(0, count) for _ in range(d.between(0, 3))), count])


def substring(d: Draw) -> Call:
    x = texts(d)
    shape = d.pick([], list(x.shape))
    pos, length = d.indices(shape, 2, -1), d.indices(shape, 5, -1)
    unit = d.pick("BYTE", "UTF8_CHAR")
    # TensorFlow's kernel adds these two, and may then refuse a position that is in range.
    d.require(unit == "BYTE" or not ((pos < 0) & (length < 0)).any())
    return Call(x, pos, length, unit=unit)


def unicode_decode(d: Draw) -> Call:
    x = strings(d.shape(1, 1), lambda: text(d) + d.pick(b"", b"", b"\xff", b"\xe2\x82"))
    errors = d.pick("replace", "ignore", "strict")
    return Call(x, input_encoding="UTF-8", errors=errors, **d.flags("replace_control_characters"))


def unicode_encode(d: Draw) -> Call:
    codes = int32([d.pick(65, 233, 0x20AC, 0x1F600, 0xD800) for _ in range(d.between(1, 8))])
    return Call(
        codes, splits(d, len(codes)), output_encoding="UTF-8", errors=d.pick("replace", "ignore")
    )


def as_string(d: Draw) -> Call:
    attrs: dict[str, object] = d.pick(
        {}, {"precision": 2}, {"scientific": True}, {"shortest": True}, {"width": 9, "fill": "0"}
    )
    d.require(not attrs or d.dtype.kind == "f" or (d.dtype.kind in "iu" and "width" in attrs))
    return Call(d.tensor(low=-100, high=100), **attrs)


def to_number(d: Draw) -> Call:
    forms = [
        b"1",
        b"-25",
        b" 3 ",
        b"+4",
        b"007",
        *d.pick([], [b"1.5", b"-2e3", b"inf", b"nan"], [b"x"]),
    ]
    out_type = d.pick(tf.float32, tf.float64, tf.int32, tf.int64)
    return Call(strings(d.shape(0, 2), lambda: d.pick(*forms)), out_type=out_type)


def decode_base64(d: Draw) -> Call:
    def coded() -> bytes:
        return base64.urlsafe_b64encode(d.rng.bytes(d.between(0, 9))).rstrip(d.pick(b"", b"="))

    return Call(strings(d.shape(0, 2), coded))


def decode_raw(d: Draw) -> Call:
    size = 8 * d.between(0, 2)
    x = strings(d.shape(0, 2, empty=False), lambda: d.rng.bytes(size))
    return Call(
        x, out_type=d.pick(tf.uint8, tf.int16, tf.int32, tf.int64), **d.flags("little_endian")
    )


def example(d: Draw) -> bytes:
    """Each feature is absent, or has two values."""
    message = tf.train.Example()
    features = message.features.feature
    if d.chance(0.8):
        features["f"].float_list.value.extend(d.floats([2]))
    if d.chance(0.8):
        features["i"].int64_list.value.extend(d.between(-(2**40), 2**40) for _ in range(2))
    if d.chance(0.8):
        features["s"].bytes_list.value.extend(texts(d, [2]))
    return bytes(message.SerializeToString(deterministic=True))


def parse(version: int) -> Recipe:
    """Version 0 is ParseSingleExample."""

    def recipe(d: Draw) -> Call:
        sparse, dense, ragged = (str(key) for key in d.rng.permutation(list(FEATURES)))
        shape = d.pick([2], [1, 2], [-1], [-1, 2])
        default = d.tensor(
            d.pick(shape, shape, [0]) if shape[0] > 0 else [], dtype=FEATURES[dense].as_numpy_dtype
        )
        attrs = {
            "sparse_types": [FEATURES[sparse]],
            "dense_shapes": [[None if n < 0 else n for n in shape]],
        }
        x = strings(d.shape(int(version == 1), min(version, 1), empty=False), lambda: example(d))
        no_names = np.array([], object)
        if version == 0:
            return Call(
                x, [default], num_sparse=1, sparse_keys=[sparse], dense_keys=[dense], **attrs
            )
        if version == 1:
            return Call(x, no_names, [word(sparse)], [word(dense)], [default], **attrs)
        keys = [word(key)[None] for key in (sparse, dense, ragged)]
        attrs |= {"ragged_value_types": [FEATURES[ragged]], "ragged_split_types": [d.index_type]}
        return Call(x, no_names, *keys, [default], num_sparse=1, **attrs)

    return recipe


def cross_inputs(d: Draw, kinds: tuple[type, ...]) -> list[list[Array]]:
    def values(shape: Shape) -> Array:
        return d.tensor(shape, dtype=d.pick(*kinds))

    rows = d.between(1, 3)
    places = [int64(np.argwhere(d.rng.random([rows, 3]) < 0.6)) for _ in range(d.between(1, 2))]
    dense = [values([rows, d.between(1, 2)]) for _ in range(d.between(1, 2))]
    return [places, [values([len(p)]) for p in places], [int64([rows, 3])] * len(places), dense]


def cross(d: Draw) -> Call:
    hashed = d.chance()
    kind = tf.int64 if hashed else tf.string
    attrs = {
        "num_buckets": d.pick(0, 1000),
        "hash_key": d.between(0, 2**40),
        "hashed_output": hashed,
    }
    return Call(
        *cross_inputs(d, (object, np.int64)), out_type=kind, internal_type=tf.int64, **attrs
    )


def cross_hashed(d: Draw) -> Call:
    settings = (
        int64(d.pick(0, 1000)),
        np.array(d.chance()),
        int64([d.between(0, 999), d.between(0, 999)]),
    )
    return Call(*cross_inputs(d, (object,)), *settings)  # TensorFlow crashes on integers.


def pattern(d: Draw) -> str:
    return d.pick("a", r"\s+", "[[:punct:]]", "(c)(d)", ".*", r"\pL+", "", "(")


def replace(d: Draw, static: bool) -> Call:
    flags, found, new = d.flags("replace_global"), pattern(d), d.pick("", "-", r"<\0>")
    return (
        Call(texts(d), pattern=found, rewrite=new, **flags)
        if static
        else Call(texts(d), word(found), word(new), **flags)
    )


def join(d: Draw) -> Call:
    shape = d.shape(0, 2)
    return Call(
        [texts(d, d.pick(shape, [])) for _ in range(d.between(1, 3))], separator=d.pick("", "-")
    )


def reduce_join(d: Draw) -> Call:
    x = texts(d, d.shape(1, 3, empty=False))
    return Call(x, int32(d.axes(x.ndim)), separator=d.pick("", "+"), **d.flags("keep_dims"))


def ngrams(d: Draw) -> Call:
    x = texts(d, d.shape(1, 1))
    attrs = {
        "separator": d.pick(" ", ""),
        "left_pad": "<",
        "right_pad": ">",
        "pad_width": d.between(-1, 2),
    }
    widths = [d.between(1, 4) for _ in range(d.between(1, 2))]
    return Call(
        x, splits(d, len(x)), ngram_widths=widths, **attrs, **d.flags("preserve_short_sequences")
    )


OPS = table(
    [
        ("StringLength", lambda d: Call(texts(d), unit=d.pick("BYTE", "UTF8_CHAR"))),
        ("Substr", substring),
        ("StringLower StringUpper", lambda d: Call(texts(d), encoding=d.pick("", "utf-8"))),
        ("StringStrip", lambda d: Call(texts(d))),
        ("UnicodeDecode UnicodeDecodeWithOffsets", unicode_decode),
        ("UnicodeEncode", unicode_encode),
        ("AsString", as_string),
        ("StringToNumber", to_number),
        ("DecodeBase64", decode_base64),
        ("EncodeBase64", lambda d: Call(any_bytes(d), **d.flags("pad"))),
        ("DecodeRaw", decode_raw),
        ("ParseSingleExample", parse(0)),
        ("ParseExample", parse(1)),
        ("ParseExampleV2", parse(2)),
        (
            "StringToHashBucket StringToHashBucketFast",
            lambda d: Call(any_bytes(d), num_buckets=d.pick(7, 2**62)),
        ),
        (
            "StringToHashBucketStrong",
            lambda d: Call(any_bytes(d), num_buckets=2**62, key=[d.between(0, 2**60), 5]),
        ),
        ("SparseCross", cross),
        ("SparseCrossV2", lambda d: Call(*cross_inputs(d, (object, np.int64)), word("_X_"))),
        ("SparseCrossHashed", cross_hashed),
        ("StaticRegexReplace", lambda d: replace(d, static=True)),
        ("RegexReplace", lambda d: replace(d, static=False)),
        ("StaticRegexFullMatch", lambda d: Call(texts(d), pattern=pattern(d))),
        ("RegexFullMatch", lambda d: Call(texts(d), word(pattern(d)))),
        (
            "StringSplit",
            lambda d: Call(
                texts(d, d.shape(1, 1)), word(d.pick("", " ", ", ")), **d.flags("skip_empty")
            ),
        ),
        (
            "StringSplitV2",
            lambda d: Call(
                texts(d, d.shape(1, 1)), word(d.pick("", " ", ", ")), maxsplit=d.between(-1, 2)
            ),
        ),
        ("StringJoin", join),
        ("ReduceJoin", reduce_join),
        ("StringNGrams", ngrams),
    ]
)
