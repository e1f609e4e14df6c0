load("//tools:rules.bzl", "SMALL", "runnel_library", "runnel_precompiled")

runnel_precompiled(
    copts = SMALL,
    headers = ["kernels/op.h"],
    deps = ["//kernels:op"],
)

runnel_library(
    name = "lower",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = SMALL,
    precompiled = "runtime/lower",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//runtime/graph",
        "//runtime/import:model",
    ],
)
