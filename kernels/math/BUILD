load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "math",
    srcs = glob(
        ["*.cc"],
        exclude = ["vectorized.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["vectorized.h"],
    ),
    precompiled = "kernels",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/dense:__pkg__",
    ],
    deps = [
        ":vectorized",
        "//kernels/engine",
    ],
)

runnel_library(
    name = "vectorized",
    srcs = ["vectorized.cc"],
    hdrs = ["vectorized.h"],
    implementation_deps = [
        "//kernels/engine",
        "//kernels/simd:functions",
    ],
    precompiled = "kernels",
    visibility = [
        "//kernels/dense:__pkg__",
        "//kernels/dnnl:__pkg__",
        "//tests:__subpackages__",
    ],
)
