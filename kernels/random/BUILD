load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "random",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "kernels",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/statistics:__pkg__",
    ],
    deps = [
        "//kernels:environment",
        "//kernels/state",
    ],
)
