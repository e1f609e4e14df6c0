load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "passes",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/dense",
        "//kernels/state",
        "//runtime/graph",
    ],
)
