load("//tools:rules.bzl", "runnel_library")

X86 = [
    # An address that is spilled to a vector register waits behind all the arithmetic.
    "-mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec",
    # GCC 12 trips on its own AVX-512 header.
    "-Wno-uninitialized",
]

# Each one's kind of processor, its folder and its flags.
INSTRUCTION_SETS = {
    "avx2": (
        "x86_64",
        "x86",
        X86 + [
            "-march=x86-64-v3",
            # Otherwise GCC 12 spills one of a tile's sums, and a product takes 7% longer.
            "-fno-tree-coalesce-vars",
        ],
    ),
    "avx512": (
        "x86_64",
        "x86",
        X86 + ["-march=x86-64-v4"],
    ),
    "neon": (
        "aarch64",
        "arm",
        [
            # Otherwise GCC 14 loads the operands of several steps at once, and spills a tile's sums.
            "-fno-schedule-insns",
            "-fno-tree-coalesce-vars",
        ],
    ),
    "sse42": (
        "x86_64",
        "x86",
        X86 + ["-march=x86-64-v2"],
    ),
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
        ) + [folder + "/narrow_native.cc"],
        hdrs = glob(
            ["*.h"],
            exclude = FUNCTIONS,
        ) + [folder + "/instructions.h"],
        copts = flags + [
            "-DEigen=eigen_" + isa,
            "-DRUNNEL_ISA=" + isa,
            "-ffp-contract=fast",
            # Eigen names its vector types with an attribute that templates drop.
            "-Wno-ignored-attributes",
        ],
        implementation_deps = [":functions"],
        target_compatible_with = ["@platforms//cpu:" + cpu],
        visibility = ["//tests:__subpackages__"],
    )
    for isa, (cpu, folder, flags) in INSTRUCTION_SETS.items()
]

runnel_library(
    name = "simd",
    srcs = ["simd.cc"] + select({
        "@platforms//cpu:aarch64": ["arm/choice.cc"],
        "@platforms//cpu:x86_64": ["x86/choice.cc"],
    }),
    hdrs = [
        "narrow.h",
        "simd.h",
    ],
    implementation_deps = ["//core:cpu"] + select({
        "@platforms//cpu:aarch64": [":neon"],
        "@platforms//cpu:x86_64": [
            ":avx2",
            ":avx512",
            ":sse42",
        ],
    }),
    visibility = [
        "//bench:__pkg__",
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
)
