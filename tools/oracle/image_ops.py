"""Calls of the ops in kernels/image."""

from draw import Array, Call, Draw, Recipe, float32, int32, table
from media_ops import boxes, images

FILTERS = [
    "lanczos1",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "box",
    "triangle",
    "keyscubic",
    "mitchellcubic",
]


def size(d: Draw) -> Array:
    return int32([d.between(1, d.largest + 3) for _ in range(2)])


def scale_and_translate(d: Draw) -> Call:
    x, wanted = images(d), size(d)
    plain = float32(wanted / x.shape[1:3]), float32([0, 0])
    scale, shift = d.pick(plain, (d.floats([2], 0.125, 3), d.floats([2], -2, 2)))
    return Call(x, wanted, scale, shift, kernel_type=d.pick(*FILTERS), **d.flags("antialias"))


def warp(has_fill: bool) -> Recipe:
    def recipe(d: Draw) -> Call:
        x = images(d)
        transforms = d.floats([d.pick(1, len(x)), 8], -2, 2) * float32(
            [1, 1, 4] * 2 + [d.pick(0, 0.25)] * 2
        )
        return Call(
            x,
            transforms,
            size(d),
            *([d.floats([], 0, 9)] if has_fill else []),
            interpolation=d.pick("NEAREST", "BILINEAR"),
            fill_mode=d.pick("CONSTANT", "NEAREST", "REFLECT", "WRAP"),
        )

    return recipe


def colours(d: Draw, rank: int) -> Array:
    return d.tensor([*d.shape(rank - 1, 3), 3], 0, d.pick(1, 1, 4))


def draw_boxes(has_colours: bool) -> Recipe:
    def recipe(d: Draw) -> Call:
        x = images(d)
        given = [d.floats([d.between(0, 3), 4], 0, 1)] if has_colours else []
        return Call(x, boxes(d, [len(x), d.between(0, 12)]) * d.pick(1, 2), *given)

    return recipe


def spatial(d: Draw) -> list[int]:
    return [1, d.between(1, 3), d.between(1, 3), 1]


def argmax_pool(d: Draw) -> Call:
    return Call(
        images(d),
        ksize=spatial(d),
        strides=spatial(d),
        padding=d.pick("SAME", "VALID"),
        Targmax=d.index_type,
        **d.flags("include_batch_in_index"),
    )


def dilation(d: Draw) -> Call:
    x = images(d)
    attrs = {"strides": spatial(d), "rates": spatial(d), "padding": d.pick("SAME", "VALID")}
    return Call(x, d.tensor([*spatial(d)[1:3], x.shape[3]]), **attrs)


OPS = table(
    [
        ("ResizeArea", lambda d: Call(images(d), size(d), **d.flags("align_corners"))),
        ("ScaleAndTranslate", scale_and_translate),
        ("ImageProjectiveTransformV2", warp(has_fill=False)),
        ("ImageProjectiveTransformV3", warp(has_fill=True)),
        ("RGBToHSV", lambda d: Call(colours(d, 1))),
        ("HSVToRGB", lambda d: Call(colours(d, 1))),
        ("AdjustHue", lambda d: Call(colours(d, 3), d.floats([], -1, 1))),
        ("AdjustSaturation", lambda d: Call(colours(d, 3), d.floats([], -1, 3))),
        ("AdjustContrastv2", lambda d: Call(d.tensor(d.shape(3, 5)), d.floats([]))),
        ("DrawBoundingBoxes", draw_boxes(has_colours=False)),
        ("DrawBoundingBoxesV2", draw_boxes(has_colours=True)),
        ("MaxPoolWithArgmax", argmax_pool),
        ("Dilation2D", dilation),
    ]
)
