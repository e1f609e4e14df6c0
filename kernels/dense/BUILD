load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "dense",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//bench:__pkg__",
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels:op",
        "//kernels/engine",
        "//kernels/nn",
        "//kernels/simd",
    ],
)
