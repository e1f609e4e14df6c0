load("//tools:rules.bzl", "runnel_library")

runnel_library(
    name = "mlir",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "core",
    visibility = [
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//core"],
)
