load("//tools:rules.bzl", "SMALL", "runnel_library")

runnel_library(
    name = "lower",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = SMALL,
    precompiled = "runtime/passes",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//runtime/graph",
        "//runtime/import:model",
    ],
)
