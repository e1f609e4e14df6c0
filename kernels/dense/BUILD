load("//tools:rules.bzl", "runnel_library")

PROBLEMS = [
    "activation.h",
    "fusion.h",
    "map.h",
    "matmul.h",
]

PROBLEM_SOURCES = [
    "activation.cc",
    "fusion.cc",
    "map_program.cc",
]

# What a kernel is asked to do, which oneDNN's kernels share.
runnel_library(
    name = "problems",
    srcs = PROBLEM_SOURCES,
    hdrs = PROBLEMS,
    implementation_deps = ["//kernels/math:vectorized"],
    precompiled = "kernels",
    visibility = ["//kernels/dnnl:__pkg__"],
    deps = [
        "//kernels:op",
        "//kernels/simd",
    ],
)

runnel_library(
    name = "dense",
    srcs = glob(
        ["*.cc"],
        exclude = PROBLEM_SOURCES,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = PROBLEMS,
    ),
    implementation_deps = [
        "//core:cpu",
        "//kernels/dnnl",
        "//kernels/engine",
    ],
    precompiled = "kernels",
    visibility = [
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":problems",
        "//kernels:environment",
        "//kernels:narrow_panels",
        "//kernels/math",
        "//kernels/math:vectorized",
        "//kernels/nn",
    ],
)
