load("//tools:rules.bzl", "runnel_library")

# The loops that the op families are built on.
runnel_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//bench:__pkg__",
        "//kernels:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//kernels:op"],
)
