load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "nn",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//kernels:environment",
        "//kernels/engine",
    ],
    precompiled = "kernels",
    visibility = [
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//kernels:op"],
)
