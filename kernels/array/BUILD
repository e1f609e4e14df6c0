load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "array",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "kernels",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/state:__pkg__",
    ],
    deps = ["//kernels/engine"],
)
