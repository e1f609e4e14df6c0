load("//tools:rules.bzl", "UNOPTIMIZED", "runnel_library", "runnel_test")

# A cap above what the processor has is the same as none.
[
    runnel_test(
        name = isa.replace(".", "") + "_test",
        size = "medium",
        env = {"RUNNEL_MAX_ISA": isa},
        tags = ["asan"],
        deps = [":cases"],
    )
    for isa in [
        "sse4.2",
        "avx2",
        "avx512",
    ]
]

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
