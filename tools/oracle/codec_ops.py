"""Calls of the ops in kernels/codec, on files that Pillow or this module writes."""

import io
import struct
import zlib
from typing import Any

import numpy as np
from draw import Array, Call, Draw, Recipe, int32, table
from PIL import Image


def pixels(d: Draw, channels: int, size: tuple[int, int] | None = None) -> Array:
    height, width = size or (d.between(1, 4 * d.largest), d.between(1, 4 * d.largest))
    coarse = d.rng.integers(0, 256, [height // 3 + 1, width // 3 + 1, channels], np.uint8)
    return np.ascontiguousarray(coarse.repeat(3, 0).repeat(3, 1)[:height, :width])


def saved(d: Draw, mode: str, kind: str, **options: Any) -> bytes:
    x, file = pixels(d, len(mode)), io.BytesIO()
    Image.frombytes(mode, (x.shape[1], x.shape[0]), x.tobytes()).save(file, kind, **options)
    return file.getvalue()


def jpeg(d: Draw) -> bytes:
    options = {"quality": d.between(20, 100), "subsampling": d.between(0, 2)}
    return saved(d, d.pick("RGB", "RGB", "L", "CMYK"), "JPEG", **options, **d.flags("progressive"))


def bmp(d: Draw) -> bytes:
    file = bytearray(saved(d, d.pick("L", "RGB", "RGBA"), "BMP"))
    if d.chance():  # From the top down.
        struct.pack_into("<i", file, 22, -struct.unpack_from("<i", file, 22)[0])
    return bytes(file)


def png(d: Draw) -> bytes:
    """Of any colour type and depth, which is more than Pillow writes."""

    def chunk(name: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
        )

    kind, channels = d.pick((0, 1), (2, 3), (3, 1), (4, 2), (6, 4))
    depth = d.pick(*{0: [1, 2, 4, 8, 16], 3: [1, 2, 4, 8]}.get(kind, [8, 16]))
    height, width, interlaced = d.between(1, 2 * d.largest), d.between(1, 2 * d.largest), d.chance()
    adam7 = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    rows = [
        bytes([d.between(0, 4)])
        + d.rng.bytes((len(range(x, width, dx)) * channels * depth + 7) // 8)
        for y, x, dy, dx in (adam7 if interlaced else [(0, 0, 1, 1)])
        for _ in range(y, height if x < width else 0, dy)
    ]
    parts = [chunk(b"IHDR", struct.pack(">2I5B", width, height, depth, kind, 0, 0, interlaced))]
    if d.chance(0.2):
        parts.append(chunk(b"gAMA", struct.pack(">I", 45455)))
    if kind == 3:
        parts.append(chunk(b"PLTE", d.rng.bytes(3 << depth)))
    if kind < 4 and d.chance(0.4):
        parts.append(chunk(b"tRNS", d.rng.bytes(2) if kind == 3 else b"\0\1" * channels))
    parts += [chunk(b"IDAT", zlib.compress(b"".join(rows))), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def gif(d: Draw) -> bytes:
    """Later frames change a part of the picture, so Pillow writes just that."""
    x, frames, file = pixels(d, 1) % 16, [], io.BytesIO()
    palette = d.rng.bytes(48)
    for _ in range(d.pick(1, 1, 3)):
        frames.append(Image.frombytes("P", (x.shape[1], x.shape[0]), x.tobytes()))
        frames[-1].putpalette(palette)
        x[d.between(0, 5) : d.between(3, 9), d.between(0, 5) :: 2] = d.between(0, 15)
    options: dict[str, Any] = d.flags("interlace") | d.pick({}, {"transparency": 3})
    frames[0].save(file, "GIF", save_all=len(frames) > 1, append_images=frames[1:], **options)
    return file.getvalue()


def contents(d: Draw, *usual: Any) -> Array:
    write = d.pick(*usual) if d.chance(0.8) else d.pick(jpeg, png, gif, bmp)
    file = write(d)
    # TensorFlow gives what it has of a damaged GIF, with uninitialised memory for the rest.
    cut = write is not gif and d.chance(0.1)
    return np.array(file[: -d.between(1, 40)] if cut else file, object)


def channels(d: Draw) -> int:
    return d.pick(0, 0, 1, 3, 3, 4)


def decode_jpeg(crops: bool) -> Recipe:
    def recipe(d: Draw) -> Call:
        window = int32(
            [
                d.between(0, 2),
                d.between(0, d.largest // 2),
                d.between(1, 3),
                d.between(1, d.largest),
            ]
        )
        file, recover = contents(d, jpeg), d.chance()
        # TensorFlow's recovery leaves noise at the cut.
        d.require(
            not recover or not file.item().startswith(b"\xff") or file.item().endswith(b"\xff\xd9")
        )
        return Call(
            file,
            *([window] if crops else []),
            channels=d.pick(0, 3, channels(d)),
            ratio=d.pick(1, 1, 1, 2, 4, 8),
            dct_method=d.pick("", "INTEGER_FAST", "INTEGER_ACCURATE"),
            acceptable_fraction=d.pick(1.0, 0.5),
            try_recover_truncated=recover,
            **d.flags("fancy_upscaling"),
        )

    return recipe


def decode_image(d: Draw) -> Call:
    attrs = {"channels": channels(d), "dtype": d.pick("uint8", "uint16", "float32")}
    return Call(contents(d, jpeg, png, gif, bmp), **attrs, **d.flags("expand_animations"))


def encode_jpeg(d: Draw) -> Call:
    return Call(
        pixels(d, d.pick(1, 3, 3, 3, 4)),
        format=d.pick("", "", "", "rgb", "grayscale"),
        quality=d.between(0, 100),
        density_unit=d.pick("in", "cm"),
        x_density=d.between(1, 600),
        xmp_metadata=d.pick("", "<x/>"),
        **d.flags("progressive", "optimize_size", "chroma_downsampling"),
    )


def encode_png(d: Draw) -> Call:
    x = d.tensor([*d.shape(0, 1, empty=False), *d.shape(2, 2), d.between(1, 5)], 0, 255)
    return Call(x, compression=d.between(-1, 9))


OPS = table(
    [
        ("DecodeJpeg", decode_jpeg(crops=False)),
        ("DecodeAndCropJpeg", decode_jpeg(crops=True)),
        ("DecodePng", lambda d: Call(contents(d, png), channels=channels(d), dtype=d.dtype)),
        ("DecodeGif", lambda d: Call(contents(d, gif))),
        ("DecodeBmp", lambda d: Call(contents(d, bmp), channels=channels(d))),
        ("DecodeImage", decode_image),
        ("ExtractJpegShape", lambda d: Call(contents(d, jpeg), output_type=d.index_type)),
        ("EncodeJpeg", encode_jpeg),
        (
            "EncodeJpegVariableQuality",
            lambda d: Call(pixels(d, d.pick(1, 3)), int32(d.between(0, 105))),
        ),
        ("EncodePng", encode_png),
    ]
)
