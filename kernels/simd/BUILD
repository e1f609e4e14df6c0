load("//tools:rules.bzl", "runnel_library")

INSTRUCTION_SETS = {
    "avx2": [
        "-march=x86-64-v3",
        # Otherwise GCC 12 spills one of a tile's sums, and a product takes 7% longer.
        "-fno-tree-coalesce-vars",
    ],
    "avx512": ["-march=x86-64-v4"],
    "sse42": ["-march=x86-64-v2"],
}

FUNCTIONS = [
    "functions.h",
    "math.h",
]

runnel_library(
    name = "functions",
    hdrs = FUNCTIONS,
    visibility = ["//kernels/math:__pkg__"],
    deps = [
        "//kernels/engine:arithmetic",
        "@runnel_deps//:eigen",
    ],
)

# The leaf loops, once for each instruction set. Each copy has a namespace of its own, and so has
# its Eigen, so that the linker never merges two.
[
    runnel_library(
        name = isa,
        srcs = glob(
            ["*.cc"],
            exclude = ["simd.cc"],
        ),
        hdrs = glob(
            ["*.h"],
            exclude = FUNCTIONS,
        ),
        copts = flags + [
            "-DEigen=eigen_" + isa,
            "-DRUNNEL_ISA=" + isa,
            "-ffp-contract=fast",
            # An address that is spilled to a vector register waits behind all the arithmetic.
            "-mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec",
            # GCC 12 trips on its own AVX-512 header.
            "-Wno-uninitialized",
            # Eigen names its vector types with an attribute that templates drop.
            "-Wno-ignored-attributes",
        ],
        implementation_deps = [":functions"],
        visibility = ["//tests:__subpackages__"],
    )
    for isa, flags in INSTRUCTION_SETS.items()
]

runnel_library(
    name = "simd",
    srcs = ["simd.cc"],
    hdrs = [
        "narrow.h",
        "simd.h",
    ],
    implementation_deps = ["//core:cpu"] + [":" + isa for isa in INSTRUCTION_SETS],
    visibility = [
        "//bench:__pkg__",
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
)
