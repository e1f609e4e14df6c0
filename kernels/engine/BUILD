load("//tools:rules.bzl", "runnel_library")

# The loops that the op families are built on.
runnel_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O3"],  # At -O2, GCC 12 vectorises no loop of unknown length.
    precompiled = "kernels",
    visibility = [
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//kernels:op"],
)
