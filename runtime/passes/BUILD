load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "passes",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//core:cpu",
        "//kernels:held_weights",
        "//kernels/dense",
    ],
    precompiled = "kernels",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/state:variable",
        "//runtime/graph",
    ],
)
