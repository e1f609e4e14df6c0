load("//tools:rules.bzl", "UNOPTIMIZED", "runnel_library", "runnel_test")

# A cap above what the processor has is the same as none.
[
    runnel_test(
        name = isa.replace(".", "") + "_test",
        size = "medium",
        env = {"RUNNEL_MAX_ISA": isa},
        tags = ["asan"],
        target_compatible_with = ["@platforms//cpu:" + ("aarch64" if "neon" in isa else "x86_64")],
        deps = [":cases"],
    )
    for isa in [
        "sse4.2",
        "avx2",
        "avx512",
        "neon",
    ]
]

# The higher caps differ only in the narrow kernels.
[
    runnel_test(
        name = isa.replace(".", "") + "_precision_test",
        size = "medium",
        env = {"RUNNEL_MAX_ISA": isa},
        tags = ["asan"],
        target_compatible_with = ["@platforms//cpu:" + ("aarch64" if "neon" in isa else "x86_64")],
        deps = [":precision_cases"],
    )
    for isa in [
        "sse4.2",
        "avx2",
        "avx512",
        "avx512_vnni",
        "avx512_bf16",
        "amx",
        "neon",
        "neon_dot",
        "neon_bf16",
    ]
]

runnel_library(
    name = "precision_cases",
    testonly = True,
    srcs = ["precision_test.cc"],
    copts = UNOPTIMIZED,
    precompiled = "tests",
    deps = ["//tests/harness"],
    alwayslink = True,
)

runnel_test(
    name = "narrow_leaves_test",
    size = "medium",
    srcs = ["narrow_leaves_test.cc"],
    tags = ["asan"],
    deps = [
        "//core:cpu",
        "//kernels/dense",
    ] + select({
        "@platforms//cpu:x86_64": [":emulated_kernels"],
        "//conditions:default": [],
    }),
)

runnel_library(
    name = "emulated_kernels",
    testonly = True,
    srcs = ["emulated_kernels.cc"],
    hdrs = ["emulated_kernels.h"],
    copts = [
        "-march=x86-64-v4",
        "-DRUNNEL_ISA=avx512",
        "-Wno-uninitialized",
    ],
    deps = ["//kernels/simd:avx512"],
)

runnel_library(
    name = "cases",
    testonly = True,
    srcs = [
        "attention_test.cc",
        "dense_test.cc",
        "functions_test.cc",
        "internal_op.h",
        "layer_norm_test.cc",
    ],
    copts = UNOPTIMIZED,
    precompiled = "tests",
    deps = [
        "//kernels/dense",
        "//kernels/math:vectorized",
        "//runtime/graph",
        "//tests/harness",
    ],
    alwayslink = True,
)

sh_test(
    name = "separate_symbols_test",
    size = "small",
    srcs = ["separate_symbols_test.sh"],
    args = [
        "sse42",
        "avx2",
        "avx512",
    ],
    data = [
        "//kernels/simd:avx2",
        "//kernels/simd:avx512",
        "//kernels/simd:sse42",
    ],
)
