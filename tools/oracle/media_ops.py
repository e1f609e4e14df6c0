"""Calls of the ops in kernels/media."""

import io
import wave

import numpy as np
from draw import Array, Call, Draw, Recipe, Shape, float32, int32, table


def images(d: Draw) -> Array:
    return d.tensor([d.between(1, 2), *d.shape(2, 2, empty=False), d.between(1, 4)], 0, 15)


def resize(d: Draw) -> Call:
    attrs = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    return Call(images(d), int32([d.between(1, d.largest + 3) for _ in range(2)]), **attrs)


def crop_and_resize(d: Draw) -> Call:
    x, count = images(d), d.between(0, 3)
    corners = float32(d.rng.uniform(-0.2, 1.2, [count, 4]))
    attrs = {"method": d.pick("bilinear", "nearest"), "extrapolation_value": d.pick(0.0, 2.5)}
    return Call(
        x,
        corners,
        int32(d.indices([count], len(x))),
        int32([d.between(1, 4), d.between(1, 4)]),
        **attrs,
    )


def boxes(d: Draw, shape: Shape) -> Array:
    return d.floats([*shape, 4], -0.125, 1.125)


def suppression(thresholds: int, may_pad: bool = False) -> Recipe:
    def recipe(d: Draw) -> Call:
        count = d.between(0, 3 * d.largest)
        limits = [d.rng.uniform(0, 0.6), d.pick(-np.inf, 0.25), d.pick(0, 0.5)][:thresholds]
        attrs = d.flags("pad_to_max_output_size") if may_pad else {}
        return Call(
            boxes(d, [count]),
            d.floats([count], 0, 1),
            int32(d.between(0, 9)),
            *map(float32, limits),
            **attrs,
        )

    return recipe


def combined_suppression(d: Draw) -> Call:
    """No two scores tie, since TensorFlow's order is then arbitrary."""
    batch, count, classes = d.between(1, 2), d.between(1, 8), d.between(1, 3)
    scores = float32(d.rng.random([batch, count, classes]))
    limits = (
        int32(d.between(1, 4)),
        int32(d.between(1, 9)),
        float32(d.rng.uniform(0, 0.6)),
        float32(0.2),
    )
    return Call(
        boxes(d, [batch, count, d.pick(1, classes)]),
        scores,
        *limits,
        **d.flags("pad_per_class", "clip_boxes"),
    )


def fft_lengths(d: Draw, rank: int) -> Shape:
    if rank > 1:
        return [d.between(1, 4) for _ in range(rank)]
    return [d.pick(d.between(1, 4 * d.largest), 2 ** d.between(0, d.largest // 8 + 5))]


def fft(rank: int) -> Recipe:
    return lambda d: Call(d.tensor(d.shape(0, 1) + fft_lengths(d, rank)))


def real_fft(rank: int, inverse: bool) -> Recipe:
    def recipe(d: Draw) -> Call:
        lengths, complex_type = fft_lengths(d, rank), np.result_type(d.dtype, np.complex64)
        batch = d.shape(0, 1, empty=False)
        if not inverse:
            x = d.tensor(batch + [length + d.between(0, 1) for length in lengths])
            return Call(x, int32(lengths), Tcomplex=complex_type)
        spectrum = np.fft.rfftn(d.tensor(batch + lengths), axes=range(-rank, 0))
        return Call(spectrum.astype(complex_type), int32(lengths), Treal=d.dtype)

    return recipe


def decode_wav(d: Draw) -> Call:
    channels, contents = d.between(1, 3), io.BytesIO()
    with wave.open(contents, "wb") as file:
        file.setparams((channels, 2, d.pick(8000, 44100), 0, "NONE", ""))
        file.writeframes(d.rng.bytes(2 * channels * d.between(1, 12)))
    data = contents.getvalue()[: d.pick(*[None] * 8, 10, -1)]
    attrs = {
        "desired_channels": d.pick(-1, d.between(1, 4)),
        "desired_samples": d.pick(-1, d.between(1, 15)),
    }
    return Call(np.array(data, object), **attrs)


def spectrogram(d: Draw) -> Call:
    width = d.between(2, 6 * d.largest)
    x = d.floats([d.between(width - 1, 2 * width), d.between(1, 2)], -1, 1)
    return Call(
        x,
        window_size=width,
        stride=d.between(width // 3 + 1, width + 2),
        **d.flags("magnitude_squared"),
    )


def mfcc(d: Draw) -> Call:
    filters = d.pick(40, d.between(2, 24))
    return Call(
        d.floats([d.between(1, 2), d.between(1, 2), d.pick(17, 65, 129)], 0, 9),
        int32(d.pick(8000, 16000, 44100)),
        upper_frequency_limit=d.pick(4000.0, 3500.0),
        lower_frequency_limit=d.pick(20.0, 0.0, 300.0),
        filterbank_channel_count=filters,
        dct_coefficient_count=d.between(1, filters),
    )


OPS = table(
    [
        ("ResizeBilinear ResizeBicubic ResizeNearestNeighbor", resize),
        ("CropAndResize", crop_and_resize),
        ("NonMaxSuppression", suppression(0)),
        ("NonMaxSuppressionV2", suppression(1)),
        ("NonMaxSuppressionV3", suppression(2)),
        ("NonMaxSuppressionV4", suppression(2, may_pad=True)),
        ("NonMaxSuppressionV5", suppression(3, may_pad=True)),
        ("CombinedNonMaxSuppression", combined_suppression),
        ("FFT IFFT", fft(1)),
        ("FFT2D IFFT2D", fft(2)),
        ("FFT3D IFFT3D", fft(3)),
        ("RFFT", real_fft(1, inverse=False)),
        ("RFFT2D", real_fft(2, inverse=False)),
        ("RFFT3D", real_fft(3, inverse=False)),
        ("IRFFT", real_fft(1, inverse=True)),
        ("IRFFT2D", real_fft(2, inverse=True)),
        ("IRFFT3D", real_fft(3, inverse=True)),
        ("DecodeWav", decode_wav),
        ("AudioSpectrogram", spectrogram),
        ("Mfcc", mfcc),
    ]
)
