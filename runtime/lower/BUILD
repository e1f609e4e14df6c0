load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "lower",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "kernels",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//runtime/graph",
        "//runtime/import:model",
    ],
)
